/* Untrusted bytes as text, and numbers from text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum text_target {
    TEXT_UNICODE,  /* valid UTF-8, for formats that escape control characters themselves */
    TEXT_TERMINAL, /* also no control, line-breaking or direction-changing characters */
    TEXT_ASCII,    /* printable ASCII only */
};

/* A buffer of this size holds any `bytes` bytes, escaped. */
#define TEXT_ESCAPED_SIZE(bytes) (4 * (bytes) + 1)

/* Copies `raw`, writing \xNN for each byte the target cannot take. Cuts between characters. Returns `out`. */
char *text_escape(const char *raw, enum text_target target, char *out, size_t size);

/* Removes surrounding white space in place and returns the new start. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* A whole decimal number of at most `max`; surrounding white space is fine. */
int text_to_u64(const char *text, uint64_t max, uint64_t *ret);
