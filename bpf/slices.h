/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Slices: every moment of a CPU lies in exactly one, and is charged to exactly one row. */
#pragma once

#include "bpf/clock.h"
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
        thread->wait_charged_ns = 0;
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

/* Chooses the row of the slice that starts now. */
static __always_inline void choose_row(struct sched_cpu *cpu, struct sched_thread *thread,
                                       struct task_struct *task, __u64 now) {
    cpu->task = (__u64)task;
    if (!thread) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
        return;
    }
    thread->cgroup = cgroup_of(task);
    if (now > thread->identity.seen_ns + DESCRIBE_EVERY_NS)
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

__noinline int enter_cpu(struct sched_cpu *cpu, struct sched_thread *thread, __u64 now) {
    if (!cpu || !thread)
        return 0;
    struct sched_work *row = work_at(cpu, cpu->row);
    bool waited = thread->state == SCHED_WAITING;

    ONCE(thread->state) = SCHED_RUNNING;
    if (!row)
        return 0;
    if (waited) {
        row->waits++;
        charge_wait(cpu, cpu, thread, cpu->row, now);
        count_finished_wait(cpu, thread, now);
    } else {
        row->waits_unseen++;
    }
    if (thread->last_cpu != cpu->number && thread->last_cpu != SCHED_NO_CPU) {
        struct sched_key key = { .who = thread->last_cpu, .detail = cpu->row };
        row->migrations++;
        if (!tally(cpu, SCHED_MOVES, &key, 1, table_rows[SCHED_MOVES]))
            active_side(cpu)->merged_details++;
    }
    return 0;
}

static __always_inline void charge_until(struct sched_cpu *cpu, __u64 now, bool with_counters) {
    __u64 ns = cpu->charged_ns && now > cpu->charged_ns ? now - cpu->charged_ns : 0;
    struct sched_work *row = work_at(cpu, cpu->row);

    if (row)
        row->run_ns += ns;
    if (with_counters)
        charge_counters(cpu, cpu->row, ns);
    cpu->charged_ns = later(cpu->charged_ns, now);
}

/* How many switches the hook has not seen, or 0 where the kernel does not tell. */
static __always_inline __u64 count_skipped(struct sched_cpu *cpu, struct task_struct *task) {
    if (!has_run_queue(task))
        return 0;
    __u64 skipped = run_queue_of(task)->nr_switches - cpu->switches;
    cpu->switches += skipped;
    return skipped;
}

/* Ends the open slice at a switch that was not seen. After more than one, nobody knows whose time it was. */
__noinline int end_unseen(struct sched_cpu *cpu, __u64 end, bool single_switch, bool with_counters) {
    if (!cpu)
        return 0;
    bool was_task = cpu->open.culprit.who > WHO_IDLE;
    struct sched_thread *left = was_task ? element(&threads, cpu->slot) : NULL;

    if (!single_switch) {
        cpu->open.culprit = (struct sched_key){ .who = WHO_UNATTRIBUTED };
        cpu->row = (__u32)spare_row(cpu, WHO_UNATTRIBUTED);
    } else if (cpu->row == ROW_UNKNOWN) {
        cpu->row = (__u32)(left ? work_row_of(cpu, left, cpu->number) : spare_row(cpu, WHO_IDLE));
    }
    struct sched_work *row = work_at(cpu, cpu->row);
    if (row && left && single_switch)
        row->switches++;
    charge_until(cpu, end, with_counters);
    return 0;
}

/*
 * The kernel can skip a hook, and then `task` is not the one we saw come on. The scheduler's own notes say
 * when it arrived and how long it had waited. Counts cannot be split, and go to the later slice.
 */
static __always_inline void catch_up(struct sched_cpu *cpu, struct task_struct *task, __u64 now,
                                     bool just_arrived) {
    struct sched_thread *thread = thread_on_cpu(cpu, task, now);
    /* No hook sees a dying CPU's last switch. What came after it was time offline, which is nobody's. */
    if (cpu->hotplugged == SCHED_HOTPLUGGED)
        cpu->charged_ns = 0;
    bool missed = cpu->charged_ns != 0;
    __u64 skipped = count_skipped(cpu, task);
    __u64 noted = thread && missed ? NOTED_TIME(cpu, task, last_arrival) : 0;
    __u64 arrival = noted && noted < now ? later(noted, cpu->charged_ns) : now;

    if (missed)
        active_side(cpu)->missed_switches += skipped ? skipped : 1;
    end_unseen(cpu, arrival, missed && skipped == 1 && (noted || just_arrived), arrival == now);

    choose_row(cpu, thread, task, now);
    if (thread && missed) {
        if (noted && thread->state != SCHED_WAITING) {
            __u32 waited = (__u32)task->sched_info.run_delay - thread->run_delay;
            begin_wait(thread, cpu->number, later(arrival - waited, cpu->open.start_ns));
        }
        enter_cpu(cpu, thread, arrival);
    }
    begin_slice(cpu, arrival);
}

/* Charges the time and counts since the last charge to `task`, whose slot it returns (NULL for idle). */
static __always_inline struct sched_thread *end_slice(struct sched_cpu *cpu, struct task_struct *task,
                                                      __u64 now) {
    struct sched_thread *thread = NULL;

    if (cpu->task != (__u64)task || cpu->charged_ns == 0)
        catch_up(cpu, task, now, false);
    if (task->pid != 0) {
        thread = element(&threads, cpu->slot);
        if (thread && (!refresh(thread, task, now) || cpu->row == ROW_UNKNOWN))
            cpu->row = (__u32)work_row_of(cpu, thread, cpu->number);
    } else if (cpu->row == ROW_UNKNOWN) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
    }
    charge_until(cpu, now, true);
    return thread;
}
