#include "lib/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <wchar.h>

enum {
    UNICODE_LAST = 0x10ffff
};

static locale_t utf8_locale;

static void load_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool steers_terminal(wchar_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x061c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The length of the character at `raw` if the target takes it as it is, else 0. */
static size_t acceptable_length(const char *raw, enum text_target target) {
    wchar_t c = (unsigned char)*raw;
    size_t length = 1;

    if (c >= 0x80) {
        if (target == TEXT_ASCII)
            return 0;
        static once_flag once = ONCE_FLAG_INIT;
        call_once(&once, load_utf8_locale);
        locale_t previous = uselocale(utf8_locale);
        length = mbrtowc(&c, raw, strnlen(raw, 4), &(mbstate_t){ 0 });
        uselocale(previous);
        if (length > 4 || (uint32_t)c > UNICODE_LAST)
            return 0;
    }
    return target != TEXT_UNICODE && steers_terminal(c) ? 0 : length;
}

char *text_escape(const char *raw, enum text_target target, char *out, size_t size) {
    size_t used = 0;

    while (*raw) {
        size_t length = acceptable_length(raw, target);
        if (used + (length ? length : 4) >= size)
            break;
        if (length) {
            memcpy(out + used, raw, length);
            used += length;
            raw += length;
        } else {
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", (unsigned char)*raw++);
        }
    }
    out[used] = '\0';
    return out;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

int text_to_u64(const char *text, uint64_t max, uint64_t *ret) {
    static const char blanks[] = " \t\r\n";
    char *end = NULL;

    text += strspn(text, blanks);
    if (!isdigit((unsigned char)*text))
        return -EINVAL;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (end[strspn(end, blanks)] != '\0')
        return -EINVAL;
    if (errno != 0 || value > max)
        return -ERANGE;
    *ret = value;
    return 0;
}
