/*
 * Drift across time. Both look at all pairs of samples, so a longer window is first cut into TREND_POINTS_MAX
 * blocks, each of which its median stands for. Each is not finite where it has no value.
 */
#pragma once

#include "lib/monitor/functions.h"

enum {
    TREND_SAMPLES_MIN = 8,
    TREND_POINTS_MAX = 16
};

/* The change per second, as the median of the slopes between pairs (Theil, 1950; Sen, 1968). */
double statistic_drift(const struct samples *samples);
/* Rising pairs less falling pairs, over all pairs: the tau of the Mann-Kendall test, from -1 to 1. */
double statistic_kendall(const struct samples *samples);
