#include <errno.h>

#include "tests/workloads/workload.h"

/* A thread that leaves its CPU out of its affinity has moved by the time the call returns. */
int mode_hop(char **args) {
    unsigned count = 0;
    unsigned cpus[2] = { 0 };
    int r = 0;

    if (parse_count(args[0], &count) < 0 || parse_count(args[1], &cpus[0]) < 0 ||
        parse_count(args[2], &cpus[1]) < 0)
        return -EINVAL;
    for (unsigned i = 0; r == 0 && i < count; i++)
        r = pin_to_cpu(cpus[i % 2]);
    return r;
}
