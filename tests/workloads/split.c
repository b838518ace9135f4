/* A profile with a known answer. */
#include <errno.h>

#include "tests/workloads/workload.h"

enum {
    ROUNDS = 10,
    STEPS_PER_LOOK = 100000, /* so that reading the clock is a negligible part */
};

static volatile unsigned long sink;

__attribute__((noinline)) static void three_quarters(double until) {
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < until)
        for (unsigned long i = 0; i < STEPS_PER_LOOK; i++)
            sink += i;
}

__attribute__((noinline)) static void one_quarter(double until) {
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < until)
        for (unsigned long i = 0; i < STEPS_PER_LOOK; i++)
            sink ^= i;
}

int mode_split(char **args) {
    double start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    double seconds = 0;

    if (parse_seconds(args[0], &seconds) < 0)
        return -EINVAL;
    for (int round = 0; round < ROUNDS; round++) {
        three_quarters(start + seconds * (round + 0.75) / ROUNDS);
        one_quarter(start + seconds * (round + 1) / ROUNDS);
    }
    return 0;
}
