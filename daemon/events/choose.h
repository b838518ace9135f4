/* From any name, a preset's too, to the event that counts it on this machine. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/events/sources.h"
#include "lib/config/config.h"

struct event_chooser {
    struct event_sources *sources;
    const struct config *config;
    const struct cpulist *online; /* NULL to open nothing, and take the first name that can be encoded */
};

/*
 * Resolves and probes. Where nothing counts, `missing` says why. -EINVAL for a name that no machine has, or a
 * wrong preset. Release `ret` in every case.
 */
int event_choose(const struct event_chooser *chooser, const char *spelling, struct event *ret,
                 struct reason *why);
