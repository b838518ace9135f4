#include "lib/events/spelling.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/events/generic.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

/* In the order of enum event_modifier. */
static const char modifier_letters[] = "ukhGHD";

static bool consists_of(const char *text, const char *characters) {
    return *text && text[strspn(text, characters)] == '\0';
}

/* They follow a colon, or the closing slash of pmu/terms/. */
static bool cut_modifiers(char *text, unsigned *modifiers) {
    char *letters = text + strlen(text);

    while (letters > text && strchr(modifier_letters, letters[-1]))
        letters--;
    if (!*letters || letters == text)
        return false;
    bool after_colon = letters[-1] == ':' && letters - 1 > text && letters[-2] != ':';
    if (!after_colon && !(letters[-1] == '/' && strchr(text, '/') < letters - 1))
        return false;
    for (const char *letter = letters; *letter; letter++)
        *modifiers |= 1U << (strchr(modifier_letters, *letter) - modifier_letters);
    letters[after_colon ? -1 : 0] = '\0';
    return true;
}

int spelling_parse(const char *text, struct spelling *ret) {
    char copy[EVENT_NAME_SIZE];

    if (snprintf(copy, sizeof(copy), "%s", text) >= EVENT_NAME_SIZE)
        return -ENAMETOOLONG;
    char *base = text_trim(copy);
    ret->modifiers = 0;
    while (cut_modifiers(base, &ret->modifiers))
        continue;
    stpcpy(ret->base, base);
    return 0;
}

bool spelling_is_raw(const char *base, uint64_t *ret_code) {
    if (*base != 'r' && *base != 'R')
        return false;
    const char *digits = base + (text_starts_with(base + 1, "0x") ? 3 : 1);
    if (!consists_of(digits, "0123456789abcdefABCDEF") || strlen(digits) > 16)
        return false;
    *ret_code = strtoull(digits, NULL, 16);
    return true;
}

bool spelling_is_sysfs(const char *base) {
    const char *opening = strchr(base, '/');
    const char *closing = opening ? strchr(opening + 1, '/') : NULL;
    return closing && opening > base && closing > opening + 1 && closing[1] == '\0';
}

bool spelling_is_tracepoint(const char *base) {
    struct generic_event generic;
    char subsystem[EVENT_NAME_SIZE];
    uint64_t code = 0;
    int length = (int)strspn(base, LOWER_AND_DIGITS "_-");

    if (length == 0 || base[length] != ':' ||
        !consists_of(base + length + 1, LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"))
        return false;
    /* cycles:x is an event with a wrong modifier. */
    (void)snprintf(subsystem, sizeof(subsystem), "%.*s", length, base);
    return !generic_event_find(subsystem, &generic) && !spelling_is_raw(subsystem, &code);
}

#define BLANKS " \t\r\n"

char *spelling_next(char **list) {
    char *item = *list + strspn(*list, "," BLANKS);
    char *end = item;

    for (bool between_slashes = false; *end && (between_slashes || !strchr("," BLANKS, *end));) {
        between_slashes ^= *end++ == '/';
        size_t blanks = strspn(end, BLANKS);
        if (strchr("=+*{", end[-1]) || (end[blanks] && strchr("=+*}", end[blanks])))
            end += blanks;
    }
    *list = *end ? end + 1 : end;
    *end = '\0';
    return *item ? item : NULL;
}
