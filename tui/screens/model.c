#include "tui/screens/model.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/time.h"

static const char default_metric[] = "busy";

static const char *const column_metrics[COLUMN_COUNT] = {
    [COLUMN_RUN] = "run_s",         [COLUMN_WAIT] = "wait_s", [COLUMN_WAIT_MAX] = "wait_max_s",
    [COLUMN_SWITCHES] = "switches", [COLUMN_IPC] = "ipc",
};

/* The first dimension names the row. */
static const struct grouping ranking_groupings[RANKING_COUNT] = {
    [RANKING_THREADS] = { 2, { { .kind = DIMENSION_THREAD }, { .kind = DIMENSION_PROCESS } } },
    [RANKING_CGROUPS] = { 1, { { .kind = DIMENSION_CGROUP } } },
};

struct model model_empty(void) {
    struct model model = { .filter = filter_empty(),
                           .places = places_empty(),
                           .gauges = ARRAY_OF(struct gauge) };
    for (size_t i = 0; i < RANKING_COUNT; i++)
        model.rankings[i] =
            (struct ranking){ .rows = ARRAY_OF(struct ranking_row), .cpus = ARRAY_OF(struct cpulist) };
    return model;
}

void model_release(struct model *model) {
    filter_release(&model->filter);
    places_release(&model->places);
    table_release(&model->gauges);
    for (size_t i = 0; i < RANKING_COUNT; i++) {
        table_release(&model->rankings[i].rows);
        table_release(&model->rankings[i].cpus);
        query_free(model->rankings[i].query);
        query_free(model->rankings[i].by_cpu);
    }
    for (size_t i = 0; i < ARRAY_SIZE(model->levels); i++)
        query_free(model->levels[i]);
}

static void use_metric(struct model *model, struct metric metric) {
    model->metric = metric;
    model->scale = scale_for(&metric);
    snprintf(model->metric_name, sizeof model->metric_name, "%s", metric.name);
}

int model_choose_metric(struct model *model, const char *name, struct reason *why) {
    struct metric metric;
    int r = metric_find(model->epoch, name, &metric, why);
    if (r >= 0)
        use_metric(model, metric);
    return r;
}

void model_step_metric(struct model *model, bool forward) {
    size_t count = metric_count(model->epoch);
    size_t index = 0;

    while (index + 1 < count && strcmp(metric_at(model->epoch, index).name, model->metric.name) != 0)
        index++;
    for (size_t tried = 0; tried < count; tried++) {
        index = (index + (forward ? 1 : count - 1)) % count;
        struct metric metric = metric_at(model->epoch, index);
        /* These two are the same everywhere. */
        if (!metric.missing && strcmp(metric.name, "seconds") != 0 &&
            strcmp(metric.name, "available_s") != 0) {
            use_metric(model, metric);
            return;
        }
    }
}

int model_set_epoch(struct model *model, const struct epoch *epoch) {
    struct reason why;

    model->epoch = epoch;
    model->frame = NULL;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        int r = metric_find(epoch, column_metrics[i], &model->columns[i], &why);
        if (r < 0)
            return r;
        model->column_scales[i] = scale_for(&model->columns[i]);
    }
    int r = model_choose_metric(model, model->metric_name, &why);
    if (r < 0)
        r = model_choose_metric(model, default_metric, &why);
    return r < 0 ? r : places_build(&model->places, epoch->topology);
}

static int run_query(const struct model *model, struct query **query, const struct grouping *grouping) {
    int r = *query ? 0 : query_new(grouping, query);
    return r < 0 ? r : query_run(*query, model->epoch, model->frame, &model->filter);
}

/* Totals become rates, because frames differ in length. */
static struct value shown_value(const struct model *model, const struct metric *metric,
                                const struct scale *scale, const struct query *query, size_t group) {
    struct value value = metric_value(metric, query, group);
    struct value seconds = { .number = ns_to_seconds(model->frame->covered_ns) };
    return scale->per_second && value_present(value) ? value_divide(value, seconds) : value;
}

static unsigned count_shown_cpus(const struct model *model, const struct place *place) {
    unsigned count = 0;
    for (unsigned i = 0; i < place->leaf_count; i++) {
        const struct place *leaf = places_leaf(&model->places, place->first_leaf + i);
        count += !leaf->offline && filter_takes_cpu(&model->filter, (uint64_t)leaf->cpu);
    }
    return count;
}

/* Folded objects agree on what threads did, but a reading belongs to one of them: take the first with one. */
static int read_gauge(struct model *model, const struct place *place, bool level_done[HWLOC_OBJ_TYPE_MAX]) {
    struct gauge *gauge = model_gauge(model, place);
    unsigned cpus = count_shown_cpus(model, place);

    gauge->value = value_missing(place->offline ? QUALITY_OFFLINE : QUALITY_UNDEFINED);
    gauge->filtered_out = cpus == 0 && !place->offline;
    if (!model->frame || cpus == 0)
        return 0;

    for (unsigned i = place->object_count; i-- > 0 && !value_present(gauge->value);) {
        hwloc_obj_type_t level = place->objects[i]->type;
        if (!level_done[level]) {
            int r = run_query(model, &model->levels[level],
                              &(struct grouping){ 1, { { .kind = DIMENSION_LEVEL, .level = level } } });
            if (r < 0)
                return r;
            level_done[level] = true;
        }
        size_t group = 0;
        if (query_find_object(model->levels[level], place->objects[i], &group))
            gauge->value = shown_value(model, &model->metric, &model->scale, model->levels[level], group);
    }
    gauge->intensity = gauge->value.number / (model->scale.per_cpu ? cpus : 1);
    return 0;
}

static double group_seconds(const struct model *model, enum column column, const struct query *query,
                            size_t group) {
    struct value value = metric_value(&model->columns[column], query, group);
    return value_present(value) ? value.number : 0;
}

static double group_demand(const struct model *model, const struct query *query, size_t group) {
    return group_seconds(model, COLUMN_RUN, query, group) + group_seconds(model, COLUMN_WAIT, query, group);
}

static int compare_demand(const void *left, const void *right, void *context) {
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    (void)context;
    return (a->demand_s < b->demand_s) - (a->demand_s > b->demand_s);
}

static bool same_key(struct key a, struct key b) {
    if (a.type != b.type)
        return false;
    if (a.type == KEY_NUMBER)
        return a.number == b.number;
    if (a.type == KEY_TEXT)
        return strcmp(a.text, b.text) == 0;
    return strcmp(a.name ? a.name : "", b.name ? b.name : "") == 0;
}

static int rank(struct model *model, struct ranking *ranking, const struct grouping *grouping) {
    int r = run_query(model, &ranking->query, grouping);
    if (r < 0)
        return r;
    for (size_t group = 0; group < query_group_count(ranking->query); group++) {
        double demand_s = group_demand(model, ranking->query, group);
        if (demand_s <= 0)
            continue;
        struct ranking_row *row = table_append(&ranking->rows, 1);
        if (!row)
            return -ENOMEM;
        *row = (struct ranking_row){ .group = group, .demand_s = demand_s };
    }
    table_sort(&ranking->rows, compare_demand, NULL);
    ranking->total = ranking->rows.count;
    if (ranking->total > RANKING_ROWS_MAX)
        table_truncate(&ranking->rows, RANKING_ROWS_MAX);

    TABLE_FOREACH(struct ranking_row, row, &ranking->rows) {
        row->key = query_key(ranking->query, row->group, 0);
        if (grouping->count > 1)
            row->process = query_key(ranking->query, row->group, 1);
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            row->values[i] =
                shown_value(model, &model->columns[i], &model->column_scales[i], ranking->query, row->group);
    }
    return 0;
}

/* Finds the CPUs of each row. */
static int locate(struct model *model, struct ranking *ranking, struct dimension dimension) {
    struct grouping grouping = { 2, { dimension, { .kind = DIMENSION_LEVEL, .level = HWLOC_OBJ_PU } } };

    int r = run_query(model, &ranking->by_cpu, &grouping);
    if (r < 0 || ranking->rows.count == 0)
        return r;
    table_truncate(&ranking->cpus, 0);
    struct cpulist *lists = table_append(&ranking->cpus, ranking->rows.count);
    if (!lists)
        return -ENOMEM;
    TABLE_FOREACH(struct ranking_row, row, &ranking->rows) {
        row->cpus = lists++;
    }

    for (size_t group = 0; group < query_group_count(ranking->by_cpu); group++) {
        struct key key = query_key(ranking->by_cpu, group, 0);
        struct key cpu = query_key(ranking->by_cpu, group, 1);
        if (cpu.type != KEY_NUMBER || cpu.number >= CPUS_MAX ||
            group_demand(model, ranking->by_cpu, group) <= 0)
            continue;
        TABLE_FOREACH(struct ranking_row, row, &ranking->rows) {
            if (same_key(row->key, key))
                cpulist_add(row->cpus, (unsigned)cpu.number);
        }
    }
    return 0;
}

static int name_top_threads(struct model *model) {
    const struct query *query = model->rankings[RANKING_THREADS].by_cpu;
    unsigned limit = topology_cpu_limit(model->epoch->topology);
    AUTO_FREE struct gauge **of_cpu = calloc(limit, sizeof(struct gauge *));

    if (!of_cpu)
        return -ENOMEM;
    for (unsigned i = 0; i < model->places.leaves.count; i++) {
        const struct place *leaf = places_leaf(&model->places, i);
        if ((unsigned)leaf->cpu < limit)
            of_cpu[leaf->cpu] = model_gauge(model, leaf);
    }
    for (size_t group = 0; group < query_group_count(query); group++) {
        struct key cpu = query_key(query, group, 1);
        struct gauge *gauge = cpu.type == KEY_NUMBER && cpu.number < limit ? of_cpu[cpu.number] : NULL;
        double run_s = group_seconds(model, COLUMN_RUN, query, group);
        if (gauge && run_s > gauge->top_run_s) {
            gauge->top_run_s = run_s;
            gauge->top_thread = query_key(query, group, 0).name;
        }
    }
    return 0;
}

int model_update(struct model *model) {
    bool level_done[HWLOC_OBJ_TYPE_MAX] = { false };
    int r = 0;

    table_truncate(&model->gauges, 0);
    if (!table_append(&model->gauges, model->places.all.count))
        return -ENOMEM;
    for (size_t i = 0; i < model->places.all.count && r >= 0; i++)
        r = read_gauge(model, table_at(&model->places.all, i), level_done);

    for (size_t i = 0; i < RANKING_COUNT && r >= 0; i++) {
        struct ranking *ranking = &model->rankings[i];
        table_truncate(&ranking->rows, 0);
        ranking->total = 0;
        if (!model->frame)
            continue;
        r = rank(model, ranking, &ranking_groupings[i]);
        if (r >= 0)
            r = locate(model, ranking, ranking_groupings[i].dimensions[0]);
    }
    return r >= 0 && model->frame ? name_top_threads(model) : r;
}
