/* Spells out rounds as slices and wakeups. */
#pragma once

#include "tests/simulate/round.h"

struct tracing {
    const struct simulation *simulation;
    struct trace *trace;
};

/* The rounds start at `start_ns` on that CPU, and belong to `frame`. */
int tracing_add_rounds(struct tracing *tracing, const struct frame *frame, uint64_t cpu,
                       const struct table *turns, uint64_t start_ns, uint64_t length_ns, uint64_t count);
/* Hands over what has been added, and starts an empty trace. */
int tracing_flush(struct tracing *tracing, const struct frame *frame);
