#include "tui/commands/stat.h"

#include "tui/commands/columns.h"
#include "tui/output/output.h"
#include "tui/source/span.h"

struct stat_state {
    const struct options *options;
    struct evaluator *evaluator;
    bool tells_threads_apart;
    struct frame *sample; /* without -i, the frames that do not make a whole interval yet */
    bool has_samples;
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
    evaluator_free(state->evaluator);
    frame_free(state->sample);
    columns_release(&state->columns);
    table_release(&state->report.rows);
}

static int start_evaluating(struct stat_state *state, const struct epoch *epoch) {
    const struct options *options = state->options;
    struct grouping grouping = columns_grouping(options);
    struct query *query = NULL;

    evaluator_free(TAKE(state->evaluator));
    frame_free(TAKE(state->sample));
    state->has_samples = false;
    if (evaluator_new(options->definitions.monitors, epoch,
                      options->interval_ns ? options->interval_ns : epoch->interval_ns,
                      &state->evaluator) < 0 ||
        evaluator_query(state->evaluator, &grouping, &query) < 0 || frame_new(&state->sample) < 0)
        return log_errno(-ENOMEM, "cannot make the report");
    state->report.epoch = epoch;
    state->report.query = query;
    return 0;
}

static int on_epoch(const struct epoch *epoch, void *context) {
    struct stat_state *state = context;

    int r = start_evaluating(state, epoch);
    if (r < 0)
        return r;
    if (state->columns.count)
        return columns_refresh(&state->columns, state->options, state->evaluator);
    r = columns_choose(&state->columns, state->options, state->evaluator);
    state->tells_threads_apart = evaluator_tells_threads_apart(state->evaluator);
    /* The metrics are the last arguments to be checked, so only now may the file be truncated. */
    return r < 0 ? r : output_open(&state->output, state->options->output.path);
}

static int take_sample(struct stat_state *state, const struct filter *filter) {
    int r = evaluator_sample(state->evaluator, state->sample, filter);
    frame_reset(state->sample, state->sample->counter_count);
    state->has_samples = true;
    return r;
}

/* One report for the whole span still has a sample for each of the source's intervals. */
static int on_piece(const struct frame *frame, const struct filter *filter, void *context) {
    struct stat_state *state = context;

    if (state->options->interval_ns || evaluator_memory_s(state->evaluator) == 0)
        return 0;
    int r = frame_merge(state->sample, frame);
    if (r >= 0 && state->sample->covered_ns >= state->report.epoch->interval_ns / 10 * 9)
        r = take_sample(state, filter);
    return r < 0 ? log_errno(r, "cannot keep the monitors' history") : 0;
}

static int evaluate(struct stat_state *state, const struct frame *frame, const struct filter *filter) {
    uint64_t left_ns = state->sample->covered_ns;

    if (state->options->interval_ns)
        return evaluator_sample(state->evaluator, frame, filter);
    bool counts = left_ns > 0 && (!state->has_samples || left_ns >= state->report.epoch->interval_ns / 2);
    int r = counts ? take_sample(state, filter) : 0;
    return r < 0 ? r : evaluator_run(state->evaluator, frame, filter);
}

static int on_frame(const struct frame *frame, const struct filter *filter, void *context) {
    struct stat_state *state = context;
    struct report *report = &state->report;

    report->frame = frame;
    int r = evaluate(state, frame, filter);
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
    state.report = (struct report){
        .columns = &state.columns,
        .rows = ARRAY_OF(struct report_row),
    };

    struct span_consumer consumer = {
        .on_epoch = on_epoch,
        .on_frame = on_frame,
        .context = &state,
        .on_piece = on_piece,
        .tells_threads_apart = &state.tells_threads_apart,
    };
    int status = span_run(options, &consumer);
    int r = output_close(&state.output);
    return status != 0 ? status : r;
}
