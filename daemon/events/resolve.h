/* From an event's name to its encodings on this machine. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/events/sources.h"
#include "lib/base/suggest.h"

/*
 * Takes any name but a preset's. An event that only other machines have is no error: it comes back with
 * `missing` set. -EINVAL, with the nearest names, for one that no machine has. Release `ret` in every case.
 */
int event_resolve(struct event_sources *sources, const char *spelling, struct event *ret, struct reason *why);

/* The same, but an unknown name is -ENOENT, after valid names have been offered to `nearest`, if not NULL. */
int event_resolve_or_offer(struct event_sources *sources, const char *spelling, struct event *ret,
                           struct suggestions *nearest, struct reason *why);
