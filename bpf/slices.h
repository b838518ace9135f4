/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Slices: every moment of a CPU lies in exactly one, and is charged to exactly one row. */
#pragma once

#include "bpf/budget.h"
#include "bpf/clock.h"
#include "bpf/stopwatch.h"
#include "bpf/threads.h"
#include "bpf/trace.h"
#include "bpf/waits.h"

#define DESCRIBE_EVERY_NS 100000000ULL
#define ROW_UNKNOWN 0xffffffffU

/* Claims this CPU's tables, or returns NULL to a program that has interrupted their writer. */
static __always_inline struct sched_cpu *claim(struct sched_cpu *cpu) {
    if (rarely(!cpu || ONCE(cpu->busy)))
        return NULL;
    ONCE(cpu->busy) = 1;
    barrier();

    __u64 boundary = ONCE(cpu->boundary);
    if (rarely(boundary != cpu->boundary_seen)) {
        /* The daemon began this interval from afar, and has credited the open slice up to then. */
        cpu->boundary_seen = boundary;
        cpu->number = bpf_get_smp_processor_id();
        cpu->side = 2 * cpu->number + (__u32)(boundary & SCHED_BOUNDARY_SIDE);
        cpu->row = ROW_UNKNOWN;
        cpu->budget.unread_ns = 0;
        cpu->budget.choice = SCHED_READ;
        if (marking && tracing && cpu->untraced_ns) {
            cpu->untraced_ns = 0;
            __sync_fetch_and_add(&cpu->events_lost, 1);
        }
        cpu->charged_ns = boundary & SCHED_BOUNDARY_RESTART ? 0 : later(cpu->charged_ns, boundary);
    }
    return cpu;
}

static __always_inline struct sched_cpu *claim_cpu(void) {
    return claim(element(&cpus, bpf_get_smp_processor_id()));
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
    if (rarely(!thread))
        thread = thread_add(task, SCHED_RUNNING);
    if (usually(thread))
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

/* Its cgroup, name or user can change at any time. */
static __always_inline bool is_unchanged(const struct sched_thread *thread, struct task_struct *task) {
    const __u64 *name = name_of(task);

    return cgroup_of(task) == thread->cgroup && name[0] == thread->identity.name[0] &&
           name[1] == thread->identity.name[1] && task->real_cred->euid.val == thread->identity.uid;
}

/* Chooses the row of the slice that starts now. */
static __always_inline struct sched_work *choose_row(struct sched_cpu *cpu, struct sched_thread *thread,
                                                     struct task_struct *task, __u64 now) {
    cpu->task = (__u64)task;
    if (!thread) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
        return work_at(cpu, cpu->row);
    }
    thread->cgroup = cgroup_of(task);
    if (rarely(now > thread->identity.seen_ns + DESCRIBE_EVERY_NS))
        describe(&thread->identity, task, now);
    cpu->slot = thread->slot;
    return open_own_row(cpu, thread);
}

/* From here on, waiters blame the chosen row. */
static __always_inline void begin_slice(struct sched_cpu *cpu, const struct sched_work *row, __u64 now) {
    struct sched_side *side = active_side(cpu);

    remember_slice(cpu, now);
    cpu->open.start_ns = now;
    if (row)
        cpu->open.culprit = row->link.key;
    side->open_row = cpu->row;
    side->open_since_ns = cpu->charged_ns;
}

static __always_inline void enter_cpu(struct sched_cpu *cpu, struct sched_thread *thread,
                                      struct sched_work *row, __u64 now) {
    bool waited = thread->state == SCHED_WAITING;

    if (marking)
        charge_sleep(cpu, thread, thread->last_cpu, now);
    ONCE(thread->state) = SCHED_RUNNING;
    if (!row)
        return;
    if (usually(waited)) {
        row->waits++;
        charge_wait(cpu, cpu, thread, cpu->row, row, now);
        count_finished_wait(cpu, thread, now);
    } else {
        row->waits_unseen++;
    }
    if (rarely(thread->woken_from != cpu->number && thread->woken_from != SCHED_NO_CPU))
        count_wakeup(cpu, thread->slot);
    thread->woken_from = SCHED_NO_CPU;
    thread->handed_over = false;
    if (rarely(thread->last_cpu != cpu->number) && thread->last_cpu != SCHED_NO_CPU) {
        struct sched_key key = { .who = thread->last_cpu, .detail = cpu->row };
        row->migrations++;
        if (!tally(cpu, SCHED_MOVES, &key, 1, table_rows[SCHED_MOVES]))
            active_side(cpu)->merged_details++;
    }
}

static __always_inline struct sched_work *charge_until(struct sched_cpu *cpu, __u64 now, bool with_counters,
                                                       enum sched_event_kind ending) {
    __u64 since = cpu->charged_ns;
    __u64 ns = now - since;
    struct sched_work *row = work_at(cpu, cpu->row);

    cpu->charged_ns = now;
    if (!usually(since && now > since)) {
        cpu->charged_ns = later(since, now);
        ns = 0;
    }
    if (row)
        row->run_ns += ns;
    if (marking)
        count_in_region(cpu, (__u64)-1);
    if (with_counters && row)
        count_slice(cpu, row, ns, ending <= SCHED_PREEMPTED);
    if (marking)
        count_in_region(cpu, 1);
    if (tracing)
        trace_slice(cpu, ns, ending);
    return row;
}

/* How many switches the hook has not seen, or 0 where the kernel does not tell. */
static __always_inline __u64 count_skipped(struct sched_cpu *cpu, struct task_struct *task) {
    if (!has_run_queue(task))
        return 0;
    __u64 skipped = run_queue_of(task)->nr_switches - cpu->switches;
    cpu->switches += skipped;
    return skipped;
}

/* When the task that we saw come on must have left, by its CPU time; 0 if that may include another CPU's. */
static __always_inline __u64 departure_time(const struct sched_cpu *cpu, const struct sched_thread *left) {
    struct task_struct *task = remembered_task(cpu->task);

    if (!left || !cpu->runtime_origin_ns || !cpu->charged_ns ||
        (__u32)BPF_CORE_READ(task, pid) != left->identity.tid || cpu_of_remembered(task) != cpu->number)
        return 0;
    return cpu->runtime_origin_ns + BPF_CORE_READ(task, se.sum_exec_runtime);
}

/* Ends the open slice at switches that were not seen. Nobody knows who ran between the first and the last.
 * Inlined, since Linux 6.1 gives each call 32 bytes or more of the 512 that a program's stack may have. */
static __always_inline int end_unseen(struct sched_cpu *cpu, __u64 end, bool single_switch,
                                      bool with_counters) {
    if (!cpu)
        return 0;
    bool was_task = cpu->open.culprit.who > WHO_IDLE;
    struct sched_thread *left = was_task ? element(&threads, cpu->slot) : NULL;
    __u64 departure = single_switch ? end : departure_time(cpu, left);

    cpu->runtime_origin_ns = 0;
    if (departure) {
        if (cpu->row == ROW_UNKNOWN)
            cpu->row = (__u32)(left ? work_row_of(cpu, left, cpu->number) : spare_row(cpu, WHO_IDLE));
        struct sched_work *row = work_at(cpu, cpu->row);
        if (row && left)
            row->switches++;
        if (departure >= end) {
            charge_until(cpu, end, with_counters, SCHED_UNSEEN);
            return 0;
        }
        charge_until(cpu, departure, false, SCHED_UNSEEN);
        remember_slice(cpu, cpu->charged_ns);
        cpu->open.start_ns = cpu->charged_ns;
    }
    cpu->open.culprit = (struct sched_key){ .who = WHO_UNATTRIBUTED };
    cpu->row = (__u32)spare_row(cpu, WHO_UNATTRIBUTED);
    charge_until(cpu, end, with_counters, SCHED_UNSEEN);
    return 0;
}

/*
 * The kernel can skip a hook, and then the current task is not the one we saw come on. The scheduler's own
 * notes say when it arrived and how long it had waited. Counts cannot be split, and go to the later slice.
 */
OUT_OF_LINE int catch_up(struct sched_cpu *cpu, __u64 now, bool just_arrived, bool leaving) {
    if (!cpu)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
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

    struct sched_work *row = choose_row(cpu, thread, task, now);
    if (thread && missed) {
        __u16 departures = departures_of(task) - leaving;
        if (!is_waiting(thread, departures))
            thread->state = SCHED_SLEEPING;
        if (noted && thread->state != SCHED_WAITING) {
            __u32 waited = (__u32)task->sched_info.run_delay - thread->run_delay;
            begin_wait(thread, departures, cpu->number, later(arrival - waited, cpu->open.start_ns));
        }
        enter_cpu(cpu, thread, row, arrival);
    }
    begin_slice(cpu, row, arrival);
    return 0;
}

/* Charges the time and counts since the last charge to the current `task`. Returns its slot, NULL for idle.
 */
static __always_inline struct sched_thread *end_slice(struct sched_cpu *cpu, struct task_struct *task,
                                                      __u64 now, enum sched_event_kind ending) {
    struct sched_thread *thread = NULL;

    if (rarely(cpu->task != (__u64)task || cpu->charged_ns == 0))
        catch_up(cpu, now, false, ending != SCHED_CONTINUED);
    if (task->pid != 0) {
        thread = element(&threads, cpu->slot);
        if (thread && !usually(is_unchanged(thread, task) && cpu->row != ROW_UNKNOWN)) {
            thread->cgroup = cgroup_of(task);
            describe(&thread->identity, task, now);
            cpu->row = (__u32)work_row_of(cpu, thread, cpu->number);
        }
    } else if (cpu->row == ROW_UNKNOWN) {
        cpu->row = (__u32)spare_row(cpu, WHO_IDLE);
    }
    struct sched_work *row = charge_until(cpu, now, true, ending);
    if (thread && row && ending <= SCHED_PREEMPTED) {
        row->switches++;
        row->preemptions += ending == SCHED_PREEMPTED;
    }
    return thread;
}
