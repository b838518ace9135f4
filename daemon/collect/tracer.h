/* From the hooks' events to traces. Events wait here until their interval's frame can name their threads. */
#pragma once

#include "daemon/collect/cgroups.h"
#include "daemon/collect/flush.h"
#include "lib/frame/trace.h"

struct tracer;

/* Gives each CPU its ring buffer. Borrows both arguments. */
int tracer_new(const struct flusher *flusher, struct cgroups *cgroups, struct tracer **ret);
void tracer_free(struct tracer *tracer); /* accepts NULL */

/* Empties the ring buffers. Nothing says when that is due, so call it every TRACE_POLL_NS. */
int tracer_poll(struct tracer *tracer);
/* Once the tables are drained into `frame`. What was not taken of the interval before is discarded. */
int tracer_end_interval(struct tracer *tracer, const struct frame *frame);
/* 1 with the next trace of that interval, which has at least one; 0 after the last. */
int tracer_next(struct tracer *tracer, const struct frame *frame, struct trace *trace);
