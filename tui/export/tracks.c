#include "tui/export/tracks.h"

#include <string.h>

struct class {
    uint64_t parent;
    uint64_t kind;
    uint64_t subject; /* a level or a metric */
};

struct tracks tracks_empty(const struct export *export, const struct dialect *dialect,
                           struct sorter *sorter) {
    return (struct tracks){ export,
                            dialect,
                            sorter,
                            .rows = TABLE_OF(struct track_row, track),
                            .classes = { .row_size = sizeof(struct class), .key_size = sizeof(struct class) },
                            .regions = names_empty() };
}

void tracks_release(struct tracks *tracks) {
    table_release(&tracks->rows);
    table_release(&tracks->classes);
    names_release(&tracks->regions);
}

static hwloc_obj_t machine_of(const struct tracks *tracks) {
    return hwloc_get_root_obj(topology_hwloc(tracks->export->readout.epoch->topology));
}

/* One that neither divides CPUs nor holds memory would only add a click. */
static bool is_worth_a_level(const struct tracks *tracks, const struct hwloc_obj *object) {
    return object->arity > 1 || object->memory_arity > 0 || object->type == HWLOC_OBJ_MACHINE ||
           object->type == HWLOC_OBJ_PACKAGE ||
           object->type == last_cache_level(tracks->export->readout.epoch->topology);
}

static hwloc_obj_t holder_of(const struct tracks *tracks, hwloc_obj_t object) {
    if (!object)
        return machine_of(tracks);
    do
        object = object->parent;
    while (object && !is_worth_a_level(tracks, object));
    return object;
}

static void name_object(const struct tracks *tracks, struct site site, hwloc_obj_t object,
                        char out[LABEL_SIZE]) {
    if (!object)
        cpu_label(site.anchor, out);
    else if (object->parent)
        site_label(object, out);
    else
        snprintf(out, LABEL_SIZE, "%sMachine %s", tracks->export->simulated ? "SIMULATED " : "",
                 tracks->export->simulated ? "(made-up data)" : tracks->export->readout.epoch->host);
}

/* An object's own tracks come first, then its nodes, then its parts in their order, then offline CPUs. */
static int32_t rank_of(const struct track_row *row, hwloc_obj_t object) {
    if (row->kind == TRACK_COUNTER || row->kind == TRACK_QUALITY)
        return 1 + 2 * (int32_t)row->metric + (row->kind == TRACK_QUALITY);
    if (row->kind != TRACK_OBJECT)
        return 0;
    if (!object)
        return 3 * CPUS_MAX + (int32_t)row->site.anchor;
    if (object->type == HWLOC_OBJ_NUMANODE)
        return CPUS_MAX + (int32_t)object->logical_index;
    while (object->first_child)
        object = object->first_child;
    return object->type == HWLOC_OBJ_PU ? 2 * CPUS_MAX + (int32_t)object->logical_index : 3 * CPUS_MAX - 1;
}

static int describe(struct tracks *tracks, const struct track_row *row, hwloc_obj_t object,
                    bool is_new_class) {
    const struct readout_metric *metric = &tracks->export->readout.metrics[row->metric];
    char raw[LABEL_SIZE];
    char name[TEXT_ESCAPED_SIZE(LABEL_SIZE)];
    char unit[TEXT_ESCAPED_SIZE(LABEL_SIZE)];
    struct track_description description = { name, is_new_class ? name : NULL, unit, rank_of(row, object) };

    text_escape(row->kind == TRACK_COUNTER ? readout_unit(metric, raw) : "", TEXT_TERMINAL, unit,
                sizeof(unit));
    if (row->kind == TRACK_OBJECT)
        name_object(tracks, row->site, object, raw);
    else if (row->kind == TRACK_COUNTER)
        readout_title(metric, raw);
    else if (row->kind == TRACK_QUALITY)
        snprintf(raw, sizeof(raw), "%.128s quality", metric->by_cpu.metric.name);
    else
        snprintf(raw, sizeof(raw), "%s", row->kind == TRACK_THREADS ? "threads" : "notes");
    text_escape(raw, TEXT_TERMINAL, name, sizeof(name));
    if (is_new_class && row->kind == TRACK_OBJECT)
        description.class_name = hwloc_obj_type_string((hwloc_obj_type_t)row->site.level);

    tracks->dialect->put_track(tracks->sorter->held, &row->track, &description, tracks->birth_ns);
    return sorter_cut(tracks->sorter, 0);
}

static struct track_row *add_row(struct tracks *tracks, const struct track_row *key, struct track parent) {
    const struct class *class = table_upsert(
        &tracks->classes, &(struct class){ parent.class, key->kind,
                                           key->kind == TRACK_OBJECT ? key->site.level : key->metric });
    struct track_row *row = class ? table_upsert(&tracks->rows, key) : NULL;
    if (row)
        row->track =
            (struct track){ tracks->rows.count, parent.id, table_position(&tracks->classes, class) + 1,
                            parent.class, (enum track_kind)key->kind };
    return row;
}

struct track_row *tracks_get(struct tracks *tracks, struct site site, hwloc_obj_t object,
                             enum track_kind kind, size_t metric) {
    struct track_row key = { site, kind, .metric = metric };
    struct track parent = { 0 };

    struct track_row *row = table_find(&tracks->rows, &key);
    if (row)
        return row;
    hwloc_obj_t holder = kind == TRACK_OBJECT ? holder_of(tracks, object) : object;
    if (holder || kind != TRACK_OBJECT) {
        row = tracks_get(tracks, holder ? site_of(holder) : site, holder, TRACK_OBJECT, 0);
        if (!row)
            return NULL;
        parent = row->track;
    }

    size_t known_classes = tracks->classes.count;
    row = add_row(tracks, &key, parent);
    return !row || describe(tracks, row, object, tracks->classes.count > known_classes) < 0 ? NULL : row;
}

struct track_row *tracks_of_machine(struct tracks *tracks, enum track_kind kind) {
    return tracks_get(tracks, site_of(machine_of(tracks)), machine_of(tracks), kind, 0);
}

static struct track_row *named_track(struct tracks *tracks, struct track_row key,
                                     const struct track_row *parent, struct track_description description) {
    size_t known_classes = tracks->classes.count;
    struct track_row *row = table_find(&tracks->rows, &key);

    if (row || !parent || !(row = add_row(tracks, &key, parent->track)))
        return row;
    if (tracks->classes.count == known_classes)
        description.class_name = NULL;
    tracks->dialect->put_track(tracks->sorter->held, &row->track, &description, tracks->birth_ns);
    return sorter_cut(tracks->sorter, 0) < 0 ? NULL : row;
}

struct track_row *tracks_of_region(struct tracks *tracks, uint64_t serial, const char *thread,
                                   const char *region) {
    struct site site = { HWLOC_OBJ_TYPE_MAX, 0, serial };
    uint64_t id = 0;

    if (names_add(&tracks->regions, region, &id) < 0)
        return NULL;
    const struct track_row *owner = named_track(
        tracks, (struct track_row){ site, .kind = TRACK_OBJECT }, tracks_of_machine(tracks, TRACK_OBJECT),
        (struct track_description){ thread, "Thread", "", 4 * CPUS_MAX });
    /* A region is first seen after those inside it, which end sooner. */
    return named_track(tracks, (struct track_row){ site, TRACK_REGION, .metric = id }, owner,
                       (struct track_description){ region, region, "", -(int32_t)id });
}
