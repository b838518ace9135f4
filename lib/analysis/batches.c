#include "lib/analysis/batches.h"

#include <math.h>
#include <stddef.h>
#include <sys/param.h>

static void merge_pairs(struct batches *batches) {
    for (size_t i = 0; i < BATCHES_MAX; i++) {
        batches->sum[i] = i < BATCHES_MAX / 2 ? batches->sum[2 * i] + batches->sum[2 * i + 1] : 0;
        batches->weight[i] = i < BATCHES_MAX / 2 ? batches->weight[2 * i] + batches->weight[2 * i + 1] : 0;
    }
    batches->doublings++;
}

void batches_add(struct batches *batches, double value, double weight, uint64_t count) {
    while (count > 0) {
        if (batches->samples >> batches->doublings == BATCHES_MAX)
            merge_pairs(batches);
        uint64_t batch = batches->samples >> batches->doublings;
        uint64_t taken = MIN(count, ((batch + 1) << batches->doublings) - batches->samples);
        batches->sum[batch] += value * weight * (double)taken;
        batches->weight[batch] += weight * (double)taken;
        batches->samples += taken;
        count -= taken;
    }
}

double batches_mean(const struct batches *batches) {
    double sum = 0;
    double weight = 0;

    for (size_t i = 0; i < BATCHES_MAX; i++) {
        sum += batches->sum[i];
        weight += batches->weight[i];
    }
    return sum / weight;
}

struct uncertainty batches_uncertainty(const struct batches *batches) {
    double mean = batches_mean(batches);
    double weight = 0;
    double squares = 0;
    size_t count = 0;

    for (; count < BATCHES_MAX && batches->weight[count] > 0; count++)
        weight += batches->weight[count];
    if (count < 2)
        return (struct uncertainty){ 0 };
    /* A batch's variance is taken to fall with its weight, so a short last one does no harm. */
    for (size_t i = 0; i < count; i++)
        squares += batches->weight[i] * pow(batches->sum[i] / batches->weight[i] - mean, 2);
    double freedom = (double)(count - 1);
    return (struct uncertainty){ sqrt(squares / freedom / weight), freedom };
}
