/* Finds the wakeup that led to each slice, also when it was in an earlier trace. */
#pragma once

#include "lib/frame/trace.h"

/* The wakeup behind a slice. */
struct cause {
    uint64_t flow; /* its number, or 0 for none */
    uint64_t time_ns;
};

struct flows {
    uint64_t first; /* the number of the last trace's first wakeup; the others follow it */
    uint64_t count;
    struct table causes; /* of struct cause: one for each of the last trace's slices */
    struct table moments;
};

struct flows flows_empty(void);
void flows_release(struct flows *flows);
/* Give it every trace, in order. */
int flows_match(struct flows *flows, const struct trace *trace);
