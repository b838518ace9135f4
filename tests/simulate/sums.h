/* Sums of frames that thinning must not change, worked out without the code that merges frames. */
#pragma once

#include <stdbool.h>

#include "lib/frame/frame.h"

/* By CPU, user and cgroup: times, switches, counts, histogram buckets, blame by its cgroup, and moves. */
struct sums {
    struct table rows;
    uint64_t covered_ns;
};

struct sums sums_empty(void);
void sums_release(struct sums *sums);
int sums_add(struct sums *sums, const struct frame *frame);
bool sums_equal(const struct sums *a, struct sums *b);
