/* Reads a span of a history, each part from the finest tier that still has it. Any thread may do so. */
#pragma once

#include "lib/history/shelf.h"

struct history_span {
    uint64_t from_ns; /* on the history's clock */
    uint64_t until_ns;
};

/* The epoch's interval is the tier's. An error ends the reading. */
typedef int (*history_visitor)(const struct epoch *epoch, const struct frame *frame, void *context);

/* Visits the frames that overlap the span, in order. What is damaged or has just been deleted is a gap. */
int history_read(struct shelf *shelf, struct history_span span, history_visitor visit, void *context);
