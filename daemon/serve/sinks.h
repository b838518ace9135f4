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
    void (*free)(struct sink *sink);
};

struct sink_kind {
    /* Finds the mistakes in its settings, without side effects. -EINVAL with "FILE:LINE: cause". */
    int (*check)(const struct settings *settings, const struct epoch *epoch, struct reason *why);
    /* Borrows the settings. Leaves `*ret` NULL when they turn it off. */
    int (*open)(const struct settings *settings, sd_event *loop, struct sink **ret, struct reason *why);
};

/* `sinks` is an ARRAY_OF(struct sink *). */
int sinks_check(const struct settings *settings, const struct epoch *epoch, struct reason *why);
int sinks_open(struct table *sinks, const struct settings *settings, sd_event *loop, struct reason *why);
void sinks_take(const struct table *sinks, const struct epoch *epoch, const struct frame *frame);
void sinks_release(struct table *sinks);
