#include "tui/source/replay_filter.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "tui/source/replay_range.h"

static int find_user(const char *name, const struct table *users, uint64_t *ret_uid) {
    struct suggestions nearest = { .typed = name };

    TABLE_FOREACH(const struct pair, user, users) {
        if (strcmp(user->value, name) == 0 && text_to_u64(user->key, UID_UNKNOWN - 1, ret_uid) >= 0)
            return 0;
        suggestions_offer(&nearest, user->value);
    }
    if (text_to_u64(name, UID_UNKNOWN - 1, ret_uid) >= 0)
        return 0;
    return log_error(ERROR_USAGE, "no user '%s' in the recording; nearest: %s", name,
                     suggestions_text(&nearest));
}

int replay_add_users(struct filter *filter, const struct names *typed, const struct table *users) {
    for (uint64_t id = 1, uid = 0; id < names_count(typed); id++) {
        int r = find_user(names_get(typed, id), users, &uid);
        if (r < 0)
            return r;
        if (filter_add_uid(filter, uid) < 0)
            return log_errno(-ENOMEM, "cannot read the options");
    }
    return 0;
}

/* A cgroup, a unit, or else a process. */
struct sought {
    bool is_unit;
    uint64_t pid;
    bool found;
    struct suggestions nearest; /* `typed` is the pattern, or NULL */
};

struct search {
    struct table sought;
    struct names cgroups; /* those that have been tried */
};

static void search_release(struct search *search) {
    table_release(&search->sought);
    names_release(&search->cgroups);
}

static int list_sought(struct table *sought, const struct filter *filter) {
    int r = 0;

    for (uint64_t id = 1; r >= 0 && id < names_count(&filter->cgroups); id++)
        r = table_extend(sought, &(struct sought){ .nearest.typed = names_get(&filter->cgroups, id) }, 1);
    for (uint64_t id = 1; r >= 0 && id < names_count(&filter->units); id++)
        r = table_extend(
            sought, &(struct sought){ .is_unit = true, .nearest.typed = names_get(&filter->units, id) }, 1);
    TABLE_FOREACH(const uint64_t, pid, &filter->pids)
        if (r >= 0)
            r = table_extend(sought, &(struct sought){ .pid = *pid }, 1);
    return r;
}

static void try_cgroup(struct sought *sought, const char *path) {
    const char *pattern = sought->nearest.typed;

    sought->found |= sought->is_unit ? cgroup_under_unit(path, pattern) : cgroup_under_pattern(path, pattern);
    suggestions_offer(&sought->nearest, sought->is_unit ? strrchr(path, '/') + 1 : path);
}

/* The paths among a frame's names are cgroups, except for the binaries. */
static int list_cgroups(struct names *cgroups, const struct frame *frame) {
    AUTO_FREE bool *is_binary = calloc(names_count(&frame->names), sizeof(*is_binary));
    if (!is_binary)
        return -ENOMEM;

    TABLE_FOREACH(const struct sample_row, row, &frame->samples)
        is_binary[row->binary] = true;
    for (uint64_t name = 1, id = 0; name < names_count(&frame->names); name++)
        if (*frame_name(frame, name) == '/' && !is_binary[name] &&
            names_add(cgroups, frame_name(frame, name), &id) < 0)
            return -ENOMEM;
    return 0;
}

/* 1 once all has been found. */
static int search_frame(struct search *search, const struct frame *frame) {
    size_t tried = names_count(&search->cgroups);
    bool all = true;

    if (list_cgroups(&search->cgroups, frame) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct sought, sought, &search->sought) {
        for (size_t id = tried; sought->nearest.typed && id < names_count(&search->cgroups); id++)
            try_cgroup(sought, names_get(&search->cgroups, id));
        TABLE_FOREACH(const struct thread_row, thread, &frame->threads)
            sought->found |= sought->pid && (thread->pid == sought->pid || thread->tid == sought->pid);
        all &= sought->found;
    }
    return all;
}

static int search_between(struct search *search, struct recording *recording, uint64_t from_ns,
                          uint64_t until_ns) {
    const struct frame *frame = NULL;

    int r = recording_seek(recording, from_ns);
    while (r == 0 && (r = recording_next_frame(recording, &frame)) > 0)
        if (frame->end_ns > until_ns)
            return 0;
        else
            r = search_frame(search, frame);
    return r;
}

static int judge(struct sought *sought) {
    const char *what = sought->is_unit ? "unit" : "cgroup";
    const char *pattern = sought->nearest.typed;

    if (sought->found)
        return 0;
    if (!pattern)
        return log_error(ERROR_USAGE, "no process %" PRIu64 " ran in the recording", sought->pid);
    if (!strpbrk(pattern, "*?["))
        return log_error(ERROR_USAGE, "no %s '%s' ran in the recording; nearest: %s", what, pattern,
                         suggestions_text(&sought->nearest));
    log_notice("no %s in the recording matches '%s'", what, pattern);
    return 0;
}

int replay_check_filter(struct recording *recording, const struct filter *filter, uint64_t from_ns,
                        bool *moved) {
    CLEANUP(search_release) struct search search = { ARRAY_OF(struct sought), names_empty() };
    unsigned limit = topology_cpu_limit(recording_epoch(recording)->topology);
    unsigned beyond = cpulist_next(&filter->cpus, limit);

    if (beyond < CPUS_MAX)
        return log_error(ERROR_USAGE, "unknown CPU %u; the recorded machine has 0-%u", beyond, limit - 1);
    int r = list_sought(&search.sought, filter);
    if (r < 0 || search.sought.count == 0)
        return r;
    r = search_between(&search, recording, from_ns, UINT64_MAX);
    if (r == -ESPIPE)
        return 0;
    *moved = true;
    if (r == 0 && from_ns > 0)
        r = search_between(&search, recording, 0, from_ns);
    TABLE_FOREACH(struct sought, sought, &search.sought)
        if (r >= 0)
            r = judge(sought);
    return r;
}
