/* An evaluator's life, and its measures. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/time.h"
#include "lib/monitor/plan.h"

int evaluator_new(const struct monitors *monitors, const struct epoch *epoch, uint64_t interval_ns,
                  struct evaluator **ret) {
    *ret = malloc(sizeof(**ret));
    if (!*ret)
        return -ENOMEM;
    **ret = (struct evaluator){
        .monitors = monitors,
        .epoch = epoch,
        .interval_ns = interval_ns,
        .sheets = ARRAY_OF(struct sheet),
        .links = TABLE_OF(struct link, holders),
        .steps = TABLE_OF(struct step, absence),
        .bound = plan_no_monitors(),
        .texts = ARRAY_OF(char *),
        .values = ARRAY_OF(struct value),
        .known = ARRAY_OF(bool),
        .scratch = ARRAY_OF(double),
    };
    return 0;
}

void evaluator_free(struct evaluator *evaluator) {
    if (!evaluator)
        return;
    TABLE_FOREACH(struct sheet, sheet, &evaluator->sheets) {
        query_free(sheet->query);
        table_release(&sheet->identities);
    }
    TABLE_FOREACH(struct link, link, &evaluator->links) {
        table_release(&link->holders);
        table_release(&link->firsts);
        table_release(&link->nexts);
    }
    TABLE_FOREACH(struct step, step, &evaluator->steps) {
        history_free(step->history);
        if (step->suspects && step->function->question == SUSPECT_CONFIDENCE)
            suspects_free(step->suspects);
    }
    TABLE_FOREACH(char *, text, &evaluator->texts)
        free(*text);
    table_release(&evaluator->sheets);
    table_release(&evaluator->links);
    table_release(&evaluator->steps);
    table_release(&evaluator->bound);
    table_release(&evaluator->texts);
    table_release(&evaluator->values);
    table_release(&evaluator->known);
    table_release(&evaluator->scratch);
    free(evaluator);
}

void evaluator_make_lean(struct evaluator *evaluator) {
    evaluator->is_lean = true;
}

int evaluator_query(struct evaluator *evaluator, const struct grouping *grouping, struct query **ret) {
    sheet_ref sheet = 0;

    int r = plan_sheet(evaluator, grouping, true, &sheet);
    if (r >= 0)
        *ret = plan_sheet_at(evaluator, sheet)->query;
    return r;
}

static struct metric describe_monitor(const struct monitor *monitor) {
    struct metric metric = {
        .name = monitor->name, .help = monitor->description, .unit = UNIT_NUMBER, .unit_label = monitor->unit
    };

    if (strcmp(monitor->unit, "s") == 0 || strcasecmp(monitor->unit, "share") == 0) {
        metric.unit = monitor->unit[1] ? UNIT_SHARE : UNIT_SECONDS;
        metric.unit_label = "";
    }
    return metric;
}

static bool describe_present(const struct evaluator *evaluator, const char *name, struct measure *measure) {
    struct reason ignored;

    measure->monitor = monitors_find(evaluator->monitors, name);
    if (measure->monitor)
        measure->metric = describe_monitor(measure->monitor);
    return measure->monitor || metric_find(evaluator->epoch, name, &measure->metric, &ignored) >= 0;
}

static int describe(struct evaluator *evaluator, const char *name, struct measure *measure,
                    struct reason *why) {
    if (describe_present(evaluator, name, measure))
        return 0;
    int r = monitors_check_name(evaluator->monitors, evaluator->epoch, name, why);
    if (r < 0)
        return r;
    char **kept = table_append(&evaluator->texts, 1);
    if (kept)
        *kept = strdup(name);
    if (!kept || !*kept)
        return reason_set(why, -ENOMEM, "out of memory");
    measure->metric = (struct metric){ .name = *kept, .help = "", .unit = UNIT_COUNT, .unit_label = "" };
    return 0;
}

static void bind_step(const struct evaluator *evaluator, sheet_ref sheet, step_ref step,
                      struct measure *measure) {
    const struct step *planned = plan_step_at(evaluator, step);

    measure->metric.missing = planned->absence == QUALITY_UNSUPPORTED ? planned->cause : NULL;
    measure->mismatch = planned->absence == QUALITY_UNDEFINED ? planned->cause : NULL;
    measure->query = plan_sheet_at(evaluator, sheet)->query;
    measure->step = (uint32_t)step;
    measure->readings = planned->readings;
}

int evaluator_measure(struct evaluator *evaluator, const struct grouping *grouping, const char *name,
                      struct measure *ret, struct reason *why) {
    struct measure measure = { .evaluator = evaluator };
    sheet_ref sheet = 0;
    step_ref step = 0;

    int r = describe(evaluator, name, &measure, why);
    if (r < 0)
        return r;
    if (plan_sheet(evaluator, grouping, true, &sheet) < 0 || plan_name(evaluator, sheet, name, &step) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    bind_step(evaluator, sheet, step, &measure);
    *ret = measure;
    return 0;
}

int evaluator_measure_expression(struct evaluator *evaluator, const struct grouping *grouping,
                                 const struct monitor *expression, struct measure *ret) {
    const struct forest *forest = &evaluator->monitors->forest;
    const struct node *root = forest_node(forest, expression->root);
    struct measure measure = { .evaluator = evaluator };
    sheet_ref sheet = 0;
    step_ref step = 0;

    if (root->kind != NODE_NAME ||
        !describe_present(evaluator, names_get(&forest->names, root->name), &measure))
        measure.metric = describe_monitor(expression);
    if (plan_sheet(evaluator, grouping, true, &sheet) < 0 ||
        plan_expression(evaluator, sheet, expression, &step) < 0)
        return -ENOMEM;
    bind_step(evaluator, sheet, step, &measure);
    *ret = measure;
    return 0;
}

bool measure_looks_back(const struct measure *measure) {
    return plan_step_at(measure->evaluator, measure->step)->looks_back;
}

static int list_one(struct evaluator *evaluator, const char *name, const struct monitor *monitor,
                    struct table *measures) {
    struct grouping grouping = { 0 };
    struct measure measure;
    struct reason why;

    if (monitor && monitor->has_level)
        grouping = (struct grouping){ 1, { monitor->level } };
    int r = evaluator_measure(evaluator, &grouping, name, &measure, &why);
    return r < 0 ? r : table_extend(measures, &measure, 1);
}

int evaluator_list(struct evaluator *evaluator, struct table *measures) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < metric_count(evaluator->epoch); i++) {
        const char *name = metric_at(evaluator->epoch, i).name;
        if (!monitors_find(evaluator->monitors, name))
            r = list_one(evaluator, name, NULL, measures);
    }
    TABLE_FOREACH(const struct monitor, monitor, &evaluator->monitors->all)
        if (r >= 0)
            r = list_one(evaluator, monitor->name, monitor, measures);
    return r;
}

double evaluator_memory_s(const struct evaluator *evaluator) {
    double longest = 0;

    TABLE_FOREACH(const struct step, step, &evaluator->steps)
        if (step->history)
            longest = fmax(longest, fmax(step->window_s, ns_to_seconds(evaluator->interval_ns)));
        else if (step->suspects)
            longest = fmax(longest, SUSPECT_SAMPLES * ns_to_seconds(evaluator->interval_ns));
    return longest;
}

bool evaluator_tells_threads_apart(const struct evaluator *evaluator) {
    TABLE_FOREACH(const struct sheet, sheet, &evaluator->sheets)
        if (grouping_has(&sheet->grouping, (struct dimension){ .kind = DIMENSION_THREAD }) ||
            grouping_has(&sheet->grouping, (struct dimension){ .kind = DIMENSION_PROCESS }) ||
            grouping_has(&sheet->grouping, (struct dimension){ .kind = DIMENSION_WAKER_THREAD }) ||
            grouping_has(&sheet->grouping, (struct dimension){ .kind = DIMENSION_WAKER_PROCESS }))
            return true;
    return false;
}

void evaluator_forget(struct evaluator *evaluator) {
    TABLE_FOREACH(struct step, step, &evaluator->steps)
        if (step->history)
            history_forget(step->history);
        else if (step->suspects)
            suspects_forget(step->suspects);
}

struct value measure_value(const struct measure *measure, size_t group) {
    return plan_cell(measure->evaluator, measure->step, group);
}

const struct work_row *measure_suspect(const struct measure *measure, const struct frame *frame,
                                       size_t group) {
    const struct step *step = plan_step_at(measure->evaluator, measure->step);
    return step->suspects ? suspects_find(step->suspects, frame, query_group_identity(measure->query, group))
                          : NULL;
}

double measure_window_s(const struct measure *measure) {
    return plan_step_at(measure->evaluator, measure->step)->longest_window_s;
}
