#include "lib/history/fold_cgroups.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "lib/frame/rewrite.h"

#define OTHER "/(other)"

struct subtree {
    name_ref path;
    uint64_t weight_ns;
};

struct folding {
    struct names kept;
    char owner[PATH_MAX + sizeof(OTHER)];
    char culprit[PATH_MAX + sizeof(OTHER)];
};

/* Returns false when only the root was left, which is "" here. */
static bool cut_to_parent(char *path) {
    char *slash = strrchr(path, '/');

    *(slash ? slash : path) = '\0';
    return *path;
}

static int weigh(struct table *subtrees, struct names *paths, const char *cgroup, uint64_t ns) {
    char path[PATH_MAX];
    name_ref name = 0;

    snprintf(path, sizeof(path), "%s", cgroup);
    do {
        struct subtree *subtree = names_add(paths, path, &name) < 0 ? NULL : table_upsert(subtrees, &name);
        if (!subtree)
            return -ENOMEM;
        subtree->weight_ns += ns;
    } while (cut_to_parent(path));
    return 0;
}

/* Of equals, an ancestor comes first. */
static int heaviest_first(const void *first, const void *second, void *paths) {
    const struct subtree *a = first;
    const struct subtree *b = second;

    if (a->weight_ns != b->weight_ns)
        return a->weight_ns < b->weight_ns ? 1 : -1;
    return strcmp(names_get(paths, a->path), names_get(paths, b->path));
}

static int choose(const struct frame *frame, size_t limit, struct names *kept) {
    CLEANUP(table_release) struct table subtrees = TABLE_OF(struct subtree, weight_ns);
    CLEANUP(names_release) struct names paths = names_empty();
    name_ref name = 0;

    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (weigh(&subtrees, &paths, frame_name(frame, row->cgroup), row->run_ns + row->wait_ns) < 0)
            return -ENOMEM;
    TABLE_FOREACH(const struct reading_row, row, &frame->readings)
        if (weigh(&subtrees, &paths, frame_name(frame, row->cgroup), 0) < 0)
            return -ENOMEM;
    table_sort(&subtrees, heaviest_first, &paths);
    for (size_t i = 0; i < subtrees.count && i < limit; i++) {
        const struct subtree *subtree = table_at(&subtrees, i);
        if (names_add(kept, names_get(&paths, subtree->path), &name) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool is_kept(struct names *kept, const char *cgroup) {
    name_ref name = 0;
    return cgroup[0] != '/' || cgroup[1] == '\0' || names_find(kept, cgroup, &name);
}

static const char *folded(struct names *kept, const char *cgroup, char path[PATH_MAX + sizeof(OTHER)]) {
    if (is_kept(kept, cgroup))
        return cgroup;
    snprintf(path, PATH_MAX, "%s", cgroup);
    while (cut_to_parent(path) && !is_kept(kept, path))
        continue;
    memcpy(path + strlen(path), OTHER, sizeof(OTHER));
    return path;
}

static int fold(struct booking *booking, void *context) {
    struct folding *folding = context;

    booking->owner.cgroup = folded(&folding->kept, booking->owner.cgroup, folding->owner);
    booking->culprit.cgroup = folded(&folding->kept, booking->culprit.cgroup, folding->culprit);
    return 0;
}

/* A reading may cover its cgroup's children, or be a gauge, so those of several cgroups do not add up. */
static void keep_readings(struct frame *frame, struct names *kept) {
    size_t count = 0;

    TABLE_FOREACH(const struct reading_row, row, &frame->readings)
        if (is_kept(kept, frame_name(frame, row->cgroup)))
            *(struct reading_row *)table_at(&frame->readings, count++) = *row;
    table_truncate(&frame->readings, count);
}

int frame_merge_folding_cgroups(struct frame *into, struct frame *from, size_t limit) {
    if (names_count(&from->names) <= limit)
        return frame_merge(into, from);

    struct folding folding = { .kept = names_empty() };
    int r = choose(from, limit, &folding.kept);
    if (r >= 0) {
        keep_readings(from, &folding.kept);
        r = frame_merge_rewritten(into, from, fold, &folding);
    }
    names_release(&folding.kept);
    return r;
}
