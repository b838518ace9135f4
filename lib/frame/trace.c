#include "lib/frame/trace.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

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

static uint64_t time_at(const struct table *rows, size_t row, size_t offset) {
    return ((const uint64_t *)table_at(rows, row))[offset / sizeof(uint64_t)];
}

static void keep_before(struct table *rows, size_t offset, uint64_t limit_ns) {
    size_t kept = 0;

    for (size_t row = 0; row < rows->count; row++)
        if (time_at(rows, row, offset) < limit_ns)
            memmove(table_at(rows, kept++), table_at(rows, row), rows->row_size);
    table_truncate(rows, kept);
}

void trace_keep_start(struct trace *trace, double share, enum trace_loss cause) {
    struct table *tables[] = { &trace->slices, &trace->wakeups };
    const size_t offsets[] = { offsetof(struct slice_row, end_ns), offsetof(struct wakeup_row, time_ns) };
    uint64_t count = trace_event_count(trace);
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;

    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        for (size_t row = 0; row < tables[i]->count; row++) {
            first_ns = MIN(first_ns, time_at(tables[i], row, offsets[i]));
            last_ns = MAX(last_ns, time_at(tables[i], row, offsets[i]));
        }
    for (size_t i = 0; count > 0 && i < ARRAY_SIZE(tables); i++)
        keep_before(tables[i], offsets[i], first_ns + (uint64_t)(share * (double)(last_ns - first_ns)));
    trace->lost[cause] += count - trace_event_count(trace);
    if (trace_event_count(trace) == 0)
        clear_tables(trace);
}

int trace_add_thread(struct trace *trace, const struct thread_row *thread, thread_ref *ret) {
    const struct thread_row *row = table_upsert(&trace->threads, thread);
    if (!row)
        return -ENOMEM;
    *ret = table_position(&trace->threads, row);
    return 0;
}
