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

struct model model_empty(const struct monitors *monitors) {
    struct model model = { .monitors = monitors,
                           .metrics = ARRAY_OF(struct measure),
                           .filter = filter_empty(),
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
    }
    table_release(&model->metrics);
    evaluator_free(model->catalog);
    evaluator_free(model->evaluator);
}

static int measure_ranking(struct model *model, struct ranking *ranking, const struct grouping *grouping,
                           struct reason *why) {
    struct grouping by_cpu = { 2, { grouping->dimensions[0], { DIMENSION_LEVEL, HWLOC_OBJ_PU } } };
    int r = 0;

    for (size_t i = 0; r >= 0 && i < COLUMN_COUNT; i++)
        r = evaluator_measure(model->evaluator, grouping, column_metrics[i], &ranking->columns[i], why);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(ranking->by_cpu); i++)
        r = evaluator_measure(model->evaluator, &by_cpu, column_metrics[i], &ranking->by_cpu[i], why);
    return r;
}

int model_choose_metric(struct model *model, const char *name, struct reason *why) {
    int r = monitors_check_name(model->monitors, model->epoch, name, why);
    if (r < 0)
        return r;
    evaluator_free(TAKE(model->evaluator));
    model->sampled_ns = 0;
    if (evaluator_new(model->monitors, model->epoch, model->epoch->interval_ns, &model->evaluator) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    for (size_t i = 0; r >= 0 && i < RANKING_COUNT; i++)
        r = measure_ranking(model, &model->rankings[i], &ranking_groupings[i], why);
    for (hwloc_obj_type_t level = 0; r >= 0 && level < HWLOC_OBJ_TYPE_MAX; level++)
        if (level_name(level) && topology_count(model->epoch->topology, level) > 0)
            r = evaluator_measure(model->evaluator, &(struct grouping){ 1, { { DIMENSION_LEVEL, level } } },
                                  name, &model->levels[level], why);
    if (r < 0)
        return r;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        model->columns[i] = model->rankings[RANKING_THREADS].columns[i].metric;
        model->column_scales[i] = scale_for(&model->rankings[RANKING_THREADS].columns[i]);
    }
    model->metric = model->levels[HWLOC_OBJ_PU].metric;
    model->scale = scale_for(&model->levels[HWLOC_OBJ_PU]);
    snprintf(model->metric_name, sizeof model->metric_name, "%s", model->metric.name);
    return 0;
}

int model_step_metric(struct model *model, bool forward) {
    const struct measure *all = table_first(&model->metrics);
    size_t count = model->metrics.count;
    size_t index = 0;
    struct reason why;

    while (index + 1 < count && strcmp(all[index].metric.name, model->metric.name) != 0)
        index++;
    for (size_t tried = 0; tried < count; tried++) {
        index = (index + (forward ? 1 : count - 1)) % count;
        const struct metric *metric = &all[index].metric;
        /* These two are the same everywhere. */
        if (!metric->missing && strcmp(metric->name, "seconds") != 0 &&
            strcmp(metric->name, "available_s") != 0)
            return model_choose_metric(model, metric->name, &why);
    }
    return 0;
}

int model_set_epoch(struct model *model, const struct epoch *epoch) {
    struct reason why;

    model->epoch = epoch;
    model->frame = NULL;
    evaluator_free(TAKE(model->catalog));
    table_truncate(&model->metrics, 0);
    if (evaluator_new(model->monitors, epoch, epoch->interval_ns, &model->catalog) < 0 ||
        evaluator_list(model->catalog, &model->metrics) < 0)
        return -ENOMEM;
    int r = *model->metric_name ? model_choose_metric(model, model->metric_name, &why) : -ENOENT;
    if (r < 0)
        r = model_choose_metric(model, default_metric, &why);
    return r < 0 ? r : places_build(&model->places, epoch->topology);
}

/* Totals become rates, because frames differ in length. */
static struct value shown_value(const struct model *model, const struct measure *measure,
                                const struct scale *scale, size_t group) {
    struct value value = measure_value(measure, group);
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
static int read_gauge(struct model *model, const struct place *place) {
    struct gauge *gauge = model_gauge(model, place);
    unsigned cpus = count_shown_cpus(model, place);

    gauge->value = value_missing(place->offline ? QUALITY_OFFLINE : QUALITY_UNDEFINED);
    gauge->filtered_out = cpus == 0 && !place->offline;
    if (!model->frame || cpus == 0)
        return 0;

    for (unsigned i = place->object_count; i-- > 0 && !value_present(gauge->value);) {
        const struct measure *measure = &model->levels[place->objects[i]->type];
        size_t group = 0;
        if (measure->query && query_find_object((struct query *)measure->query, place->objects[i], &group))
            gauge->value = shown_value(model, measure, &model->scale, group);
    }
    gauge->intensity = gauge->value.number / (model->scale.per_cpu ? cpus : 1);
    return 0;
}

static double group_seconds(const struct measure *measure, size_t group) {
    struct value value = measure_value(measure, group);
    return value_present(value) ? value.number : 0;
}

static double group_demand(const struct measure *columns, size_t group) {
    return group_seconds(&columns[COLUMN_RUN], group) + group_seconds(&columns[COLUMN_WAIT], group);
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
    const struct query *query = ranking->columns[0].query;

    for (size_t group = 0; group < query_group_count(query); group++) {
        double demand_s = group_demand(ranking->columns, group);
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
        row->key = query_key(query, row->group, 0);
        if (grouping->count > 1)
            row->process = query_key(query, row->group, 1);
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            row->values[i] = shown_value(model, &ranking->columns[i], &model->column_scales[i], row->group);
    }
    return 0;
}

/* Finds the CPUs of each row. */
static int locate(struct ranking *ranking) {
    const struct query *query = ranking->by_cpu[0].query;

    if (ranking->rows.count == 0)
        return 0;
    table_truncate(&ranking->cpus, 0);
    struct cpulist *lists = table_append(&ranking->cpus, ranking->rows.count);
    if (!lists)
        return -ENOMEM;
    TABLE_FOREACH(struct ranking_row, row, &ranking->rows) {
        row->cpus = lists++;
    }

    for (size_t group = 0; group < query_group_count(query); group++) {
        struct key key = query_key(query, group, 0);
        struct key cpu = query_key(query, group, 1);
        if (cpu.type != KEY_NUMBER || cpu.number >= CPUS_MAX || group_demand(ranking->by_cpu, group) <= 0)
            continue;
        TABLE_FOREACH(struct ranking_row, row, &ranking->rows) {
            if (same_key(row->key, key))
                cpulist_add(row->cpus, (unsigned)cpu.number);
        }
    }
    return 0;
}

static int name_top_threads(struct model *model) {
    const struct measure *run = &model->rankings[RANKING_THREADS].by_cpu[COLUMN_RUN];
    const struct query *query = run->query;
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
        double run_s = group_seconds(run, group);
        if (gauge && run_s > gauge->top_run_s) {
            gauge->top_run_s = run_s;
            gauge->top_thread = query_key(query, group, 0).name;
        }
    }
    return 0;
}

int model_update(struct model *model) {
    int r = 0;

    if (model->frame) {
        bool is_new = model->frame->end_ns != model->sampled_ns;
        r = (is_new ? evaluator_sample : evaluator_run)(model->evaluator, model->frame, &model->filter);
        model->sampled_ns = model->frame->end_ns;
    }
    table_truncate(&model->gauges, 0);
    if (!table_append(&model->gauges, model->places.all.count))
        return -ENOMEM;
    for (size_t i = 0; i < model->places.all.count && r >= 0; i++)
        r = read_gauge(model, table_at(&model->places.all, i));

    for (size_t i = 0; i < RANKING_COUNT && r >= 0; i++) {
        struct ranking *ranking = &model->rankings[i];
        table_truncate(&ranking->rows, 0);
        ranking->total = 0;
        if (!model->frame)
            continue;
        r = rank(model, ranking, &ranking_groupings[i]);
        if (r >= 0)
            r = locate(ranking);
    }
    return r >= 0 && model->frame ? name_top_threads(model) : r;
}
