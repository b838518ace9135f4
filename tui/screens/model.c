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
    if (r >= 0)
        r = evaluator_new(model->monitors, epoch, step_ns, &model->evaluator);
    if (r >= 0)
        evaluator_make_lean(model->evaluator);
    return r;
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
    struct reason why;

    int r = model_reset(model, epoch, step_ns);
    for (size_t i = 0; r >= 0 && i < metric_count(epoch); i++)
        if (!monitors_find(model->monitors, metric_at(epoch, i).name))
            r = model_add_probe(model, metric_at(epoch, i).name, &why);
    TABLE_FOREACH(const struct monitor, monitor, &model->monitors->all) {
        r = r < 0 ? r : model_add_probe(model, monitor->name, &why);
    }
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

/* A thread has several work rows on a CPU when it changed its name, cgroup or region. */
struct stint {
    uint64_t cpu;
    uint64_t serial;
    uint64_t pid;
    uint64_t kind;
    name_ref command; /* only of a thread whose ids were dropped */
    uint64_t run_ns;
    const struct thread_row *latest;
};

/* A query by CPU and thread would tell as well, at ten times the cost. */
static int find_top_threads(struct model *model) {
    CLEANUP(table_release) struct table stints = TABLE_OF(struct stint, run_ns);
    const struct frame *frame = model->frame;
    struct gauge *of_cpu[CPUS_MAX] = { 0 };

    for (unsigned i = 0; i < model->places.leaves.count; i++) {
        const struct place *leaf = places_leaf(&model->places, i);
        of_cpu[leaf->cpu] = model_gauge(model, leaf);
    }
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct thread_row *thread = frame_thread(frame, row->thread);
        struct gauge *gauge = of_cpu[row->cpu];
        if (!gauge || (thread->kind != THREAD_TASK && thread->kind != THREAD_OTHER) ||
            !filter_takes_cpu(model->filter, row->cpu) || !filter_takes_thread(model->filter, thread) ||
            !filter_takes_cgroup(model->filter, frame_name(frame, row->cgroup)))
            continue;
        struct stint key = { row->cpu, thread->serial, thread->pid, thread->kind,
                             .command = thread->pid ? 0 : thread->command };
        struct stint *stint = table_upsert(&stints, &key);
        if (!stint)
            return -ENOMEM;
        stint->run_ns += row->run_ns;
        if (!stint->latest || thread->seen_ns > stint->latest->seen_ns)
            stint->latest = thread;
        if (stint->run_ns <= gauge->top_run_ns)
            continue;
        gauge->top_run_ns = stint->run_ns;
        gauge->top_thread = thread->kind == THREAD_TASK ? frame_name(frame, stint->latest->name) : NULL;
    }
    return 0;
}

static void read_gauges(struct model *model) {
    TABLE_FOREACH(const struct place, place, &model->places.all) {
        struct gauge *gauge = model_gauge(model, place);
        const char *top_thread = gauge->top_thread;
        *gauge = model_read(model, model->chosen, place);
        gauge->top_thread = top_thread;
    }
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
    if (r < 0 || !model->chosen)
        return r;
    TABLE_FOREACH(struct gauge, gauge, &model->gauges)
        *gauge = (struct gauge){ 0 };
    read_gauges(model);
    return frame ? find_top_threads(model) : 0;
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
