/*
 * Which cgroups are told apart: the keys include, exclude and depth of a configuration section. Nothing is
 * dropped: the rest is booked to an ancestor, or to CGROUP_EXCLUDED.
 */
#pragma once

#include <limits.h>

#include "lib/config/config.h"
#include "lib/frame/epoch.h"
#include "lib/frame/trace.h"
#include "lib/query/filter.h"

/* For a section's list of keys. */
#define CGROUP_SCOPE_KEYS "include", "exclude", "depth"
#define CGROUP_EXCLUDED "(excluded)"

enum {
    CGROUP_SCOPE_PATTERNS_MAX = 256, /* in one key */
    CGROUP_SCOPE_DEPTH_MAX = 64,
};

/* All zeros is the scope that changes nothing. */
struct cgroup_scope {
    struct filter include; /* only their cgroups and units count */
    struct filter exclude;
    bool rolls_up;
    unsigned depth; /* the root's is 0 */
};

/* `section` may be NULL. -EINVAL with "FILE:LINE: cause". Release the scope in every case. */
int cgroup_scope_parse(struct cgroup_scope *scope, const struct config_section *section, struct reason *why);
void cgroup_scope_release(struct cgroup_scope *scope);
/* Whether it changes nothing, so that applying it can be skipped. */
bool cgroup_scope_is_whole(const struct cgroup_scope *scope);

/* Where a cgroup is booked: `path` itself, an ancestor in `buffer`, or CGROUP_EXCLUDED. */
const char *cgroup_scope_map(const struct cgroup_scope *scope, const char *path, char buffer[PATH_MAX]);

/*
 * Makes `into` a copy of `from` within the scope. Excluded tasks merge by user and job. Readings of nested
 * cgroups that end up in one row are not added up, since they overlap.
 */
int cgroup_scope_apply(const struct cgroup_scope *scope, const struct epoch *epoch, const struct frame *from,
                       struct frame *into);
/* The same for a trace, in place. */
int cgroup_scope_apply_to_trace(const struct cgroup_scope *scope, struct trace *trace);
