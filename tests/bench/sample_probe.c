/* For each window of 50 ms, prints the share of it that a tight loop lost to interruptions, and its rounds.
 */
#include <stdio.h>

#include "tests/workloads/workload.h"

static const double window_s = 0.05;
static const double interruption_s = 1e-6;

int main(int argc, char **argv) {
    unsigned cpu = 0;
    unsigned windows = 0;

    if (argc != 3 || parse_count(argv[1], &cpu) < 0 || parse_count(argv[2], &windows) < 0 ||
        pin_to_cpu(cpu) < 0) {
        fputs("Usage: sample-probe CPU WINDOWS\n", stderr);
        return 2;
    }
    while (windows-- > 0) {
        double start = clock_seconds(CLOCK_MONOTONIC);
        double last = start;
        double lost = 0;
        unsigned long rounds = 0;
        for (; last - start < window_s; rounds++) {
            double now = clock_seconds(CLOCK_MONOTONIC);
            lost += now - last > interruption_s ? now - last : 0;
            last = now;
        }
        printf("%f %f\n", lost / (last - start), (double)rounds / (last - start));
    }
    return 0;
}
