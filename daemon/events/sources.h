/* Where this machine's event names come from: sysfs, tracefs and libpfm4. */
#pragma once

#include "daemon/events/pmu.h"
#include "lib/base/log.h"

struct event_sources {
    struct table pmus;
    char tracefs[PATH_MAX];
    bool has_own_mount;
    int mount_fd;
};

/* `sysfs` is "/sys". Release them in every case, and only after the events that were resolved with them. */
int event_sources_init(struct event_sources *sources, const char *sysfs, struct reason *why);
void event_sources_release(struct event_sources *sources);

/* -ENOENT when the kernel has no such subsystem:name. Any other error says that tracefs is out of reach. */
int tracepoint_id(struct event_sources *sources, const char *name, uint64_t *ret);
/* Every subsystem:name, sorted; none when tracefs is out of reach. Ends at the first negative result. */
int tracepoints_visit(struct event_sources *sources, int (*visit)(const char *name, void *context),
                      void *context);
