#include "daemon/sources/readings.h"

#include <errno.h>

/* One metric's way into a frame. */
struct posting {
    struct ledger *ledger;
    struct closing closing;
    struct frame *frame;
    uint64_t metric;
    double tick_s;
    struct reading_row key;
};

static int post(struct posting *posting, const struct track *track) {
    struct reading_row *row = table_upsert(&posting->frame->readings, &posting->key);
    if (!row)
        return -ENOMEM;
    ledger_read(posting->ledger, track, posting->tick_s, posting->closing, row);
    return 0;
}

static int post_objects(struct posting *posting, const struct topology *topology, hwloc_obj_type_t level,
                        const struct cpulist *online) {
    int r = names_add(&posting->frame->names, level_name(level), &posting->key.level);

    for (unsigned i = 0; r >= 0 && i < topology_count(topology, level); i++) {
        hwloc_obj_t object = topology_object(topology, level, i);
        struct track key = { .metric = posting->metric, .anchor = topology_anchor(object) };
        posting->key.anchor = key.anchor;
        if (level == HWLOC_OBJ_NUMANODE || object_has_any(object, online))
            r = post(posting, table_find(&posting->ledger->last.tracks, &key));
    }
    return r;
}

static int post_cgroups(struct posting *posting) {
    const struct sample *last = &posting->ledger->last;
    struct names *names = &posting->frame->names;

    TABLE_FOREACH(const struct track, track, &last->tracks)
        if (track->metric == posting->metric &&
            (names_add(names, names_get(&last->cgroups, track->cgroup), &posting->key.cgroup) < 0 ||
             post(posting, track) < 0))
            return -ENOMEM;
    if (posting->key.cgroup)
        return 0;
    /* With no cgroup to its name, a failure shows at the root. */
    return names_add(names, "/", &posting->key.cgroup) < 0 ? -ENOMEM : post(posting, NULL);
}

int readings_post(struct sampler *sampler, const struct epoch *epoch, size_t first_series,
                  struct closing closing, const struct cpulist *online, struct frame *frame) {
    const struct table *metrics = &sampler->instance->metrics;
    int r = 0;

    for (size_t i = 0; r >= 0 && i < metrics->count; i++) {
        const struct instance_metric *metric = table_at(metrics, i);
        const struct series *series = table_at(&epoch->series, first_series + i);
        struct posting posting = { .ledger = &sampler->ledger,
                                   .closing = closing,
                                   .frame = frame,
                                   .metric = i,
                                   .tick_s = metric->declared.tick_s };
        if (*series->missing)
            continue;
        r = names_add(&frame->names, series->name, &posting.key.series);
        if (r >= 0)
            r = metric->of_cgroups ? post_cgroups(&posting)
                                   : post_objects(&posting, epoch->topology, metric->level, online);
    }
    return r;
}
