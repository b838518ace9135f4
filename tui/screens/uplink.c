#include "tui/screens/uplink.h"

#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/source/ssh.h"

#define NEVER UINT64_MAX
/* How soon we ask for a first frame, so as not to show an empty screen for a whole interval. */
#define FIRST_CUT_NS (250 * NS_PER_MS)
#define PATIENCE_MIN_NS (250 * NS_PER_MS)
#define PATIENCE_MAX_NS (4 * NS_PER_S)

struct uplink uplink_of(const struct options *options, struct source *source) {
    return (struct uplink){ .options = options,
                            .source = source,
                            .due_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_CUT_NS,
                            .patience_ns = PATIENCE_MIN_NS };
}

/* The last data stays on the screen: it may show why the daemon went. */
static void lose(struct uplink *uplink, enum uplink_state state, const char *why) {
    uplink->state = state;
    uplink->due_ns = NEVER;
    reason_set(&uplink->lost, 0, "%s%s", why, state == UPLINK_CLOSED ? "; reconnecting" : "");
    if (state == UPLINK_CLOSED)
        uplink->due_ns = clock_ns(CLOCK_MONOTONIC) + uplink->patience_ns;
}

/* While nothing listens, the screen keeps the reason why the daemon went. */
static void reconnect(struct uplink *uplink, const struct reason *logged) {
    uplink->patience_ns = MIN(2 * uplink->patience_ns, PATIENCE_MAX_NS);
    uplink->due_ns = clock_ns(CLOCK_MONOTONIC) + uplink->patience_ns;
    int r = source_reconnect(uplink->source, uplink->options);
    if (r == ERROR_LOGIN) {
        uplink->lost = *logged;
        uplink->due_ns = NEVER;
    }
    if (r < 0)
        return;
    uplink->state = UPLINK_UP;
    uplink->due_ns = NEVER;
}

static int take_event(struct uplink *uplink, struct timeline *timeline, const struct source_event *event) {
    uplink->state = UPLINK_UP;
    if (event->kind == SOURCE_EPOCH)
        return timeline_add_epoch(timeline, source_epoch(uplink->source));
    if (event->kind != SOURCE_FRAME)
        return 0;
    uplink->lost.text[0] = '\0';
    uplink->patience_ns = PATIENCE_MIN_NS;
    uplink->due_ns = NEVER;
    return timeline_add_frame(timeline, event->frame, event->record.stored ? &event->record : NULL);
}

int uplink_pump(struct uplink *uplink, struct timeline *timeline, const struct reason *logged) {
    bool due = clock_ns(CLOCK_MONOTONIC) >= uplink->due_ns;
    bool came_or_went = false;

    if (due && uplink->state == UPLINK_CLOSED) {
        reconnect(uplink, logged);
    } else if (due) {
        uplink->due_ns = NEVER;
        if (source_request(uplink->source, (struct request){ .kind = REQUEST_CUT }) < 0)
            lose(uplink, UPLINK_CLOSED, logged->text);
    }
    while (uplink->state != UPLINK_CLOSED) {
        struct source_event event;
        int r = source_next(uplink->source, &event);
        if (r < 0)
            lose(uplink, r == -ETIMEDOUT ? UPLINK_SILENT : UPLINK_CLOSED, logged->text);
        else if (event.kind == SOURCE_CLOSED)
            lose(uplink, UPLINK_CLOSED, event.reply.error.text);
        came_or_went |= r >= 0 && (event.kind == SOURCE_EPOCH || event.kind == SOURCE_CLOSED);
        if (r < 0 || event.kind == SOURCE_CLOSED || event.kind == SOURCE_IDLE)
            break;
        r = take_event(uplink, timeline, &event);
        if (r < 0)
            return r;
    }
    return came_or_went;
}

int uplink_fd(const struct uplink *uplink) {
    return uplink->state == UPLINK_CLOSED ? -1 : source_fd(uplink->source);
}

uint64_t uplink_deadline_ns(const struct uplink *uplink) {
    return MIN(uplink->due_ns, uplink->state == UPLINK_UP ? source_deadline_ns(uplink->source) : NEVER);
}
