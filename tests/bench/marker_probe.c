/* Prints the nanoseconds that one marker takes, and those of one call of a function that can be probed. */
#include <stdio.h>

#include "lib/include/topotop/regions.h"
#include "tests/workloads/workload.h"

enum {
    BATCH = 1000
};

static const double window_s = 0.2;

__attribute__((noinline)) void probed(void);

void probed(void) {
    __asm__ volatile("");
}

static void mark_batch(void) {
    for (int i = 0; i < BATCH / 2; i++) {
        topotop_begin("step");
        topotop_end("step");
    }
}

static void call_batch(void) {
    for (int i = 0; i < BATCH; i++)
        probed();
}

static double ns_each(void (*batch)(void)) {
    double start = clock_seconds(CLOCK_MONOTONIC);
    double elapsed_s = 0;
    unsigned long batches = 0;

    while (elapsed_s < window_s) {
        batch();
        batches++;
        elapsed_s = clock_seconds(CLOCK_MONOTONIC) - start;
    }
    return elapsed_s * 1e9 / (double)(batches * BATCH);
}

int main(void) {
    double marker_ns = ns_each(mark_batch);

    printf("%f %f\n", marker_ns, ns_each(call_batch));
    return 0;
}
