/* How a metric's numbers become text and heat. Scales are fixed, so a colour means the same all day. */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/output/units.h"
#include "tui/screens/canvas.h"

enum {
    VALUE_WIDTH = 7 /* with the mark of an inexact value */
};

struct scale {
    double steps[HEAT_LEVELS]; /* where each heat level starts; they fall when low is worst */
    double empty, full;        /* the numbers at a bar's ends; equal where a bar grows by levels */
    enum metric_unit unit;     /* of the numbers shown */
    const char *caption;       /* the unit in words, or "" */
    bool per_second;           /* a total, shown as a rate */
    bool per_cpu;              /* a sum over CPUs, coloured by its mean */
    bool low_is_worst;
};

/* Of a part of a whole, from 0 to 1. */
struct scale scale_of_shares(void);
struct scale scale_for(const struct measure *measure);
unsigned scale_level(const struct scale *scale, double intensity);
/* How much of a bar it fills, from 0 to 1. */
double scale_fill(const struct scale *scale, double intensity);

/* The glyph repeats the colour, for those who see none. */
void scale_put_heat(struct pen *pen, unsigned level);
/* A glyph of another height, also below HEAT_LEVELS. */
void scale_put_column(struct pen *pen, unsigned level, unsigned height);
/* Fills the pen's room with a meter that is `fill` full, from 0 to 1. */
void scale_put_meter(struct pen pen, double fill, unsigned level);

/* At most six characters, then the quality's mark or a space. Returns `out`. */
char *scale_format(const struct scale *scale, struct value value, char out[VALUE_TEXT_SIZE]);
/* Where a level starts, as briefly as possible. Returns `out`. */
char *scale_format_step(const struct scale *scale, unsigned level, char out[VALUE_TEXT_SIZE]);
