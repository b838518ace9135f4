#include "lib/frame/trace.h"

#include <errno.h>
#include <string.h>

int trace_new(struct trace **ret) {
    struct trace *trace = malloc(sizeof(*trace));
    if (!trace)
        return -ENOMEM;
    *trace = (struct trace){
        .names = names_empty(),
        .threads = TABLE_OF(struct thread_row, seen_ns),
        .slices = ARRAY_OF(struct slice_row),
        .wakeups = ARRAY_OF(struct wakeup_row),
    };
    *ret = trace;
    return 0;
}

void trace_free(struct trace *trace) {
    if (!trace)
        return;
    names_release(&trace->names);
    table_release(&trace->threads);
    table_release(&trace->slices);
    table_release(&trace->wakeups);
    free(trace);
}

static void clear_tables(struct trace *trace) {
    names_clear(&trace->names);
    table_truncate(&trace->threads, 0);
    table_truncate(&trace->slices, 0);
    table_truncate(&trace->wakeups, 0);
}

void trace_reset(struct trace *trace) {
    memset(trace, 0, offsetof(struct trace, names));
    clear_tables(trace);
}

void trace_drop_events(struct trace *trace, enum trace_loss cause) {
    trace->lost[cause] += trace_event_count(trace);
    clear_tables(trace);
}

int trace_add_thread(struct trace *trace, const struct thread_row *thread, thread_ref *ret) {
    const struct thread_row *row = table_upsert(&trace->threads, thread);
    if (!row)
        return -ENOMEM;
    *ret = table_position(&trace->threads, row);
    return 0;
}
