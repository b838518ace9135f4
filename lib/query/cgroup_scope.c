#include "lib/query/cgroup_scope.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/text.h"
#include "lib/frame/rewrite.h"
#include "lib/query/cgroup_readings.h"

static int parse_patterns(struct filter *patterns, const struct config_entry *entry, struct reason *why) {
    struct config_words words;
    char mount_point[PATH_MAX];
    size_t count = 0;

    if (!entry)
        return 0;
    bool mounted = cgroupfs_mount_point(mount_point) >= 0;
    for (char *word = config_first_word(&words, entry); word; word = config_next_word(&words)) {
        if (++count > CGROUP_SCOPE_PATTERNS_MAX)
            return config_error(why, entry->origin, "%s has a limit of %d paths and units; use globs",
                                entry->key, CGROUP_SCOPE_PATTERNS_MAX);
        if (strchr(word, '"') || *word == '#' || *word == ';')
            return config_error(why, entry->origin,
                                "%s takes paths and units, without quotes or comments; write ? for a space",
                                entry->key);
        int r = strchr(word, '/') ? filter_add_cgroup(patterns, word, mounted ? mount_point : NULL)
                                  : filter_add_unit(patterns, word);
        if (r == -ENOMEM)
            return reason_set(why, r, "out of memory");
        if (r < 0)
            return config_error(why, entry->origin, "'%.64s...' is too long for a path or a unit", word);
    }
    return 0;
}

static int parse_depth(struct cgroup_scope *scope, const struct config_entry *entry, struct reason *why) {
    uint64_t depth = 0;

    if (!entry || !*entry->value || strcasecmp(entry->value, "all") == 0)
        return 0;
    if (text_to_u64(entry->value, CGROUP_SCOPE_DEPTH_MAX, &depth) < 0)
        return config_error(why, entry->origin, "depth takes a number from 0 to %d, or all, not '%s'",
                            CGROUP_SCOPE_DEPTH_MAX, entry->value);
    scope->rolls_up = true;
    scope->depth = (unsigned)depth;
    return 0;
}

int cgroup_scope_parse(struct cgroup_scope *scope, const struct config_section *section, struct reason *why) {
    *scope = (struct cgroup_scope){ .include = filter_empty(), .exclude = filter_empty() };

    int r = parse_patterns(&scope->include, config_entry(section, "include"), why);
    if (r >= 0)
        r = parse_patterns(&scope->exclude, config_entry(section, "exclude"), why);
    return r < 0 ? r : parse_depth(scope, config_entry(section, "depth"), why);
}

void cgroup_scope_release(struct cgroup_scope *scope) {
    filter_release(&scope->include);
    filter_release(&scope->exclude);
}

bool cgroup_scope_is_whole(const struct cgroup_scope *scope) {
    return !scope->rolls_up && !filter_selects_tasks(&scope->include) &&
           !filter_selects_tasks(&scope->exclude);
}

/* Unlike in a view's filter, paths and units are alternatives. */
static bool is_listed(const struct filter *patterns, const char *path) {
    for (uint64_t id = 1; id < names_count(&patterns->cgroups); id++)
        if (cgroup_under_pattern(path, names_get(&patterns->cgroups, id)))
            return true;
    for (uint64_t id = 1; id < names_count(&patterns->units); id++)
        if (cgroup_under_unit(path, names_get(&patterns->units, id)))
            return true;
    return false;
}

static bool is_included(const struct cgroup_scope *scope, const char *path) {
    return !filter_selects_tasks(&scope->include) || is_listed(&scope->include, path);
}

const char *cgroup_scope_map(const struct cgroup_scope *scope, const char *path, char buffer[PATH_MAX]) {
    if (*path != '/')
        return path;
    if (!is_included(scope, path) || is_listed(&scope->exclude, path))
        return CGROUP_EXCLUDED;
    if (!scope->rolls_up)
        return path;

    /* Never above what was included: that row would bear the name of more than it holds. */
    const char *end = path;
    for (unsigned depth = 0; *end && end - path < PATH_MAX; depth++, end = strchrnul(end + 1, '/')) {
        if (depth < scope->depth)
            continue;
        *(char *)mempcpy(buffer, path, depth ? (size_t)(end - path) : 1) = '\0';
        if (is_included(scope, buffer))
            return buffer;
    }
    return path;
}

/* Maps each path of one frame once. */
struct mapping {
    const struct cgroup_scope *scope;
    struct table known; /* of struct mapped */
};

struct mapped {
    uint64_t address; /* of the path among the frame's names */
    char *target;
};

static void mapping_release(struct mapping *mapping) {
    TABLE_FOREACH(struct mapped, mapped, &mapping->known)
        free(mapped->target);
    table_release(&mapping->known);
}

/* NULL when out of memory. */
static const char *target_of(const char *path, void *context) {
    struct mapping *mapping = context;
    char buffer[PATH_MAX];

    struct mapped *mapped = table_upsert(&mapping->known, &(uint64_t){ (uintptr_t)path });
    if (mapped && !mapped->target)
        mapped->target = strdup(cgroup_scope_map(mapping->scope, path, buffer));
    return mapped ? mapped->target : NULL;
}

static int rebook_owner(struct owner *owner, struct mapping *mapping) {
    const struct thread_row *thread = &owner->thread;

    owner->cgroup = target_of(owner->cgroup, mapping);
    if (!owner->cgroup)
        return -ENOMEM;
    if (owner_is_task(owner) && strcmp(owner->cgroup, CGROUP_EXCLUDED) == 0) {
        owner->thread = (struct thread_row){
            .kind = THREAD_OTHER, .uid = thread->uid, .job = thread->job, .outer_job = thread->outer_job
        };
        owner->name = owner->command = "";
    }
    return 0;
}

static int rebook(struct booking *booking, void *mapping) {
    int r = rebook_owner(&booking->owner, mapping);
    if (r >= 0 && booking->part == PART_SAMPLES && strcmp(booking->owner.cgroup, CGROUP_EXCLUDED) == 0)
        booking->address = (struct address){ CGROUP_EXCLUDED, "", .offset = OFFSET_UNKNOWN };
    return r < 0 || !part_has_pairs(booking->part) ? r : rebook_owner(&booking->culprit, mapping);
}

int cgroup_scope_apply(const struct cgroup_scope *scope, const struct epoch *epoch, const struct frame *from,
                       struct frame *into) {
    CLEANUP(mapping_release) struct mapping mapping = { scope, TABLE_OF(struct mapped, target) };
    CLEANUP(table_release) struct table readings = ARRAY_OF(struct reading_row);
    struct frame folded = *from;

    int r = cgroup_readings_fold(epoch, from, target_of, &mapping, &readings);
    if (r < 0)
        return r;
    folded.readings = readings;
    frame_reset(into, from->counter_count);
    return frame_merge_rewritten(into, &folded, rebook, &mapping);
}

static int rebook_event(struct mapping *mapping, const struct trace *old, struct trace *trace,
                        thread_ref *thread, name_ref *cgroup) {
    struct owner owner = owner_of(&old->names, trace_thread(old, *thread), *cgroup);

    int r = rebook_owner(&owner, mapping);
    return r < 0 ? r : owner_add(&owner, &trace->names, &trace->threads, thread, cgroup);
}

int cgroup_scope_apply_to_trace(const struct cgroup_scope *scope, struct trace *trace) {
    CLEANUP(mapping_release) struct mapping mapping = { scope, TABLE_OF(struct mapped, target) };
    struct trace old = *trace;
    int r = 0;

    trace->names = names_empty();
    trace->threads = TABLE_OF(struct thread_row, seen_ns);
    TABLE_FOREACH(struct slice_row, slice, &trace->slices)
        if (r >= 0)
            r = rebook_event(&mapping, &old, trace, &slice->thread, &slice->cgroup);
    TABLE_FOREACH(struct wakeup_row, wakeup, &trace->wakeups) {
        if (r >= 0)
            r = rebook_event(&mapping, &old, trace, &wakeup->thread, &wakeup->cgroup);
        if (r >= 0)
            r = rebook_event(&mapping, &old, trace, &wakeup->waker, &wakeup->waker_cgroup);
    }
    names_release(&old.names);
    table_release(&old.threads);
    return r;
}
