/* Ending an interval on every CPU, so that its tables come to rest. */
#pragma once

#include "bpf/region_shared.h"
#include "daemon/collect/programs.h"
#include "lib/base/cpulist.h"
#include "lib/base/table.h"

enum cpu_ending {
    ENDED_OFFLINE,
    ENDED_FLUSHED,
    ENDED_FROM_AFAR, /* its open slice is not charged */
};

/* A CPU's part in the interval that just ended. */
struct cpu_interval {
    enum cpu_ending ending;
    bool restarted;  /* it was offline when the interval began */
    bool hotplugged; /* at some point in the interval */
    size_t side;     /* the one at rest: 2 * CPU + 0 or 1 */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t hooks_ns;             /* what they cost in it, */
    uint64_t all_hooks_ns;         /* and since the start */
    uint64_t credited_ns;          /* to `open`, when it ended from afar */
    struct sched_work open;        /* the last row known to be on the CPU, without its counts */
    struct region_row open_region; /* its depth is 0 outside regions */
};

struct flusher {
    const struct programs *programs;
    struct cpu_interval *cpus; /* sizes.cpu_limit of them */
    struct table waiters;
};

int flusher_init(struct flusher *flusher, const struct programs *programs);
void flusher_release(struct flusher *flusher);

/* CPUs in `undisturbed` get no interrupt. */
int flusher_end_interval(struct flusher *flusher, const struct cpulist *online,
                         const struct cpulist *undisturbed);
