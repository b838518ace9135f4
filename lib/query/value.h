/* A number together with how far it can be trusted. */
#pragma once

#include <stdbool.h>

/* From best to worst. From QUALITY_UNDEFINED on there is no number. */
enum quality {
    QUALITY_EXACT,
    QUALITY_SCALED,
    QUALITY_ESTIMATED,
    QUALITY_STALE,
    QUALITY_UNDEFINED,
    QUALITY_NOT_COUNTED,
    QUALITY_OFFLINE,
    QUALITY_WITHHELD,
    QUALITY_UNSUPPORTED,
};

struct value {
    double number;
    enum quality quality;
};

static inline bool value_present(struct value value) {
    return value.quality < QUALITY_UNDEFINED;
}

static inline struct value value_missing(enum quality why) {
    return (struct value){ .quality = why };
}

static inline enum quality quality_worst(enum quality a, enum quality b) {
    return a > b ? a : b;
}

/* Undefined when `b` is 0. */
struct value value_divide(struct value a, struct value b);

const char *quality_name(enum quality quality);
/* What it means, as a phrase for users. */
const char *quality_help(enum quality quality);
