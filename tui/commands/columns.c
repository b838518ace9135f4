#include "tui/commands/columns.h"

#include <string.h>
#include <strings.h>

/* What a view has to keep whole for a metric to mean something. */
enum view_trait {
    VIEW_VICTIMS = 1 << 0,    /* not split by culprit */
    VIEW_HISTOGRAMS = 1 << 1, /* not narrowed to single tasks */
    VIEW_WHOLE_CPUS = 1 << 2, /* neither split nor filtered by task */
};

static const struct default_metric {
    const char *name;
    unsigned needs;
} defaults[] = {
    { "run_s", VIEW_VICTIMS },         { "idle_s", VIEW_WHOLE_CPUS },
    { "busy", VIEW_VICTIMS },          { "wait_s", 0 },
    { "wait_p99_s", VIEW_HISTOGRAMS }, { "wait_max_s", VIEW_VICTIMS },
    { "switches", VIEW_VICTIMS },      { "preemptions", VIEW_VICTIMS },
    { "migrations", VIEW_VICTIMS },    { "page-faults", VIEW_VICTIMS },
    { "ipc", VIEW_VICTIMS },
};

static unsigned view_traits(const struct options *options) {
    unsigned traits = VIEW_VICTIMS;

    if (options->filter.pids.count == 0)
        traits |= VIEW_HISTOGRAMS;
    if (!filter_selects_tasks(&options->filter) && !options->span.command)
        traits |= VIEW_WHOLE_CPUS;
    for (size_t i = 0; i < options->grouping.count; i++) {
        struct dimension dimension = options->grouping.dimensions[i];
        if (dimension_is_culprit(dimension))
            return 0;
        if (!dimension_is_place(dimension))
            traits &= ~(unsigned)VIEW_WHOLE_CPUS;
        if (dimension.kind == DIMENSION_PROCESS || dimension.kind == DIMENSION_THREAD ||
            dimension.kind == DIMENSION_COMMAND)
            traits &= ~(unsigned)VIEW_HISTOGRAMS;
    }
    return traits;
}

/* A metric that is already there keeps its place, and takes the new name. */
static int add_column(struct table *columns, const struct metric *metric, const char *name, bool asked_for) {
    struct column *column = NULL;

    TABLE_FOREACH(struct column, earlier, columns)
        if (strcasecmp(earlier->name, name) == 0)
            column = earlier;
    if (!column)
        column = table_append(columns, 1);
    if (column) {
        free(column->name);
        *column = (struct column){ .name = strdup(name), .asked_for = asked_for, .metric = *metric };
    }
    return column && column->name ? 0 : log_errno(-ENOMEM, "cannot add the column %s", name);
}

/* An event's column is spelled as it was with -e, whatever the daemon calls it. */
static int add_asked_for(struct table *columns, const struct options *options, const struct epoch *epoch,
                         const char *name) {
    struct reason why = { "" };
    struct metric metric;

    if (metric_find(epoch, name, &metric, &why) < 0)
        return log_error(ERROR_USAGE, "%s", why.text);
    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (strcasecmp(event->name, name) == 0)
            return add_column(columns, &metric, event->name, true);
    return add_column(columns, &metric, metric.name, true);
}

static int add_defaults(struct table *columns, const struct options *options, const struct epoch *epoch) {
    unsigned traits = view_traits(options);
    int r = 0;

    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(defaults); i++) {
        struct reason why;
        struct metric metric;
        if (!(defaults[i].needs & ~traits) && metric_find(epoch, defaults[i].name, &metric, &why) >= 0)
            r = add_column(columns, &metric, metric.name, false);
    }
    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (r >= 0 && (traits & VIEW_VICTIMS))
            r = add_asked_for(columns, options, epoch, event->name);
    return r;
}

int columns_choose(struct table *columns, const struct options *options, const struct epoch *epoch) {
    int r = options->metrics.count ? 0 : add_defaults(columns, options, epoch);

    TABLE_FOREACH(char *, name, &options->metrics)
        if (r >= 0)
            r = add_asked_for(columns, options, epoch, *name);
    if (r < 0)
        return r;
    TABLE_FOREACH(struct column, column, columns)
        if (column->asked_for && column->metric.missing)
            log_notice("%s is unsupported: %s", column->name, column->metric.missing);
    return 0;
}

int columns_refresh(struct table *columns, const struct epoch *epoch) {
    TABLE_FOREACH(struct column, column, columns) {
        struct reason why;
        if (metric_find(epoch, column->name, &column->metric, &why) < 0)
            return log_error(-ENOENT, "the daemon no longer measures %s", column->name);
    }
    return 0;
}

void columns_release(struct table *columns) {
    TABLE_FOREACH(struct column, column, columns)
        free(column->name);
    table_release(columns);
}
