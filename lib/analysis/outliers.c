#include "lib/analysis/outliers.h"

#include <math.h>

#include "lib/monitor/statistics.h"

/* The standard deviation of a normal distribution, over its median and its mean absolute deviation. */
#define SIGMA_PER_MAD 1.482602218505602
#define SIGMA_PER_MEAN_DEVIATION 1.2533141373155

/* Replaces each value with its distance from the median, which it returns. */
static double take_distances(const struct samples *samples) {
    double median = statistic_median(samples);

    for (size_t i = 0; i < samples->count; i++)
        samples->values[i] = fabs(samples->values[i] - median);
    return median;
}

double statistic_mad(const struct samples *samples) {
    take_distances(samples);
    return statistic_median(samples);
}

double statistic_outlier(const struct samples *samples) {
    if (samples->count < OUTLIER_SAMPLES_MIN)
        return NAN;
    double newest = samples->values[samples->count - 1];
    double distance = newest - take_distances(samples);
    if (distance == 0)
        return 0;

    double mad = statistic_median(samples);
    /* Counts that are mostly 0 have no median deviation. */
    return distance / (mad > 0 ? SIGMA_PER_MAD * mad : SIGMA_PER_MEAN_DEVIATION * statistic_mean(samples));
}
