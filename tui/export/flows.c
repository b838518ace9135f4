#include "tui/export/flows.h"

#include <errno.h>

/* Of wakeups that are kept for a slice in a later trace. A machine has that many runnable threads at most. */
enum {
    WAITING_MAX = 1 << 16
};

struct moment {
    uint64_t serial;
    uint64_t time_ns;
    uint64_t flow; /* of a wakeup; 0 for the start of a slice */
    size_t slice;
};

struct flows flows_empty(void) {
    return (struct flows){ .causes = ARRAY_OF(struct cause), .moments = ARRAY_OF(struct moment) };
}

void flows_release(struct flows *flows) {
    table_release(&flows->causes);
    table_release(&flows->moments);
}

static int compare_moments(const void *left, const void *right, void *context) {
    const struct moment *a = left;
    const struct moment *b = right;

    (void)context;
    if (a->serial != b->serial)
        return a->serial < b->serial ? -1 : 1;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->flow < b->flow) - (a->flow > b->flow);
}

static int add_moment(struct flows *flows, const struct thread_row *thread, struct moment moment) {
    moment.serial = thread->serial;
    return thread->kind == THREAD_TASK ? table_extend(&flows->moments, &moment, 1) : 0;
}

static int add_moments(struct flows *flows, const struct trace *trace) {
    TABLE_FOREACH(const struct wakeup_row, row, &trace->wakeups) {
        struct moment moment = { .time_ns = row->time_ns,
                                 .flow = flows->first + table_position(&trace->wakeups, row) };
        if (add_moment(flows, trace_thread(trace, row->thread), moment) < 0)
            return -ENOMEM;
    }
    TABLE_FOREACH(const struct slice_row, row, &trace->slices) {
        struct moment moment = { .time_ns = row->start_ns, .slice = table_position(&trace->slices, row) };
        if (add_moment(flows, trace_thread(trace, row->thread), moment) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Leaves the wakeups that still wait for their slice. */
static void pair_up(struct flows *flows, const struct trace *trace) {
    struct moment *moments = table_first(&flows->moments);
    uint64_t running_until_ns = 0;
    size_t waiting = 0;

    for (size_t i = 0; i < flows->moments.count; i++) {
        struct moment moment = moments[i];
        const struct moment *next = &moments[i + 1];
        bool is_last = i + 1 == flows->moments.count || next->serial != moment.serial;
        /* A wakeup can hit a thread that has not left its CPU yet, and then leads to no slice. */
        bool leads_on = moment.flow && moment.time_ns >= running_until_ns;

        if (!moment.flow)
            running_until_ns = ((const struct slice_row *)table_at(&trace->slices, moment.slice))->end_ns;
        if (leads_on && !is_last && !next->flow)
            *(struct cause *)table_at(&flows->causes, next->slice) =
                (struct cause){ moment.flow, moment.time_ns };
        if (leads_on && is_last && waiting < WAITING_MAX)
            moments[waiting++] = moment;
        if (is_last)
            running_until_ns = 0;
    }
    table_truncate(&flows->moments, waiting);
}

int flows_match(struct flows *flows, const struct trace *trace) {
    flows->first = flows->count + 1;
    flows->count += trace->wakeups.count;
    table_truncate(&flows->causes, 0);
    if (trace->slices.count && !table_append(&flows->causes, trace->slices.count))
        return -ENOMEM;
    /* Across a hole, a wakeup could be joined to a slice that another one led to. */
    if (trace_lost_count(trace)) {
        table_truncate(&flows->moments, 0);
        return 0;
    }
    if (add_moments(flows, trace) < 0)
        return -ENOMEM;
    table_sort(&flows->moments, compare_moments, NULL);
    pair_up(flows, trace);
    return 0;
}
