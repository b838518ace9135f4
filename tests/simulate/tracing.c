#include "tests/simulate/tracing.h"

#include <errno.h>

int tracing_flush(struct tracing *tracing, const struct frame *frame) {
    tracing->trace->sequence = frame->sequence;
    tracing->trace->start_ns = frame->start_ns;
    tracing->trace->wall_start_ns = frame->wall_start_ns;
    int r = tracing->simulation->on_trace(tracing->trace, tracing->simulation->context);
    trace_reset(tracing->trace);
    return r;
}

/* NULL is the idle task. */
static int add_task(struct trace *trace, const struct task *task, thread_ref *ret_thread,
                    name_ref *ret_cgroup) {
    struct thread_row row = { .kind = THREAD_IDLE, .uid = UID_UNKNOWN };

    if (task && task_describe(task, &trace->names, &row, ret_cgroup) < 0)
        return -ENOMEM;
    return trace_add_thread(trace, &row, ret_thread);
}

/* Whoever ran then counts as the waker. */
static const struct task *running_when_ready(const struct table *turns, const struct turn *woken) {
    for (const struct turn *turn = woken; turn-- > (const struct turn *)table_first(turns);)
        if (turn->start_ns <= woken->ready_ns)
            return woken->ready_ns < turn->end_ns ? turn->task : NULL;
    return NULL;
}

static int add_turn(struct trace *trace, uint64_t cpu, const struct table *turns, const struct turn *turn,
                    uint64_t round_ns) {
    bool preempted = turn_is_preempted(turns, turn);
    struct slice_row slice = { .cpu = cpu,
                               .start_ns = round_ns + turn->start_ns,
                               .end_ns = round_ns + turn->end_ns,
                               .ending = preempted ? SLICE_PREEMPTED : SLICE_BLOCKED };

    if (add_task(trace, turn->task, &slice.thread, &slice.cgroup) < 0 ||
        table_extend(&trace->slices, &slice, 1) < 0)
        return -ENOMEM;
    if (preempted)
        return 0;
    struct wakeup_row wakeup = { cpu, slice.thread, slice.cgroup, round_ns + turn->ready_ns,
                                 .waker_cpu = cpu };
    if (add_task(trace, running_when_ready(turns, turn), &wakeup.waker, &wakeup.waker_cgroup) < 0)
        return -ENOMEM;
    return table_extend(&trace->wakeups, &wakeup, 1);
}

int tracing_add_rounds(struct tracing *tracing, const struct frame *frame, uint64_t cpu,
                       const struct table *turns, uint64_t start_ns, uint64_t length_ns, uint64_t count) {
    for (uint64_t round = 0; round < count; round++) {
        TABLE_FOREACH(const struct turn, turn, turns) {
            int r = add_turn(tracing->trace, cpu, turns, turn, start_ns + round * length_ns);
            if (r >= 0 && tracing->trace->slices.count == TRACE_ROWS_MAX / 16)
                r = tracing_flush(tracing, frame);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
