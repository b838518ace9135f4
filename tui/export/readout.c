#include "tui/export/readout.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "tui/options.h"
#include "tui/screens/scale.h"

/* The finest first. */
static const struct {
    hwloc_obj_type_t level;
    const char *noun;
} levels[] = {
    { HWLOC_OBJ_PU, "CPU" },          { HWLOC_OBJ_CORE, "Core" },          { HWLOC_OBJ_L1CACHE, "L1" },
    { HWLOC_OBJ_L2CACHE, "L2" },      { HWLOC_OBJ_L3CACHE, "L3" },         { HWLOC_OBJ_L4CACHE, "L4" },
    { HWLOC_OBJ_L5CACHE, "L5" },      { HWLOC_OBJ_NUMANODE, "NUMA node" }, { HWLOC_OBJ_DIE, "Die" },
    { HWLOC_OBJ_PACKAGE, "Package" }, { HWLOC_OBJ_GROUP, "Group" },        { HWLOC_OBJ_MACHINE, "Machine" },
};

struct site site_of(const struct hwloc_obj *object) {
    struct site site = { object->type, object->type == HWLOC_OBJ_GROUP ? object->attr->group.depth : 0, 0 };

    if (object->type == HWLOC_OBJ_NUMANODE)
        site.anchor = object->os_index;
    else if (hwloc_bitmap_iszero(object->cpuset))
        site.anchor = CPUS_MAX + object->logical_index;
    else if (object->parent) /* unlike the first online CPU, this stays when CPUs go */
        site.anchor = (uint64_t)hwloc_bitmap_first(object->complete_cpuset);
    return site;
}

char *cpu_label(uint64_t cpu, char out[LABEL_SIZE]) {
    snprintf(out, LABEL_SIZE, "CPU %" PRIu64, cpu);
    return out;
}

char *site_label(const struct hwloc_obj *object, char out[LABEL_SIZE]) {
    const char *noun = hwloc_obj_type_string(object->type);

    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        if (levels[i].level == object->type)
            noun = levels[i].noun;
    if (object->type == HWLOC_OBJ_MACHINE)
        snprintf(out, LABEL_SIZE, "%s", noun);
    else
        snprintf(out, LABEL_SIZE, hwloc_obj_type_is_cache(object->type) ? "%s cache %u" : "%s %u", noun,
                 topology_number(object));
    return out;
}

hwloc_obj_type_t last_cache_level(const struct topology *topology) {
    hwloc_obj_type_t level = HWLOC_OBJ_MACHINE;

    for (hwloc_obj_t object = topology_object(topology, HWLOC_OBJ_PU, 0); object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type))
            level = object->type;
    return level;
}

int readout_init(struct readout *readout, const struct monitors *monitors, const struct filter *filter,
                 const char *const *names, size_t count) {
    *readout = (struct readout){ .monitors = monitors, .filter = filter, .metric_count = count };
    readout->values = ARRAY_OF(struct readout_value);
    if (count > READOUT_METRICS_MAX)
        return log_error(ERROR_USAGE, "an export takes at most %d metrics", READOUT_METRICS_MAX);
    readout->metrics = calloc(count, sizeof(*readout->metrics));
    if (!readout->metrics)
        return log_errno(-ENOMEM, "cannot export");
    for (size_t i = 0; i < count; i++)
        readout->metrics[i].asked = names[i];
    return 0;
}

void readout_release(struct readout *readout) {
    evaluator_free(readout->probe);
    evaluator_free(readout->evaluator);
    free(readout->metrics);
    table_release(&readout->values);
}

static int measure_level(struct evaluator *evaluator, struct readout_metric *metric, hwloc_obj_type_t level) {
    struct grouping grouping = { 1, { { DIMENSION_LEVEL, level } } };
    struct reason why;

    int r = evaluator_measure(evaluator, &grouping, metric->asked, &metric->measures[level], &why);
    return r < 0 ? log_error(r == -ENOENT ? ERROR_USAGE : r, "%s", why.text) : 0;
}

int readout_set_epoch(struct readout *readout, const struct epoch *epoch, uint64_t step_ns) {
    evaluator_free(TAKE(readout->probe));
    evaluator_free(TAKE(readout->evaluator));
    readout->epoch = epoch;
    readout->step_ns = step_ns;
    if (evaluator_new(readout->monitors, epoch, step_ns, &readout->probe) < 0)
        return log_errno(-ENOMEM, "cannot export");

    for (struct readout_metric *metric = readout->metrics; metric < readout->metrics + readout->metric_count;
         metric++) {
        for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
            int r = measure_level(readout->probe, metric, levels[i].level);
            if (r < 0)
                return r;
        }
        metric->by_cpu = metric->measures[HWLOC_OBJ_PU];
        metric->per_second = !metric->by_cpu.monitor && scale_for(&metric->by_cpu).per_second;
    }
    return 0;
}

static bool find_value(const struct measure *measure, hwloc_obj_t object, struct value *ret) {
    size_t group = 0;

    if (!query_find_object((struct query *)measure->query, object, &group))
        return false;
    *ret = measure_value(measure, group);
    return true;
}

static bool is_defined_on(const struct topology *topology, const struct measure *measure,
                          hwloc_obj_type_t level) {
    for (unsigned i = 0; i < topology_count(topology, level); i++) {
        struct value value;
        if (find_value(measure, topology_object(topology, level, i), &value) &&
            value.quality != QUALITY_UNDEFINED && value.quality != QUALITY_OFFLINE)
            return true;
    }
    return false;
}

/* A reading or a monitor may say where it lives. An expression shows it only by having values. */
static hwloc_obj_type_t find_home(const struct topology *topology, const struct readout_metric *metric,
                                  const struct frame *frame) {
    const struct monitor *monitor = metric->by_cpu.monitor;
    const struct series *series = metric->by_cpu.metric.series;
    hwloc_obj_type_t level = HWLOC_OBJ_PU;

    TABLE_FOREACH(const struct reading_row, row, &frame->readings)
        if (series && strcmp(frame_name(frame, row->series), series->name) == 0 &&
            level_parse(frame_name(frame, row->level), &level) >= 0)
            return level;

    if (monitor && monitor->has_level && monitor->level.kind == DIMENSION_LEVEL &&
        topology_count(topology, monitor->level.level) > 0)
        return monitor->level.level;
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        if (is_defined_on(topology, &metric->measures[levels[i].level], levels[i].level))
            return levels[i].level;
    return HWLOC_OBJ_PU;
}

static int measure_shown_levels(struct readout *readout, struct readout_metric *metric) {
    const struct topology *topology = readout->epoch->topology;
    hwloc_obj_type_t cache = last_cache_level(topology);
    bool above_home = false;

    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        hwloc_obj_type_t level = levels[i].level;
        bool is_large = level == cache || level == HWLOC_OBJ_NUMANODE || level == HWLOC_OBJ_PACKAGE ||
                        level == HWLOC_OBJ_MACHINE;
        /* Nodes can be larger than packages, or smaller. */
        bool holds_home = topology_count(topology, level) <= topology_count(topology, metric->home);
        bool shown = level == metric->home ||
                     (above_home && is_large && holds_home && !metric->measures[level].mismatch);
        above_home |= level == metric->home;
        metric->measures[level] = (struct measure){ 0 };
        int r = shown ? measure_level(readout->evaluator, metric, level) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

/* The homes that the first frame shows are kept, so that a metric stays on its tracks. */
static int start_evaluating(struct readout *readout, const struct frame *frame) {
    int r = evaluator_new(readout->monitors, readout->epoch, readout->step_ns, &readout->evaluator);
    if (r >= 0 && !readout->has_homes)
        r = evaluator_sample(readout->probe, frame, readout->filter);
    if (r < 0)
        return log_errno(r, "cannot export");

    for (size_t i = 0; r >= 0 && i < readout->metric_count; i++) {
        if (!readout->has_homes)
            readout->metrics[i].home = find_home(readout->epoch->topology, &readout->metrics[i], frame);
        r = measure_shown_levels(readout, &readout->metrics[i]);
    }
    readout->has_homes = true;
    return r;
}

static int add_absent_cpus(struct readout *readout, size_t metric) {
    const struct topology *topology = readout->epoch->topology;
    hwloc_const_cpuset_t known = hwloc_topology_get_complete_cpuset(topology_hwloc(topology));

    for (unsigned cpu = 0; cpu < topology_cpu_limit(topology); cpu++) {
        struct readout_value row = { metric, { HWLOC_OBJ_PU, 0, cpu }, NULL, value_missing(QUALITY_OFFLINE) };
        if (hwloc_bitmap_isset(known, cpu) && !topology_has_cpu(topology, cpu) &&
            filter_takes_cpu(readout->filter, cpu) && table_extend(&readout->values, &row, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_level(struct readout *readout, size_t index, hwloc_obj_type_t level,
                     const struct frame *frame) {
    const struct readout_metric *metric = &readout->metrics[index];
    const struct topology *topology = readout->epoch->topology;

    for (unsigned i = 0; i < topology_count(topology, level); i++) {
        struct readout_value row = { .metric = index, .object = topology_object(topology, level, i) };
        if (!find_value(&metric->measures[level], row.object, &row.value))
            continue;
        row.site = site_of(row.object);
        if (metric->per_second)
            row.value.number /= ns_to_seconds(frame->covered_ns);
        if (value_present(row.value) && !isfinite(row.value.number))
            row.value = value_missing(QUALITY_UNDEFINED);
        if (table_extend(&readout->values, &row, 1) < 0)
            return -ENOMEM;
    }
    return level == HWLOC_OBJ_PU ? add_absent_cpus(readout, index) : 0;
}

static int evaluate(struct readout *readout, const struct frame *frame, bool is_sample) {
    int r = readout->evaluator ? 0 : start_evaluating(readout, frame);
    if (r < 0)
        return r;

    r = (is_sample ? evaluator_sample : evaluator_run)(readout->evaluator, frame, readout->filter);
    table_truncate(&readout->values, 0);
    for (size_t metric = 0; metric < readout->metric_count; metric++)
        for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(levels); i++)
            if (readout->metrics[metric].measures[levels[i].level].query)
                r = add_level(readout, metric, levels[i].level, frame);
    return r < 0 ? log_errno(r, "cannot export") : 0;
}

int readout_sample(struct readout *readout, const struct frame *frame) {
    return evaluate(readout, frame, true);
}

int readout_total(struct readout *readout, const struct frame *frame) {
    return evaluate(readout, frame, false);
}

char *readout_title(const struct readout_metric *metric, char out[LABEL_SIZE]) {
    snprintf(out, LABEL_SIZE, "%.128s%s", metric->by_cpu.metric.name,
             metric->per_second ? " per second" : "");
    return out;
}

char *readout_unit(const struct readout_metric *metric, char out[LABEL_SIZE]) {
    const struct metric *plain = &metric->by_cpu.metric;
    const char *unit = plain->unit == UNIT_SECONDS  ? "s"
                       : plain->unit == UNIT_NUMBER ? plain->unit_label
                                                    : "";

    snprintf(out, LABEL_SIZE, "%.64s%s", unit, metric->per_second ? "/s" : "");
    return out;
}

char *readout_format(const struct readout_metric *metric, struct value value, char out[LABEL_SIZE]) {
    struct metric shown = metric->by_cpu.metric;
    char number[VALUE_TEXT_SIZE];

    /* A rate of under one a second must not read as none. */
    if (metric->per_second && shown.unit == UNIT_COUNT && value.number < 100)
        shown.unit = UNIT_NUMBER;
    if (value_present(value))
        snprintf(out, LABEL_SIZE, "%s%s%.1s", value_format(value, &shown, number, sizeof(number)),
                 metric->per_second ? "/s" : "", (char[]){ quality_mark(value.quality), '\0' });
    else
        snprintf(out, LABEL_SIZE, "%s", quality_name(value.quality));
    return out;
}
