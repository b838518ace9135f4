/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Single slices and wakeups, for `record --trace`. Callers test `tracing`, so the verifier drops all this. */
#pragma once

#include "bpf/wakers.h"

#define MARKED_SLICE_MIN_NS 1000000ULL

/* The daemon looks on a timer: waking it from under a run queue's lock would add switches of our own. */
static __always_inline void send_event(struct sched_cpu *cpu, __u32 number, struct sched_event *event) {
    void *ring = element(&trace_rings, number);
    if (!ring || bpf_ringbuf_output(ring, event, sizeof(*event), BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&cpu->events_lost, 1);
}

/* The last `ns` that were charged to the open row. */
OUT_OF_LINE int trace_slice(struct sched_cpu *cpu, __u64 ns, __u32 kind) {
    if (marking && cpu) {
        /* A flood of markers must not fill the ring. */
        ns += cpu->untraced_ns;
        cpu->untraced_ns = cpu->is_marking && kind == SCHED_CONTINUED && ns < MARKED_SLICE_MIN_NS ? ns : 0;
        ns -= cpu->untraced_ns;
    }
    if (!cpu || (ns == 0 && kind >= SCHED_CONTINUED))
        return 0;
    struct sched_work *row = work_at(cpu, cpu->row);
    if (!row || row->link.key.who == WHO_IDLE)
        return 0;
    struct sched_event event = { .time_ns = cpu->charged_ns,
                                 .subject = row->link.key,
                                 .slice = { .length_ns = ns, .side = cpu->side },
                                 .kind = kind };
    event.subject.detail = SCHED_CPU_OF(event.subject.detail);
    send_event(cpu, cpu->number, &event);
    return 0;
}

static __always_inline void trace_wakeup(struct task_struct *task, __u64 now) {
    __u32 number = bpf_get_smp_processor_id();
    struct sched_cpu *cpu = element(&cpus, number);
    struct sched_thread *thread = thread_find(task);
    const struct sched_key *waker =
        thread && thread->woken_from != SCHED_NO_CPU ? element(&wakers, thread->slot) : NULL;
    struct sched_event event = { .time_ns = now,
                                 .subject = key_of(task, cpu_of(task)),
                                 .waker = { .who = WHO_UNATTRIBUTED, .detail = number },
                                 .kind = SCHED_WOKEN };

    if (waker)
        event.waker = *waker;
    if (cpu)
        send_event(cpu, number, &event);
}
