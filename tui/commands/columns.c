#include "tui/commands/columns.h"

#include <string.h>
#include <strings.h>

#include "lib/monitor/levels.h"

/* What a view has to keep whole for a metric to mean something. */
enum view_trait {
    VIEW_VICTIMS = 1 << 0,    /* not split by culprit */
    VIEW_HISTOGRAMS = 1 << 1, /* not narrowed to single tasks */
    VIEW_WHOLE_CPUS = 1 << 2, /* neither split nor filtered by task */
    VIEW_WAKERS = 1 << 3,     /* split by waker, which leaves nothing but wakeups */
    VIEW_REGIONS = 1 << 4,
};

static const struct default_metric {
    const char *name;
    unsigned needs;
} defaults[] = {
    { "run_s", VIEW_VICTIMS },         { "idle_s", VIEW_WHOLE_CPUS },
    { "busy", VIEW_VICTIMS },          { "wait_s", 0 },
    { "sleep_s", VIEW_REGIONS },       { "instances", VIEW_REGIONS },
    { "wait_p99_s", VIEW_HISTOGRAMS }, { "wait_max_s", VIEW_VICTIMS },
    { "switches", VIEW_VICTIMS },      { "preemptions", VIEW_VICTIMS },
    { "migrations", VIEW_VICTIMS },    { "page-faults", VIEW_VICTIMS },
    { "ipc", VIEW_VICTIMS },           { "wakeups_cpu", VIEW_WAKERS },
    { "wakeups_core", VIEW_WAKERS },   { "wakeups_llc", VIEW_WAKERS },
    { "wakeups_numa", VIEW_WAKERS },
};

static bool selects_tasks(const struct options *options) {
    return filter_selects_tasks(&options->filter) || options->span.command;
}

static unsigned view_traits(const struct options *options) {
    unsigned traits = VIEW_VICTIMS;

    if (options->filter.pids.count == 0)
        traits |= VIEW_HISTOGRAMS;
    if (!selects_tasks(options))
        traits |= VIEW_WHOLE_CPUS;
    for (size_t i = 0; i < options->grouping.count; i++) {
        struct dimension dimension = options->grouping.dimensions[i];
        if (dimension_is_counterpart(dimension))
            return dimension_is_waker(dimension) ? VIEW_WAKERS : 0;
        if (!dimension_is_place(dimension))
            traits &= ~(unsigned)VIEW_WHOLE_CPUS;
        if (dimension.kind == DIMENSION_PROCESS || dimension.kind == DIMENSION_THREAD ||
            dimension.kind == DIMENSION_COMMAND || dimension.kind == DIMENSION_RANK)
            traits &= ~(unsigned)VIEW_HISTOGRAMS;
        if (dimension.kind == DIMENSION_REGION)
            traits = (traits | VIEW_REGIONS) & ~(unsigned)VIEW_HISTOGRAMS;
    }
    return traits;
}

struct grouping columns_grouping(const struct options *options) {
    struct grouping grouping = options->grouping;

    TABLE_FOREACH(char *, name, &options->metrics) {
        const struct monitor *monitor = monitors_find(options->definitions.monitors, *name);
        if (options->grouping.count == 0 && monitor && monitor->has_level &&
            monitor->object == EVERY_OBJECT && !dimension_equal(monitor->level, LEVEL_MACHINE))
            (void)grouping_add(&grouping, monitor->level);
    }
    return grouping;
}

/*
 * A metric that is already there keeps its place. An event's column is spelled as it was with -e, whatever
 * the daemon calls it.
 */
static int add_column(struct table *columns, const struct options *options, struct evaluator *evaluator,
                      const char *name, bool asked_for) {
    struct grouping grouping = columns_grouping(options);
    struct column *column = NULL;
    struct measure measure;
    struct reason why;

    int r = evaluator_measure(evaluator, &grouping, name, &measure, &why);
    if (r < 0)
        return log_error(r == -ENOENT ? ERROR_USAGE : r, "%s", why.text);
    const char *shown = measure.metric.name;
    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (strcasecmp(event->name, name) == 0)
            shown = event->name;
    TABLE_FOREACH(struct column, earlier, columns)
        if (strcasecmp(earlier->name, shown) == 0)
            column = earlier;
    if (!column)
        column = table_append(columns, 1);
    if (column) {
        free(column->name);
        *column = (struct column){ .name = strdup(shown), .asked_for = asked_for, .measure = measure };
    }
    return column && column->name ? 0 : log_errno(-ENOMEM, "cannot add the column %s", name);
}

static int add_function_defaults(struct table *columns, const struct options *options,
                                 struct evaluator *evaluator) {
    int r = add_column(columns, options, evaluator, "run_s", false);
    if (r >= 0)
        r = add_column(columns, options, evaluator, "run_share", false);
    /* As if asked for, so that a notice says why there are none. */
    return r < 0 ? r : add_column(columns, options, evaluator, "samples", true);
}

static int add_defaults(struct table *columns, const struct options *options, struct evaluator *evaluator) {
    unsigned traits = view_traits(options);
    int r = 0;

    if (traits & VIEW_VICTIMS && grouping_has_functions(&options->grouping))
        return add_function_defaults(columns, options, evaluator);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(defaults); i++)
        if (!(defaults[i].needs & ~traits) && !(traits & VIEW_WAKERS & ~defaults[i].needs))
            r = add_column(columns, options, evaluator, defaults[i].name, false);
    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (r >= 0 && (traits & VIEW_VICTIMS))
            r = add_column(columns, options, evaluator, event->name, true);
    return r;
}

/* A reader that goes by CSV's header would take one column for the other. */
static bool is_taken_in_csv(const char *name, const struct options *options) {
    struct grouping grouping = columns_grouping(options);

    for (size_t i = 0; i < grouping.count; i++)
        if (strcasecmp(name, dimension_name(grouping.dimensions[i])) == 0)
            return true;
    if (grouping_has_functions(&grouping) &&
        (strcasecmp(name, "binary") == 0 || strcasecmp(name, "file") == 0 || strcasecmp(name, "line") == 0))
        return true;
    return strcasecmp(name, "start") == 0;
}

int columns_choose(struct table *columns, const struct options *options, struct evaluator *evaluator) {
    int r = options->metrics.count ? 0 : add_defaults(columns, options, evaluator);

    TABLE_FOREACH(char *, name, &options->metrics)
        if (r >= 0)
            r = add_column(columns, options, evaluator, *name, true);
    if (r < 0)
        return r;
    TABLE_FOREACH(struct column, column, columns) {
        if (options->output.format == FORMAT_CSV && is_taken_in_csv(column->name, options))
            return log_error(ERROR_USAGE, "CSV already has a column '%s'; give the metric another name",
                             column->name);
        if (column->asked_for && column->measure.metric.missing)
            log_notice("%s is unsupported: %s", column->name, column->measure.metric.missing);
        if (column->asked_for && column->measure.mismatch)
            log_notice("%s is undefined for these rows: %s", column->name, column->measure.mismatch);
        if (column->measure.readings & READS_OBJECTS && selects_tasks(options))
            log_notice("%s: a reading of the hardware covers all tasks, not only those selected",
                       column->name);
    }
    return 0;
}

int columns_refresh(struct table *columns, const struct options *options, struct evaluator *evaluator) {
    struct grouping grouping = columns_grouping(options);

    TABLE_FOREACH(struct column, column, columns) {
        struct reason why;
        if (evaluator_measure(evaluator, &grouping, column->name, &column->measure, &why) < 0)
            return log_error(-ENOENT, "the daemon no longer measures %s", column->name);
    }
    return 0;
}

void columns_release(struct table *columns) {
    TABLE_FOREACH(struct column, column, columns)
        free(column->name);
    table_release(columns);
}
