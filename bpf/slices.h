/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Slices: every moment of a CPU lies in exactly one, and is charged to exactly one row. */
#pragma once

#include "bpf/counters.h"
#include "bpf/threads.h"
#include "bpf/waits.h"

#define DESCRIBE_EVERY_NS 100000000ULL
#define ROW_UNKNOWN 0xffffffffU

/* Claims this CPU's tables, or returns NULL to a program that has interrupted their writer. */
static __always_inline struct sched_cpu *claim_cpu(void) {
    __u32 number = bpf_get_smp_processor_id();
    struct sched_cpu *cpu = element(&cpus, number);
    if (!cpu || ONCE(cpu->busy))
        return NULL;
    ONCE(cpu->busy) = 1;
    barrier();

    __u64 boundary = ONCE(cpu->boundary);
    if (boundary != cpu->boundary_seen) {
        /* The daemon began this interval from afar, and has credited the open slice up to then. */
        cpu->boundary_seen = boundary;
        cpu->number = number;
        cpu->side = 2 * number + (__u32)(boundary & SCHED_BOUNDARY_SIDE);
        cpu->row = ROW_UNKNOWN;
        cpu->charged_ns = boundary & SCHED_BOUNDARY_RESTART ? 0 : later(cpu->charged_ns, boundary);
    }
    return cpu;
}

static __always_inline void release_cpu(struct sched_cpu *cpu) {
    barrier();
    ONCE(cpu->busy) = 0;
}

/* The slot of a task that is on this CPU or about to be; NULL for the idle task. */
static __always_inline struct sched_thread *thread_on_cpu(struct sched_cpu *cpu, struct task_struct *task,
                                                          __u64 now) {
    if (task->pid == 0)
        return NULL;
    struct sched_thread *thread = thread_find(task);
    if (!thread)
        thread = thread_add(task, SCHED_RUNNING);
    if (thread)
        return thread;

    active_side(cpu)->untracked_switches++;
    thread = element(&threads, cpu->number);
    if (thread) {
        thread->slot = cpu->number;
        occupy(thread, task, now);
    }
    return thread;
}

/* Whether the open row is still right for the task, which may have been moved or renamed while it ran. */
static __always_inline bool refresh(struct sched_thread *thread, struct task_struct *task, __u64 now) {
    const __u64 *name = name_of(task);
    __u64 cgroup = cgroup_of(task);

    if (cgroup == thread->cgroup && name[0] == thread->identity.name[0] &&
        name[1] == thread->identity.name[1])
        return true;
    thread->cgroup = cgroup;
    describe(&thread->identity, task, now);
    return false;
}

/* Charges the time and counts since the last charge to `task`, whose slot it returns (NULL for idle). */
static __always_inline struct sched_thread *end_slice(struct sched_cpu *cpu, struct task_struct *task,
                                                      __u64 now) {
    struct sched_thread *thread = NULL;
    __u64 ns = cpu->charged_ns && now > cpu->charged_ns ? now - cpu->charged_ns : 0;

    if (cpu->task != (__u64)task || cpu->charged_ns == 0) {
        active_side(cpu)->missed_switches += cpu->charged_ns != 0;
        thread = thread_on_cpu(cpu, task, now);
        cpu->row = (__u32)spare_row(cpu, WHO_UNATTRIBUTED);
        cpu->open.culprit.who = WHO_UNATTRIBUTED;
    } else if (task->pid != 0) {
        thread = element(&threads, cpu->slot);
        if (thread && (!refresh(thread, task, now) || cpu->row == ROW_UNKNOWN))
            cpu->row = (__u32)work_row_of(cpu, thread, cpu->number);
    } else if (cpu->row == ROW_UNKNOWN) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
    }

    struct sched_work *row = work_at(cpu, cpu->row);
    if (row)
        row->run_ns += ns;
    charge_counters(cpu, cpu->row, ns);
    cpu->charged_ns = later(cpu->charged_ns, now);
    return thread;
}

/* Chooses the row of the slice that starts now. */
static __always_inline void choose_row(struct sched_cpu *cpu, struct sched_thread *thread,
                                       struct task_struct *task, __u64 now) {
    cpu->task = (__u64)task;
    if (!thread) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
        return;
    }
    thread->cgroup = cgroup_of(task);
    if (now - thread->identity.seen_ns > DESCRIBE_EVERY_NS)
        describe(&thread->identity, task, now);
    cpu->slot = thread->slot;
    cpu->row = (__u32)work_row_of(cpu, thread, cpu->number);
}

/* From here on, waiters blame the chosen row. */
__noinline int begin_slice(struct sched_cpu *cpu, __u64 now) {
    if (!cpu)
        return 0;
    struct sched_work *row = work_at(cpu, cpu->row);
    struct sched_side *side = active_side(cpu);

    remember_slice(cpu, now);
    cpu->open.start_ns = now;
    if (row)
        cpu->open.culprit = row->link.key;
    side->open_row = cpu->row;
    side->open_since_ns = cpu->charged_ns;
    return 0;
}
