/* Which threads and CPUs a view is about. Values of one kind are alternatives; all kinds must hold. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/frame/frame.h"

struct filter {
    struct names cgroups; /* normalised paths and globs */
    struct names units;
    const char *skipped_cgroup; /* borrowed, or NULL: one name that `cgroups` does not take after all */
    struct table pids;          /* of uint64_t */
    bool pids_are_tids;         /* so a main thread does not stand for its process */
    struct table uids;
    bool has_cpus;
    struct cpulist cpus;
    uint64_t job; /* 0 for any */
};

struct filter filter_empty(void);
void filter_release(struct filter *filter);

/* Takes "/a/b", "a/b/" and the path under `mount_point` (may be NULL) alike, and globs. */
int filter_add_cgroup(struct filter *filter, const char *path, const char *mount_point);
/* A systemd unit, or a glob of them, anywhere in the tree. A name without a suffix is a service. */
int filter_add_unit(struct filter *filter, const char *unit);
int filter_add_pid(struct filter *filter, uint64_t pid);
int filter_add_uid(struct filter *filter, uint64_t uid);
int filter_add_cpus(struct filter *filter, const char *list);

/* Whether `path` is, or lies below, a cgroup that one of filter.cgroups or filter.units names. */
bool cgroup_under_pattern(const char *path, const char *pattern);
bool cgroup_under_unit(const char *path, const char *unit);

bool filter_takes_cgroup(const struct filter *filter, const char *path);
bool filter_takes_thread(const struct filter *filter, const struct thread_row *thread);
bool filter_selects_tasks(const struct filter *filter);

static inline bool filter_takes_cpu(const struct filter *filter, uint64_t cpu) {
    return !filter->has_cpus || cpulist_has(&filter->cpus, cpu);
}
