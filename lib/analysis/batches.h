/*
 * The method of batch means, in fixed memory. Neighbouring intervals resemble each other, so their spread
 * understates the noise of their mean. The means of long runs of them are much closer to independent.
 */
#pragma once

#include <stdint.h>

enum {
    BATCHES_MAX = 16 /* when all are full, pairs merge */
};

/* Starts as all zeros. */
struct batches {
    uint64_t samples;
    unsigned doublings; /* a full batch holds 2 to the power of this many samples */
    double sum[BATCHES_MAX];
    double weight[BATCHES_MAX];
};

struct uncertainty {
    double standard_error;
    double freedom; /* its degrees of freedom; 0 when nothing is known */
};

/* Adds `count` samples of one value, each of that positive weight. */
void batches_add(struct batches *batches, double value, double weight, uint64_t count);
/* Of the weighted mean of all samples. */
struct uncertainty batches_uncertainty(const struct batches *batches);
/* NAN without samples. */
double batches_mean(const struct batches *batches);
