#include <errno.h>
#include <math.h>

#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"
#include "lib/query/code.h"
#include "tui/output/json.h"
#include "tui/output/report.h"
#include "tui/output/units.h"

/* Jansson's setters return -1 when given NULL, so failures are gathered with | and checked once. */

static json_t *key_to_json(struct key key, struct dimension dimension) {
    if (key.type == KEY_NONE)
        return json_null();
    if (key.type == KEY_TEXT)
        return json_text(key.text);
    return dimension.kind == DIMENSION_USER ? json_text(user_name(key.number))
                                            : json_integer((json_int_t)key.number);
}

/* A process or a thread in the same key then takes `name` for itself. */
static int put_cgroup_name(json_t *row, struct key key, struct dimension dimension) {
    bool is_culprit = dimension_is_culprit(dimension);
    char label[CGROUP_LABEL_SIZE];

    if (key.type != KEY_TEXT || !*cgroup_label(key.text, label))
        return 0;
    if (dimension_is_waker(dimension))
        return json_put(row, "waker_name", json_text(label)) |
               json_put(row, "waker_cgroup_name", json_text(label));
    return json_put(row, is_culprit ? "culprit_name" : "name", json_text(label)) |
           json_put(row, is_culprit ? "culprit_cgroup_name" : "cgroup_name", json_text(label));
}

static int put_keys(json_t *row, const struct query *query, size_t group) {
    const struct grouping *grouping = query_grouping(query);
    json_auto_t *keys = json_object();
    const char *name = NULL;
    const char *culprit_name = NULL;
    const char *waker_name = NULL;
    int failed = json_object_set(row, "key", keys);

    for (size_t i = 0; i < grouping->count; i++) {
        struct dimension dimension = grouping->dimensions[i];
        struct key key = query_key(query, group, i);

        failed |= json_put(keys, dimension_name(dimension), key_to_json(key, dimension));
        if (dimension_is_cgroup(dimension))
            failed |= put_cgroup_name(row, key, dimension);
        else if (dimension.kind == DIMENSION_CULPRIT_PROCESS)
            culprit_name = key.name;
        else if (key.name && dimension_is_waker(dimension) &&
                 (!waker_name || dimension.kind == DIMENSION_WAKER_THREAD))
            waker_name = key.name;
        else if (key.name && !dimension_is_counterpart(dimension) &&
                 (!name || dimension.kind == DIMENSION_THREAD))
            name = key.name;
    }
    if (name)
        failed |= json_put(row, "name", json_text(name));
    if (culprit_name)
        failed |= json_put(row, "culprit_name", json_text(culprit_name));
    if (waker_name)
        failed |= json_put(row, "waker_name", json_text(waker_name));
    return failed;
}

static int put_code(json_t *row, const struct query *query, size_t group) {
    struct address address = { .binary = "" };
    unsigned line = 0;

    if (!grouping_has_functions(query_grouping(query)))
        return 0;
    const char *file = query_hottest_address(query, group, &address) ? code_source(&address, &line) : NULL;
    int failed = json_put(row, "binary", *address.binary ? json_text(address.binary) : json_null());
    failed |= json_put(row, "file", file ? json_text(file) : json_null());
    return failed | json_put(row, "line", file ? json_integer(line) : json_null());
}

static json_t *value_to_json(struct value value, const struct metric *metric) {
    if (!value_present(value))
        return json_null();
    return value_is_count(value, metric) ? json_integer(llround(value.number)) : json_real(value.number);
}

static int put_values(json_t *row, const struct report *report, size_t group) {
    json_auto_t *values = json_object();
    json_auto_t *qualities = json_object();
    json_auto_t *coverages = json_object();
    int failed = json_object_set(row, "values", values) | json_object_set(row, "quality", qualities);

    TABLE_FOREACH(struct column, column, report->columns) {
        struct value value = measure_value(&column->measure, group);
        struct value coverage = metric_coverage(&column->measure.metric, report->query, group);

        failed |= json_put(values, column->name, value_to_json(value, &column->measure.metric));
        if (value.quality != QUALITY_EXACT)
            failed |= json_put(qualities, column->name, json_string(quality_name(value.quality)));
        if (value_present(coverage) && coverage.number < 1)
            failed |= json_put(coverages, column->name, json_real(coverage.number));
    }
    if (json_object_size(coverages) > 0)
        failed |= json_object_set(row, "coverage", coverages);
    return failed;
}

static int put_rows(json_t *line, const struct report *report) {
    json_auto_t *rows = json_array();
    int failed = json_object_set(line, "rows", rows);

    TABLE_FOREACH(struct report_row, row, &report->rows) {
        json_auto_t *object = json_object();
        failed |= put_keys(object, report->query, row->group);
        failed |= put_code(object, report->query, row->group);
        failed |= put_values(object, report, row->group);
        failed |= json_array_append(rows, object);
    }
    return failed;
}

static json_t *health_value(const struct report *report, enum health_count field) {
    uint64_t amount = report->frame->health[field];

    if (report->epoch->restricted && field != HEALTH_DROPPED_FRAMES)
        return json_null();
    if (field == HEALTH_HOOKS_NS && amount == 0 && report->epoch->collector != COLLECTOR_PROC)
        return json_null();
    if (field == HEALTH_HOOKS_NS || field == HEALTH_DAEMON_CPU_NS)
        return json_real(ns_to_seconds(amount));
    return json_integer((json_int_t)amount);
}

static int put_health(json_t *line, const struct report *report) {
    json_auto_t *health = json_object();
    int failed = json_object_set(line, "health", health);

    failed |= json_put(health, "collector", json_string(collector_name(report->epoch->collector)));
    failed |=
        json_put(health, "unattributed_s", json_real(ns_to_seconds(frame_unattributed_ns(report->frame))));
    for (enum health_count i = 0; i < HEALTH_COUNT; i++)
        failed |= json_put(health, health_fields[i].name, health_value(report, i));
    if (*report->epoch->notice)
        failed |= json_put(health, "notice", json_text(report->epoch->notice));
    return failed;
}

int report_print_json(const struct report *report, FILE *stream) {
    json_auto_t *line = json_pack("{sf sf}", "start", ns_to_seconds(report->frame->wall_start_ns), "seconds",
                                  ns_to_seconds(report->frame->covered_ns));

    if (!line || put_rows(line, report) != 0 || put_health(line, report) != 0)
        return -ENOMEM;
    return json_print_line(line, stream);
}
