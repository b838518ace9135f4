/* The events that the daemon collects: the defaults, the configuration's and those of -e. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/events/sources.h"
#include "daemon/settings.h"
#include "lib/frame/epoch.h"

struct event_list {
    struct event_sources sources;
    struct table events;
};

/*
 * Resolves and probes them; those that do not work here have `missing` set. -EINVAL, with the nearest names,
 * for an unknown one. `sysfs` is "/sys". Without `online`, nothing is opened. Release the list in every case.
 */
int event_list_init(struct event_list *list, const struct settings *settings, const char *sysfs,
                    const struct cpulist *online, struct reason *why);
void event_list_release(struct event_list *list);

/* Adds the event's series. For one that is charged to threads, `missing` replaces its reason unless NULL. */
int event_add_series(const struct event *event, const char *missing, struct epoch *epoch);
