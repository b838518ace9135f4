/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Charging the perf counters' progress to a slice. */
#pragma once

#include "bpf/tables.h"

#define ERRNO_MAX 4095

static __always_inline bool read_counter(__u64 index, bool timed, struct sched_reading *reading) {
    if (timed)
        return bpf_perf_event_read_value(&counters, index, (void *)reading, sizeof(*reading)) == 0;
    reading->value = bpf_perf_event_read(&counters, index);
    return reading->value < (__u64)-ERRNO_MAX;
}

/* Returns false when the counter gave no reading. */
__noinline int charge_counter(struct sched_cpu *cpu, struct sched_count *count, __u64 counter,
                              __u64 slice_ns) {
    if (!cpu || !count || counter >= SCHED_COUNTERS_MAX)
        return false;
    /* The first test lets the verifier drop the helper on kernels that refuse it. */
    bool timed = timed_counters != 0 && (timed_counters >> counter & 1);
    struct sched_reading *before = &cpu->baselines[counter];
    struct sched_reading now = { 0 };

    if (!read_counter(counter * cpu_limit + cpu->number, timed, &now)) {
        count->missed_ns += slice_ns;
        return false;
    }
    __s64 delta = (__s64)(now.value - before->value);
    __s64 running = (__s64)(now.running_ns - before->running_ns);
    __s64 missed = (__s64)(now.enabled_ns - before->enabled_ns) - running;
    *before = now;

    if (!(cpu->baselines_valid >> counter & 1) || delta < 0 || (timed && running <= 0)) {
        count->missed_ns += slice_ns;
        return true;
    }
    count->value += (__u64)delta;
    if (missed > 0)
        count->missed_ns += (__u64)missed < slice_ns ? (__u64)missed : slice_ns;
    return true;
}

__noinline int charge_counters(struct sched_cpu *cpu, __u32 row, __u64 slice_ns) {
    if (!cpu)
        return 0;
    struct sched_work *charged = work_at(cpu, row);
    if (!charged)
        return 0;

    __u64 valid = 0;
    for (__u32 i = 0; i < counter_count && i < SCHED_COUNTERS_MAX; i++) {
        if (cpu->hotplugged) {
            charged->counts[i].missed_ns += slice_ns;
            continue;
        }
        valid |= (__u64)(charge_counter(cpu, &charged->counts[i], i, slice_ns) & 1) << i;
    }
    if (cpu->baselines_valid & ~valid && !cpu->hotplugged)
        active_side(cpu)->counter_errors++;
    cpu->baselines_valid = valid;
    return 0;
}
