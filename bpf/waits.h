/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Waits, and who is to blame for them.
 *
 * Ring 0 holds a CPU's last slices. Ring n holds whoever ran at each tick of a grid that is four times
 * coarser at every level. A wait is shared out by the finest ring that reaches back to its start in the steps
 * that its length affords, so the cost is bounded however many switches it spans.
 */
#pragma once

#include "bpf/region_rows.h"
#include "bpf/tables.h"
#include "bpf/threads.h"
#include "lib/frame/histogram.h"

enum {
    FINEST_GRID_SHIFT = 14,
    GRID_SHIFT_STEP = 2,
    STEPS_MIN = 32,
    NS_PER_STEP_SHIFT = 16
};

/* A waiter that has left a CPU since has had its turn, in switches whose hooks were skipped. */
static __always_inline bool is_waiting(const struct sched_thread *thread, __u16 departures) {
    return thread->state == SCHED_WAITING && thread->departures == departures;
}

static __always_inline void begin_wait(struct sched_thread *thread, __u16 departures, __u32 cpu, __u64 now) {
    thread->departures = departures;
    thread->wait_began_ns = now;
    thread->wait_cpu = cpu;
    barrier();
    thread->state = SCHED_WAITING;
}

static __always_inline void remember_in_ring(struct sched_cpu *cpu, __u32 level, __u64 start_ns) {
    struct sched_slice *slice = &cpu->rings[level][cpu->ring_next[level]++ % SCHED_RING_SIZE];

    slice->start_ns = start_ns;
    slice->culprit = cpu->open.culprit;
}

OUT_OF_LINE int remember_on_coarse_grids(struct sched_cpu *cpu, __u64 now) {
    if (!cpu)
        return 0;
    __u64 start = cpu->open.start_ns;
    for (__u32 level = 2; level < SCHED_RING_LEVELS; level++) {
        __u32 shift = FINEST_GRID_SHIFT + (level - 1) * GRID_SHIFT_STEP;
        if (start >> shift == now >> shift)
            break;
        remember_in_ring(cpu, level, start >> shift << shift);
    }
    return 0;
}

static __always_inline void remember_slice(struct sched_cpu *cpu, __u64 now) {
    __u64 start = cpu->open.start_ns;

    if (start != now)
        remember_in_ring(cpu, 0, start);
    if (usually(start >> FINEST_GRID_SHIFT == now >> FINEST_GRID_SHIFT))
        return;
    remember_in_ring(cpu, 1, start >> FINEST_GRID_SHIFT << FINEST_GRID_SHIFT);
    if ((start ^ now) >> (FINEST_GRID_SHIFT + GRID_SHIFT_STEP))
        remember_on_coarse_grids(cpu, now);
}

/* What stays without a row is the victim's wait minus its blame, which the daemon calls unattributed. */
OUT_OF_LINE int blame(struct sched_cpu *cpu, const struct sched_slice *slice, __u32 victim, __u64 ns) {
    if (!cpu || !slice || slice->culprit.who == WHO_UNATTRIBUTED)
        return 0;
    struct sched_key key = slice->culprit;
    __u32 rows = table_rows[SCHED_BLAME];

    if (marking)
        blame_in_region(cpu, &key, victim & ~SCHED_SAMPLED, ns);
    key.detail = victim;
    if (tally(cpu, SCHED_BLAME, &key, ns, rows / 2))
        return 0;
    if (key.who != WHO_IDLE)
        key.who = WHO_OTHER;
    if (!tally(cpu, SCHED_BLAME, &key, ns, rows) || key.who != WHO_IDLE)
        active_side(cpu)->merged_details++;
    return 0;
}

OUT_OF_LINE int ring_that_reaches(const struct sched_cpu *queue, __u64 from, __u64 until) {
    __u64 steps = STEPS_MIN + ((until - from) >> NS_PER_STEP_SHIFT);
    __u32 age = steps < SCHED_RING_SIZE ? (__u32)steps : SCHED_RING_SIZE;
    __u32 level = 0;

    for (; queue && level < SCHED_RING_LEVELS - 1; level++)
        if (queue->rings[level][(queue->ring_next[level] - age) % SCHED_RING_SIZE].start_ns <= from)
            break;
    return (int)level;
}

/* A walk back through one ring, with what is left of the wait. */
struct walk {
    __u64 from;
    __u64 until;
    __u32 level;
    __u32 position;
    __u32 victim;
};

/* Returns true while some of the wait is left. */
OUT_OF_LINE int blame_one_more(struct sched_cpu *cpu, const struct sched_cpu *queue, struct walk *walk) {
    if (!cpu || !queue || !walk)
        return false;
    __u64 level = walk->level;
    barrier_var(level);
    if (level >= SCHED_RING_LEVELS)
        return false;

    const struct sched_slice *slice = &queue->rings[level][--walk->position % SCHED_RING_SIZE];
    __u64 start = later(slice->start_ns, walk->from);
    if (start < walk->until) {
        blame(cpu, slice, walk->victim, walk->until - start);
        walk->until = start;
    }
    return walk->until > walk->from;
}

OUT_OF_LINE int blame_past_slices(struct sched_cpu *cpu, const struct sched_cpu *queue, __u32 victim,
                                  __u64 from, __u64 until) {
    __u64 level = (__u32)ring_that_reaches(queue, from, until);
    barrier_var(level);
    if (!cpu || !queue || level >= SCHED_RING_LEVELS)
        return 0;

    struct walk walk = { from, until, (__u32)level, queue->ring_next[level],
                         victim | (level > 0 ? SCHED_SAMPLED : 0) };
    for (int i = 0; i < SCHED_RING_SIZE && blame_one_more(cpu, queue, &walk); i++)
        continue;
    return 0;
}

/* Charges what is not yet charged of a thread's wait on the run queue of `queue` to `row` of `cpu`. */
static __always_inline void charge_wait(struct sched_cpu *cpu, const struct sched_cpu *queue,
                                        struct sched_thread *thread, __u32 row, struct sched_work *victim,
                                        __u64 now) {
    __u64 began = ONCE(thread->wait_began_ns);
    __u64 charged = ONCE(thread->wait_charged_ns);
    __u64 from = later(began, charged);
    if (rarely(from >= now))
        return;
    ONCE(thread->wait_charged_ns) = now;
    victim->wait_ns += now - from;
    if (marking)
        wait_in_region(thread, now - from);
    if (rarely(now - began > victim->wait_max_ns))
        victim->wait_max_ns = now - began;

    __u64 open_start = queue->open.start_ns;
    if (rarely(open_start > from)) {
        blame_past_slices(cpu, queue, row, from, earlier(open_start, now));
        if (open_start >= now)
            return;
        from = open_start;
    }
    struct sched_key culprit = queue->open.culprit;
    culprit.detail = row;
    if (marking || rarely(!tally_again(cpu, SCHED_BLAME, &culprit, now - from)))
        blame(cpu, &queue->open, row, now - from);
}

/* For a thread that goes on waiting, as far as the hooks saw. */
OUT_OF_LINE int charge_open_wait(struct sched_cpu *cpu, __u32 slot, __u64 now) {
    struct sched_thread *thread = element(&threads, slot);
    if (marking && thread)
        charge_sleep(cpu, thread, thread->last_cpu, now);
    if (!cpu || !thread || ONCE(thread->state) != SCHED_WAITING)
        return 0;
    __u32 where = thread->wait_cpu;
    __u32 row = (__u32)work_row_of(cpu, thread, where);
    struct task_struct *task = remembered_task(thread->task);
    const struct sched_cpu *queue = element(&cpus, where);
    struct sched_work *victim = work_at(cpu, row);

    if (!victim)
        return 0;
    if (queue && thread->departures == (__u16)(BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw))) {
        charge_wait(cpu, queue, thread, row, victim, now);
        return 0;
    }
    if (ONCE(thread->state) == SCHED_WAITING)
        ONCE(thread->state) = SCHED_SLEEPING;
    victim->waits_unseen++;
    return 0;
}

static __always_inline void count_finished_wait(struct sched_cpu *cpu, const struct sched_thread *thread,
                                                __u64 now) {
    __u32 bucket = histogram_bucket(usually(now >= thread->wait_began_ns) ? now - thread->wait_began_ns : 0);
    struct sched_key key = { who_merged(&thread->identity), thread->cgroup, thread->identity.uid,
                             cpu->number | bucket << SCHED_BUCKET_SHIFT };

    if (rarely(!tally_again(cpu, SCHED_WAITS, &key, 1)) &&
        !tally(cpu, SCHED_WAITS, &key, 1, table_rows[SCHED_WAITS]))
        active_side(cpu)->merged_details++;
}
