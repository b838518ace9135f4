/* Numbers as colours. They darken steadily from yellow to blue, so every kind of colour vision reads them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SHADES = 24,
    PALETTE_TICKS_MAX = 12,
};

/* What a palette is fitted to. Zero is an empty one. */
struct spread {
    size_t count;
    double min;
    double max;
    size_t positive_count;
    double log_sum; /* of those */
};

void spread_add(struct spread *spread, double number);

struct palette {
    double low; /* the number of the lightest shade; it may be the larger */
    double high;
    bool logarithmic;
    unsigned ticks; /* steps that divide it into round numbers */
};

/* Round ends that hold the numbers. It is logarithmic when a few would leave all others one shade. */
struct palette palette_fit(const struct spread *spread);
/* From 0 to SHADES - 1. Numbers beyond an end get that end's. */
unsigned palette_shade(const struct palette *palette, double number);
/* From 0 to palette->ticks. */
double palette_tick(const struct palette *palette, unsigned tick);

/* As 0xRRGGBB. */
unsigned shade_colour(unsigned shade);
static inline bool shade_is_dark(unsigned shade) {
    return shade > SHADES * 13 / 24;
}

/* The least of 1, 2 and 5 times a power of ten that reaches `number`. */
double round_step(double number);
