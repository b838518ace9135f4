/* The slices and wakeups of a recording: keeps them within --trace-size, and counts what was lost. */
#pragma once

#include "lib/store/recording_writer.h"
#include "tui/commands/record_edit.h"
#include "tui/options.h"

struct record_trace;

/* Borrows both. */
int record_trace_new(const struct options *options, struct record_edit *edit, struct record_trace **ret);
void record_trace_free(struct record_trace *tracing); /* accepts NULL */

/* For each RECORD_TRACE. Fails with the writer's errors, and logs none. */
int record_trace_take(struct record_trace *tracing, const struct record *record,
                      struct recording_writer *writer);
/* For each of the source's frames, once it is known to be part of the writer's next one. */
int record_trace_end_interval(struct record_trace *tracing, struct recording_writer *writer);

uint64_t record_trace_lost(const struct record_trace *tracing);
/* Both do nothing for a recording without traces. */
int record_trace_set_entries(const struct record_trace *tracing, struct table *entries);
void record_trace_log_outcome(const struct record_trace *tracing, bool is_from_damaged);
