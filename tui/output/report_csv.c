#include <inttypes.h>
#include <math.h>

#include "lib/base/time.h"
#include "lib/query/code.h"
#include "tui/output/csv.h"
#include "tui/output/report.h"
#include "tui/output/units.h"

/* Such a file gets a last column that says so, as it outlives any warning. */
static bool is_simulated(const struct report *report) {
    return report->epoch->collector == COLLECTOR_SIMULATED;
}

static void print_header(struct csv *csv, const struct report *report) {
    const struct grouping *grouping = query_grouping(report->query);

    csv_text(csv, "start");
    csv_text(csv, "seconds");
    for (size_t i = 0; i < grouping->count; i++)
        csv_text(csv, dimension_name(grouping->dimensions[i]));
    TABLE_FOREACH(struct column, column, report->columns)
        csv_text(csv, column->name);
    if (grouping_has_functions(grouping)) {
        csv_text(csv, "binary");
        csv_text(csv, "file");
        csv_text(csv, "line");
    }
    if (is_simulated(report))
        csv_text(csv, "collector");
    csv_end_row(csv);
}

static void print_key(struct csv *csv, struct key key, struct dimension dimension) {
    if (key.type != KEY_NUMBER)
        csv_text(csv, key.type == KEY_TEXT ? key.text : "");
    else if (dimension.kind == DIMENSION_USER)
        csv_text(csv, user_name(key.number));
    else
        csv_number(csv, "%" PRIu64, key.number);
}

static void print_value(struct csv *csv, struct value value, const struct metric *metric) {
    if (!value_present(value))
        csv_text(csv, "");
    else if (value_is_count(value, metric))
        csv_number(csv, "%lld", llround(value.number));
    else
        csv_number(csv, "%.15g", value.number);
}

static void print_code(struct csv *csv, const struct query *query, size_t group) {
    struct address address = { .binary = "" };
    unsigned line = 0;

    const char *file = query_hottest_address(query, group, &address) ? code_source(&address, &line) : NULL;
    csv_text(csv, address.binary);
    csv_text(csv, file ? file : "");
    if (file)
        csv_number(csv, "%u", line);
    else
        csv_text(csv, "");
}

/* CSV has no place for warnings. */
static void warn_on_stderr(const char *sentence, void *context) {
    (void)context;
    log_notice("%s", sentence);
}

int report_print_csv(const struct report *report, FILE *stream) {
    const struct grouping *grouping = query_grouping(report->query);
    struct csv csv = { .stream = stream };

    if (report->number == 0)
        print_header(&csv, report);
    TABLE_FOREACH(struct report_row, row, &report->rows) {
        csv_number(&csv, "%.15g", ns_to_seconds(report->frame->wall_start_ns));
        csv_number(&csv, "%.15g", ns_to_seconds(report->frame->covered_ns));
        for (size_t i = 0; i < grouping->count; i++)
            print_key(&csv, query_key(report->query, row->group, i), grouping->dimensions[i]);
        TABLE_FOREACH(struct column, column, report->columns)
            print_value(&csv, measure_value(&column->measure, row->group), &column->measure.metric);
        if (grouping_has_functions(grouping))
            print_code(&csv, report->query, row->group);
        if (is_simulated(report))
            csv_text(&csv, collector_name(COLLECTOR_SIMULATED));
        csv_end_row(&csv);
    }
    report_warnings(report, warn_on_stderr, NULL);
    return 0;
}
