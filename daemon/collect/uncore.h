/* The events that CPUs share, such as memory traffic and energy: readings of their package or die. */
#pragma once

#include "daemon/events/list.h"
#include "lib/frame/frame.h"

struct uncore;

/* Takes the shared events that work. The list must outlive it. */
int uncore_new(const struct event_list *events, struct uncore **ret);
void uncore_free(struct uncore *uncore); /* accepts NULL */
DEFINE_CLEANUP(struct uncore *, uncore_free)

/* Adds what was counted since the last call to a frame whose length is set. The first call only opens them.
 */
int uncore_collect(struct uncore *uncore, const struct topology *topology, const struct cpulist *online,
                   struct frame *frame);
