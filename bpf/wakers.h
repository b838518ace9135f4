/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Who wakes whom. The wakeup itself often happens on the woken thread's CPU, where the waker is no longer to
 * be seen. So the waker leaves a note, which is counted when the thread comes on another CPU.
 */
#pragma once

#include "bpf/tables.h"
#include "bpf/threads.h"

/* Linux 6.2 and later. It costs nothing at run time. */
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;
#define AS_KERNEL(type, address) ((type *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(type)))

__u32 stack_bytes = 0; /* of any task, up to the registers that it saves on entering the kernel */

/* The sleeper, if this is a wakeup that one CPU hands to another. */
static __always_inline struct task_struct *task_handed_over(void *call) {
    struct __call_single_node *node = AS_KERNEL(struct __call_single_node, call);

    if ((node->u_flags & CSD_FLAG_TYPE_MASK) != CSD_TYPE_TTWU)
        return NULL;
    return AS_KERNEL(struct task_struct,
                     (char *)node - bpf_core_field_offset(struct task_struct, wake_entry));
}

/* Calls the helper only once if it can, as a call is dear on CPUs that guard their returns. */
static __always_inline struct pt_regs___x86 *saved_registers(struct task_struct *current, bool can_cast) {
    if (can_cast && usually(stack_bytes))
        return AS_KERNEL(struct pt_regs___x86, (char *)current->stack + stack_bytes);
    void *registers = (void *)bpf_task_pt_regs(current); /* NOLINT(performance-no-int-to-ptr) */
    __u64 address = 0; /* a copy that the verifier takes for a number, and so lets us subtract from */

    if (can_cast && bpf_probe_read_kernel(&address, sizeof(address), &registers) == 0)
        stack_bytes = (__u32)(address - (__u64)BPF_CORE_READ(current, stack));
    return registers;
}

static __always_inline struct sched_key key_of(struct task_struct *task, __u32 cpu) {
    if (task->pid == 0)
        return (struct sched_key){ .who = WHO_IDLE, .detail = cpu };
    struct sched_thread *thread = thread_find(task);
    return (struct sched_key){ thread ? thread->identity.serial : WHO_OTHER, cgroup_of(task),
                               task->real_cred->euid.val, cpu };
}

/*
 * `arguments` are the hook's, which lie on the stack in use. Handlers have a stack of their own, except on
 * x86 when they interrupt user mode, and on arm64 for some soft interrupts. The preempt count would tell as
 * well, but on x86 it takes CONFIG_KALLSYMS_ALL, and its bits for hard interrupts differ between kernels.
 */
static __always_inline bool in_interrupt(struct task_struct *current, const void *arguments, bool can_cast) {
    struct pt_regs___x86 *stack_top = saved_registers(current, can_cast);
    struct thread_info___arm64 *info = (void *)&current->thread_info;

    if (arguments < current->stack || arguments >= (void *)stack_top)
        return true;
    if (bpf_core_field_exists(stack_top->orig_ax))
        return (long)stack_top->orig_ax < 0; /* else the number of a system call */
    return bpf_core_field_exists(info->preempt.count) && info->preempt.count & SOFTIRQ_OFFSET;
}

/* Then a wakeup from this CPU will not count, and needs no note. */
static __always_inline bool is_bound_here(struct task_struct *task) {
    return task->nr_cpus_allowed == 1 && cpu_of(task) == bpf_get_smp_processor_id();
}

/* An interrupt is noted as the idle task. */
static __always_inline void note_waker(struct sched_thread *woken, const void *arguments, bool can_cast) {
    struct sched_key *waker = element(&wakers, woken->slot);
    struct task_struct *current = bpf_get_current_task_btf();
    __u32 number = bpf_get_smp_processor_id();

    if (!waker)
        return;
    if (current->pid == 0 || in_interrupt(current, arguments, can_cast))
        *waker = (struct sched_key){ .who = WHO_IDLE, .detail = number };
    else
        *waker = key_of(current, number);
    woken->woken_from = (__u16)number;
}

/* For the thread of the open row. As the table fills, wakers merge by cgroup and user. */
OUT_OF_LINE int count_wakeup(struct sched_cpu *cpu, __u32 slot) {
    const struct sched_key *waker = element(&wakers, slot);
    if (!cpu || !waker)
        return 0;
    struct sched_key key = *waker;
    __u32 rows = table_rows[SCHED_WAKES];

    key.detail = key.detail << SCHED_WAKER_CPU_SHIFT | cpu->row;
    if (tally(cpu, SCHED_WAKES, &key, 1, rows - rows / 4))
        return 0;
    active_side(cpu)->merged_details++;
    if (key.who != WHO_IDLE)
        key.who = WHO_OTHER;
    struct sched_work *row = work_at(cpu, cpu->row);
    if (!tally(cpu, SCHED_WAKES, &key, 1, rows) && row)
        row->wakes_lost = true;
    return 0;
}
