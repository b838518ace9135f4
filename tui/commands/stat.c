#include "tui/commands/stat.h"

#include "tui/commands/columns.h"
#include "tui/output/output.h"
#include "tui/source/span.h"

struct stat_state {
    const struct options *options;
    struct query *query;
    struct table columns;
    struct report report;
    struct output output;
};

static int (*const printers[FORMAT_COUNT])(const struct report *report, FILE *stream) = {
    [FORMAT_TABLE] = report_print_table,
    [FORMAT_JSON] = report_print_json,
    [FORMAT_CSV] = report_print_csv,
};

static void stat_state_release(struct stat_state *state) {
    query_free(state->query);
    columns_release(&state->columns);
    table_release(&state->report.rows);
}

static int on_epoch(const struct epoch *epoch, void *context) {
    struct stat_state *state = context;

    state->report.epoch = epoch;
    if (state->columns.count)
        return columns_refresh(&state->columns, epoch);
    /* The metrics are the last arguments to be checked, so only now may the file be truncated. */
    int r = columns_choose(&state->columns, state->options, epoch);
    return r < 0 ? r : output_open(&state->output, state->options->output.path);
}

static int on_frame(const struct frame *frame, const struct filter *filter, void *context) {
    struct stat_state *state = context;
    struct report *report = &state->report;

    report->frame = frame;
    int r = query_run(state->query, report->epoch, frame, filter);
    if (r >= 0)
        r = report_sort_rows(report);
    if (r >= 0)
        r = printers[state->options->output.format](report, state->output.stream);
    if (r < 0)
        return log_errno(r, "cannot make the report");
    report->number++;
    return output_flush(&state->output);
}

int stat_run(const struct options *options) {
    CLEANUP(stat_state_release) struct stat_state state = { .options = options };

    state.columns = ARRAY_OF(struct column);
    int r = query_new(&options->grouping, &state.query);
    if (r < 0)
        return log_errno(r, "cannot make the report");
    state.report = (struct report){
        .query = state.query,
        .columns = &state.columns,
        .rows = ARRAY_OF(struct report_row),
    };

    int status = span_run(options, &(struct span_consumer){ on_epoch, on_frame, &state });
    r = output_close(&state.output);
    return status != 0 ? status : r;
}
