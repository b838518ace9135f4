/* A comparison in each output format. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tui/commands/diff_gate.h"
#include "tui/commands/runs_output.h"
#include "tui/output/csv.h"
#include "tui/output/grid.h"
#include "tui/output/json.h"

static const char *const verdict_names[] = { "changed", "untested", "noise", "small", "missing" };
static const char *const side_names[SIDES] = { "a", "b" };

/* What only one run measured is named, since its absence from the list would read as "unchanged". */
static bool is_shown(const struct diff *diff, const struct change *change) {
    return diff->options->compare.all || change->verdict <= VERDICT_UNTESTED ||
           (change->verdict == VERDICT_MISSING && change->row == WHOLE);
}

static const struct diff_metric *metric_of(const struct diff *diff, const struct change *change) {
    return table_at(&diff->metrics, change->metric);
}

static bool is_per_second(const struct diff *diff, const struct change *change) {
    return !diff->by_totals && metric_of(diff, change)->additive;
}

/* "all", or such as "cgroup /web, pu 3". */
static const char *row_label(const struct diff *diff, const struct change *change, char out[KEY_TEXT_SIZE]) {
    const struct diff_row *row = table_at(&diff->rows, change->row);
    const struct grouping *view = &diff->views[row->view];
    size_t length = 0;

    for (size_t i = 0; i < view->count && length < KEY_TEXT_SIZE; i++)
        length +=
            (size_t)snprintf(out + length, KEY_TEXT_SIZE - length, "%s%s %s", i ? ", " : "",
                             dimension_name(view->dimensions[i]), names_get(&diff->labels, row->key[i]));
    return view->count ? out : "all";
}

/* These never repeat. */
static bool is_measurement(const char *key) {
    return strcmp(key, "wall_s") == 0 || strcmp(key, "trace_events") == 0;
}

static int append_differences(json_t *list, const struct table *const pairs[SIDES], const char *prefix) {
    int failed = 0;

    for (size_t side = 0; side < SIDES; side++) {
        TABLE_FOREACH(const struct pair, pair, pairs[side]) {
            const char *a = pairs_get(pairs[0], pair->key);
            const char *b = pairs_get(pairs[1], pair->key);
            char key[KEY_TEXT_SIZE];
            if (a && (side == 1 || (b && strcmp(a, b) == 0) || (!*prefix && is_measurement(pair->key))))
                continue;
            snprintf(key, sizeof(key), "%s%s", prefix, pair->key);
            failed |= json_array_append_new(list, json_pack("{so so so}", "key", json_text(key), "a",
                                                            a ? json_text(a) : json_null(), "b",
                                                            b ? json_text(b) : json_null()));
        }
    }
    return failed;
}

static json_t *metadata_differences(const struct diff *diff) {
    const struct run *a = diff->sides[0].run;
    const struct run *b = diff->sides[1].run;
    json_auto_t *list = json_array();

    if (append_differences(list, (const struct table *[]){ &a->tags, &b->tags }, TAG_PREFIX) ||
        append_differences(list, (const struct table *[]){ &a->entries, &b->entries }, ""))
        return NULL;
    return json_incref(list);
}

static json_t *real_or_null(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

static double number_of(struct value value) {
    return value_present(value) ? value.number : NAN;
}

static json_t *change_to_json(const struct diff *diff, const struct change *change) {
    const struct diff_row *row = table_at(&diff->rows, change->row);
    const struct grouping *view = &diff->views[row->view];
    json_auto_t *key = json_object();
    json_auto_t *qualities = json_object();
    int failed = 0;

    for (size_t i = 0; i < view->count; i++) {
        const char *label = names_get(&diff->labels, row->key[i]);
        uint64_t number = 0;
        bool is_number =
            dimension_is_place(view->dimensions[i]) && text_to_u64(label, INT64_MAX, &number) >= 0;
        failed |= json_put(key, dimension_name(view->dimensions[i]),
                           is_number ? json_integer((json_int_t)number) : json_text(label));
    }
    for (size_t side = 0; side < SIDES; side++)
        if (change->value[side].quality != QUALITY_EXACT)
            failed |=
                json_put(qualities, side_names[side], json_string(quality_name(change->value[side].quality)));
    if (failed)
        return NULL;
    return json_pack("{so sO sb so so so so so so sO}", "metric", json_text(metric_of(diff, change)->name),
                     "key", key, "per_second", is_per_second(diff, change), "a",
                     real_or_null(number_of(change->value[0])), "b",
                     real_or_null(number_of(change->value[1])), "change", real_or_null(change->relative),
                     "effect", real_or_null(isnan(change->relative) ? NAN : change->effect), "noise",
                     real_or_null(change->noise), "p", real_or_null(change->p), "quality", qualities);
}

static int print_json(const struct diff *diff, FILE *stream) {
    json_auto_t *changes = json_array();
    json_auto_t *gates = json_array();
    json_auto_t *all = json_pack("{ss sf sO sO so}", "basis", diff->by_totals ? "totals" : "rates",
                                 "threshold", diff->threshold, "changes", changes, "gates", gates, "metadata",
                                 metadata_differences(diff));
    int failed = 0;

    for (size_t side = 0; side < SIDES; side++) {
        json_auto_t *run = run_to_json(diff->sides[side].run);
        failed |= json_put(run, "runs", json_integer((json_int_t)diff->sides[side].runs.count));
        failed |= json_put(run, "simulated", json_boolean(diff->sides[side].simulated));
        failed |= json_put(run, "intervals", json_integer((json_int_t)diff->sides[side].intervals));
        failed |= json_object_set(all, side_names[side], run);
    }
    TABLE_FOREACH(const struct change, change, &diff->changes) {
        if (!is_shown(diff, change))
            continue;
        json_auto_t *object = change_to_json(diff, change);
        failed |= json_put(object, "verdict", json_string(verdict_names[change->verdict]));
        failed |= json_array_append(changes, object);
    }
    TABLE_FOREACH(const struct gate, gate, &diff->gates) {
        json_auto_t *object = change_to_json(diff, &gate->change);
        failed |= json_put(object, "limit", json_text(gate->text));
        failed |= json_put(object, "result", json_string(gate_result_name(gate->result)));
        failed |= json_array_append(gates, object);
    }
    return failed ? -ENOMEM : json_print_line(all, stream);
}

static int print_csv(const struct diff *diff, FILE *stream) {
    bool simulated = diff->sides[0].simulated || diff->sides[1].simulated;
    struct csv csv = { .stream = stream };
    char label[KEY_TEXT_SIZE];

    fprintf(stream, "metric,of,per_second,a,b,change,effect,noise,p,verdict%s\n",
            simulated ? ",simulated" : "");
    TABLE_FOREACH(const struct change, change, &diff->changes) {
        const double numbers[] = { number_of(change->value[0]),
                                   number_of(change->value[1]),
                                   change->relative,
                                   isnan(change->relative) ? NAN : change->effect,
                                   change->noise,
                                   change->p };
        if (!is_shown(diff, change))
            continue;
        csv_text(&csv, metric_of(diff, change)->name);
        csv_text(&csv, row_label(diff, change, label));
        csv_text(&csv, is_per_second(diff, change) ? "true" : "false");
        for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
            if (isfinite(numbers[i]))
                csv_number(&csv, "%.15g", numbers[i]);
            else
                csv_text(&csv, "");
        }
        csv_text(&csv, verdict_names[change->verdict]);
        if (simulated)
            csv_text(&csv, "yes");
        csv_end_row(&csv);
    }
    return 0;
}

static void add_value(struct grid *grid, const struct diff *diff, const struct change *change, size_t side) {
    const struct diff_metric *metric = metric_of(diff, change);
    struct value value = change->value[side];
    bool per_second = is_per_second(diff, change) && value_present(value);
    struct metric shown = { .unit = per_second && metric->unit == UNIT_COUNT ? UNIT_NUMBER : metric->unit,
                            .unit_label = metric->unit_label };
    char number[VALUE_TEXT_SIZE];
    char text[VALUE_TEXT_SIZE + 4];

    snprintf(text, sizeof(text), "%s%s%c", value_format(value, &shown, number, sizeof(number)),
             per_second ? "/s" : "", quality_mark(value.quality));
    grid_add(grid, ALIGN_RIGHT, text);
}

static void add_percentage(struct grid *grid, double share, bool with_sign) {
    char text[VALUE_TEXT_SIZE];

    snprintf(text, sizeof(text), "%s%.*f%%", with_sign && share > 0 ? "+" : "", fabs(share) < 1, 100 * share);
    grid_add(grid, ALIGN_RIGHT, isfinite(share) ? text : isinf(share) && with_sign ? "new" : "-");
}

static void add_change(struct grid *grid, const struct diff *diff, const struct change *change) {
    char label[KEY_TEXT_SIZE];

    grid_add(grid, ALIGN_LEFT, metric_of(diff, change)->name);
    add_value(grid, diff, change, 0);
    add_value(grid, diff, change, 1);
    add_percentage(grid, change->relative, true);
    add_percentage(grid, change->noise / fabs(change->value[0].number), false);
    add_percentage(grid, isnan(change->relative) ? NAN : change->effect, false);
    grid_add(grid, ALIGN_LEFT, verdict_names[change->verdict]);
    grid_add(grid, ALIGN_LEFT, row_label(diff, change, label));
}

static const char *why_untested(const struct diff *diff) {
    if (diff->by_runs)
        return "too few runs have a value";
    return diff->by_totals ? "a job's time is one number per run; compare folders of repeated runs"
                           : "too few intervals show its noise";
}

static int print_changes(const struct diff *diff, FILE *stream) {
    static const char *const headings[] = {
        "metric", "A", "B", "change", "noise", "effect", "verdict", "of"
    };
    CLEANUP(grid_release) struct grid grid = grid_empty(ARRAY_SIZE(headings));
    size_t verdicts[ARRAY_SIZE(verdict_names)] = { 0 };
    unsigned qualities = 0;

    for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
        grid_add(&grid, i > 0 && i + 2 < ARRAY_SIZE(headings) ? ALIGN_RIGHT : ALIGN_LEFT, headings[i]);
    TABLE_FOREACH(const struct change, change, &diff->changes) {
        verdicts[change->verdict]++;
        if (!is_shown(diff, change))
            continue;
        add_change(&grid, diff, change);
        qualities |= 1U << change->value[0].quality | 1U << change->value[1].quality;
    }
    if (qualities && grid_print(&grid, stream) < 0)
        return -ENOMEM;
    qualities_print_legend(qualities, stream);
    if (verdicts[VERDICT_UNTESTED] > 0)
        fprintf(stream, "untested: judged by size alone, since %s\n", why_untested(diff));
    if (verdicts[VERDICT_CHANGED] + verdicts[VERDICT_UNTESTED] == 0)
        fprintf(stream, "No change of %g%% or more stands out.\n", 100 * diff->threshold);
    if (!diff->options->compare.all)
        fprintf(stream, "Left out: %zu small, %zu within the noise (see --all).\n", verdicts[VERDICT_SMALL],
                verdicts[VERDICT_NOISE]);
    return 0;
}

static int print_metadata(const struct diff *diff, FILE *stream) {
    json_auto_t *differences = metadata_differences(diff);
    CLEANUP(grid_release) struct grid grid = grid_empty(3);

    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        for (size_t side = 0; side < SIDES; side++) {
            const char *value = json_string_value(json_object_get(difference, side_names[side]));
            grid_add(&grid, ALIGN_LEFT, side ? "" : json_string_value(json_object_get(difference, "key")));
            grid_add(&grid, ALIGN_LEFT, side ? "B" : "A");
            grid_add(&grid, ALIGN_LEFT, value ? value : "(none)");
        }
    }
    fputs(json_array_size(differences) ? "\nMetadata that differ:\n" : "\nThe metadata are the same.\n",
          stream);
    return differences ? grid_print(&grid, stream) : -ENOMEM;
}

static void print_side(const struct side *side, const char *name, FILE *stream) {
    char path[KEY_TEXT_SIZE];

    fprintf(stream, "%s: %s  %s  ", name, text_escape(side->path, terminal_text_target(), path, sizeof(path)),
            side->run->start);
    if (side->runs.count > 1)
        fprintf(stream, "the mean of %zu runs, %.3fs", side->runs.count, side->seconds);
    else
        fprintf(stream, "%.3fs in %" PRIu64 " interval%s", side->seconds, side->intervals,
                side->intervals == 1 ? "" : "s");
    if (side->simulated)
        fputs("  simulated", stream);
    if (side->runs.count == 1 && side->run->status != RUN_COMPLETE)
        fprintf(stream, "  %s", run_status_name(side->run->status));
    fputc('\n', stream);
}

static int print_table(const struct diff *diff, FILE *stream) {
    print_side(&diff->sides[0], "A", stream);
    print_side(&diff->sides[1], "B", stream);
    fputs(diff->by_totals ? "Totals of the two jobs.\n\n" : "Rates per second.\n\n", stream);
    int r = print_changes(diff, stream);
    uint64_t needed = INTERVALS_MIN + (diff->by_totals ? 2 : 0);
    if (!diff->by_runs && (diff->sides[0].intervals < needed || diff->sides[1].intervals < needed))
        fprintf(stream, "Telling noise from change takes %" PRIu64 " intervals; record with a shorter -i.\n",
                needed);
    return r < 0 ? r : print_metadata(diff, stream);
}

int diff_write(const struct diff *diff) {
    static int (*const printers[FORMAT_COUNT])(const struct diff *diff, FILE *stream) = {
        [FORMAT_TABLE] = print_table,
        [FORMAT_JSON] = print_json,
        [FORMAT_CSV] = print_csv,
    };
    struct output output;

    int r = output_open(&output, diff->options->output.path);
    return r < 0 ? r : output_finish(&output, printers[diff->options->output.format](diff, output.stream));
}
