/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs: scheduler hooks, and those that the daemon runs itself. */
#include "bpf/markers.h"
#include "bpf/ranks.h"
#include "bpf/sampling.h"
#include "bpf/slices.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;

static __always_inline void leave_cpu(struct sched_cpu *cpu, struct sched_thread *thread,
                                      struct task_struct *task, bool runnable, __u64 now) {
    if (bpf_core_field_exists(task->sched_info))
        thread->run_delay = (__u32)task->sched_info.run_delay;
    thread->last_cpu = cpu->number;
    if (runnable) /* whoever woke it since it came on did so before it slept */
        thread->woken_from = SCHED_NO_CPU;
    /* A preempted task gets no wakeup, so its wait starts here. */
    if (runnable && thread->identity.serial)
        begin_wait(thread, departures_of(task), cpu->number, now);
    else
        thread->state = SCHED_SLEEPING;
    if (marking)
        leave_cpu_in_region(thread, runnable, now);
    if (!runnable && rarely(task->__state & TASK_DEAD)) {
        if (marking)
            forget_regions(cpu, thread);
        thread_remove(thread, task);
    }
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next) {
    struct stopwatch watch = stopwatch_start();
    struct sched_cpu *cpu = claim(watch.cpu);
    if (!cpu)
        return 0;
    __u64 now = switch_time(cpu, prev);
    /* `preempt` is false for a preemption on the way back to user mode. */
    bool runnable = preempt || prev->__state == TASK_RUNNING;

    cpu->switches++;
    struct sched_thread *thread = end_slice(cpu, prev, now, runnable ? SCHED_PREEMPTED : SCHED_BLOCKED);
    if (thread)
        leave_cpu(cpu, thread, prev, runnable, now);

    thread = thread_on_cpu(cpu, next, now);
    struct sched_work *row = choose_row(cpu, thread, next, now);
    cpu->runtime_origin_ns = now - next->se.sum_exec_runtime;
    if (thread && rarely(!is_waiting(thread, departures_of(next)))) {
        /* Its wakeup was skipped, or it has no slot. Second best, as the note is lost when it migrates. */
        __u64 queued = NOTED_TIME(cpu, next, last_queued);
        thread->state = SCHED_SLEEPING;
        if (queued)
            begin_wait(thread, departures_of(next), cpu->number, queued);
    }
    if (thread)
        enter_cpu(cpu, thread, row, now);
    begin_slice(cpu, row, now);
    if (row)
        choose_reading(cpu, row, now);
    release_cpu(cpu);
    return stopwatch_stop(watch);
}

/* The scheduler does not note when the idle task arrives, so a skipped switch to it is caught here. */
SEC("tp_btf/cpu_idle")
int BPF_PROG(on_idle, unsigned int state, unsigned int number) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct sched_cpu *cpu = element(&cpus, number);

    if (state == IDLE_STATE_EXIT || !cpu || cpu->task == (__u64)task || !(cpu = claim_cpu()))
        return 0;
    catch_up(cpu, bpf_ktime_get_ns(), true, false);
    release_cpu(cpu);
    return 0;
}

/* Gives a slot to a task that has none, unless it is the one on its CPU. */
static __always_inline struct sched_thread *adopt(struct task_struct *task, enum sched_state state) {
    struct sched_cpu *cpu = element(&cpus, cpu_of(task));
    if (task->pid != 0 && cpu && cpu->task != (__u64)task && cpu->task != 0)
        return thread_add(task, state);
    return NULL;
}

static __always_inline void wake(struct sched_thread *thread, struct task_struct *task) {
    __u32 cpu = cpu_of(task);
    __u64 now = wakeup_time(element(&cpus, cpu), task);

    if (thread && usually(thread->state != SCHED_RUNNING && !is_waiting(thread, departures_of(task)))) {
        thread->cgroup = cgroup_of(task);
        begin_wait(thread, departures_of(task), cpu, now);
    }
    if (tracing)
        trace_wakeup(task, now);
}

static __always_inline struct sched_thread *sleeper_of(struct task_struct *task) {
    struct sched_thread *thread = thread_find(task);
    return usually(thread) ? thread : adopt(task, SCHED_SLEEPING);
}

/* The wakeup's hook sees the waker too, unless that hands the wakeup to another CPU. */
SEC("tp_btf/csd_queue_cpu")
int on_handover(void **arguments) {
    struct task_struct *task =
        task_handed_over(arguments[3]); /* after the CPU, the caller and the function */
    if (!task)
        return 0;
    struct stopwatch watch = stopwatch_start();
    struct sched_thread *thread = sleeper_of(task);
    if (thread) {
        note_waker(thread, arguments, true);
        thread->handed_over = true;
    }
    return stopwatch_stop(watch);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    struct sched_thread *thread = sleeper_of(task);
    if (thread) {
        if (thread->handed_over)
            thread->handed_over = false;
        else if (!tracing && is_bound_here(task))
            thread->woken_from = SCHED_NO_CPU;
        else
            note_waker(thread, ctx, true);
    }
    wake(thread, task);
    return stopwatch_stop(watch);
}

/* Before Linux 6.5 a handover cannot be seen, so every wakeup takes these two hooks instead. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    struct sched_thread *thread = sleeper_of(task);
    if (thread)
        note_waker(thread, ctx, false);
    return stopwatch_stop(watch);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_woken, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    wake(sleeper_of(task), task);
    return stopwatch_stop(watch);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_wakeup_new, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    struct sched_thread *thread = sleeper_of(task);
    /* A trace names the parent as the waker, but a birth is not counted as a wakeup. */
    if (thread && tracing)
        note_waker(thread, ctx, false);
    wake(thread, task);
    if (thread)
        thread->woken_from = SCHED_NO_CPU;
    return stopwatch_stop(watch);
}

/* A waiter that leaves a run queue settles with those it waited behind there. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct *task, int destination) {
    struct sched_thread *thread = thread_find(task);
    if (!thread || thread->state != SCHED_WAITING || thread->wait_cpu == (__u32)destination)
        return 0;

    struct stopwatch watch = stopwatch_start();
    struct sched_cpu *cpu = claim_cpu();
    if (cpu) {
        thread->cgroup = cgroup_of(task);
        charge_open_wait(cpu, thread->slot, bpf_ktime_get_ns());
        release_cpu(cpu);
    }
    thread->wait_cpu = (__u32)destination;
    return stopwatch_stop(watch);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child) {
    struct stopwatch watch = stopwatch_start();
    struct sched_thread *thread = thread_find(child);
    if (thread) /* left by an earlier task at this address, whose end we missed */
        occupy(thread, child, bpf_ktime_get_ns());
    else
        thread = thread_add(child, SCHED_SLEEPING);

    struct sched_thread *creator = thread_find(parent);
    if (thread && creator) {
        thread->identity.job = creator->identity.job;
        thread->identity.outer_job = creator->identity.outer_job;
        thread->identity.rank = creator->identity.rank;
    }
    return stopwatch_stop(watch);
}

static __always_inline void start_pending_job(struct sched_identity *identity) {
    struct bpf_pidns_info seen = { .tgid = identity->pid };

    if (pid_namespace_inode &&
        bpf_get_ns_current_pid_tgid(pid_namespace_device, pid_namespace_inode, &seen, sizeof(seen)) != 0)
        return;
    __u32 *job = bpf_map_lookup_elem(&pending_jobs, &seen.tgid);
    if (!job)
        return;
    if (!identity->outer_job)
        identity->outer_job = identity->job;
    identity->job = *job;
    bpf_map_delete_elem(&pending_jobs, &seen.tgid);
}

/* An exec ends a slice, as the same task goes on as another program. */
static __always_inline void exec(struct task_struct *task, __u32 rank) {
    struct sched_cpu *cpu = claim_cpu();
    if (!cpu)
        return;
    __u64 now = bpf_ktime_get_ns();

    struct sched_thread *thread = end_slice(cpu, task, now, SCHED_CONTINUED);
    if (thread) {
        if (marking)
            forget_regions(cpu, thread);
        begin_identity(thread, task, now);
        thread->identity.rank = rank;
        start_pending_job(&thread->identity);
    }
    begin_slice(cpu, choose_row(cpu, thread, task, now), now);
    release_cpu(cpu);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    exec(task, read_rank(task));
    return stopwatch_stop(watch);
}

/* Recent kernels let tracepoint programs be preempted, and all of those have this function. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec_unpreempted, struct task_struct *task) {
    struct stopwatch watch = stopwatch_start();
    __u32 rank = read_rank(task);

    bpf_preempt_disable();
    exec(task, rank);
    bpf_preempt_enable();
    return stopwatch_stop(watch);
}

/* Loaded only for regions. A tracepoint that is rarely passed otherwise; sys_enter would slow every call. */
SEC("tp_btf/sched_process_wait")
int BPF_PROG(on_marker) {
    take_marker();
    return 0;
}

SEC("tp_btf/sched_process_wait")
int BPF_PROG(on_marker_unpreempted) {
    bpf_preempt_disable();
    take_marker();
    bpf_preempt_enable();
    return 0;
}

SEC("uprobe")
int on_call(void *context) {
    take_call(context);
    return 0;
}

SEC("uprobe")
int on_call_unpreempted(void *context) {
    bpf_preempt_disable();
    take_call(context);
    bpf_preempt_enable();
    return 0;
}

/* Any step of hotplug may have killed the CPU's counters, also when it is back before the daemon looks. */
SEC("tp_btf/cpuhp_exit")
int BPF_PROG(on_hotplug, unsigned int number) {
    struct sched_cpu *cpu = element(&cpus, number);
    if (cpu)
        cpu->hotplugged = SCHED_HOTPLUGGED;
    return 0;
}

static __always_inline int report_cgroup(struct cgroup *cgroup, bool created) {
    struct sched_cgroup_event event = { .id = cgroup->kn->id };

    if (cgroup->root->hierarchy_id != 0)
        return 0;
    if (created) {
        event.parent = cgroup->self.parent->cgroup->kn->id;
        bpf_probe_read_kernel_str(event.name, sizeof(event.name), cgroup->kn->name);
    }
    /* The daemon looks once an interval, so it is only woken when they pile up. */
    bool filling = bpf_ringbuf_query(&cgroup_events, BPF_RB_AVAIL_DATA) > CGROUP_EVENT_BYTES / 4;
    if (bpf_ringbuf_output(&cgroup_events, &event, sizeof(event),
                           filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        cgroup_events_lost = 1;
    return 0;
}

/* A cgroup can be gone before the daemon could read its name from the file system. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_cgroup_created, struct cgroup *cgroup) {
    return report_cgroup(cgroup, true);
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(on_cgroup_removed, struct cgroup *cgroup) {
    return report_cgroup(cgroup, false);
}

/* Loaded only for sampling. */
SEC("perf_event")
int on_sample(void *context) {
    struct stopwatch watch = stopwatch_start();
    take_sample(context);
    return stopwatch_stop(watch);
}

/* Run on each CPU once an interval. Returns 1 when it has to be run again. */
SEC("raw_tp")
int flush(void) {
    struct sched_cpu *cpu = claim_cpu();
    if (!cpu)
        return 1;
    __u64 now = bpf_ktime_get_ns();

    struct task_struct *task = bpf_get_current_task_btf();
    struct sched_thread *thread = end_slice(cpu, task, now, SCHED_CONTINUED);
    if (thread)
        thread->state = SCHED_RUNNING;
    for (__u32 i = 0; i < SCHED_WAITERS_PER_RUN && i < cpu->waiter_count; i++)
        charge_open_wait(cpu, cpu->waiters[i], now);

    if (cpu->end_interval) {
        active_side(cpu)->open_since_ns = cpu->charged_ns;
        cpu->side ^= 1;
        stopwatch_begin_interval(cpu);
        cpu->boundary_seen = (now & ~SCHED_BOUNDARY_BITS) | (cpu->side & SCHED_BOUNDARY_SIDE);
        cpu->boundary = cpu->boundary_seen;
    }
    begin_slice(cpu, choose_row(cpu, thread, task, now), now);
    release_cpu(cpu);
    return 0;
}

/* Run until every slot is free. The lowest go in last, so that used slots stay close together. */
SEC("raw_tp")
int seed_slots(void) {
    for (int i = 0; i < SCHED_SLOTS_PER_SEEDING && slots_seeded < slot_limit - cpu_limit; i++) {
        __u32 slot = slot_limit - ++slots_seeded;
        bpf_map_push_elem(&free_slots, &slot, 0);
    }
    return 0;
}

/* Run once: a thread that is already starved may never reach a hook. */
SEC("iter/task")
int adopt_waiters(struct bpf_iter__task *iteration) {
    struct task_struct *task = iteration->task;
    if (task && task->__state == TASK_RUNNING && !thread_find(task))
        adopt(task, SCHED_WAITING);
    return 0;
}
