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
    for (size_t side = 0; side < SIDES; side++)
        run_release(&diff->sides[side].run);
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
        if (kind == DIMENSION_PROCESS || kind == DIMENSION_THREAD || kind == DIMENSION_CULPRIT_PROCESS)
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

/* A job is a fixed amount of work, and a span a sample of a steady state. */
static void choose_basis(struct diff *diff) {
    const struct run *a = &diff->sides[0].run;
    const struct run *b = &diff->sides[1].run;

    if (diff->options->compare.rates || (!a->job && !b->job))
        return;
    diff->by_totals = run_is_whole_job(a) && run_is_whole_job(b);
    if (!diff->by_totals)
        log_notice("only the totals of two whole jobs compare, so these are rates");
}

/* CI must not pass on a comparison other than the one it asked for. */
static int check_gates_apply(const struct diff *diff) {
    if (diff->gates.count == 0 || diff->options->compare.rates)
        return 0;
    for (size_t side = 0; side < SIDES; side++) {
        const struct run *run = &diff->sides[side].run;
        if (diff->sides[!side].run.job && !run_is_whole_job(run))
            return log_error(-ENODATA,
                             "--fail-on cannot be checked: %s is not a whole job; --rates compares it anyway",
                             run->path);
    }
    return 0;
}

static int open_side(struct diff *diff, size_t side, struct recording **ret) {
    const char *path = options_operand(diff->options, side);
    struct reason why;

    int r = recording_open(path, ret, &why);
    if (r >= 0)
        r = run_read(*ret, path, &diff->sides[side].run, &why);
    return r < 0 ? log_error(r, "%s", why.text) : 0;
}

static int read_both(struct diff *diff) {
    CLEANUP(recording_freep) struct recording *a = NULL;
    CLEANUP(recording_freep) struct recording *b = NULL;

    int r = open_side(diff, 0, &a);
    if (r >= 0)
        r = open_side(diff, 1, &b);
    if (r < 0)
        return r;
    choose_basis(diff);
    r = choose_metrics(diff);
    if (r >= 0)
        r = diff_read(diff, 0, a);
    return r < 0 ? r : diff_read(diff, 1, b);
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
