/* Where the frames of a shared daemon go, beside its clients. A private daemon has no sinks. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/settings.h"
#include "lib/frame/frame.h"

/* The first member of a sink's state. */
struct sink {
    /*
     * Gets every frame, also the short ones that clients' cuts make. When epoch->id changes, what was looked
     * up in the epoch is gone. It must not block, and deals with its own failures: live monitoring goes on.
     */
    void (*take)(struct sink *sink, const struct epoch *epoch, const struct frame *frame);
    /*
     * On a reload: 1 if it goes on, and now borrows these settings; 0 to be freed and opened again, as it is
     * without this function. After an error it is offered the old settings.
     */
    int (*follow)(struct sink *sink, const struct settings *settings, sd_event *loop, struct reason *why);
    void (*free)(struct sink *sink);
};

struct sink_kind {
    /* Finds the mistakes in its settings, without side effects. -EINVAL with "FILE:LINE: cause". */
    int (*check)(const struct settings *settings, const struct epoch *epoch, struct reason *why);
    /* Borrows the settings. Leaves `*ret` NULL when they turn it off. */
    int (*open)(const struct settings *settings, sd_event *loop, struct sink **ret, struct reason *why);
};

/* For sinks that join the pieces which cuts make. A timer that was late makes the next frame short too. */
static inline bool frame_fills_interval(const struct frame *frame, const struct epoch *epoch) {
    return frame->covered_ns >= epoch->interval_ns - epoch->interval_ns / 4;
}

/* 1 when `*frame`, which may become `pieces`, fills an interval: reset them after its use. 0 while it does
 * not. */
int frame_join_pieces(struct frame *pieces, const struct epoch *epoch, const struct frame **frame);

int sinks_check(const struct settings *settings, const struct epoch *epoch, struct reason *why);
/*
 * `sinks` is an ARRAY_OF(struct sink *), with NULL for those that are off. This brings them in line with the
 * settings, at the start or on a reload. After an error some have changed: apply the old ones, or release.
 */
int sinks_apply(struct table *sinks, const struct settings *settings, sd_event *loop, struct reason *why);
void sinks_take(const struct table *sinks, const struct epoch *epoch, const struct frame *frame);
void sinks_release(struct table *sinks);
