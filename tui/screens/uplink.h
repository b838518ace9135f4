/* The dashboard's connection to its daemon. It feeds the timeline, and reconnects without ever blocking. */
#pragma once

#include "tui/screens/timeline.h"

enum uplink_state {
    UPLINK_UP,
    UPLINK_SILENT, /* a starved or stopped daemon may yet answer */
    UPLINK_CLOSED,
};

struct uplink {
    const struct options *options;
    struct source *source;
    enum uplink_state state;
    uint64_t due_ns;      /* of the request for a first frame, or of the next attempt to connect */
    uint64_t patience_ns; /* between those attempts */
    struct reason lost;   /* why no frames come, or "" */
};

/* Borrows both. The source is live, and has just been opened. */
struct uplink uplink_of(const struct options *options, struct source *source);
/* Takes what has arrived. `logged` holds the last line of the log. 1 if a daemon came or went. */
int uplink_pump(struct uplink *uplink, struct timeline *timeline, const struct reason *logged);
/* It needs the pump again on input from this descriptor, which may be -1, or at this CLOCK_MONOTONIC time. */
int uplink_fd(const struct uplink *uplink);
uint64_t uplink_deadline_ns(const struct uplink *uplink);
