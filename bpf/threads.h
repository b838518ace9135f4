/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* From a task to its slot in the thread table. */
#pragma once

#include "bpf/maps.h"

static __always_inline __u64 cgroup_of(struct task_struct *task) {
    return task->cgroups->dfl_cgrp->kn->id;
}

static __always_inline __u32 cpu_of(struct task_struct *task) {
    struct task_struct___with_cpu *old = (void *)task;
    if (bpf_core_field_exists(old->cpu))
        return old->cpu;
    return task->thread_info.cpu;
}

/* A task that we only remember may be gone, so it must be read with BPF_CORE_READ(). */
static __always_inline struct task_struct *remembered_task(__u64 address) {
    return (struct task_struct *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static __always_inline __u32 cpu_of_remembered(struct task_struct *task) {
    struct task_struct___with_cpu *old = (void *)task;
    return bpf_core_field_exists(old->cpu) ? BPF_CORE_READ(old, cpu) : BPF_CORE_READ(task, thread_info.cpu);
}

static __always_inline const __u64 *name_of(struct task_struct *task) {
    return (const __u64 *)task->comm;
}

static __always_inline __u16 departures_of(struct task_struct *task) {
    return (__u16)(task->nvcsw + task->nivcsw);
}

/* Refreshes what can change in a thread's life. */
static __always_inline void describe(struct sched_identity *identity, struct task_struct *task, __u64 now) {
    /* Midway through an exec the task already has the name that belongs to its next serial. */
    if (identity->exec_id != (__u8)task->self_exec_id)
        return;
    const __u64 *name = name_of(task);
    const __u64 *command = name_of(task->group_leader);
    identity->name[0] = name[0];
    identity->name[1] = name[1];
    identity->command[0] = command[0];
    identity->command[1] = command[1];
    identity->uid = task->real_cred->euid.val;
    identity->seen_ns = now;
}

static __always_inline void begin_identity(struct sched_thread *thread, struct task_struct *task, __u64 now) {
    struct sched_identity *identity = &thread->identity;

    if (thread->slot >= cpu_limit)
        identity->serial = ((identity->serial >> SCHED_SLOT_BITS) + 1) << SCHED_SLOT_BITS | thread->slot;
    identity->tid = (__u32)task->pid;
    identity->pid = (__u32)task->tgid;
    identity->process_start_ns = task->group_leader->start_time;
    identity->exec_id = (__u8)task->self_exec_id;
    describe(identity, task, now);
}

static __always_inline void occupy(struct sched_thread *thread, struct task_struct *task, __u64 now) {
    thread->state = SCHED_SLEEPING;
    thread->last_cpu = SCHED_NO_CPU;
    thread->woken_from = SCHED_NO_CPU;
    thread->handed_over = false;
    thread->run_delay = 0;
    thread->departures = departures_of(task);
    thread->cgroup = cgroup_of(task);
    thread->identity.job = 0;
    thread->identity.outer_job = 0;
    thread->identity.rank = SCHED_RANK_UNREAD;
    begin_identity(thread, task, now);
}

static __always_inline struct sched_thread *thread_find(struct task_struct *task) {
    __u64 address = (__u64)task;
    __u32 *hint = &slot_hints[(__u32)task->pid % SLOT_HINTS];

    struct sched_thread *thread = element(&threads, *hint);
    if (usually(thread && thread->task == address))
        return thread;
    __u32 *slot = bpf_map_lookup_elem(&slot_of_task, &address);
    if (!slot)
        return NULL;
    *hint = *slot;
    thread = element(&threads, *slot);
    if (thread)
        thread->task = address;
    return thread;
}

/* NULL when the table is full, or when another CPU added this task first. */
static __always_inline struct sched_thread *thread_add(struct task_struct *task, enum sched_state state) {
    __u64 address = (__u64)task;
    __u32 slot = 0;

    if (bpf_map_pop_elem(&free_slots, &slot) != 0)
        return NULL;
    struct sched_thread *thread = element(&threads, slot);
    if (!thread)
        return NULL;
    __u64 now = bpf_ktime_get_ns();
    thread->slot = slot;
    occupy(thread, task, now);
    thread->wait_began_ns = now;
    thread->wait_cpu = cpu_of(task);
    thread->state = state;
    if (bpf_map_update_elem(&slot_of_task, &address, &slot, BPF_NOEXIST) == 0) {
        thread->task = address;
        return thread;
    }
    thread->state = SCHED_SLEEPING;
    bpf_map_push_elem(&free_slots, &slot, 0);
    return NULL;
}

static __always_inline void thread_remove(struct sched_thread *thread, struct task_struct *task) {
    __u64 address = (__u64)task;
    __u32 slot = thread->slot;

    thread->task = 0;
    if (slot >= cpu_limit && bpf_map_delete_elem(&slot_of_task, &address) == 0)
        bpf_map_push_elem(&free_slots, &slot, 0);
}
