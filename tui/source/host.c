#include "tui/source/host.h"

#include <inttypes.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/file.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"

/* By name, or any number: the users of containers have no name here. */
static int find_user(const char *name, uint64_t *ret_uid) {
    const struct passwd *user = getpwnam(name);
    if (user) {
        *ret_uid = user->pw_uid;
        return 0;
    }
    if (text_to_u64(name, UID_UNKNOWN - 1, ret_uid) >= 0)
        return 0;

    struct suggestions nearest = { .typed = name };
    setpwent();
    while ((user = getpwent()))
        suggestions_offer(&nearest, user->pw_name);
    endpwent();
    return log_error(ERROR_USAGE, "unknown user '%s'; nearest: %s", name, suggestions_text(&nearest));
}

struct search {
    bool is_unit;
    bool found;
    struct suggestions nearest;
};

static int visit_cgroup(const char *path, uint64_t id, void *context) {
    struct search *search = context;
    const char *pattern = search->nearest.typed;
    const char *leaf = strrchr(path, '/') + 1;

    (void)id;
    search->found = search->is_unit ? cgroup_under_unit(path, pattern) : cgroup_under_pattern(path, pattern);
    if (!search->is_unit)
        suggestions_offer(&search->nearest, path);
    else if (strchr(leaf, '.'))
        suggestions_offer(&search->nearest, leaf);
    return search->found ? -ECANCELED : 0;
}

static int check_pattern(const char *pattern, bool is_unit) {
    struct search search = { .is_unit = is_unit, .nearest.typed = pattern };
    const char *what = is_unit ? "unit" : "cgroup";
    char mount_point[PATH_MAX];

    int r = cgroupfs_mount_point(mount_point);
    if (r < 0)
        return log_error(r, "--%s needs cgroup v2, which is not mounted here", what);
    r = cgroupfs_walk(mount_point, visit_cgroup, &search);
    if (search.found)
        return 0;
    if (r < 0)
        return log_errno(r, "cannot list the cgroups in %s", mount_point);
    if (strpbrk(pattern, "*?[")) {
        log_notice("no %s matches '%s' yet", what, pattern);
        return 0;
    }
    if (is_unit && search.nearest.count == 0)
        return log_error(ERROR_USAGE, "unknown unit '%s'; systemd runs none here, so use --cgroup or --pid",
                         pattern);
    return log_error(ERROR_USAGE, "unknown %s '%s'; nearest: %s", what, pattern,
                     suggestions_text(&search.nearest));
}

static int check_patterns(const struct names *patterns, bool are_units) {
    int r = 0;
    for (uint64_t id = 1; r >= 0 && id < names_count(patterns); id++)
        r = check_pattern(names_get(patterns, id), are_units);
    return r;
}

static int check_pid(uint64_t pid) {
    /* Not by /proc, which may hide other users' processes. */
    if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return log_error(ERROR_USAGE, "there is no process %" PRIu64, pid);
    return 0;
}

static int check_cpus(const struct cpulist *cpus) {
    struct cpulist present = { 0 };
    char list[4096];

    int r = file_read(list, sizeof(list), "/sys/devices/system/cpu/present");
    if (r >= 0)
        r = cpulist_parse(&present, list);
    if (r < 0)
        return log_errno(r, "cannot read the list of CPUs from /sys");
    CPULIST_FOREACH(cpu, cpus)
        if (!cpulist_has(&present, cpu))
            return log_error(ERROR_USAGE, "unknown CPU %u; this machine has %s", cpu, list);
    return 0;
}

int host_add_users(struct options *options) {
    const struct names *typed = &options->user_names;

    /* That machine has looked them up. */
    if (options->remote)
        return 0;
    for (uint64_t id = 1, uid = 0; id < names_count(typed); id++) {
        int r = find_user(names_get(typed, id), &uid);
        if (r < 0)
            return r;
        if (filter_add_uid(&options->filter, uid) < 0)
            return log_errno(-ENOMEM, "cannot read the options");
    }
    return 0;
}

int host_check_filter(struct options *options) {
    struct filter *filter = &options->filter;

    int r = host_add_users(options);
    if (r >= 0)
        r = check_patterns(&filter->cgroups, false);
    if (r >= 0)
        r = check_patterns(&filter->units, true);
    TABLE_FOREACH(uint64_t, pid, &filter->pids)
        if (r >= 0)
            r = check_pid(*pid);
    return r >= 0 && filter->has_cpus ? check_cpus(&filter->cpus) : r;
}
