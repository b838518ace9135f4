/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The begin and the end of a region, each of which ends a slice. */
#pragma once

#include "bpf/slices.h"

#define TOPOTOP_PROTOCOL_ONLY
#include "lib/include/topotop/regions.h"

_Static_assert(sizeof(struct sched_region_name) == TOPOTOP_NAME_SIZE, "a marker's name is read whole");

enum {
    NUMBER_PROBES = 8,
    INSTANCES_ALWAYS_KEPT = 64, /* of one row */
    RETURN_PROBES_MAX = 64,     /* the kernel's MAX_URETPROBE_DEPTH */
};

__u64 empty_stack[sizeof(struct region_stack) / sizeof(__u64)] = { 0 };
struct sched_region_name function_names[REGION_FUNCTIONS_MAX] = { 0 };

static __always_inline __u64 mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

static __always_inline __u64 hash_of_name(const struct sched_region_name *name) {
    __u64 hash = 1;
    for (int i = 0; i < SCHED_REGION_NAME_WORDS; i++)
        hash = mix(hash, name->words[i]);
    return hash;
}

/* The innermost level of that name, or -1. */
OUT_OF_LINE int find_level(const struct region_stack *stack, __u64 name) {
    for (int i = REGION_DEPTH_MAX - 1; stack && i >= 0; i--)
        if ((__u64)i < stack->depth && stack->levels[i].name == name)
            return i;
    return -1;
}

/* 0 for a thread that has too many regions to count them all. */
static __always_inline __u64 next_number(struct region_stack *stack, __u64 path) {
    for (__u64 i = 0; i < NUMBER_PROBES; i++) {
        struct region_number *number = &stack->numbers[((path >> 32) + i) % REGION_NUMBERS];
        if (number->path == 0 || number->path == path) {
            number->path = path;
            return ++number->begun;
        }
    }
    return 0;
}

static __always_inline void lose_region(struct sched_cpu *cpu) {
    struct sched_work *row = work_at(cpu, cpu->row);
    if (row)
        row->lost_region = 1;
    active_side(cpu)->lost_regions++;
}

/* A function that is entered again stays in its outermost call's region. */
OUT_OF_LINE int begin_region(struct sched_cpu *cpu, const struct sched_thread *thread, __u64 now,
                             __u32 is_function) {
    if (!cpu || !thread)
        return 0;
    __u32 slot = thread->slot;
    struct region_thread *marked = element(&region_threads, slot);
    if (marked && marked->serial != thread->identity.serial &&
        bpf_map_update_elem(&region_stacks, &slot, empty_stack, BPF_ANY) == 0)
        *marked = (struct region_thread){ .serial = thread->identity.serial };
    struct region_stack *stack = stack_at(slot);
    if (!marked || !stack || marked->serial != thread->identity.serial) {
        lose_region(cpu);
        return 0;
    }

    __u64 name = hash_of_name(&cpu->marker);
    struct region_level *level = is_function ? level_at(stack, (__u64)find_level(stack, name)) : NULL;
    if (level) {
        level->recursions++;
        return 0;
    }
    __u64 depth = stack->depth;
    barrier_var(depth);
    if (depth >= REGION_DEPTH_MAX) {
        stack->too_deep++;
        stack->too_deep_names |= 1ULL << name % 64;
        active_side(cpu)->lost_regions++;
        return 0;
    }
    stack->names[depth] = cpu->marker;
    level = &stack->levels[depth];
    *level = (struct region_level){ .name = name, .path = mix(marked->path * 3, name) | 1 };
    level->instance.start_ns = now;
    level->instance.totals = marked->totals;
    stack->depth++;
    marked->path = level->path;
    marked->asleep_since_ns = 0;
    level->instance.number = next_number(stack, level->path);
    return 0;
}

/* Of a frequent region an interval keeps the first instances, which show what is usual, and then slow ones.
 */
static __always_inline bool is_worth_keeping(const struct region_row *row, __u64 length_ns) {
    return row->instances_kept < INSTANCES_ALWAYS_KEPT || length_ns > row->longest_ns ||
           (row->instances_kept < 2ULL * INSTANCES_ALWAYS_KEPT &&
            2 * length_ns * row->instances > 3 * row->instances_ns);
}

OUT_OF_LINE int end_instance(struct sched_cpu *cpu, const struct sched_thread *thread,
                             const struct region_instance *begun, __u64 now) {
    struct region_thread *marked = thread ? in_region(thread) : NULL;
    if (!cpu || !begun || !marked)
        return 0;
    __u32 work_row = (__u32)work_row_of(cpu, thread, cpu->number);
    struct region_row *row = region_of_row(cpu, work_row);
    if (!row)
        return 0;
    __u64 length_ns = later(now, begun->start_ns) - begun->start_ns;
    bool is_kept = is_worth_keeping(row, length_ns);
    row->instances++;
    row->instances_ns += length_ns;
    row->longest_ns = later(row->longest_ns, length_ns);
    if (!is_kept)
        return 0;

    struct sched_side *side = active_side(cpu);
    __u32 limit = region_limit * REGION_INSTANCES_PER_ROW;
    struct region_instance *kept = element(&region_instances, cpu->side * limit + side->instances_used);
    /* The last quarter of its share is for a region's first instance, lest inner ones crowd out the outer. */
    if (!kept || side->instances_used >= limit ||
        marked->instances >= limit / 8 * (row->instances_kept ? 3 : 4)) {
        side->lost_regions++;
        return 0;
    }
    side->instances_used++;
    marked->instances++;
    row->instances_kept++;
    *kept = *begun;
    kept->work_row = work_row;
    kept->length_ns = length_ns;
    for (__u32 i = 0; i < sizeof(kept->totals) / sizeof(__u64); i++)
        ((__u64 *)&kept->totals)[i] = ((__u64 *)&marked->totals)[i] - ((const __u64 *)&begun->totals)[i];
    return 0;
}

OUT_OF_LINE int pass_culprit_up(struct region_level *outer, const struct region_culprit *culprit) {
    if (outer && culprit && culprit->wait_ns)
        add_culprit(outer, &culprit->key, culprit->wait_ns);
    return 0;
}

OUT_OF_LINE int close_level(struct region_stack *stack, struct region_thread *marked) {
    struct region_level *level = stack ? level_at(stack, stack->depth - 1) : NULL;
    if (!level || !marked)
        return 0;
    struct region_level *outer = level_at(stack, --stack->depth - 1);

    marked->path = outer ? outer->path : 0;
    for (int i = 0; outer && i < REGION_CULPRITS; i++)
        pass_culprit_up(outer, &level->instance.culprits[i]);
    return 0;
}

OUT_OF_LINE int end_region(struct sched_cpu *cpu, const struct sched_thread *thread, __u64 now) {
    if (!cpu || !thread)
        return 0;
    struct region_thread *marked = in_region(thread);
    struct region_stack *stack = marked ? stack_at(thread->slot) : NULL;
    __u64 name = hash_of_name(&cpu->marker);

    if (stack && stack->too_deep && stack->too_deep_names >> name % 64 & 1) {
        if (--stack->too_deep == 0)
            stack->too_deep_names = 0;
        return 0;
    }
    __u64 index = (__u64)find_level(stack, name);
    struct region_level *level = stack ? level_at(stack, index) : NULL;
    if (!level) {
        active_side(cpu)->unbalanced_markers++;
        return 0;
    }
    if (level->recursions) {
        level->recursions--;
        return 0;
    }
    active_side(cpu)->unbalanced_markers += (__u32)(stack->too_deep + stack->depth - index - 1);
    stack->too_deep = stack->too_deep_names = 0;
    for (int i = 1; i < REGION_DEPTH_MAX && stack->depth > index + 1; i++)
        close_level(stack, marked);
    end_instance(cpu, thread, &level->instance, now);
    close_level(stack, marked);
    return 0;
}

/* Takes the name from cpu->marker. Waiters' slices go on, or a flood of markers would blur their blame. */
static __always_inline void mark(struct sched_cpu *cpu, bool begins, bool is_function) {
    struct stopwatch watch = stopwatch_start();
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 now = bpf_ktime_get_ns();

    cpu->is_marking = true;
    struct sched_thread *thread = end_slice(cpu, task, now, SCHED_CONTINUED);
    cpu->is_marking = false;
    if (!thread || !thread->identity.serial)
        lose_region(cpu);
    else if (begins)
        begin_region(cpu, thread, now, is_function);
    else
        end_region(cpu, thread, now);
    choose_row(cpu, thread, task, now);
    active_side(cpu)->open_row = cpu->row;
    active_side(cpu)->open_since_ns = cpu->charged_ns;
    stopwatch_stop(watch);
}

static __always_inline void take_marker(void) {
    void *registers =
        (void *)bpf_task_pt_regs(bpf_get_current_task_btf()); /* NOLINT(performance-no-int-to-ptr) */
    struct pt_regs___x86 *x86 = registers;
    struct pt_regs___arm64 *arm64 = registers;
    bool is_x86 = bpf_core_field_exists(x86->di);

    if (!is_x86 && !bpf_core_field_exists(arm64->orig_x0))
        return;
    __u32 pid = (__u32)(is_x86 ? BPF_CORE_READ(x86, di) : BPF_CORE_READ(arm64, orig_x0));
    if (pid != TOPOTOP_PID_BEGIN && pid != TOPOTOP_PID_END)
        return;
    __u64 name = is_x86 ? BPF_CORE_READ(x86, si) : BPF_CORE_READ(arm64, regs[1]);
    struct sched_cpu *cpu = claim_cpu();
    if (!cpu)
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (bpf_probe_read_user(&cpu->marker, sizeof(cpu->marker), (const void *)name) == 0)
        mark(cpu, pid == TOPOTOP_PID_BEGIN, false);
    else
        active_side(cpu)->lost_regions++;
    release_cpu(cpu);
}

static __always_inline void take_call(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 cookie = bpf_get_attach_cookie(context);
    bool begins = !(cookie & REGION_COOKIE_RETURN);

    /* So deep in a recursion, the kernel will not report the return. */
    if (begins && bpf_core_field_exists(task->utask) &&
        BPF_CORE_READ(task, utask, depth) >= RETURN_PROBES_MAX)
        return;
    struct sched_cpu *cpu = claim_cpu();
    if (!cpu)
        return;
    cpu->marker = function_names[cookie % REGION_FUNCTIONS_MAX];
    mark(cpu, begins, true);
    release_cpu(cpu);
}
