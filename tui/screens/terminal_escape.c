#include "tui/screens/terminal_escape.h"

#include <ctype.h>
#include <sys/param.h>

#include "lib/base/cleanup.h"

enum {
    SEQUENCE_BYTES_MAX = 64,
    NUMBER_MAX = 99999,
    OLD_REPORT_OFFSET = 32,

    BUTTON_LEFT = 0,
    BUTTON_WHEEL_UP = 64,
    BUTTON_WHEEL_DOWN = 65,
    BUTTON_MODIFIERS = 4 | 8 | 16, /* Shift, Alt and Ctrl */
};

/* The button, then the column and the line from 1. */
static bool decode_press(const int numbers[3], struct input *ret) {
    int button = numbers[0] & ~BUTTON_MODIFIERS;

    *ret = (struct input){ .key = INPUT_CLICK, .x = numbers[1] - 1, .y = numbers[2] - 1 };
    if (button == BUTTON_WHEEL_UP || button == BUTTON_WHEEL_DOWN)
        ret->key = button == BUTTON_WHEEL_UP ? INPUT_WHEEL_UP : INPUT_WHEEL_DOWN;
    return (button == BUTTON_LEFT || ret->key != INPUT_CLICK) && ret->x >= 0 && ret->y >= 0;
}

/* Terminals disagree on Home and End, and TERM often names another than the real one. */
static bool decode_key(int final, int number, struct input *ret) {
    static const struct {
        int final, number, key;
    } keys[] = {
        { 'A', 0, INPUT_UP },        { 'B', 0, INPUT_DOWN }, { 'C', 0, INPUT_RIGHT },
        { 'D', 0, INPUT_LEFT },      { 'H', 0, INPUT_HOME }, { 'F', 0, INPUT_END },
        { 'Z', 0, INPUT_BACK_TAB },  { '~', 1, INPUT_HOME }, { '~', 7, INPUT_HOME },
        { '~', 4, INPUT_END },       { '~', 8, INPUT_END },  { '~', 5, INPUT_PAGE_UP },
        { '~', 6, INPUT_PAGE_DOWN },
    };

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i].final == final && keys[i].number == number) {
            *ret = (struct input){ .key = keys[i].key };
            return true;
        }
    return false;
}

bool escape_decode(int (*next_byte)(void *context), void *context, struct input *ret) {
    int numbers[3] = { 0 };
    size_t count = 0;
    int first = next_byte(context);
    int byte = first;

    if (first == 'M') {
        for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
            numbers[i] = next_byte(context) - OLD_REPORT_OFFSET;
        return decode_press(numbers, ret);
    }
    for (int size = 0; byte >= ' ' && byte < '@' && size < SEQUENCE_BYTES_MAX; size++) {
        if (isdigit(byte) && count < ARRAY_SIZE(numbers))
            numbers[count] = MIN(numbers[count] * 10 + (byte - '0'), NUMBER_MAX);
        count += byte == ';';
        byte = next_byte(context);
    }
    if (first == '<')
        return byte == 'M' && decode_press(numbers, ret);
    return count == 0 && decode_key(byte, numbers[0], ret);
}
