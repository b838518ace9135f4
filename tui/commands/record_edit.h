/* What the filter and --anonymize do to frames and traces on their way into a recording. */
#pragma once

#include "lib/frame/trace.h"
#include "lib/query/filter.h"
#include "tui/commands/record_anonymize.h"

struct record_edit {
    struct filter filter;          /* a shallow copy, without a job */
    struct anonymizer *anonymizer; /* or NULL */
};

bool record_edit_changes(const struct record_edit *edit);
/*
 * Both replace what `into` holds. Tasks outside the filter become one, NOT_RECORDED, except where they are
 * the culprit or the waker of one inside. Their own wakeups are left out.
 */
int record_edit_frame(struct record_edit *edit, const struct frame *from, struct frame *into);
int record_edit_trace(struct record_edit *edit, const struct trace *from, struct trace *into);
