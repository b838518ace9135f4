#include "lib/query/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "lib/base/text.h"

struct filter filter_empty(void) {
    struct table numbers = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) };
    return (
        struct filter){ .cgroups = names_empty(), .units = names_empty(), .pids = numbers, .uids = numbers };
}

void filter_release(struct filter *filter) {
    names_release(&filter->cgroups);
    names_release(&filter->units);
    table_release(&filter->pids);
    table_release(&filter->uids);
}

/* Gives one leading slash, and no empty or "." components. `out` has room for two more bytes than `path`. */
static void normalise(const char *path, char *out) {
    char *end = out;

    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length > 1 || *path != '.') {
            *end++ = '/';
            end = mempcpy(end, path, length);
        }
        path += length;
    }
    stpcpy(end, end == out ? "/" : "");
}

int filter_add_cgroup(struct filter *filter, const char *path, const char *mount_point) {
    char typed[PATH_MAX];
    char clean[PATH_MAX + 2];
    uint64_t id = 0;

    if (snprintf(typed, sizeof(typed), "%s", path) >= PATH_MAX)
        return -ENAMETOOLONG;
    path = text_trim(typed);
    if (*path == '\0')
        return -EINVAL;
    normalise(path, clean);
    path = clean;
    if (mount_point && text_starts_with(clean, mount_point)) {
        const char *rest = clean + strlen(mount_point);
        if (*rest == '/' || *rest == '\0')
            path = *rest ? rest : "/";
    }
    return names_add(&filter->cgroups, path, &id);
}

int filter_add_unit(struct filter *filter, const char *unit) {
    static const char *const suffixes[] = {
        ".service", ".scope", ".slice", ".socket", ".mount", ".swap", "*"
    };
    char typed[NAME_MAX + 1];
    char name[sizeof(typed) + sizeof(".service")];
    const char *suffix = ".service";
    uint64_t id = 0;

    if (snprintf(typed, sizeof(typed), "%s", unit) > NAME_MAX)
        return -ENAMETOOLONG;
    unit = text_trim(typed);
    if (*unit == '\0' || strchr(unit, '/'))
        return -EINVAL;
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (text_ends_with(unit, suffixes[i]))
            suffix = "";
    stpcpy(stpcpy(name, unit), suffix);
    return names_add(&filter->units, name, &id);
}

int filter_add_pid(struct filter *filter, uint64_t pid) {
    return table_upsert(&filter->pids, &pid) ? 0 : -ENOMEM;
}

int filter_add_uid(struct filter *filter, uint64_t uid) {
    return table_upsert(&filter->uids, &uid) ? 0 : -ENOMEM;
}

int filter_add_cpus(struct filter *filter, const char *list) {
    int r = cpulist_parse(&filter->cpus, list);
    if (r < 0)
        return r;
    filter->has_cpus = true;
    return cpulist_next(&filter->cpus, 0) < CPUS_MAX ? 0 : -EINVAL;
}

/* A backslash is itself, as in systemd's "\x2d". A name that holds a glob character also matches as typed. */
static bool starts_with_match(const char *path, const char *pattern) {
    size_t length = strlen(pattern);
    if (strncmp(path, pattern, length) == 0 && (path[length] == '\0' || path[length] == '/'))
        return true;
    return strpbrk(pattern, "*?[") &&
           fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE) == 0;
}

bool cgroup_under_pattern(const char *path, const char *pattern) {
    if (strcmp(pattern, "/") == 0)
        return *path != '\0';
    return strcmp(path, "/") != 0 && starts_with_match(path, pattern);
}

bool cgroup_under_unit(const char *path, const char *unit) {
    while ((path = strchr(path, '/')))
        if (*++path && starts_with_match(path, unit))
            return true;
    return false;
}

static bool under_any(const char *path, const struct names *names,
                      bool (*under)(const char *, const char *)) {
    for (uint64_t id = 1; id < names_count(names); id++)
        if (under(path, names_get(names, id)))
            return true;
    return names_count(names) == 1;
}

bool filter_takes_cgroup(const struct filter *filter, const char *path) {
    if (filter->skipped_cgroup && strcmp(path, filter->skipped_cgroup) == 0)
        return false;
    return under_any(path, &filter->cgroups, cgroup_under_pattern) &&
           under_any(path, &filter->units, cgroup_under_unit);
}

static bool among(const struct table *numbers, uint64_t number) {
    TABLE_FOREACH(const uint64_t, candidate, numbers)
        if (*candidate == number)
            return true;
    return numbers->count == 0;
}

bool filter_takes_thread(const struct filter *filter, const struct thread_row *thread) {
    if (thread->kind != THREAD_TASK && thread->kind != THREAD_OTHER)
        return !filter_selects_tasks(filter);
    return (among(&filter->pids, thread->tid) ||
            (!filter->pids_are_tids && among(&filter->pids, thread->pid))) &&
           among(&filter->uids, thread->uid) &&
           (filter->job == 0 || filter->job == thread->job || filter->job == thread->outer_job);
}

bool filter_selects_tasks(const struct filter *filter) {
    return names_count(&filter->cgroups) > 1 || names_count(&filter->units) > 1 || filter->pids.count > 0 ||
           filter->uids.count > 0 || filter->job != 0;
}
