#include "tui/commands/diff.h"

#include <strings.h>

#include "tui/commands/diff_gate.h"

#define THRESHOLD_DEFAULT 0.1

/* The costs only rank and sift the changes, so their order of magnitude is enough. */
static const struct default_metric {
    const char *name;
    double cost_s;
} defaults[] = {
    { "run_s", 1 },        { "wait_s", 1 },          { "throttled_s", 1 },    { "wait_p99_s", 1 },
    { "switches", 10e-6 }, { "preemptions", 10e-6 }, { "migrations", 20e-6 }, { "page-faults", 2e-6 },
    { "ipc", 0 },          { "seconds", 0 },
};

static void diff_release(struct diff *diff) {
    for (size_t side = 0; side < SIDES; side++) {
        TABLE_FOREACH(struct run, run, &diff->sides[side].runs)
            run_release(run);
        table_release(&diff->sides[side].runs);
    }
    TABLE_FOREACH(struct diff_metric, metric, &diff->metrics)
        free(metric->name);
    table_release(&diff->metrics);
    names_release(&diff->labels);
    table_release(&diff->rows);
    table_release(&diff->observations);
    table_release(&diff->changes);
    table_release(&diff->gates);
}

static int choose_views(struct diff *diff) {
    const struct grouping *asked = &diff->options->grouping;

    for (size_t i = 0; i < asked->count; i++) {
        enum dimension_kind kind = asked->dimensions[i].kind;
        if (kind == DIMENSION_PROCESS || kind == DIMENSION_THREAD ||
            dimension_is_counterpart_id(asked->dimensions[i]))
            return log_error(ERROR_USAGE,
                             "the ids of --by %s mean nothing in another run; use command or cgroup",
                             dimension_name(asked->dimensions[i]));
    }
    diff->views[1] = asked->count ? *asked : (struct grouping){ 1, { { .kind = DIMENSION_CGROUP } } };
    diff->views[2] = (struct grouping){ 1, { { .kind = DIMENSION_COMMAND } } };
    diff->view_count = asked->count ? 2 : 3;
    return 0;
}

static int choose_threshold(struct diff *diff) {
    const char *text = diff->options->compare.threshold;
    bool is_relative = false;

    if (text && (!amount_parse(text, &diff->threshold, &is_relative) || diff->threshold < 0 ||
                 (!is_relative && diff->threshold != 0)))
        return log_error(ERROR_USAGE, "--threshold takes a percentage such as 5%%, not '%s'", text);
    return 0;
}

static int choose_metrics(struct diff *diff) {
    const struct options *options = diff->options;
    struct diff_metric *metric = diff_add_metric(diff, "run_s");

    for (size_t i = 0; metric && options->metrics.count == 0 && i < ARRAY_SIZE(defaults); i++) {
        metric = diff_add_metric(diff, defaults[i].name);
        if (metric) {
            metric->is_listed = diff->by_totals || strcasecmp(metric->name, "seconds") != 0;
            metric->cost_s = defaults[i].cost_s;
        }
    }
    TABLE_FOREACH(char *, name, &options->metrics) {
        metric = metric ? diff_add_metric(diff, *name) : NULL;
        if (metric)
            metric->is_listed = metric->asked_for = true;
    }
    int r = metric ? 0 : log_errno(-ENOMEM, "cannot read the options");
    TABLE_FOREACH(char *, text, &options->compare.fail_on)
        r = r < 0 ? r : gate_add(diff, *text);
    return r;
}

static bool has_job(const struct diff *diff) {
    for (size_t side = 0; side < SIDES; side++)
        TABLE_FOREACH(const struct run, run, &diff->sides[side].runs)
            if (run->job)
                return true;
    return false;
}

/* The first run that is not a whole job, or NULL. */
static const struct run *find_other_run(const struct diff *diff) {
    for (size_t side = 0; side < SIDES; side++)
        TABLE_FOREACH(const struct run, run, &diff->sides[side].runs)
            if (!run_is_whole_job(run))
                return run;
    return NULL;
}

/* A job is a fixed amount of work, and a span a sample of a steady state. */
static void choose_basis(struct diff *diff) {
    diff->by_runs = diff->sides[0].runs.count > 1 || diff->sides[1].runs.count > 1;
    if (diff->options->compare.rates || !has_job(diff))
        return;
    diff->by_totals = !find_other_run(diff);
    if (!diff->by_totals)
        log_notice("only the totals of whole jobs compare, so these are rates");
}

/* CI must not pass on a comparison other than the one it asked for. */
static int check_gates_apply(const struct diff *diff) {
    const struct run *other = find_other_run(diff);

    if (diff->gates.count == 0 || diff->options->compare.rates || !has_job(diff) || !other)
        return 0;
    return log_error(-ENODATA,
                     "--fail-on cannot be checked: %s is not a whole job; --rates compares it anyway",
                     other->path);
}

static int read_both(struct diff *diff) {
    int r = 0;

    for (size_t side = 0; r >= 0 && side < SIDES; side++)
        r = diff_find_runs(&diff->sides[side], options_operand(diff->options, side));
    if (r < 0)
        return r;
    choose_basis(diff);
    r = choose_metrics(diff);
    for (size_t side = 0; r >= 0 && side < SIDES; side++)
        r = diff_read_runs(diff, side);
    return r;
}

int diff_run(const struct options *options) {
    CLEANUP(diff_release)
    struct diff diff = {
        .options = options,
        .threshold = THRESHOLD_DEFAULT,
        .metrics = ARRAY_OF(struct diff_metric),
        .labels = names_empty(),
        .rows = TABLE_OF(struct diff_row, presence),
        .observations = ARRAY_OF(struct observation),
        .changes = ARRAY_OF(struct change),
        .gates = ARRAY_OF(struct gate),
    };

    int r = choose_views(&diff);
    if (r >= 0)
        r = choose_threshold(&diff);
    if (r >= 0)
        r = read_both(&diff);
    if (r >= 0)
        r = check_gates_apply(&diff);
    if (r < 0)
        return r;
    if (diff_judge(&diff) < 0)
        return log_errno(-ENOMEM, "cannot compare the recordings");
    r = diff_write(&diff);
    /* Even if the reader of the output has gone. */
    return gates_report(&diff) ? EXIT_FAILURE : r;
}
