/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the hooks cost. An interval's first runs are all timed, and then a share, as the clock is dear. */
#pragma once

#include "bpf/maps.h"

#define TIMING_MAX_NS 100000ULL /* beyond this, the virtual CPU was taken away meanwhile */

enum {
    RUNS_ALL_TIMED = 256,
    RUNS_PER_TIMING = 251, /* a prime, so that it falls on each of the hooks that take turns */
};

struct stopwatch {
    struct sched_cpu *cpu;
    __u64 start_ns;
};

static __always_inline struct stopwatch stopwatch_start(void) {
    struct stopwatch watch = { .cpu = element(&cpus, bpf_get_smp_processor_id()) };

    if (watch.cpu && rarely(--watch.cpu->runs_until_timing <= 0))
        watch.start_ns = bpf_ktime_get_ns();
    return watch;
}

/* Returns what a hook returns. */
static __always_inline int stopwatch_stop(struct stopwatch watch) {
    struct sched_cpu *cpu = watch.cpu;

    if (usually(!watch.start_ns) || !cpu)
        return 0;
    __u64 ns = earlier(bpf_ktime_get_ns() - watch.start_ns, TIMING_MAX_NS);
    cpu->hooks_ns += cpu->timings > RUNS_ALL_TIMED ? ns * RUNS_PER_TIMING : ns;
    cpu->runs_until_timing = ++cpu->timings > RUNS_ALL_TIMED ? RUNS_PER_TIMING : 1;
    return 0;
}

static __always_inline void stopwatch_begin_interval(struct sched_cpu *cpu) {
    cpu->timings = 0;
    cpu->runs_until_timing = 1;
}
