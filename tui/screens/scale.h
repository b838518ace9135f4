/* How a metric's numbers become text and heat. Scales are fixed, so a colour means the same all day. */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/output/units.h"
#include "tui/screens/canvas.h"

struct scale {
    const double *steps;   /* where each heat level after the first starts: HEAT_LEVELS - 1 of them */
    double full;           /* the number that fills a bar; 0 where a bar grows by levels */
    enum metric_unit unit; /* of the numbers shown */
    const char *caption;   /* the unit in words, or "" */
    bool per_second;       /* a total, shown as a rate */
    bool per_cpu;          /* a sum over CPUs, coloured by its mean */
    bool low_is_worst;
};

struct scale scale_for(const struct measure *measure);
unsigned scale_level(const struct scale *scale, double intensity);
/* How much of a bar it fills, from 0 to 1. */
double scale_fill(const struct scale *scale, double intensity);

/* At most six characters, then the quality's mark or a space. Returns `out`. */
char *scale_format(const struct scale *scale, struct value value, char out[VALUE_TEXT_SIZE]);
/* Where a level starts, as briefly as possible. Returns `out`. */
char *scale_format_step(const struct scale *scale, unsigned level, char out[VALUE_TEXT_SIZE]);
