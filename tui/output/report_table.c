#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"
#include "lib/query/code.h"
#include "tui/output/grid.h"
#include "tui/output/report.h"
#include "tui/output/units.h"

enum {
    FUNCTION_SIZE = 61
};

void print_span_heading(const char *host, uint64_t wall_start_ns, uint64_t covered_ns,
                        enum collector_kind collector, FILE *stream) {
    time_t start = (time_t)(wall_start_ns / NS_PER_S);
    struct tm local = { 0 };
    char when[64];
    char name[256];

    localtime_r(&start, &local);
    strftime(when, sizeof(when), "%F %T", &local);
    fprintf(stream, "%s  %s  %.3fs  collector: %s\n",
            text_escape(host, terminal_text_target(), name, sizeof(name)), when, ns_to_seconds(covered_ns),
            collector_name(collector));
}

/* Every cell of a metric ends in a mark or a blank, which keeps the digits in line. */
static void add_marked(struct grid *grid, const char *text, char mark) {
    char cell[KEY_TEXT_SIZE];
    snprintf(cell, sizeof(cell), "%s%c", text, mark ? mark : ' ');
    grid_add(grid, ALIGN_RIGHT, cell);
}

static const char *label_of(struct key cgroup, char out[CGROUP_LABEL_SIZE]) {
    return cgroup_label(cgroup.type == KEY_TEXT ? cgroup.text : "", out);
}

/* The dimensions that get a column of names before their own, as a set of bits. */
static unsigned named_dimensions(const struct report *report) {
    const struct grouping *grouping = query_grouping(report->query);
    char label[CGROUP_LABEL_SIZE];
    unsigned named = 0;

    for (size_t i = 0; i < grouping->count; i++)
        TABLE_FOREACH(struct report_row, row, &report->rows)
            if (dimension_is_cgroup(grouping->dimensions[i]) && !(named >> i & 1) &&
                *label_of(query_key(report->query, row->group, i), label))
                named |= 1U << i;
    return named;
}

static const char *name_heading(struct dimension dimension) {
    if (dimension_is_waker(dimension))
        return "waker-name";
    return dimension_is_culprit(dimension) ? "culprit-name" : "name";
}

static void add_header(struct grid *grid, const struct report *report, unsigned named) {
    const struct grouping *grouping = query_grouping(report->query);

    for (size_t i = 0; i < grouping->count; i++) {
        if (named >> i & 1)
            grid_add(grid, ALIGN_LEFT, name_heading(grouping->dimensions[i]));
        grid_add(grid, ALIGN_LEFT, dimension_name(grouping->dimensions[i]));
    }
    TABLE_FOREACH(struct column, column, report->columns)
        add_marked(grid, column->name, '\0');
    if (grouping_has_functions(grouping)) {
        grid_add(grid, ALIGN_LEFT, "binary");
        grid_add(grid, ALIGN_LEFT, "line");
    }
}

static void add_code(struct grid *grid, const struct query *query, size_t group) {
    struct address address = { .binary = "" };
    char source[CODE_LABEL_SIZE];

    query_hottest_address(query, group, &address);
    grid_add(grid, ALIGN_LEFT, basename(address.binary));
    grid_add(grid, ALIGN_LEFT, code_source_label(&address, source));
}

/* C++ names can run to pages. */
static const char *shortened(const char *function, char out[FUNCTION_SIZE]) {
    if (strlen(function) < FUNCTION_SIZE)
        return function;
    text_escape(function, TEXT_UNICODE, out, FUNCTION_SIZE - 3);
    memcpy(strchr(out, '\0'), "...", sizeof("..."));
    return out;
}

/* Returns the qualities in the row, as a set of bits. */
static unsigned add_row(struct grid *grid, const struct report *report, unsigned named, size_t group) {
    const struct grouping *grouping = query_grouping(report->query);
    char text[KEY_TEXT_SIZE];
    char label[CGROUP_LABEL_SIZE];
    char function[FUNCTION_SIZE];
    unsigned qualities = 0;

    for (size_t i = 0; i < grouping->count; i++) {
        struct key key = query_key(report->query, group, i);
        if (grouping->dimensions[i].kind == DIMENSION_FUNCTION && key.type == KEY_TEXT)
            key.text = shortened(key.text, function);
        if (named >> i & 1)
            grid_add(grid, ALIGN_LEFT, text_escape(label_of(key, label), TEXT_TERMINAL, text, sizeof(text)));
        grid_add(grid, ALIGN_LEFT,
                 key_label(key, grouping->dimensions[i], TEXT_TERMINAL, text, sizeof(text)));
    }
    TABLE_FOREACH(struct column, column, report->columns) {
        struct value value = measure_value(&column->measure, group);
        add_marked(grid, value_format(value, &column->measure.metric, text, sizeof(text)),
                   quality_mark(value.quality));
        qualities |= 1U << value.quality;
    }
    if (grouping_has_functions(grouping))
        add_code(grid, report->query, group);
    return qualities;
}

static bool column_has(const struct report *report, const struct column *column, enum quality quality) {
    TABLE_FOREACH(struct report_row, row, &report->rows)
        if (measure_value(&column->measure, row->group).quality == quality)
            return true;
    return false;
}

/* For each scaled counter, the lowest coverage among the rows. */
static void print_coverage(const struct report *report, FILE *stream) {
    char name[KEY_TEXT_SIZE];
    const char *separator = "; lowest coverage: ";

    TABLE_FOREACH(struct column, column, report->columns) {
        double lowest = 1;
        TABLE_FOREACH(struct report_row, row, &report->rows) {
            struct value coverage = metric_coverage(&column->measure.metric, report->query, row->group);
            if (value_present(coverage) &&
                measure_value(&column->measure, row->group).quality == QUALITY_SCALED)
                lowest = fmin(lowest, coverage.number);
        }
        if (lowest == 1)
            continue;
        /* Rounded down, since a scaled count never had 100%. */
        fprintf(stream, "%s%s %.1f%%", separator,
                text_escape(column->name, terminal_text_target(), name, sizeof(name)),
                floor(1000 * lowest) / 10);
        separator = ", ";
    }
}

/* Missing values all look alike, so their line names the columns that it is about. */
static void print_legend_line(const struct report *report, enum quality quality, FILE *stream) {
    char name[KEY_TEXT_SIZE];
    const char *separator = " (";

    fprintf(stream, "%c %s", quality_mark(quality) ? quality_mark(quality) : '-', quality_name(quality));
    TABLE_FOREACH(struct column, column, report->columns) {
        if (!quality_mark(quality) && column_has(report, column, quality)) {
            fprintf(stream, "%s%s", separator,
                    text_escape(column->name, terminal_text_target(), name, sizeof(name)));
            separator = ", ";
        }
    }
    fprintf(stream, "%s: %s", quality_mark(quality) ? "" : ")", quality_help(quality));
    if (quality == QUALITY_SCALED)
        print_coverage(report, stream);
    fputc('\n', stream);
}

void print_warning(const char *sentence, void *stream) {
    fprintf(stream, "warning: %s\n", sentence);
}

int report_print_table(const struct report *report, FILE *stream) {
    unsigned named = named_dimensions(report);
    size_t columns = query_grouping(report->query)->count + (size_t)__builtin_popcount(named) +
                     report->columns->count + (grouping_has_functions(query_grouping(report->query)) ? 2 : 0);
    CLEANUP(grid_release) struct grid grid = grid_empty(columns);
    unsigned qualities = 0;

    add_header(&grid, report, named);
    TABLE_FOREACH(struct report_row, row, &report->rows)
        qualities |= add_row(&grid, report, named, row->group);
    fputs(report->number ? "\n" : "", stream);
    print_span_heading(report->epoch->host, report->frame->wall_start_ns, report->frame->covered_ns,
                       report->epoch->collector, stream);
    int r = grid_print(&grid, stream);
    if (r < 0)
        return r;
    if (report->rows.count == 0)
        fputs("(no selected task was seen running or waiting)\n", stream);
    for (enum quality quality = QUALITY_EXACT + 1; quality <= QUALITY_UNSUPPORTED; quality++)
        if (qualities >> quality & 1)
            print_legend_line(report, quality, stream);
    report_warnings(report, print_warning, stream);
    return 0;
}
