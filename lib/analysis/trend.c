#include "lib/analysis/trend.h"

#include <math.h>
#include <sys/param.h>

#include "lib/monitor/statistics.h"

enum {
    PAIRS_MAX = TREND_POINTS_MAX * (TREND_POINTS_MAX - 1) / 2
};

/* Returns how many slopes there are. */
static size_t pair_slopes(const struct samples *samples, double slopes[PAIRS_MAX]) {
    size_t blocks = MIN(samples->count, (size_t)TREND_POINTS_MAX);
    double values[TREND_POINTS_MAX];
    double times[TREND_POINTS_MAX];
    size_t count = 0;

    if (samples->count < TREND_SAMPLES_MIN)
        return 0;
    for (size_t i = 0; i < blocks; i++) {
        size_t first = i * samples->count / blocks;
        size_t size = (i + 1) * samples->count / blocks - first;
        values[i] = statistic_median(&(struct samples){ .values = samples->values + first, .count = size });
        times[i] = (samples->times[first + (size - 1) / 2] + samples->times[first + size / 2]) / 2;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (times[i] > times[earlier])
                slopes[count++] = (values[i] - values[earlier]) / (times[i] - times[earlier]);
    }
    return count;
}

double statistic_drift(const struct samples *samples) {
    double slopes[PAIRS_MAX];
    size_t count = pair_slopes(samples, slopes);

    return count ? statistic_median(&(struct samples){ .values = slopes, .count = count }) : NAN;
}

double statistic_kendall(const struct samples *samples) {
    double slopes[PAIRS_MAX];
    size_t count = pair_slopes(samples, slopes);
    int balance = 0;

    for (size_t i = 0; i < count; i++)
        balance += (slopes[i] > 0) - (slopes[i] < 0);
    return count ? balance / (double)count : NAN;
}
