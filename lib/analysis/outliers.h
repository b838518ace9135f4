/* Statistics that a few wild samples do not move. Each is not finite where it has no value. */
#pragma once

#include "lib/monitor/functions.h"

enum {
    OUTLIER_SAMPLES_MIN = 8
};

/* The median distance from the median. */
double statistic_mad(const struct samples *samples);
/* The newest sample's modified z-score (Iglewicz and Hoaglin, 1993). */
double statistic_outlier(const struct samples *samples);
