/* Statistics of samples. Each is not finite where it has no value. Variances are those of a population. */
#pragma once

#include "lib/monitor/functions.h"

double statistic_count(const struct samples *samples);
double statistic_sum(const struct samples *samples);
double statistic_mean(const struct samples *samples);
double statistic_min(const struct samples *samples);
double statistic_max(const struct samples *samples);
double statistic_median(const struct samples *samples);
/* Linear between the two nearest ranks. */
double statistic_quantile(const struct samples *samples);
double statistic_variance(const struct samples *samples);
double statistic_deviation(const struct samples *samples);
double statistic_variation(const struct samples *samples);

double statistic_delta(const struct samples *samples);
/* By least squares, per second. */
double statistic_slope(const struct samples *samples);
double statistic_zscore(const struct samples *samples);
/* Pearson's. */
double statistic_correlation(const struct samples *samples);
