/* Weighs each difference: how large it is, how much of the run it concerns, and whether noise explains it. */
#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/analysis/significance.h"
#include "tui/commands/diff_gate.h"

/* The least effect that is a finding. Without a test behind it, it takes more. */
#define EFFECT_MIN 0.02
#define EFFECT_MIN_UNTESTED 0.1
/* An idle run is weighed as if it kept this share of one CPU busy. */
#define BUSY_MIN 0.1

static const struct diff_row *row_at(const struct diff *diff, size_t row) {
    return table_at(&diff->rows, row);
}

/* A row that a recording lacks did nothing there, if that recording could have told. */
static struct value value_at(const struct diff *diff, size_t row, size_t metric, size_t side) {
    const struct diff_metric *described = table_at(&diff->metrics, metric);
    const struct observation *whole = diff_observation(diff, WHOLE, metric, side);
    bool any_row = row_at(diff, WHOLE)->presence[side].in_totals;

    if (row_at(diff, row)->presence[side].in_totals)
        return diff_observation(diff, row, metric, side)->whole;
    if (any_row && !value_present(whole->whole))
        return whole->whole;
    if (!any_row || !described->additive || !value_present(diff_observation(diff, row, metric, !side)->whole))
        return value_missing(QUALITY_UNDEFINED);
    return (struct value){ 0, whole->whole.quality };
}

static double larger_value(const struct diff *diff, size_t row, size_t metric) {
    double larger = 0;

    for (size_t side = 0; side < SIDES; side++) {
        struct value value = value_at(diff, row, metric, side);
        larger = fmax(larger, value_present(value) ? fabs(value.number) : 0);
    }
    return larger;
}

/* A job's intervals show how its work was spread over time, not how much more it would take another day. */
static bool is_once_per_run(const struct diff *diff, size_t metric) {
    const struct diff_metric *described = table_at(&diff->metrics, metric);
    return diff->by_totals && !diff->by_runs &&
           (metric == RUN_TIME || strcasecmp(described->name, "seconds") == 0);
}

/* However evenly they fell, a count of rare events is no surer than Poisson's. */
static double least_error(const struct diff *diff, const struct change *change, size_t side) {
    const struct diff_metric *metric = table_at(&diff->metrics, change->metric);
    double per_value =
        (diff->by_totals ? 1 : diff->sides[side].seconds) * (double)diff->sides[side].runs.count;

    return metric->unit == UNIT_COUNT && metric->additive ? sqrt(change->value[side].number / per_value) : 0;
}

static struct uncertainty within_run(const struct diff *diff, const struct change *change, size_t side) {
    const struct diff_metric *metric = table_at(&diff->metrics, change->metric);
    const struct presence *presence = &row_at(diff, change->row)->presence[side];
    const struct batches *batches = &diff_observation(diff, change->row, change->metric, side)->batches;
    struct uncertainty uncertainty = batches_uncertainty(batches);

    if (!presence->in_totals && diff->sides[side].intervals >= INTERVALS_MIN)
        return (struct uncertainty){ 0, BATCHES_MAX - 1 };
    if (batches->samples < INTERVALS_MIN)
        return (struct uncertainty){ 0 };
    if (diff->by_totals && metric->additive)
        uncertainty.standard_error *= presence->until_s - presence->since_s;
    uncertainty.standard_error = fmax(uncertainty.standard_error, least_error(diff, change, side));
    return uncertainty;
}

static struct uncertainty between_runs(const struct diff *diff, const struct change *change, size_t side) {
    struct uncertainty uncertainty =
        batches_uncertainty(&diff_observation(diff, change->row, change->metric, side)->repeats.batches);

    if (!row_at(diff, change->row)->presence[side].in_totals)
        return (struct uncertainty){ 0, (double)MIN(diff->sides[side].runs.count, (size_t)BATCHES_MAX) - 1 };
    uncertainty.standard_error = fmax(uncertainty.standard_error, least_error(diff, change, side));
    return uncertainty;
}

static struct uncertainty uncertainty_of(const struct diff *diff, const struct change *change) {
    if (!diff->by_runs)
        return welch_uncertainty(within_run(diff, change, 0), within_run(diff, change, 1));
    size_t repeated = diff->sides[0].runs.count > 1 ? 0 : 1;
    struct uncertainty known = between_runs(diff, change, repeated);
    if (diff->sides[!repeated].runs.count > 1)
        return welch_uncertainty(known, between_runs(diff, change, !repeated));
    /* A single run is taken to vary as each of the other side's does. */
    known.standard_error = fmax(known.standard_error * sqrt((double)diff->sides[repeated].runs.count + 1),
                                least_error(diff, change, !repeated));
    return known;
}

/* What a difference is divided by, so that all metrics and rows rank on one scale. */
static double yardstick(const struct diff *diff, const struct change *change) {
    const struct diff_metric *metric = table_at(&diff->metrics, change->metric);
    double wall_s = diff->by_totals ? fmax(diff->sides[0].seconds, diff->sides[1].seconds) : 1;
    double run_s = larger_value(diff, WHOLE, RUN_TIME);
    double least = metric->cost_s > 0 ? 1 / metric->cost_s : 0;

    if (metric->additive)
        return fmax(
            fmax(larger_value(diff, WHOLE, change->metric), larger_value(diff, change->row, change->metric)),
            least * fmax(run_s, BUSY_MIN * wall_s));
    double row_run_s = larger_value(diff, change->row, RUN_TIME);
    return fmax(larger_value(diff, change->row, change->metric), least) *
           (row_run_s > 0 ? run_s / row_run_s : 1);
}

static struct change weigh(const struct diff *diff, size_t row, size_t metric) {
    struct change change = { row,
                             metric,
                             { value_at(diff, row, metric, 0), value_at(diff, row, metric, 1) },
                             .relative = NAN,
                             .noise = NAN,
                             .p = NAN };

    if (!value_present(change.value[0]) || !value_present(change.value[1]))
        return change;
    double difference = change.value[1].number - change.value[0].number;
    double scale = yardstick(diff, &change);
    change.relative = difference == 0 ? 0 : difference / fabs(change.value[0].number);
    change.effect = difference == 0 ? 0 : fabs(difference) / scale;
    change.is_material =
        larger_value(diff, row, metric) >= fmin(EFFECT_MIN, diff->threshold) * scale && scale > 0;

    struct uncertainty both = uncertainty_of(diff, &change);
    if (both.freedom > 0 && !is_once_per_run(diff, metric)) {
        change.noise = both.standard_error;
        change.p = difference_p(difference, both);
    }
    return change;
}

static enum verdict decide(const struct diff *diff, const struct change *change, double p_limit) {
    bool lacks_intervals = isnan(change->p) && !is_once_per_run(diff, change->metric);

    if (isnan(change->relative))
        return VERDICT_MISSING;
    if (change->relative == 0 || fabs(change->relative) < diff->threshold ||
        change->effect < fmin(lacks_intervals ? EFFECT_MIN_UNTESTED : EFFECT_MIN, diff->threshold))
        return VERDICT_SMALL;
    if (isnan(change->p))
        return VERDICT_UNTESTED;
    return change->p <= p_limit ? VERDICT_CHANGED : VERDICT_NOISE;
}

static int compare_changes(const void *first, const void *second, void *context) {
    const struct change *a = first;
    const struct change *b = second;

    (void)context;
    if (a->effect != b->effect)
        return a->effect > b->effect ? -1 : 1;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->metric > b->metric) - (a->metric < b->metric);
}

/* Unasked, a view is left out where one row is all of it, since that only repeats the whole. */
static bool view_is_shown(const struct diff *diff, size_t view) {
    size_t rows = 0;

    if (view == WHOLE || diff->options->grouping.count > 0)
        return true;
    TABLE_FOREACH(const struct diff_row, row, &diff->rows)
        rows += row->view == view;
    return rows > 1;
}

static int add_changes(struct diff *diff, size_t row, struct table *p_values) {
    TABLE_FOREACH(const struct diff_metric, metric, &diff->metrics) {
        struct change change = weigh(diff, row, table_position(&diff->metrics, metric));
        bool any_value = value_present(change.value[0]) || value_present(change.value[1]);
        bool repeats_whole = row != WHOLE && strcasecmp(metric->name, "seconds") == 0;
        TABLE_FOREACH(struct gate, gate, &diff->gates)
            if (row == WHOLE && gate->metric == change.metric)
                gate_judge(gate, &change);
        if (!metric->is_listed || repeats_whole || !(any_value || (metric->asked_for && row == WHOLE)))
            continue;
        if (table_extend(&diff->changes, &change, 1) < 0 ||
            (change.is_material && !isnan(change.p) && table_extend(p_values, &change.p, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

/* Rows too small ever to be a finding are not counted among the tests, which would only blunt them all. */
int diff_judge(struct diff *diff) {
    CLEANUP(table_release) struct table p_values = ARRAY_OF(double);
    bool shown[VIEWS_MAX] = { 0 };

    for (size_t view = 0; view < diff->view_count; view++)
        shown[view] = view_is_shown(diff, view);
    for (size_t row = 0; row < diff->rows.count; row++)
        if (shown[row_at(diff, row)->view] && add_changes(diff, row, &p_values) < 0)
            return -ENOMEM;
    double p_limit = holm_limit(table_first(&p_values), p_values.count, DIFF_ALPHA);
    TABLE_FOREACH(struct change, change, &diff->changes)
        change->verdict = decide(diff, change, p_limit);
    table_sort(&diff->changes, compare_changes, NULL);
    return 0;
}
