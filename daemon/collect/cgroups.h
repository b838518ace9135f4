/* The cgroups by their kernel ids: their paths, also for a while after removal, and their throttling. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

#define THROTTLING_SERIES "throttled_s"

struct cgroups;

/* Works without a cgroup v2 mount too; then every cgroup is CGROUP_UNKNOWN. */
int cgroups_new(struct cgroups **ret);
void cgroups_free(struct cgroups *cgroups); /* accepts NULL */

bool cgroups_mounted(const struct cgroups *cgroups);
const char *cgroups_why_no_throttling(const struct cgroups *cgroups); /* "" when it can be read */
int throttling_add_series(const char *missing, struct epoch *epoch);

/* Catches up with the file system: at the start, and whenever one of the two events below was missed. */
int cgroups_scan(struct cgroups *cgroups);
int cgroups_created(struct cgroups *cgroups, uint64_t id, uint64_t parent, const char *name);
void cgroups_removed(struct cgroups *cgroups, uint64_t id);

/* CGROUP_UNKNOWN for one that is not known. Valid until the next frame is finished. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id);
/* Adds the cgroup's path to the frame's names. */
int cgroups_name(struct cgroups *cgroups, uint64_t id, struct frame *frame, name_ref *ret);
/* Once the frame has its work: adds throttling readings, and forgets cgroups that are long gone. */
int cgroups_finish_frame(struct cgroups *cgroups, struct frame *frame);
