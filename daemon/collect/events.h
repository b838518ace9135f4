/* The perf events to count, from their names to what perf_event_open() takes. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/settings.h"
#include "lib/frame/epoch.h"

enum {
    EVENT_NAME_SIZE = 256
};

struct event {
    char name[EVENT_NAME_SIZE]; /* its alias, or else its spelling */
    char spelling[EVENT_NAME_SIZE];
    const char *description;
    struct perf_event_attr attr;
    bool must_count;       /* a default, which is only worth its cost where it is seen to count */
    bool joins_previous;   /* in one group with the event before it, so that their ratio is exact */
    struct reason missing; /* why it cannot be counted, or "" */
};

struct event_list {
    struct table events;
};

/* The default events and those of the settings. -EINVAL, with the nearest names, for an unknown one. */
int event_list_init(struct event_list *list, const struct settings *settings, struct reason *why);
void event_list_release(struct event_list *list);

/* Adds the event as a counter, with `missing` in place of its own reason unless that is NULL. */
int event_add_series(const struct event *event, const char *missing, struct epoch *epoch);
