/* Gives each reading of an object or a cgroup to the group that holds all of it. */
#include <errno.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/query/groups.h"

/* 1 with the group that holds all of what was read, 0 when there is none. */
static int group_of_reading(struct query *query, const struct reading_row *row, uint64_t *ret) {
    hwloc_obj_type_t level;

    if (row->level != 0) {
        if (!query->by_places_only || level_parse(frame_name(query->frame, row->level), &level) < 0)
            return 0;
        hwloc_obj_t object = topology_anchored(query->epoch->topology, level, row->anchor);
        *ret = object ? query_place_of_object(query, object) : NO_PLACE;
        return *ret != NO_PLACE;
    }
    if (!query->takes_cgroup_readings || !*(bool *)table_at(&query->cgroup_taken, row->cgroup))
        return 0;
    const struct group *group =
        query_group_at(query, 0, (struct subject){ NO_MEMBER, NO_MEMBER, .cgroup = row->cgroup });
    if (!group)
        return -ENOMEM;
    *ret = table_position(&query->groups, group);
    return 1;
}

static void add_reading(struct group_reading *total, const struct reading_row *row, enum series_kind kind) {
    total->flags |= row->flags;
    if (row->covered_ns == 0) {
        total->missing++;
        return;
    }
    double value = kind == SERIES_MAXIMUM ? row->max : row->sum;
    if (kind == SERIES_GAUGE)
        value /= ns_to_seconds(row->covered_ns);
    total->max = total->objects++ ? MAX(total->max, value) : value;
    total->sum += value;
}

int query_sum_readings(struct query *query) {
    const struct series *series = NULL;
    name_ref series_name = 0;

    TABLE_FOREACH(const struct reading_row, row, &query->frame->readings) {
        struct group_reading key = { 0 };
        if (row->series != series_name)
            series = epoch_find_series(query->epoch, frame_name(query->frame, row->series));
        series_name = row->series;
        int r = series ? group_of_reading(query, row, &key.group) : 0;
        if (r < 0)
            return r;
        if (r == 0)
            continue;
        key.series = table_position(&query->epoch->series, series);
        struct group_reading *total = table_upsert(&query->readings, &key);
        if (!total)
            return -ENOMEM;
        add_reading(total, row, series->kind);
    }
    return 0;
}
