/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The time of a wakeup or a switch.
 *
 * The scheduler reads its clock some microseconds before a hook runs, and after a wakeup often not again.
 * Taking its time makes run and wait agree with the kernel's own books, which matters for threads that run
 * briefly. But a switch can be held up for milliseconds that those books never show, so only so far.
 * In a storm of switches that check is made once a millisecond, since our own clock is the dearest part of a
 * hook.
 */
#pragma once

#include "bpf/maps.h"

#define SCHEDULER_CLOCK_LAG_MAX_NS 50000ULL
#define OFFSET_LASTS_NS 1000000ULL /* the clocks drift apart by under 1 us meanwhile */
#define STORM_SLICE_MAX_NS 50000ULL
#define STORM_SLICES 32
#define CLOCK_DRIFT_SHIFT 10 /* NTP slews by less than one part in 1024 */

static __always_inline bool has_run_queue(struct task_struct *task) {
    return bpf_core_field_exists(task->se.cfs_rq);
}

static __always_inline struct rq *run_queue_of(struct task_struct *task) {
    return task->se.cfs_rq->rq;
}

static __always_inline __u64 scheduler_time(__u64 now, __u64 lag) {
    return lag <= SCHEDULER_CLOCK_LAG_MAX_NS ? now - lag : now;
}

static __always_inline __u64 queue_time(const struct sched_cpu *queue, struct task_struct *task) {
    return run_queue_of(task)->clock + queue->clock_offset_ns;
}

static __always_inline bool offset_holds(const struct sched_cpu *queue, __u64 time_ns) {
    return time_ns - queue->clock_compared_ns <= OFFSET_LASTS_NS;
}

/* A wakeup has just set the scheduler's clock. */
static __always_inline __u64 wakeup_time(const struct sched_cpu *queue, struct task_struct *task) {
    if (!has_run_queue(task) || !queue)
        return bpf_ktime_get_ns();
    __u64 noted = queue_time(queue, task);
    if (usually(offset_holds(queue, noted)))
        return noted;
    __u64 now = bpf_ktime_get_ns();
    return scheduler_time(now, now - noted);
}

/* Also follows the offset between the two clocks: the smallest difference seen, allowing for drift. */
static __always_inline __u64 switch_time(struct sched_cpu *cpu, struct task_struct *task) {
    if (!has_run_queue(task))
        return bpf_ktime_get_ns();
    __u64 noted = queue_time(cpu, task);
    bool is_short = noted - cpu->open.start_ns <= STORM_SLICE_MAX_NS;
    if (budget_divisor && usually(is_short && cpu->short_slices >= STORM_SLICES && offset_holds(cpu, noted)))
        return noted;

    __u64 now = bpf_ktime_get_ns();
    __u64 lag = now - noted;
    __u64 drift = (now - cpu->clock_compared_ns) >> CLOCK_DRIFT_SHIFT;

    cpu->clock_offset_ns += (__s64)lag < (__s64)drift || !cpu->clock_compared_ns ? lag : drift;
    cpu->clock_compared_ns = now;
    cpu->short_slices = is_short ? cpu->short_slices + 1 : 0;
    return scheduler_time(now, lag);
}

/* A time that the scheduler noted in a task, on our clock; 0 when there is none to be had. */
#define NOTED_TIME(cpu, task, field)                                                                         \
    (bpf_core_field_exists((task)->sched_info) && (cpu)->clock_compared_ns && (task)->sched_info.field       \
         ? (task)->sched_info.field + (cpu)->clock_offset_ns                                                 \
         : 0)
