#include "tui/commands/list_metrics.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "lib/monitor/evaluator.h"
#include "tui/output/json.h"
#include "tui/output/records.h"
#include "tui/source/source.h"

static bool matches(const struct metric *metric, const char *pattern) {
    return !pattern || strcasestr(metric->name, pattern) || strcasestr(metric->help, pattern) ||
           fnmatch(pattern, metric->name, FNM_CASEFOLD) == 0;
}

static json_t *text_or_null(const char *text) {
    return text && *text ? json_text(text) : json_null();
}

static const char *kind_of(const struct measure *measure) {
    const struct series *series = measure->metric.series;
    return measure->monitor ? "monitor" : !series ? "built-in" : *series->event ? "event" : "reading";
}

static json_t *describe(const struct measure *measure) {
    static const char *const units[] = { [UNIT_COUNT] = "", [UNIT_SECONDS] = "s", [UNIT_SHARE] = "share" };
    const struct metric *metric = &measure->metric;
    const struct monitor *monitor = measure->monitor;
    const char *reason = metric->missing ? metric->missing : measure->mismatch;
    char level[64] = "any";

    if (monitor && monitor->has_level)
        snprintf(level, sizeof(level), "%s", dimension_name(monitor->level));
    if (monitor && monitor->object != EVERY_OBJECT)
        snprintf(level + strlen(level), sizeof(level) - strlen(level), ":%" PRIu64, monitor->object);
    return json_pack("{so ss ss so sb so so so}", "name", json_text(metric->name), "kind", kind_of(measure),
                     "on", level, "unit",
                     text_or_null(metric->unit == UNIT_NUMBER ? metric->unit_label : units[metric->unit]),
                     "available", reason == NULL, "description", json_text(metric->help), "value",
                     text_or_null(monitor ? config_value(monitor->section, "value") : NULL), "reason",
                     text_or_null(reason));
}

int list_metrics(const struct options *options, const char *pattern) {
    enum field_place details = pattern ? PLACE_BELOW : PLACE_NOWHERE;
    const struct record_field fields[] = {
        { .name = "name" },
        { .name = "kind" },
        { .name = "on" },
        { .name = "unit" },
        { .name = "available" },
        { .name = "description" },
        { "value", .place = details },
        { "reason", .place = details },
        { 0 },
    };
    CLEANUP(source_freep) struct source *source = NULL;
    CLEANUP(evaluator_freep) struct evaluator *evaluator = NULL;
    CLEANUP(table_release) struct table measures = ARRAY_OF(struct measure);
    json_auto_t *records = json_array();

    int r = source_open(options, &source);
    if (r < 0)
        return r;
    const struct epoch *epoch = source_epoch(source);
    r = evaluator_new(options->definitions.monitors, epoch, epoch->interval_ns, &evaluator);
    if (r >= 0)
        r = evaluator_list(evaluator, &measures);
    TABLE_FOREACH(const struct measure, measure, &measures)
        if (r >= 0 && matches(&measure->metric, pattern) &&
            json_array_append_new(records, describe(measure)) < 0)
            r = -ENOMEM;
    if (r < 0)
        return log_errno(r, "cannot list the metrics");
    if (pattern && json_array_size(records) == 0)
        log_notice("no metric matches '%s'", pattern);
    return records_write(records, "metrics", fields, &options->output);
}
