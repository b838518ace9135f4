#include "daemon/collect/cgroups.h"

#include <errno.h>
#include <string.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

/* A task's last switch comes after its cgroup can be removed. */
#define REMEMBER_REMOVED_NS (3 * NS_PER_S)
/* Throttling shows as waiting, so a cgroup that waited less than this is not asked whether it has a quota. */
#define SUSPICIOUS_WAIT_NS (500 * NS_PER_US)
/* The longest that cpu.max allows. Throttling is booked at a period's end, maybe when its tasks are asleep.
 */
#define QUOTA_PERIOD_MAX_NS NS_PER_S

struct cgroup {
    uint64_t id;
    uint64_t parent;
    char *path;
    uint64_t removed_ns; /* 0 while it exists */
    uint64_t throttled_us;
    uint64_t throttled_at_ns; /* when throttled_us was last seen to grow */
    uint64_t active_ns;       /* with a quota: the end of the last frame that had its tasks */
    bool has_quota;
    uint64_t named_in; /* the round in which `name` was set */
    name_ref name;
    uint64_t checked_in;
};

struct cgroups {
    char mount_point[PATH_MAX]; /* "" without one */
    bool has_cpu_controller;
    uint64_t round;
    struct table all;
    struct table named;   /* the ids of those in this round's frame */
    struct table limited; /* the ids of those with a quota that were active of late */
    size_t removed_count;
    uint64_t ancestry[PATH_MAX / 2]; /* during a scan, the id last seen at each depth */
};

int cgroups_new(struct cgroups **ret) {
    char controllers[1024] = "";
    struct cgroups *cgroups = calloc(1, sizeof(*cgroups));
    if (!cgroups)
        return -ENOMEM;
    cgroups->round = 1;
    cgroups->all = TABLE_OF(struct cgroup, parent);
    cgroups->named = ARRAY_OF(uint64_t);
    cgroups->limited = ARRAY_OF(uint64_t);
    if (cgroupfs_mount_point(cgroups->mount_point) >= 0)
        (void)file_read(controllers, sizeof(controllers), "%s/cgroup.controllers", cgroups->mount_point);
    for (char *rest = controllers, *name; (name = strsep(&rest, " "));)
        cgroups->has_cpu_controller |= strcmp(name, "cpu") == 0;
    *ret = cgroups;
    return 0;
}

void cgroups_free(struct cgroups *cgroups) {
    if (!cgroups)
        return;
    TABLE_FOREACH(struct cgroup, cgroup, &cgroups->all)
        free(cgroup->path);
    table_release(&cgroups->all);
    table_release(&cgroups->named);
    table_release(&cgroups->limited);
    free(cgroups);
}

bool cgroups_mounted(const struct cgroups *cgroups) {
    return *cgroups->mount_point != '\0';
}

const char *cgroups_why_no_throttling(const struct cgroups *cgroups) {
    return cgroups->has_cpu_controller ? "" : "the cpu controller is not on cgroup v2";
}

int throttling_add_series(const char *missing, struct epoch *epoch) {
    struct series series = {
        .name = THROTTLING_SERIES,
        .unit = "s",
        .description = "Time a cgroup's own CPU quota held it back, summed over CPUs",
        .missing = missing,
        .kind = SERIES_DELTA,
        .per_cgroup = true,
    };
    return epoch_add_series(epoch, &series);
}

static int read_throttled_us(const struct cgroups *cgroups, const struct cgroup *cgroup, uint64_t *ret) {
    char text[2048];
    int r = file_read(text, sizeof(text), "%s%s/cpu.stat", cgroups->mount_point, cgroup->path);
    return r < 0 ? r : text_field_u64(text, "throttled_usec", ret);
}

static struct cgroup *remember(struct cgroups *cgroups, uint64_t id, uint64_t parent, const char *path) {
    AUTO_FREE char *copy = strdup(path);
    struct cgroup *cgroup = copy ? table_upsert(&cgroups->all, &id) : NULL;
    if (cgroup && !cgroup->path)
        *cgroup = (struct cgroup){ .id = id, .parent = parent, .path = TAKE(copy) };
    return cgroup;
}

static int on_scanned(const char *path, uint64_t id, void *context) {
    struct cgroups *cgroups = context;
    size_t depth = 0;

    for (const char *c = path; path[1] && *c; c++)
        depth += *c == '/';
    cgroups->ancestry[depth] = id;
    size_t known = cgroups->all.count;
    struct cgroup *cgroup = remember(cgroups, id, depth ? cgroups->ancestry[depth - 1] : 0, path);
    if (!cgroup)
        return -ENOMEM;
    cgroup->removed_ns = 0;
    if (cgroups->all.count > known && cgroups->has_cpu_controller)
        (void)read_throttled_us(cgroups, cgroup, &cgroup->throttled_us);
    return 0;
}

int cgroups_scan(struct cgroups *cgroups) {
    TABLE_FOREACH(const struct cgroup, cgroup, &cgroups->all)
        cgroups_removed(cgroups, cgroup->id);
    return cgroups_mounted(cgroups) ? cgroupfs_walk(cgroups->mount_point, on_scanned, cgroups) : 0;
}

int cgroups_created(struct cgroups *cgroups, uint64_t id, uint64_t parent, const char *name) {
    const struct cgroup *above = table_find(&cgroups->all, &parent);
    char path[PATH_MAX];

    /* Outside our cgroup namespace, or too deep for a path: it stays unknown. */
    if (!above || snprintf(path, sizeof(path), "%s/%s", above->path[1] ? above->path : "", name) >= PATH_MAX)
        return 0;
    return remember(cgroups, id, parent, path) ? 0 : -ENOMEM;
}

void cgroups_removed(struct cgroups *cgroups, uint64_t id) {
    struct cgroup *cgroup = table_find(&cgroups->all, &id);
    if (cgroup && !cgroup->removed_ns) {
        cgroup->removed_ns = clock_ns(CLOCK_MONOTONIC);
        cgroups->removed_count++;
    }
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id) {
    const struct cgroup *cgroup = table_find(&cgroups->all, &id);
    return cgroup ? cgroup->path : CGROUP_UNKNOWN;
}

int cgroups_name(struct cgroups *cgroups, uint64_t id, struct frame *frame, name_ref *ret) {
    struct cgroup *cgroup = table_find(&cgroups->all, &id);

    if (!cgroup)
        return names_add(&frame->names, CGROUP_UNKNOWN, ret);
    if (cgroup->named_in != cgroups->round && (names_add(&frame->names, cgroup->path, &cgroup->name) < 0 ||
                                               table_extend(&cgroups->named, &id, 1) < 0))
        return -ENOMEM;
    cgroup->named_in = cgroups->round;
    *ret = cgroup->name;
    return 0;
}

static int read_throttling(struct cgroups *cgroups, struct cgroup *cgroup, struct frame *frame) {
    struct reading_row key = { 0 };
    char quota[64];
    uint64_t total_us = 0;

    cgroup->checked_in = cgroups->round;
    /* cpu.stat makes the kernel gather from all CPUs; cpu.max is cheap. */
    bool had_quota = cgroup->has_quota;
    cgroup->has_quota =
        file_read(quota, sizeof(quota), "%s%s/cpu.max", cgroups->mount_point, cgroup->path) >= 0 &&
        !text_starts_with(quota, "max");
    if (!(had_quota || cgroup->has_quota) || read_throttled_us(cgroups, cgroup, &total_us) < 0)
        return 0;
    uint64_t delta_us = saturating_sub(total_us, cgroup->throttled_us);
    cgroup->throttled_us = total_us;
    if (frame->start_ns < cgroup->active_ns + QUOTA_PERIOD_MAX_NS &&
        table_extend(&cgroups->limited, &cgroup->id, 1) < 0)
        return -ENOMEM;
    if (delta_us > 0)
        cgroup->throttled_at_ns = frame->end_ns;
    /* A reading of 0 says that it may be throttled right now, with the booking still to come. */
    if (frame->end_ns >= cgroup->throttled_at_ns + QUOTA_PERIOD_MAX_NS)
        return 0;

    if (names_add(&frame->names, THROTTLING_SERIES, &key.series) < 0 ||
        names_add(&frame->names, cgroup->path, &key.cgroup) < 0)
        return -ENOMEM;
    struct reading_row *reading = table_upsert(&frame->readings, &key);
    if (!reading)
        return -ENOMEM;
    reading->sum += ns_to_seconds(delta_us * NS_PER_US);
    reading->covered_ns = frame->end_ns - frame->start_ns;
    return 0;
}

static int add_throttling(struct cgroups *cgroups, struct frame *frame) {
    CLEANUP(table_release) struct table limited = cgroups->limited;
    cgroups->limited = ARRAY_OF(uint64_t);
    AUTO_FREE uint64_t *wait_ns = calloc(names_count(&frame->names), sizeof(*wait_ns));
    if (!wait_ns)
        return -ENOMEM;
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        wait_ns[row->cgroup] += row->wait_ns;

    TABLE_FOREACH(const uint64_t, id, &cgroups->named) {
        struct cgroup *cgroup = table_find(&cgroups->all, id);
        bool suspicious = cgroup && wait_ns[cgroup->name] >= SUSPICIOUS_WAIT_NS;
        for (; cgroup; cgroup = table_find(&cgroups->all, &cgroup->parent)) {
            if (cgroup->checked_in == cgroups->round || cgroup->removed_ns ||
                !(suspicious || cgroup->has_quota))
                continue;
            cgroup->active_ns = frame->end_ns;
            if (read_throttling(cgroups, cgroup, frame) < 0)
                return -ENOMEM;
        }
    }
    TABLE_FOREACH(const uint64_t, id, &limited) {
        struct cgroup *cgroup = table_find(&cgroups->all, id);
        if (cgroup && cgroup->checked_in != cgroups->round && !cgroup->removed_ns &&
            read_throttling(cgroups, cgroup, frame) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void forget_removed(struct cgroups *cgroups, uint64_t now) {
    size_t kept = 0;

    cgroups->removed_count = 0;
    TABLE_FOREACH(struct cgroup, cgroup, &cgroups->all) {
        if (cgroup->removed_ns && now > cgroup->removed_ns + REMEMBER_REMOVED_NS &&
            cgroup->named_in != cgroups->round) {
            free(cgroup->path);
            continue;
        }
        cgroups->removed_count += cgroup->removed_ns != 0;
        *(struct cgroup *)table_at(&cgroups->all, kept++) = *cgroup;
    }
    table_truncate(&cgroups->all, kept);
}

int cgroups_finish_frame(struct cgroups *cgroups, struct frame *frame) {
    int r = cgroups->has_cpu_controller ? add_throttling(cgroups, frame) : 0;

    if (cgroups->removed_count > 0)
        forget_removed(cgroups, frame->end_ns);
    table_truncate(&cgroups->named, 0);
    cgroups->round++;
    return r;
}
