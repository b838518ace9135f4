/* The traces that a private daemon sends its client before each frame. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/serve/client.h"

struct trace_feed {
    struct trace *trace; /* NULL unless the daemon traces */
    struct table records;
    uint64_t unsent[TRACE_LOSS_COUNT]; /* losses that the client has yet to hear of */
};

void trace_feed_release(struct trace_feed *feed);
/* Fills `records` with the traces of the frame just collected. */
int trace_feed_encode(struct trace_feed *feed, struct collector *collector, const struct frame *frame,
                      const struct client *client);
