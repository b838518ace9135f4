/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the hooks book for a thread inside a region. Callers test `marking`, so the verifier drops all this.
 */
#pragma once

#include "bpf/region_shared.h"
#include "bpf/tables.h"

enum {
    REGION_NUMBERS = 64
};

__u32 instructions_counter = REGION_NO_COUNTER;
__u32 cycles_counter = REGION_NO_COUNTER;

struct region_level {
    __u64 name; /* its hash */
    __u64 path;
    __u64 recursions;
    struct region_instance instance; /* with the totals at its start */
};

struct region_stack {
    __u64 depth;
    __u64 too_deep;       /* open regions beyond the limit, */
    __u64 too_deep_names; /* and a bit for each of their names */
    struct sched_region_name names[REGION_DEPTH_MAX];
    struct region_level levels[REGION_DEPTH_MAX];
    struct region_number {
        __u64 path;
        __u64 begun;
    } numbers[REGION_NUMBERS];
};

MAPPED_ARRAY(region_threads, struct region_thread);
MAPPED_ARRAY(region_rows, struct region_row);
MAPPED_ARRAY(region_instances, struct region_instance);

/* By slot, for the threads that have ever begun a region. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, struct region_stack);
} region_stacks SEC(".maps");

static __always_inline struct region_stack *stack_at(__u32 slot) {
    return bpf_map_lookup_elem(&region_stacks, &slot);
}

/* NULL beyond the limit, also for the level below the first. */
static __always_inline struct region_level *level_at(struct region_stack *stack, __u64 index) {
    barrier_var(index);
    if (index >= REGION_DEPTH_MAX)
        return NULL;
    barrier_var(index);
    return &stack->levels[index];
}

/* NULL unless the thread is inside a region. */
static __always_inline struct region_thread *in_region(const struct sched_thread *thread) {
    struct region_thread *marked = element(&region_threads, thread->slot);
    return marked && marked->path && marked->serial == thread->identity.serial ? marked : NULL;
}

static __always_inline __u32 slot_of_row(const struct sched_work *row) {
    return row->link.key.who % (1U << SCHED_SLOT_BITS);
}

static __always_inline bool is_region_row(const struct sched_work *row) {
    return row && row->link.key.detail >> SCHED_REGION_SHIFT;
}

static __always_inline struct region_row *region_of_row(const struct sched_cpu *cpu, __u32 number) {
    struct sched_work *row = work_at(cpu, number);
    if (!is_region_row(row))
        return NULL;
    return element(&region_rows, cpu->side * region_limit + (row->link.key.detail >> SCHED_REGION_SHIFT) - 1);
}

/* No thread gets more than half of a table, so that its flood leaves room for the others. */
static __always_inline void renew_shares(const struct sched_cpu *cpu, struct region_thread *marked) {
    if (marked->boundary == cpu->boundary_seen)
        return;
    marked->boundary = cpu->boundary_seen;
    marked->rows = 0;
    marked->instances = 0;
}

OUT_OF_LINE int name_region_row(struct region_row *row, __u32 slot) {
    struct region_stack *stack = stack_at(slot);
    if (!row || !stack)
        return 0;
    row->depth = (__u32)stack->depth;
    for (int i = 0; i < REGION_DEPTH_MAX; i++)
        row->names[i] = stack->names[i];
    return 0;
}

OUT_OF_LINE int region_row_of(struct sched_cpu *cpu, const struct sched_thread *thread, __u32 where) {
    struct region_thread *marked = thread ? in_region(thread) : NULL;
    if (!cpu || !marked)
        return NO_ROW;
    struct sched_key key = { thread->identity.serial ^ marked->path, thread->cgroup, thread->identity.uid,
                             where };
    __u32 first = cpu->side * region_limit;

    renew_shares(cpu, marked);
    __u32 number = (__u32)find_row(&region_rows, first, region_limit, &active_side(cpu)->regions_used,
                                   marked->rows < region_limit / 2 ? region_limit : 0, &key);
    struct region_row *row = element(&region_rows, first + number);
    if (number == (__u32)NO_ROW || !row)
        return NO_REGION_ROW;
    if (!row->work_row) {
        marked->rows++;
        name_region_row(row, thread->slot);
        key.who = thread->identity.serial;
        key.detail |= (number + 1) << SCHED_REGION_SHIFT;
        row->work_row = (__u32)work_find(cpu, &key, table_rows[SCHED_WORK] - SCHED_SPARE_ROWS) + 1;
    }
    return (int)row->work_row - 1;
}

/* A newcomer takes the place of the least, so each sum is a lower bound. */
static __always_inline void add_culprit(struct region_level *level, const struct sched_key *key, __u64 ns) {
    struct region_culprit *least = &level->instance.culprits[0];

    for (int i = 0; i < REGION_CULPRITS; i++) {
        struct region_culprit *culprit = &level->instance.culprits[i];
        if (culprit->key.who == key->who) {
            culprit->wait_ns += ns;
            return;
        }
        if (culprit->wait_ns < least->wait_ns)
            least = culprit;
    }
    least->key = *key;
    least->wait_ns = ns;
}

OUT_OF_LINE int blame_in_region(struct sched_cpu *cpu, const struct sched_key *culprit, __u32 victim,
                                __u64 ns) {
    struct sched_work *row = cpu ? work_at(cpu, victim) : NULL;
    if (!culprit || !is_region_row(row))
        return 0;
    struct region_thread *marked = element(&region_threads, slot_of_row(row));
    struct region_stack *stack = stack_at(slot_of_row(row));
    struct region_level *level = stack ? level_at(stack, stack->depth - 1) : NULL;

    if (marked && culprit->who == WHO_IDLE)
        marked->totals.idle_wait_ns += ns;
    else if (level)
        add_culprit(level, culprit, ns);
    return 0;
}

static __always_inline void wait_in_region(const struct sched_thread *thread, __u64 ns) {
    struct region_thread *marked = in_region(thread);
    if (marked)
        marked->totals.wait_ns += ns;
}

/* Adds the open row's counts to its thread's totals, `times` times: -1 before a charge, and 1 after it. */
OUT_OF_LINE int count_in_region(struct sched_cpu *cpu, __u64 times) {
    __u64 count = counter_count;
    __u64 instructions = instructions_counter;
    __u64 cycles = cycles_counter;
    struct sched_work *row = cpu ? work_at(cpu, cpu->row) : NULL;
    barrier_var(count);
    barrier_var(instructions);
    barrier_var(cycles);
    if (count == 0 || instructions >= count || cycles >= count || !is_region_row(row))
        return 0;
    struct region_thread *marked = element(&region_threads, slot_of_row(row));
    if (!marked)
        return 0;
    marked->totals.instructions += times * row->counts[instructions].value;
    marked->totals.uncounted_ns += times * row->counts[instructions].missed_ns;
    marked->totals.cycles += times * row->counts[cycles].value;
    return 0;
}

/* Up to its wakeup, or to `now` for a thread that had none. */
static __always_inline int charge_sleep(struct sched_cpu *cpu, const struct sched_thread *thread, __u32 where,
                                        __u64 now) {
    struct region_thread *marked = thread ? in_region(thread) : NULL;
    if (!cpu || !marked)
        return 0;
    __u16 state = ONCE(thread->state);
    __u64 until = state == SCHED_WAITING ? ONCE(thread->wait_began_ns) : now;
    __u64 from = ONCE(marked->asleep_since_ns);

    if (state == SCHED_RUNNING || from == 0 || from >= until)
        return 0;
    ONCE(marked->asleep_since_ns) = until;
    marked->totals.sleep_ns += until - from;
    struct region_row *row = region_of_row(cpu, (__u32)work_row_of(cpu, thread, where));
    if (row)
        row->sleep_ns += until - from;
    return 0;
}

static __always_inline void leave_cpu_in_region(const struct sched_thread *thread, bool runnable, __u64 now) {
    struct region_thread *marked = in_region(thread);
    if (marked)
        marked->asleep_since_ns = runnable ? 0 : now;
}

/* At a thread's end or exec. The time so far stays with its open regions, but they make no instances. */
OUT_OF_LINE int forget_regions(struct sched_cpu *cpu, const struct sched_thread *thread) {
    if (!cpu || !thread)
        return 0;
    __u32 slot = thread->slot;
    struct region_thread *marked = element(&region_threads, slot);
    struct region_stack *stack = marked && marked->serial ? stack_at(slot) : NULL;
    if (!stack)
        return 0;
    active_side(cpu)->unbalanced_markers += (__u32)stack->depth;
    marked->serial = 0;
    marked->path = 0;
    bpf_map_delete_elem(&region_stacks, &slot);
    return 0;
}
