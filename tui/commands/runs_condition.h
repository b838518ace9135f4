/* One --where: KEY, an operator and a value. */
#pragma once

#include <stdbool.h>

#include "lib/base/log.h"

enum order {
    ORDER_LESS = 1 << 0,
    ORDER_EQUAL = 1 << 1,
    ORDER_GREATER = 1 << 2,
};

struct condition {
    char *text; /* holds the two below */
    const char *key;
    const char *value; /* NULL asks only that the key is there */
    unsigned accepted; /* a set of enum order */
};

/* -EINVAL with a reason, or -ENOMEM. Free `text` in every case. */
int condition_parse(const char *text, struct condition *ret, struct reason *why);
/* `value` is NULL for a run that lacks the key, which passes only "!=". */
bool condition_holds(const struct condition *condition, const char *value);

/* A finite decimal number, and nothing else but white space. */
bool text_is_number(const char *text, double *ret);
/* Numbers come first, by size. In other texts, runs of digits count as numbers: 6.9 is below 6.12-rc1. */
int text_order(const char *a, const char *b);
