/* Keys and what they do. The key bar and the help are drawn from the same table. */
#pragma once

#include <stddef.h>

/* A key is a Unicode character, or one of these. */
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_CONTROL_L = 0x0c,
    INPUT_CONTROL_U = 0x15,
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_BACK_TAB = 0x110000,
    INPUT_UP,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_CLICK, /* the mouse's come with a position */
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_OTHER,
};

enum action {
    ACTION_NONE,
    ACTION_NEXT_METRIC,
    ACTION_PREVIOUS_METRIC,
    ACTION_FILTER_CGROUP,
    ACTION_FILTER_PROCESS,
    ACTION_CLEAR_FILTER,
    ACTION_PAUSE,
    ACTION_REDRAW,
    ACTION_HELP,
    ACTION_QUIT,
};

struct binding {
    int key;
    enum action action;
    const char *key_name;
    const char *label; /* for the key bar, or NULL */
    const char *help;
};

/* In the order of the key bar, which drops labels from the end. */
extern const struct binding bindings[];
extern const size_t binding_count;

enum action action_of(int key);
