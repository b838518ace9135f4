#include "daemon/serve/prometheus/totals.h"

#include <errno.h>

#include "daemon/serve/prometheus/blame.h"
#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "lib/query/metric.h"

struct exported_totals {
    struct registry *registry;
    hwloc_obj_type_t level;
    struct filter everything;
    struct query *by_cpu;
    struct query *by_cgroup;
    struct table columns;
    struct table histograms;
    const struct epoch *epoch; /* these two, while a frame is being added */
    const struct frame *frame;
};

/* Whom a value belongs to, and where it goes when the cap has no room. */
struct subject {
    struct labels own;
    struct labels overflow;
};

/* A metric of queries, and the series that it goes into. */
struct column {
    struct metric metric;
    family_ref family;
    const char *label; /* or NULL */
    const char *label_value;
};

struct exported_metric {
    const char *metric;
    const char *family;
    const char *help;
    const char *mode;
};

static const struct exported_metric cpu_metrics[] = {
    { "run_s", "topotop_cpu_seconds_total", "Time of a CPU: running tasks, idle, or not traced", "run" },
    { "idle_s", "topotop_cpu_seconds_total", "", "idle" },
    { "unattributed_s", "topotop_cpu_seconds_total", "", "unattributed" },
    { "wait_s", "topotop_cpu_wait_seconds_total", "Time that threads waited for a CPU", NULL },
    { "switches", "topotop_cpu_switches_total", "Context switches", NULL },
    { "migrations", "topotop_cpu_migrations_total", "Threads that arrived from another CPU", NULL },
    { 0 },
};

static const struct exported_metric cgroup_metrics[] = {
    { "run_s", "topotop_cgroup_run_seconds_total", "CPU time of a cgroup's threads", NULL },
    { "wait_s", "topotop_cgroup_wait_seconds_total", "Time runnable but not running", NULL },
    { "wait_throttled_s", "topotop_cgroup_throttled_wait_seconds_total",
      "The part of the wait that a CPU quota caused", NULL },
    { "switches", "topotop_cgroup_switches_total", "Switches away from a cgroup's threads", NULL },
    { "preemptions", "topotop_cgroup_preemptions_total", "Switches in which the thread stayed runnable",
      NULL },
    { "migrations", "topotop_cgroup_migrations_total", "Moves between CPUs", NULL },
    { "migrations_llc", "topotop_cgroup_llc_migrations_total", "Moves that left the last-level cache", NULL },
    { "migrations_numa", "topotop_cgroup_numa_migrations_total", "Moves that left the NUMA node", NULL },
    { 0 },
};

struct histogram_row {
    uint64_t of_cgroup;
    uint64_t key; /* a cgroup's name_ref, or 1 + an object's number, or 0 for the machine */
    uint64_t wait_ns;
    uint64_t flags;
    uint64_t buckets[WAIT_BUCKETS];
};

DEFINE_CLEANUP(struct exported_totals *, exported_totals_free)

int exported_totals_new(struct registry *registry, hwloc_obj_type_t level, struct exported_totals **ret) {
    const struct grouping by_cpu = { 1, { { DIMENSION_LEVEL, HWLOC_OBJ_PU } } };
    const struct grouping by_cgroup = { 2, { { DIMENSION_LEVEL, level }, { .kind = DIMENSION_CGROUP } } };
    CLEANUP(exported_totals_freep) struct exported_totals *totals = malloc(sizeof(*totals));

    if (!totals)
        return -ENOMEM;
    *totals = (struct exported_totals){
        .registry = registry,
        .level = level,
        .everything = filter_empty(),
        .columns = ARRAY_OF(struct column),
        .histograms = TABLE_OF(struct histogram_row, wait_ns),
    };
    if (query_new(&by_cpu, &totals->by_cpu) < 0 || query_new(&by_cgroup, &totals->by_cgroup) < 0)
        return -ENOMEM;
    *ret = TAKE(totals);
    return 0;
}

void exported_totals_free(struct exported_totals *totals) {
    if (!totals)
        return;
    query_free(totals->by_cpu);
    query_free(totals->by_cgroup);
    filter_release(&totals->everything);
    table_release(&totals->columns);
    table_release(&totals->histograms);
    free(totals);
}

/* Either may be NULL. */
static void subject_init(struct subject *subject, const struct exported_totals *totals, const char *cgroup,
                         const struct hwloc_obj *object) {
    labels_clear(&subject->own);
    labels_clear(&subject->overflow);
    if (cgroup) {
        labels_add_cgroup(&subject->own, "cgroup", cgroup);
        labels_add_cgroup(&subject->overflow, "cgroup", CGROUP_OVERFLOW);
        labels_add_object(&subject->overflow, totals->epoch->topology, object);
    }
    labels_add_object(&subject->own, totals->epoch->topology, object);
}

static bool put_labelled(struct registry *registry, const struct column *column, struct labels *labels,
                         struct sample sample) {
    size_t length = labels->length;

    if (column->label)
        labels_add(labels, column->label, column->label_value);
    bool taken = registry_put(registry, column->family, labels, sample);
    labels->text[labels->length = length] = '\0';
    return taken;
}

/* Gauges do not add up, so theirs is only counted as refused. */
static void put(struct registry *registry, const struct column *column, struct subject *subject,
                struct sample sample) {
    if (!put_labelled(registry, column, &subject->own, sample) &&
        registry_family_at(registry, column->family)->type != FAMILY_GAUGE)
        put_labelled(registry, column, &subject->overflow, sample);
}

static int list_columns(struct exported_totals *totals, const struct exported_metric *metrics,
                        const char *events_family) {
    struct reason why;
    int r = 0;

    table_truncate(&totals->columns, 0);
    for (const struct exported_metric *listed = metrics; r >= 0 && listed->metric; listed++) {
        struct column column = {
            .family = registry_family(totals->registry, listed->family, FAMILY_COUNTER, listed->help),
            .label = listed->mode ? "mode" : NULL,
            .label_value = listed->mode,
        };
        r = metric_find(totals->epoch, listed->metric, &column.metric, &why);
        if (r >= 0 && !column.metric.missing)
            r = table_extend(&totals->columns, &column, 1);
    }
    for (size_t i = 0; r >= 0 && i < metric_count(totals->epoch); i++) {
        struct column column = { .metric = metric_at(totals->epoch, i), .label = "event" };
        if (!column.metric.series || column.metric.series->kind != SERIES_COUNTER || column.metric.missing)
            continue;
        column.family = registry_family(totals->registry, events_family, FAMILY_COUNTER,
                                        "Counts of a perf event, scaled up for multiplexing");
        column.label_value = column.metric.name;
        r = table_extend(&totals->columns, &column, 1);
    }
    return r;
}

static int add_groups(struct exported_totals *totals, struct query *query,
                      const struct exported_metric *metrics, const char *events_family) {
    const struct grouping *grouping = query_grouping(query);
    bool of_cgroups = grouping->count > 1;
    struct subject subject;

    int r = list_columns(totals, metrics, events_family);
    if (r >= 0)
        r = query_run(query, totals->epoch, totals->frame, &totals->everything);
    for (size_t group = 0; r >= 0 && group < query_group_count(query); group++) {
        if (of_cgroups &&
            (!query_group_is_object(query, group) || query_group_has_only_readings(query, group)))
            continue;
        struct key place = query_key(query, group, 0);
        const struct hwloc_obj *object =
            place.type == KEY_NUMBER
                ? topology_numbered(totals->epoch->topology, grouping->dimensions[0].level, place.number)
                : NULL;
        if (!object && !of_cgroups)
            continue;
        subject_init(&subject, totals, of_cgroups ? query_key(query, group, 1).text : NULL, object);
        TABLE_FOREACH(const struct column, column, &totals->columns)
            put(totals->registry, column, &subject,
                (struct sample){ .value = metric_value(&column->metric, query, group) });
    }
    return r;
}

static unsigned wait_bucket(uint64_t fine_bucket) {
    uint64_t start_ns = histogram_bucket_start((unsigned)fine_bucket);
    unsigned bucket = 0;

    while (bucket + 1 < WAIT_BUCKETS && start_ns >= (uint64_t)WAIT_FIRST_END_NS << 2 * bucket)
        bucket++;
    return bucket;
}

/* Each wait counts twice: for its cgroup, and for its place. */
static struct histogram_row *histogram_of(struct exported_totals *totals, bool of_cgroup, uint64_t cpu,
                                          name_ref cgroup) {
    struct histogram_row key = { .of_cgroup = of_cgroup, .key = cgroup };

    if (!of_cgroup) {
        const struct hwloc_obj *object = topology_object_of(totals->epoch->topology, totals->level, cpu);
        key.key = object ? 1 + (uint64_t)topology_number(object) : 0;
    }
    return table_upsert(&totals->histograms, &key);
}

static int sum_histograms(struct exported_totals *totals, bool of_cgroups) {
    TABLE_FOREACH(const struct work_row, row, &totals->frame->work) {
        if (of_cgroups && frame_thread(totals->frame, row->thread)->kind > THREAD_OTHER)
            continue;
        struct histogram_row *histogram = histogram_of(totals, of_cgroups, row->cpu, row->cgroup);
        if (!histogram)
            return -ENOMEM;
        histogram->wait_ns += row->wait_ns;
        histogram->flags |= row->flags;
    }
    TABLE_FOREACH(const struct wait_row, row, &totals->frame->waits) {
        struct histogram_row *histogram = histogram_of(totals, of_cgroups, row->cpu, row->cgroup);
        if (!histogram)
            return -ENOMEM;
        histogram->buckets[wait_bucket(row->bucket)] += row->count;
    }
    return 0;
}

static int add_histograms(struct exported_totals *totals) {
    const struct column of_places = {
        .family = registry_family(totals->registry, "topotop_wait_duration_seconds", FAMILY_HISTOGRAM,
                                  "Lengths of the waits for the CPUs of a part of the machine"),
    };
    const struct column of_cgroups = {
        .family = registry_family(totals->registry, "topotop_cgroup_wait_duration_seconds", FAMILY_HISTOGRAM,
                                  "Lengths of a cgroup's waits for a CPU"),
    };
    struct subject subject;

    table_truncate(&totals->histograms, 0);
    if (sum_histograms(totals, false) < 0 || sum_histograms(totals, true) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct histogram_row, row, &totals->histograms) {
        if (row->of_cgroup)
            subject_init(&subject, totals, frame_name(totals->frame, row->key), NULL);
        else
            subject_init(&subject, totals, NULL,
                         row->key ? topology_numbered(totals->epoch->topology, totals->level, row->key - 1)
                                  : NULL);
        put(totals->registry, row->of_cgroup ? &of_cgroups : &of_places, &subject,
            (struct sample){ wait_value(row->wait_ns, row->flags), row->buckets });
    }
    return 0;
}

static struct value reading_value(const struct reading_row *row, enum series_kind kind) {
    struct value value = { .number = kind == SERIES_MAXIMUM ? row->max : row->sum };

    if (row->covered_ns == 0)
        return value_missing(QUALITY_NOT_COUNTED);
    if (kind == SERIES_GAUGE)
        value.number /= ns_to_seconds(row->covered_ns);
    if (row->flags & ROW_STALE)
        value.quality = QUALITY_STALE;
    else if (row->flags & ROW_ESTIMATED)
        value.quality = QUALITY_ESTIMATED;
    else if (row->flags & ROW_SCALED)
        value.quality = QUALITY_SCALED;
    return value;
}

static struct column reading_column(struct registry *registry, const struct series *series) {
    bool counter = series->kind == SERIES_DELTA;
    char name[METRIC_NAME_MAX];

    metric_name_make(name, "topotop_reading_", series->name, series->unit, counter);
    return (struct column){
        .family =
            registry_family(registry, name, counter ? FAMILY_COUNTER : FAMILY_GAUGE, series->description),
        .label = "reading",
        .label_value = series->name,
    };
}

static void add_readings(struct exported_totals *totals) {
    const struct frame *frame = totals->frame;
    const struct series *series = NULL;
    name_ref series_name = 0;
    struct column column = { 0 };
    struct subject subject;

    TABLE_FOREACH(const struct reading_row, row, &frame->readings) {
        const struct hwloc_obj *object = NULL;
        hwloc_obj_type_t level;

        if (row->series != series_name &&
            (series = epoch_find_series(totals->epoch, frame_name(frame, row->series))))
            column = reading_column(totals->registry, series);
        series_name = row->series;
        if (row->level && level_parse(frame_name(frame, row->level), &level) >= 0)
            object = topology_anchored(totals->epoch->topology, level, row->anchor);
        if (!series || *series->missing || (row->level && !object))
            continue;
        subject_init(&subject, totals, row->level ? NULL : frame_name(frame, row->cgroup), object);
        put(totals->registry, &column, &subject,
            (struct sample){ .value = reading_value(row, series->kind) });
    }
}

int exported_totals_add(struct exported_totals *totals, const struct epoch *epoch,
                        const struct frame *frame) {
    totals->epoch = epoch;
    totals->frame = frame;

    /* Near the cap, what comes first gets the room. */
    int r = add_groups(totals, totals->by_cpu, cpu_metrics, "topotop_cpu_events_total");
    if (r >= 0)
        r = add_groups(totals, totals->by_cgroup, cgroup_metrics, "topotop_cgroup_events_total");
    add_readings(totals);
    if (r < 0 || epoch->collector == COLLECTOR_PROC)
        return r;
    r = add_histograms(totals);
    return r < 0 ? r : exported_blame_add(totals->registry, frame);
}
