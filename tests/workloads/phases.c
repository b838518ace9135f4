/* A program with phases, which prints when each began. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

/* Each step takes a millisecond or so. */
static int step(const char *kind) {
    if (strcmp(kind, "compute") == 0)
        spin_for(CLOCK_MONOTONIC, 0.001);
    else if (strcmp(kind, "fault") == 0)
        return mode_touch((char *[]){ (char[]){ "256" }, NULL });
    else if (strcmp(kind, "switch") == 0)
        usleep(20);
    else if (strcmp(kind, "rest") == 0)
        usleep(10000);
    else
        return -EINVAL;
    return 0;
}

int mode_phases(char **args) {
    double seconds = 0;
    if (parse_seconds(args[0], &seconds) < 0)
        return -EINVAL;
    if (prctl(PR_SET_TIMERSLACK, 1) < 0)
        return -errno;

    for (char **kind = args + 1; *kind; kind++) {
        double end = clock_seconds(CLOCK_MONOTONIC) + seconds;
        printf("{\"role\": \"phase\", \"start\": %.6f}\n", clock_seconds(CLOCK_REALTIME));
        while (clock_seconds(CLOCK_MONOTONIC) < end) {
            int r = step(*kind);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
