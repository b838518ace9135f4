#include "tui/screens/model.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/time.h"

static const char default_metric[] = "busy";
static const char *const constants[] = { "seconds", "available_s", "cpu_count", "cache_size", "memory_size" };

struct model model_empty(const struct monitors *monitors, const struct filter *filter) {
    return (struct model){ .monitors = monitors,
                           .filter = filter,
                           .places = places_empty(),
                           .probes = ARRAY_OF(struct probe),
                           .gauges = ARRAY_OF(struct gauge) };
}

void model_release(struct model *model) {
    places_release(&model->places);
    table_release(&model->probes);
    table_release(&model->gauges);
    evaluator_free(TAKE(model->evaluator));
}

int model_reset(struct model *model, const struct epoch *epoch, uint64_t step_ns) {
    evaluator_free(TAKE(model->evaluator));
    table_truncate(&model->probes, 0);
    table_truncate(&model->gauges, 0);
    model->epoch = epoch;
    model->step_ns = step_ns;
    model->chosen = NULL;
    model->frame = NULL;

    int r = places_build(&model->places, epoch->topology);
    if (r >= 0 && !table_append(&model->gauges, model->places.all.count))
        r = -ENOMEM;
    return r < 0 ? r : evaluator_new(model->monitors, epoch, step_ns, &model->evaluator);
}

int model_add_probe(struct model *model, const char *name, struct reason *why) {
    struct probe probe = { 0 };
    int r = 0;

    for (hwloc_obj_type_t level = 0; r >= 0 && level < HWLOC_OBJ_TYPE_MAX; level++)
        if (level_name(level) && topology_count(model->epoch->topology, level) > 0)
            r = evaluator_measure(model->evaluator, &(struct grouping){ 1, { { DIMENSION_LEVEL, level } } },
                                  name, &probe.levels[level], why);
    if (r < 0)
        return r;
    probe.metric = probe.levels[HWLOC_OBJ_PU].metric;
    probe.monitor = probe.levels[HWLOC_OBJ_PU].monitor;
    probe.scale = scale_for(&probe.levels[HWLOC_OBJ_PU]);
    return table_extend(&model->probes, &probe, 1);
}

const struct probe *model_probe(const struct model *model, const char *name) {
    TABLE_FOREACH(const struct probe, probe, &model->probes) {
        if (strcasecmp(probe->metric.name, name) == 0)
            return probe;
    }
    return NULL;
}

int model_set_epoch(struct model *model, const struct epoch *epoch, uint64_t step_ns) {
    static const struct grouping by_cpu_and_thread = {
        2, { { DIMENSION_LEVEL, HWLOC_OBJ_PU }, { .kind = DIMENSION_THREAD } }
    };
    struct reason why;

    int r = model_reset(model, epoch, step_ns);
    for (size_t i = 0; r >= 0 && i < metric_count(epoch); i++)
        if (!monitors_find(model->monitors, metric_at(epoch, i).name))
            r = model_add_probe(model, metric_at(epoch, i).name, &why);
    TABLE_FOREACH(const struct monitor, monitor, &model->monitors->all) {
        r = r < 0 ? r : model_add_probe(model, monitor->name, &why);
    }
    if (r >= 0)
        r = evaluator_measure(model->evaluator, &by_cpu_and_thread, "run_s", &model->threads, &why);
    if (r < 0)
        return r;
    r = *model->chosen_name ? model_choose_metric(model, model->chosen_name, &why) : -ENOENT;
    return r == -ENOENT ? model_choose_metric(model, default_metric, &why) : r;
}

unsigned model_shown_cpus(const struct model *model, const struct place *place) {
    unsigned count = 0;
    for (unsigned i = 0; i < place->leaf_count; i++) {
        const struct place *leaf = places_leaf(&model->places, place->first_leaf + i);
        count += !leaf->offline && filter_takes_cpu(model->filter, (uint64_t)leaf->cpu);
    }
    return count;
}

/* Folded objects agree on what threads did, but a reading belongs to one of them: take the first with one. */
struct gauge model_read(const struct model *model, const struct probe *probe, const struct place *place) {
    unsigned cpus = model_shown_cpus(model, place);
    struct gauge gauge = { .value = value_missing(place->offline ? QUALITY_OFFLINE : QUALITY_UNDEFINED),
                           .filtered_out = cpus == 0 && !place->offline };

    if (!model->frame || cpus == 0)
        return gauge;
    for (unsigned i = place->object_count; i-- > 0 && !value_present(gauge.value);) {
        const struct measure *measure = &probe->levels[place->objects[i]->type];
        size_t group = 0;
        if (measure->query && query_find_object((struct query *)measure->query, place->objects[i], &group))
            gauge.value = measure_value(measure, group);
    }
    /* Totals become rates, because frames differ in length. */
    if (probe->scale.per_second && value_present(gauge.value))
        gauge.value =
            value_divide(gauge.value, (struct value){ .number = ns_to_seconds(model->frame->covered_ns) });
    gauge.intensity = gauge.value.number / (probe->scale.per_cpu ? cpus : 1);
    return gauge;
}

const char *model_explain(const struct model *model, const struct probe *probe, const struct place *place) {
    struct gauge gauge = model_read(model, probe, place);

    if (place->offline)
        return "it is offline";
    if (probe->metric.missing)
        return probe->metric.missing;
    if (gauge.filtered_out)
        return "it is outside the filter";
    if (!model->frame)
        return "there is no data for this time";
    if (gauge.value.quality != QUALITY_UNDEFINED)
        return gauge.value.quality == QUALITY_EXACT ? NULL : quality_help(gauge.value.quality);

    const char *mismatch = probe->levels[place->objects[place->object_count - 1]->type].mismatch;
    if (mismatch)
        return mismatch;
    if (probe->metric.series)
        return "it is not read at this level, or under this filter";
    if (probe->metric.scheduler && model->filter->pids.count > 0)
        return "it is not kept for single processes";
    return "nothing happened here that it could be worked out from";
}

static void name_top_threads(struct model *model) {
    const struct query *query = model->threads.query;
    struct gauge *of_cpu[CPUS_MAX] = { 0 };

    for (unsigned i = 0; i < model->places.leaves.count; i++) {
        const struct place *leaf = places_leaf(&model->places, i);
        of_cpu[leaf->cpu] = model_gauge(model, leaf);
    }
    for (size_t group = 0; group < query_group_count(query); group++) {
        struct key cpu = query_key(query, group, 0);
        struct gauge *gauge = cpu.type == KEY_NUMBER && cpu.number < CPUS_MAX ? of_cpu[cpu.number] : NULL;
        struct value run = measure_value(&model->threads, group);
        if (gauge && value_present(run) && run.number > gauge->top_run_s) {
            gauge->top_run_s = run.number;
            gauge->top_thread = query_key(query, group, 1).name;
        }
    }
}

static void read_gauges(struct model *model) {
    TABLE_FOREACH(const struct place, place, &model->places.all) {
        *model_gauge(model, place) = model_read(model, model->chosen, place);
    }
    if (model->frame)
        name_top_threads(model);
}

int model_set_frame(struct model *model, const struct frame *frame) {
    int r = 0;

    model->frame = frame;
    if (frame) {
        /* Functions across time need samples that follow one another. */
        uint64_t slack_ns = frame->covered_ns / 2;
        if (frame->start_ns + slack_ns < model->sampled_ns ||
            frame->start_ns > model->sampled_ns + model->step_ns / 2)
            evaluator_forget(model->evaluator);
        model->sampled_ns = frame->end_ns;
        r = evaluator_sample(model->evaluator, frame, model->filter);
    }
    if (r >= 0 && model->chosen)
        read_gauges(model);
    return r;
}

static void choose(struct model *model, const struct probe *probe) {
    model->chosen = probe;
    snprintf(model->chosen_name, sizeof model->chosen_name, "%s", probe->metric.name);
    read_gauges(model);
}

int model_choose_metric(struct model *model, const char *name, struct reason *why) {
    const struct probe *probe = model_probe(model, name);

    if (probe) {
        choose(model, probe);
        return 0;
    }
    /* An event under another spelling, or one that is not being collected. */
    int r = model_add_probe(model, name, why);
    if (r < 0)
        return r;
    const struct frame *frame = TAKE(model->frame);
    choose(model, table_at(&model->probes, model->probes.count - 1));
    return model_set_frame(model, frame);
}

void model_step_metric(struct model *model, bool forward) {
    size_t count = model->probes.count;
    size_t index = table_position(&model->probes, model->chosen);

    for (size_t tried = 0; tried < count; tried++) {
        index = (index + (forward ? 1 : count - 1)) % count;
        if (probe_is_live(table_at(&model->probes, index)))
            break;
    }
    choose(model, table_at(&model->probes, index));
}

char *probe_unit(const struct probe *probe, char out[UNIT_TEXT_SIZE]) {
    bool is_bare = probe->scale.unit != UNIT_SHARE && probe->scale.unit != UNIT_SECONDS;

    snprintf(out, UNIT_TEXT_SIZE, "%s%s", is_bare ? probe->metric.unit_label : "",
             is_bare && probe->scale.per_second ? "/s" : "");
    return out;
}

bool probe_is_live(const struct probe *probe) {
    for (size_t i = 0; probe->metric.scheduler && i < ARRAY_SIZE(constants); i++)
        if (strcmp(probe->metric.name, constants[i]) == 0)
            return false;
    return !probe->metric.missing;
}

bool probe_is_placed_on(const struct probe *probe, const struct place *place) {
    const struct monitor *monitor = probe->monitor;

    if (!monitor || !monitor->placed || monitor->level.kind != DIMENSION_LEVEL)
        return false;
    for (unsigned i = 0; i < place->object_count; i++)
        if (place->objects[i]->type == monitor->level.level)
            return monitor->object == EVERY_OBJECT || monitor->object == topology_number(place->objects[i]);
    return false;
}
