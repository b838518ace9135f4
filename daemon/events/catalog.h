/* Every event name that this machine knows, presets aside. */
#pragma once

#include "daemon/events/sources.h"

enum event_origin {
    ORIGIN_HARDWARE, /* perf's generic names */
    ORIGIN_CACHE,
    ORIGIN_SOFTWARE,
    ORIGIN_SYSFS,
    ORIGIN_VENDOR, /* libpfm4's tables */
    ORIGIN_TRACEPOINT,
};

/* Its strings are valid during the visit only. None is NULL. */
struct catalog_entry {
    const char *name; /* as event_resolve() takes it */
    enum event_origin origin;
    const char *pmu; /* the family in sysfs or libpfm4's table, else "" */
    const char *description;
};

const char *event_origin_name(enum event_origin origin);

/*
 * Goes through them by origin. Ends at the first negative result, and returns it. Closing a tracepoint takes
 * the kernel tens of milliseconds, so do not probe all of those.
 */
int catalog_visit(struct event_sources *sources, int (*visit)(const struct catalog_entry *, void *context),
                  void *context);
