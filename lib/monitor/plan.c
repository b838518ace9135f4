/* Turns expressions into steps, for one machine. */
#include "lib/monitor/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "lib/monitor/levels.h"

/* Where an expression is evaluated. */
struct context {
    sheet_ref sheet;
    sheet_ref narrowing; /* those of its dimensions that act as a filter on the monitors it uses */
};

struct bound_monitor {
    const struct monitor *monitor;
    struct context context;
    step_ref step;
};

struct table plan_no_monitors(void) {
    return TABLE_OF(struct bound_monitor, step);
}

static struct grouping grouping_of(const struct evaluator *evaluator, sheet_ref sheet) {
    return plan_sheet_at(evaluator, sheet)->grouping;
}

int plan_sheet(struct evaluator *evaluator, const struct grouping *grouping, bool computed, sheet_ref *ret) {
    struct sheet added = { .grouping = *grouping, .identities = ARRAY_OF(uint64_t) };

    for (*ret = 0; *ret < evaluator->sheets.count; ++*ret)
        if (grouping_equal(&plan_sheet_at(evaluator, *ret)->grouping, grouping))
            break;
    if (*ret == evaluator->sheets.count && table_extend(&evaluator->sheets, &added, 1) < 0)
        return -ENOMEM;
    struct sheet *sheet = plan_sheet_at(evaluator, *ret);
    if (!computed || sheet->query)
        return 0;
    int r = query_new(&sheet->grouping, &sheet->query);
    if (r >= 0 && evaluator->is_lean)
        query_make_lean(sheet->query);
    return r;
}

static int add_step(struct evaluator *evaluator, const struct step *wanted, step_ref *ret) {
    size_t known = evaluator->steps.count;
    struct step *step = table_upsert(&evaluator->steps, wanted);

    if (!step)
        return -ENOMEM;
    if (evaluator->steps.count > known)
        *step = *wanted;
    *ret = table_position(&evaluator->steps, step);
    return 0;
}

static int add_absence(struct evaluator *evaluator, sheet_ref sheet, enum quality absence, const char *cause,
                       step_ref *ret) {
    struct step step = { STEP_CONSTANT,      sheet,         .number = absence, .text = cause,
                         .absence = absence, .cause = cause };
    return add_step(evaluator, &step, ret);
}

PRINTF_LIKE(5, 6)
static int explain_absence(struct evaluator *evaluator, sheet_ref sheet, enum quality absence, step_ref *ret,
                           const char *format, ...) {
    char **cause = table_append(&evaluator->texts, 1);
    struct reason text;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text.text, sizeof(text.text), format, arguments);
    va_end(arguments);
    if (cause)
        *cause = strdup(text.text);
    return cause && *cause ? add_absence(evaluator, sheet, absence, *cause, ret) : -ENOMEM;
}

static unsigned operand_count(const struct step *step) {
    return step->function ? step->function->operands : 1;
}

/* The operand that keeps the step from ever having a value, or NULL. */
static const struct step *absent_operand(const struct evaluator *evaluator, const struct step *step) {
    unsigned count = operand_count(step);
    /* A choice between its last two operands needs only one of them. */
    unsigned needed = step->function && step->function->choose ? count - 2 : count;
    const struct step *worst = NULL;
    bool has_alternative = false;

    for (unsigned i = needed; i < count; i++)
        has_alternative |= !plan_step_at(evaluator, step->operands[i])->absence;
    for (unsigned i = 0; i < (has_alternative ? needed : count); i++) {
        const struct step *operand = plan_step_at(evaluator, step->operands[i]);
        if (operand->absence > (worst ? worst->absence : QUALITY_EXACT))
            worst = operand;
    }
    return worst;
}

static int add_derived(struct evaluator *evaluator, struct step *step, step_ref *ret) {
    const struct step *absent = absent_operand(evaluator, step);

    step->looks_back = step->kind == STEP_OVER || step->kind == STEP_SUSPECTS;
    step->longest_window_s = step->window_s;
    for (unsigned i = 0; i < operand_count(step); i++) {
        step->readings |= plan_step_at(evaluator, step->operands[i])->readings;
        step->looks_back |= plan_step_at(evaluator, step->operands[i])->looks_back;
        step->longest_window_s =
            MAX(step->longest_window_s, plan_step_at(evaluator, step->operands[i])->longest_window_s);
    }
    return absent ? add_absence(evaluator, step->sheet, absent->absence, absent->cause, ret)
                  : add_step(evaluator, step, ret);
}

static int add_linked(struct evaluator *evaluator, struct step step, struct link wanted, step_ref *ret) {
    struct link *link = table_upsert(&evaluator->links, &wanted);

    if (!link)
        return -ENOMEM;
    if (link->holders.row_size == 0)
        link->holders = link->firsts = link->nexts = ARRAY_OF(uint32_t);
    step.link = table_position(&evaluator->links, link);
    return add_derived(evaluator, &step, ret);
}

static int add_lookup(struct evaluator *evaluator, struct link link, step_ref outer, step_ref *ret) {
    *ret = outer;
    if (link.inner == link.outer && !link.object)
        return 0;
    return add_linked(evaluator, (struct step){ STEP_LOOKUP, link.inner, .operands = { outer } }, link, ret);
}

/* 1 with the context of the level's objects, 0 with a step that says why there is none. */
static int enter_level(struct evaluator *evaluator, sheet_ref from, struct grouping narrowing,
                       struct dimension level, struct context *inner, step_ref *ret) {
    struct grouping grouping = narrowing;

    if (level.kind == DIMENSION_LEVEL && topology_count(evaluator->epoch->topology, level.level) == 0)
        return explain_absence(evaluator, from, QUALITY_UNSUPPORTED, ret, "this machine has no %s",
                               dimension_name(level));
    if (!dimension_equal(level, LEVEL_MACHINE) && grouping_add(&grouping, level) < 0)
        return explain_absence(evaluator, from, QUALITY_UNDEFINED, ret,
                               "it would take more than %d dimensions", DIMENSIONS_MAX);
    if (plan_sheet(evaluator, &narrowing, false, &inner->narrowing) < 0 ||
        plan_sheet(evaluator, &grouping, true, &inner->sheet) < 0)
        return -ENOMEM;
    return 1;
}

/* The same for a level whose objects must hold the context's rows, unless it is about one object. */
static int enter_holders(struct evaluator *evaluator, struct context context, struct dimension level,
                         bool anywhere, struct context *inner, step_ref *ret) {
    struct grouping rows = grouping_of(evaluator, context.sheet);
    struct grouping narrowing = grouping_of(evaluator, context.narrowing);

    int r = enter_level(evaluator, context.sheet, grouping_beside(&narrowing, level), level, inner, ret);
    if (r <= 0 || anywhere || grouping_lies_within(&rows, level, evaluator->epoch->topology))
        return r;
    return explain_absence(evaluator, context.sheet, QUALITY_UNDEFINED, ret,
                           "it takes rows that each lie within one %s", dimension_name(level));
}

static int plan_node(struct evaluator *evaluator, struct context context, node_ref position, step_ref *ret);

static int plan_body(struct evaluator *evaluator, struct context context, const struct monitor *monitor,
                     step_ref *ret) {
    struct bound_monitor key = { .monitor = monitor, .context = context };
    struct bound_monitor *bound = table_find(&evaluator->bound, &key);

    if (bound) {
        *ret = bound->step;
        return 0;
    }
    int r = plan_node(evaluator, context, monitor->root, ret);
    bound = r < 0 ? NULL : table_upsert(&evaluator->bound, &key);
    if (!bound)
        return -ENOMEM;
    bound->step = *ret;
    return 0;
}

/* In a view, a monitor of one object shows in that object's rows alone. */
static int plan_monitor(struct evaluator *evaluator, struct context context, const struct monitor *monitor,
                        bool in_view, step_ref *ret) {
    const struct topology *topology = evaluator->epoch->topology;
    struct grouping rows = grouping_of(evaluator, context.sheet);
    struct link link = { .inner = context.sheet };
    struct context inner = { 0 };

    if (!monitor->placed)
        return plan_body(evaluator, context, monitor, ret);
    if (monitor->object != EVERY_OBJECT) {
        link.object = topology_numbered(topology, monitor->level.level, monitor->object);
        link.only_within = in_view && grouping_lies_within(&rows, monitor->level, topology);
        if (!link.object)
            return explain_absence(evaluator, context.sheet, QUALITY_UNSUPPORTED, ret,
                                   "this machine has no %s:%" PRIu64, dimension_name(monitor->level),
                                   monitor->object);
    }
    int r = enter_holders(evaluator, context, monitor->level, link.object != NULL, &inner, ret);
    if (r <= 0)
        return r;
    link.outer = inner.sheet;
    r = plan_body(evaluator, inner, monitor, ret);
    return r < 0 ? r : add_lookup(evaluator, link, *ret, ret);
}

static int plan_metric(struct evaluator *evaluator, sheet_ref sheet, const char *name, step_ref *ret) {
    struct step step = { .kind = STEP_METRIC, .sheet = sheet };
    struct reason ignored;

    if (metric_find(evaluator->epoch, name, &step.metric, &ignored) < 0)
        return explain_absence(evaluator, sheet, QUALITY_UNSUPPORTED, ret, "%s is not being collected", name);
    if (step.metric.missing)
        return add_absence(evaluator, sheet, QUALITY_UNSUPPORTED, step.metric.missing, ret);
    step.text = step.metric.name;
    metric_prepare(&step.metric, plan_sheet_at(evaluator, sheet)->query);
    if (step.metric.series && step.metric.series->kind != SERIES_COUNTER)
        step.readings = step.metric.series->per_cgroup ? READS_CGROUPS : READS_CGROUPS | READS_OBJECTS;
    return add_step(evaluator, &step, ret);
}

static int plan_parent(struct evaluator *evaluator, struct context context, const struct node *node,
                       step_ref *ret) {
    struct grouping rows = grouping_of(evaluator, context.sheet);
    struct dimension level =
        node->has_level ? node->level : grouping_parent(&rows, evaluator->epoch->topology);
    struct context inner = { 0 };

    int r = enter_holders(evaluator, context, level, false, &inner, ret);
    if (r <= 0)
        return r;
    r = plan_node(evaluator, inner, node->operands[0], ret);
    return r < 0 ? r
                 : add_lookup(evaluator, (struct link){ .inner = context.sheet, .outer = inner.sheet }, *ret,
                              ret);
}

static int plan_across(struct evaluator *evaluator, struct context context, const struct node *node,
                       step_ref *ret) {
    struct grouping rows = grouping_of(evaluator, context.sheet);
    struct dimension level = node->has_level ? node->level : grouping_parts(&rows);
    struct step step = { STEP_ACROSS, context.sheet, node->function, .number = node->number };
    struct context inner = { 0 };
    struct grouping beside = grouping_beside(&rows, level);

    /* The last dimension says whether a row is an object, and the machine always is one. */
    if (beside.count > 0 && dimension_equal(level, LEVEL_MACHINE))
        (void)grouping_add(&beside, level);
    int r = enter_level(evaluator, context.sheet, beside, level, &inner, ret);
    if (r <= 0)
        return r;
    for (size_t i = 0; level.kind == DIMENSION_LEVEL && i < rows.count; i++) {
        struct dimension by = rows.dimensions[i];
        if (by.kind == DIMENSION_LEVEL && !level_encloses(evaluator->epoch->topology, by.level, level.level))
            return explain_absence(evaluator, context.sheet, QUALITY_UNDEFINED, ret,
                                   "on this machine, not every %s lies within one %s", dimension_name(level),
                                   dimension_name(by));
    }
    for (size_t i = 0; level.kind != DIMENSION_LEVEL && i < rows.count; i++) {
        struct dimension by = rows.dimensions[i];
        if (!dimension_equal(by, level) && level_may_enclose(level, by))
            return explain_absence(evaluator, context.sheet, QUALITY_UNDEFINED, ret,
                                   "a %s does not lie within one %s", dimension_name(level),
                                   dimension_name(by));
    }
    r = plan_node(evaluator, inner, node->operands[0], &step.operands[0]);
    return r < 0 ? r
                 : add_linked(evaluator, step, (struct link){ .inner = inner.sheet, .outer = context.sheet },
                              ret);
}

static int add_history(struct evaluator *evaluator, const struct node *node, step_ref position) {
    struct step *step = plan_step_at(evaluator, position);

    if (step->absence || step->history)
        return 0;
    int r = history_new(node, evaluator->interval_ns, &step->history);
    if (r != -E2BIG) {
        plan_sheet_at(evaluator, step->sheet)->needs_identities = true;
        return r;
    }
    step->absence = QUALITY_UNSUPPORTED;
    step->cause = "its window passes the limit of 10,000 intervals; use a longer interval";
    return 0;
}

/* All questions about one value share the samples that the first of them, the confidence, gathers. */
static int add_comparison(struct evaluator *evaluator, struct step step, step_ref *ret) {
    struct grouping rows = grouping_of(evaluator, step.sheet);
    struct step first = { STEP_SUSPECTS, step.sheet, function_find_pointwise("suspect_confidence"),
                          .operands = { step.operands[0] } };

    if (!suspects_suits(&rows))
        return explain_absence(evaluator, step.sheet, QUALITY_UNDEFINED, ret,
                               "it takes rows of tasks, such as those of --by process,core");
    int r = add_derived(evaluator, &first, ret);
    if (r < 0 || plan_step_at(evaluator, *ret)->absence)
        return r;
    struct step *owner = plan_step_at(evaluator, *ret);
    if (!owner->suspects && suspects_new(&rows, &owner->suspects) < 0)
        return -ENOMEM;
    plan_sheet_at(evaluator, step.sheet)->needs_identities = true;
    (void)suspects_column(owner->suspects, step.operands[0]);

    if (step.function == first.function)
        return 0;

    int column = suspects_column(owner->suspects, step.operands[step.function->operands - 1]);
    if (column < 0)
        return explain_absence(evaluator, step.sheet, QUALITY_UNSUPPORTED, ret,
                               "at most %d values can be compared under one suspect", SUSPECT_COLUMNS_MAX);
    step.kind = STEP_SUSPECTS;
    step.operands[OPERANDS_MAX - 1] = *ret; /* so that the sample is taken first */
    step.suspects = owner->suspects;
    step.suspects_column = (unsigned)column;
    return add_derived(evaluator, &step, ret);
}

static int plan_node(struct evaluator *evaluator, struct context context, node_ref position, step_ref *ret) {
    const struct forest *forest = &evaluator->monitors->forest;
    const struct node *node = forest_node(forest, position);
    struct step step = { STEP_CONSTANT, context.sheet, node->function, .number = node->number,
                         .window_s = node->window_s };

    if (node->kind == NODE_NUMBER)
        return add_step(evaluator, &step, ret);
    if (node->kind == NODE_PARENT)
        return plan_parent(evaluator, context, node, ret);
    if (node->kind == NODE_ACROSS)
        return plan_across(evaluator, context, node, ret);
    if (node->kind == NODE_NAME) {
        const char *name = names_get(&forest->names, node->name);
        const struct monitor *monitor = monitors_find(evaluator->monitors, name);
        return monitor ? plan_monitor(evaluator, context, monitor, false, ret)
                       : plan_metric(evaluator, context.sheet, name, ret);
    }
    step.kind = node->kind == NODE_OVER ? STEP_OVER : STEP_POINTWISE;
    for (unsigned i = 0; i < node->operand_count; i++)
        if (plan_node(evaluator, context, node->operands[i], &step.operands[i]) < 0)
            return -ENOMEM;
    if (node->function->question)
        return add_comparison(evaluator, step, ret);
    int r = add_derived(evaluator, &step, ret);
    return r >= 0 && node->kind == NODE_OVER ? add_history(evaluator, node, *ret) : r;
}

int plan_expression(struct evaluator *evaluator, sheet_ref sheet, const struct monitor *monitor,
                    step_ref *ret) {
    struct context context = { .sheet = sheet, .narrowing = sheet };

    if (monitor->is_misled)
        return explain_absence(evaluator, sheet, QUALITY_UNSUPPORTED, ret,
                               "it uses a name that your monitors have put on another level");
    /* To a monitor of any row, the view's dimensions are its own: its parent is all of the machine. */
    if (!monitor->placed && plan_sheet(evaluator, &(struct grouping){ 0 }, false, &context.narrowing) < 0)
        return -ENOMEM;
    return plan_monitor(evaluator, context, monitor, true, ret);
}

int plan_name(struct evaluator *evaluator, sheet_ref sheet, const char *name, step_ref *ret) {
    const struct monitor *monitor = monitors_find(evaluator->monitors, name);
    return monitor ? plan_expression(evaluator, sheet, monitor, ret)
                   : plan_metric(evaluator, sheet, name, ret);
}
