/* The operators and functions of the expression language. */
#pragma once

#include <stddef.h>

#include "lib/base/suggest.h"
#include "lib/query/value.h"

enum {
    OPERANDS_MAX = 3
};

/* The values that a statistic is taken of. There is at least one, and across time the oldest comes first. */
struct samples {
    double *values;       /* may be reordered */
    const double *paired; /* the second operand's */
    const double *times;  /* in seconds; only across time */
    size_t count;
    double share; /* of a quantile */
};

enum function_trait {
    FUNCTION_ACROSS = 1 << 0,       /* NAME(x) is across objects, and NAME_over(x, window) across time */
    FUNCTION_OVER = 1 << 1,         /* NAME(x, window) is across time */
    FUNCTION_TAKES_SHARE = 1 << 2,  /* a number from 0 to 1 follows x */
    FUNCTION_ZERO_OF_NONE = 1 << 3, /* it has a value for no objects at all */
    FUNCTION_OF_NEWEST = 1 << 4,    /* it means nothing without the newest sample */
    FUNCTION_WINDOW_OPTIONAL = 1 << 5,
    FUNCTION_SMOOTHS = 1 << 6, /* it keeps a running value instead of a window */
};

/* A result that is not finite stands for "undefined". */
struct function {
    const char *name;
    unsigned operands;
    unsigned traits;
    double (*of_numbers)(double a, double b);
    const struct value *(*choose)(const struct value *operands, enum quality *also);
    double (*of_samples)(const struct samples *samples);
    double (*of_array)(const double *values, size_t count); /* a plugin's */
    unsigned question; /* an enum suspect_question, if it compares with and without a neighbour */
};

/* Both take any letter case, and give NULL when there is none. Operators go by their signs. */
const struct function *function_find_pointwise(const char *name);
const struct function *function_find_statistic(const char *name);
void functions_suggest(struct suggestions *nearest);

struct value function_apply(const struct function *function, const struct value *operands);
struct value function_reduce(const struct function *function, const struct samples *samples,
                             enum quality quality);
