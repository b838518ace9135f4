/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Charging the perf counters' progress to a slice.
 *
 * Some kernels refuse the helper that reads a counter with its times. There each counter has a software clock
 * in its group, which runs only while the counter does, and each CPU has a free clock that always runs.
 */
#pragma once

#include "bpf/clock.h"
#include "bpf/tables.h"

#define ERRNO_MAX 4095
#define SHARE_BITS 16

static __always_inline bool read_plain(const struct sched_cpu *cpu, __u64 row, __u64 *ret) {
    *ret = bpf_perf_event_read(&counters, row * cpu_limit + cpu->number);
    return *ret < (__u64)-ERRNO_MAX;
}

static __always_inline __u64 read_free_clock(const struct sched_cpu *cpu) {
    __u64 ns = 0;
    return clocked_counters && read_plain(cpu, SCHED_FREE_CLOCK_ROW((__u64)counter_count), &ns) ? ns : 0;
}

/* The scheduler counts its switches anyway, whereas a perf event would add work to each. */
static __always_inline __u64 read_switches(const struct sched_cpu *cpu) {
    struct task_struct *task = bpf_get_current_task_btf();
    return has_run_queue(task) ? run_queue_of(task)->nr_switches : cpu->switches;
}

/* Returns false when the counter gave no reading. `elapsed_ns` is by the free clock. */
OUT_OF_LINE int read_counter(struct sched_cpu *cpu, struct sched_count *count, __u64 counter, __u64 slice_ns,
                             __u64 elapsed_ns) {
    if (!cpu || !count || counter >= SCHED_COUNTERS_MAX)
        return false;
    /* The first tests let the verifier drop what is not in use, and with that a helper that it refuses. */
    bool timed = timed_counters != 0 && (timed_counters >> counter & 1);
    bool clocked = clocked_counters != 0 && (clocked_counters >> counter & 1);
    struct sched_reading *before = &cpu->baselines[counter];
    struct sched_reading now = { 0 };

    if (cpu->hotplugged) {
        count->missed_ns += slice_ns;
        return false;
    }
    bool is_read = true;
    if (switch_counters >> counter & 1)
        now.value = read_switches(cpu);
    else if (timed)
        is_read = bpf_perf_event_read_value(&counters, counter * cpu_limit + cpu->number, (void *)&now,
                                            sizeof(now)) == 0;
    else
        is_read = read_plain(cpu, counter, &now.value);
    if (is_read && clocked) {
        is_read = read_plain(cpu, SCHED_GROUP_CLOCK_ROW(counter_count, counter), &now.running_ns);
        now.enabled_ns = before->enabled_ns + elapsed_ns;
    }
    if (!is_read) {
        count->missed_ns += slice_ns;
        return false;
    }
    __s64 delta = (__s64)(now.value - before->value);
    __s64 running = (__s64)(now.running_ns - before->running_ns);
    __s64 missed = (__s64)(now.enabled_ns - before->enabled_ns) - running;
    *before = now;

    if (!(cpu->baselines_valid >> counter & 1) || delta < 0 || ((timed || clocked) && running <= 0)) {
        count->missed_ns += slice_ns;
        return true;
    }
    count->value += (__u64)delta;
    if (missed > 0)
        count->missed_ns += (__u64)missed < slice_ns ? (__u64)missed : slice_ns;
    return true;
}

/* Since the last read: `slice_ns` of the open row, and before that any unread slices. */
OUT_OF_LINE int charge_counters(struct sched_cpu *cpu, __u64 slice_ns, bool is_sample) {
    struct sched_work *row = cpu ? work_at(cpu, cpu->row) : NULL;
    if (!row)
        return 0;
    struct sched_side *side = active_side(cpu);
    __u64 unread_ns = budget_divisor ? cpu->budget.unread_ns : 0;
    __u64 span_ns = unread_ns + slice_ns;
    __u64 unread_share = unread_ns ? (unread_ns << SHARE_BITS) / span_ns : 0;

    /* From after the last reads to before these, so that a counter that ran throughout shows no gap. */
    __u64 clock_ns = read_free_clock(cpu);
    __u64 elapsed_ns = clock_ns && cpu->free_clock_ns ? clock_ns - cpu->free_clock_ns : span_ns;
    __u64 valid = 0;
    for (__u32 i = 0; i < counter_count && i < SCHED_COUNTERS_MAX; i++) {
        struct sched_count step = { 0 };
        valid |= (__u64)(read_counter(cpu, &step, i, span_ns, elapsed_ns) & 1) << i;
        if (unread_share) {
            struct sched_count unread = { .value = step.value * unread_share >> SHARE_BITS,
                                          .missed_ns = step.missed_ns * unread_share >> SHARE_BITS };
            side->unread[i].value += unread.value;
            side->unread[i].missed_ns += unread.missed_ns;
            step.value -= unread.value;
            step.missed_ns -= unread.missed_ns;
        }
        row->counts[i].value += step.value;
        row->counts[i].missed_ns += step.missed_ns;
        row->counts[i].sampled += is_sample ? step.value : 0;
    }
    cpu->budget.unread_ns = 0;
    cpu->free_clock_ns = read_free_clock(cpu);
    if (cpu->baselines_valid & ~valid && !cpu->hotplugged)
        side->counter_errors++;
    cpu->baselines_valid = valid;
    return 0;
}
