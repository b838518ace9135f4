#include "lib/monitor/statistics.h"

#include <math.h>
#include <sys/param.h>

/* Measured from the first value, so that equal values have a mean equal to them and no variance at all. */
static double mean_of(const double *values, size_t count) {
    double offsets = 0;
    for (size_t i = 1; i < count; i++)
        offsets += values[i] - values[0];
    return values[0] + offsets / (double)count;
}

static double covariance(const double *a, const double *b, size_t count) {
    double mean_a = mean_of(a, count);
    double mean_b = a == b ? mean_a : mean_of(b, count);
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += (a[i] - mean_a) * (b[i] - mean_b);
    return sum / (double)count;
}

static double ratio(double a, double b) {
    return b == 0 ? NAN : a / b;
}

double statistic_count(const struct samples *samples) {
    return (double)samples->count;
}

double statistic_sum(const struct samples *samples) {
    double sum = 0;
    for (size_t i = 0; i < samples->count; i++)
        sum += samples->values[i];
    return sum;
}

double statistic_mean(const struct samples *samples) {
    return mean_of(samples->values, samples->count);
}

double statistic_min(const struct samples *samples) {
    double least = samples->values[0];
    for (size_t i = 1; i < samples->count; i++)
        least = MIN(least, samples->values[i]);
    return least;
}

double statistic_max(const struct samples *samples) {
    double most = samples->values[0];
    for (size_t i = 1; i < samples->count; i++)
        most = MAX(most, samples->values[i]);
    return most;
}

/* Hoare's selection: puts the value of that rank in its place, and no smaller one after it. Unlike qsort(),
 * it takes linear time and no memory. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double swapped = values[left];
            values[left++] = values[right];
            values[right--] = swapped;
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
}

double statistic_quantile(const struct samples *samples) {
    double position = samples->share * (double)(samples->count - 1);
    size_t rank = (size_t)position;

    select_rank(samples->values, (ptrdiff_t)samples->count, (ptrdiff_t)rank);
    double lower = samples->values[rank];
    if (rank + 1 == samples->count)
        return lower;
    struct samples rest = { .values = samples->values + rank + 1, .count = samples->count - rank - 1 };
    return lower + (statistic_min(&rest) - lower) * (position - (double)rank);
}

double statistic_median(const struct samples *samples) {
    struct samples half = *samples;
    half.share = 0.5;
    return statistic_quantile(&half);
}

double statistic_variance(const struct samples *samples) {
    return covariance(samples->values, samples->values, samples->count);
}

double statistic_deviation(const struct samples *samples) {
    return sqrt(statistic_variance(samples));
}

double statistic_variation(const struct samples *samples) {
    return ratio(statistic_deviation(samples), fabs(statistic_mean(samples)));
}

double statistic_delta(const struct samples *samples) {
    return samples->count < 2 ? NAN : samples->values[samples->count - 1] - samples->values[0];
}

double statistic_slope(const struct samples *samples) {
    return ratio(covariance(samples->times, samples->values, samples->count),
                 covariance(samples->times, samples->times, samples->count));
}

double statistic_zscore(const struct samples *samples) {
    return ratio(samples->values[samples->count - 1] - statistic_mean(samples), statistic_deviation(samples));
}

double statistic_correlation(const struct samples *samples) {
    double spread =
        statistic_deviation(samples) * sqrt(covariance(samples->paired, samples->paired, samples->count));
    double correlation = ratio(covariance(samples->values, samples->paired, samples->count), spread);
    return isfinite(correlation) ? fmax(-1, fmin(1, correlation)) : NAN;
}
