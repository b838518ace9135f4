/* Values and keys as people read them. */
#pragma once

#include "lib/base/text.h"
#include "lib/query/metric.h"

enum {
    VALUE_TEXT_SIZE = 48,
    KEY_TEXT_SIZE = TEXT_ESCAPED_SIZE(4096),
};

/*
 * Three significant digits in ASCII: "1.25s", "340us", "97.5%", "1234", "12.3M", "0.850"; then the metric's
 * unit label, if any. A missing value is "-". The quality's mark is not included. Returns `out`.
 */
char *value_format(struct value value, const struct metric *metric, char *out, size_t size);
/* The sign that follows an inexact number: '*' scaled, '~' estimated, '?' stale. Otherwise '\0'. */
char quality_mark(enum quality quality);

/*
 * "3", "/a/b", "sshd (812)", a user's name, "(idle)" or "(none)", escaped for `target` and cut to `size`.
 * Returns `out`.
 */
char *key_label(struct key key, struct dimension dimension, enum text_target target, char *out, size_t size);
/* The user's name, or else the number. Untrusted bytes, valid until the next call. */
const char *user_name(uint64_t uid);
/* Takes the names from a recording's users, which it borrows, and not from this machine. NULL undoes it. */
void user_names_use(const struct table *users);

/* TEXT_TERMINAL where the locale is UTF-8, else TEXT_ASCII. */
enum text_target terminal_text_target(void);
