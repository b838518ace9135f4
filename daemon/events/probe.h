/* Whether an event works here. That it can be encoded says nothing, and that it opens not enough. */
#pragma once

#include "daemon/events/event.h"

/* Opens it once. Where that fails, says why in `missing` and returns false. */
bool event_probe(struct event *event, const struct cpulist *online);

/*
 * Whether a hardware event stays at 0 while this thread touches a megabyte of new memory. Some virtual PMUs
 * accept an event, report it as running, and count nothing. A rare event stays at 0 on any PMU.
 */
bool event_is_hollow(const struct event *event);
