#include "tui/output/report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/time.h"

const struct health_field health_fields[HEALTH_COUNT] = {
    [HEALTH_MERGED_ROWS] = { "merged_rows", "charges merged into (other) because a table was full" },
    [HEALTH_MERGED_DETAILS] = { "merged_details",
                                "blame, histogram, move or wakeup entries merged for lack of room" },
    [HEALTH_UNTRACKED_SWITCHES] = { "untracked_switches", "waits unknown because the thread table was full" },
    [HEALTH_MISSED_SWITCHES] = { "missed_switches", NULL },
    [HEALTH_COUNTER_ERRORS] = { "counter_errors", "counter reads that failed" },
    [HEALTH_DROPPED_FRAMES] = { "dropped_frames", "frames not read in time or damaged, and left out" },
    [HEALTH_DAEMON_CPU_NS] = { "daemon_cpu_s", NULL },
    [HEALTH_UNBALANCED_MARKERS] = { "unbalanced_markers", "regions whose begin or end was not seen" },
    [HEALTH_LOST_REGIONS] = { "lost_regions", "regions or instances left out, being too many or too deep" },
    [HEALTH_HOOKS_NS] = { "hooks_cpu_s", NULL },
    [HEALTH_UNREAD_SLICES] = { "unread_slices", NULL },
};

bool value_is_count(struct value value, const struct metric *metric) {
    return metric->unit == UNIT_COUNT && fabs(value.number) < 0x1p63;
}

static bool is_idle_task(const struct query *query, size_t group) {
    const struct grouping *grouping = query_grouping(query);

    for (size_t i = 0; i < grouping->count; i++) {
        struct key key = query_key(query, group, i);
        if (!dimension_is_culprit(grouping->dimensions[i]) && key.type == KEY_NONE && key.name &&
            strcmp(key.name, "(idle)") == 0)
            return true;
    }
    return false;
}

static bool adds_to_a_total(const struct report *report, size_t group) {
    TABLE_FOREACH(struct column, column, report->columns) {
        struct value value = measure_value(&column->measure, group);
        if (column->measure.metric.additive && value_present(value) && value.number != 0)
            return true;
    }
    return false;
}

static bool shows_cgroup_readings(const struct report *report) {
    TABLE_FOREACH(struct column, column, report->columns)
        if (column->measure.readings & READS_CGROUPS)
            return true;
    return false;
}

static int compare_keys(struct key a, struct key b) {
    if (a.type != b.type)
        return a.type > b.type ? -1 : 1;
    if (a.type == KEY_TEXT)
        return strcmp(a.text, b.text);
    return a.type == KEY_NUMBER ? (a.number > b.number) - (a.number < b.number) : 0;
}

static int compare_groups(const struct query *query, size_t a, size_t b, bool by_place) {
    const struct grouping *grouping = query_grouping(query);
    int order = 0;

    for (size_t i = 0; i < grouping->count && order == 0; i++)
        if (dimension_is_place(grouping->dimensions[i]) == by_place)
            order = compare_keys(query_key(query, a, i), query_key(query, b, i));
    return order;
}

static int compare_descending(struct value a, struct value b) {
    if (!value_present(a) || !value_present(b))
        return value_present(b) - value_present(a);
    return (a.number < b.number) - (a.number > b.number);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct report *report = context;
    const struct report_row *a = left;
    const struct report_row *b = right;

    int order = compare_groups(report->query, a->group, b->group, true);
    if (order == 0)
        order = compare_descending(a->first, b->first);
    return order != 0 ? order : compare_groups(report->query, a->group, b->group, false);
}

int report_sort_rows(struct report *report) {
    const struct column *first = table_first(report->columns);
    bool with_quiet_cgroups = shows_cgroup_readings(report);

    table_truncate(&report->rows, 0);
    for (size_t group = 0; group < query_group_count(report->query); group++) {
        if (is_idle_task(report->query, group) && !adds_to_a_total(report, group))
            continue;
        if (!with_quiet_cgroups && query_group_has_only_readings(report->query, group))
            continue;
        struct report_row *row = table_append(&report->rows, 1);
        if (!row)
            return -ENOMEM;
        *row = (struct report_row){ group, measure_value(&first->measure, group) };
    }
    table_sort(&report->rows, compare_rows, report);
    return 0;
}

void health_warnings(const uint64_t health[HEALTH_COUNT], uint64_t unattributed_ns,
                     void (*say)(const char *sentence, void *context), void *context) {
    char sentence[256];

    for (enum health_count i = 0; i < HEALTH_COUNT; i++) {
        if (health_fields[i].warning && health[i]) {
            snprintf(sentence, sizeof(sentence), "%s: %" PRIu64, health_fields[i].warning, health[i]);
            say(sentence, context);
        }
    }
    if (unattributed_ns) {
        snprintf(sentence, sizeof(sentence), "%.3gs of the machine's CPU time could not be traced to a task",
                 ns_to_seconds(unattributed_ns));
        say(sentence, context);
    }
}

void report_warnings(const struct report *report, void (*say)(const char *sentence, void *context),
                     void *context) {
    const struct frame *frame = report->frame;
    health_warnings(frame->health, frame_is_much_unattributed(frame) ? frame_unattributed_ns(frame) : 0, say,
                    context);
}
