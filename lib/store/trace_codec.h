/* Traces as records of a stream. */
#pragma once

#include "lib/frame/trace.h"
#include "lib/store/stream.h"

/* Appends one record to `out`, an ARRAY_OF(char). -EMSGSIZE past TRACE_ROWS_MAX. */
int trace_encode(const struct trace *trace, struct table *out);
/* Replaces what `trace` holds, also on failure. -EBADMSG unless every reference in the record is valid. */
int trace_decode(const struct record *record, struct trace *trace);
