#include "daemon/serve/trace_feed.h"

#include "lib/store/trace_codec.h"

void trace_feed_release(struct trace_feed *feed) {
    trace_free(feed->trace);
    table_release(&feed->records);
}

/* A client that is behind gets no events, only their number, with the next frame that it does get. */
int trace_feed_encode(struct trace_feed *feed, struct collector *collector, const struct frame *frame,
                      const struct client *client) {
    struct trace *trace = feed->trace;
    bool is_sent = client_takes_frame(client);
    int r;

    table_truncate(&feed->records, 0);
    while ((r = collector_next_trace(collector, frame, trace)) > 0) {
        if (client_is_behind(client))
            trace_drop_events(trace, TRACE_LOST_IN_TRANSIT);
        for (size_t i = 0; i < TRACE_LOSS_COUNT; i++) {
            trace->lost[i] += feed->unsent[i];
            feed->unsent[i] = is_sent ? 0 : trace->lost[i];
        }
        if (is_sent && (r = trace_encode(trace, &feed->records)) < 0)
            break;
    }
    return r;
}
