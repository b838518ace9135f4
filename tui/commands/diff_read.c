/* Gathers each value of one recording, for the whole run and interval by interval. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/time.h"
#include "tui/commands/diff_model.h"
#include "tui/output/report.h"
#include "tui/output/units.h"
#include "tui/source/replay_filter.h"

struct reader {
    struct diff *diff;
    size_t side;
    struct run *run;
    struct filter filter; /* its tables are the options', but for the users */
    struct table users;   /* PAIRS */
    struct evaluator *evaluator;
    struct table measures; /* by view, then metric */
    struct frame *totals;
    struct frame *doubled;
};

static void reader_release(struct reader *reader) {
    user_names_use(NULL);
    pairs_release(&reader->users);
    table_release(&reader->filter.uids);
    evaluator_free(reader->evaluator);
    table_release(&reader->measures);
    frame_free(reader->totals);
    frame_free(reader->doubled);
}

struct diff_metric *diff_add_metric(struct diff *diff, const char *name) {
    TABLE_FOREACH(struct diff_metric, metric, &diff->metrics)
        if (strcasecmp(metric->name, name) == 0)
            return metric;
    AUTO_FREE char *copy = strdup(name);
    struct diff_metric *metric = copy ? table_append(&diff->metrics, 1) : NULL;
    if (metric)
        metric->name = TAKE(copy);
    return metric;
}

static const struct measure *measure_of(const struct reader *reader, size_t view, size_t metric) {
    return table_at(&reader->measures, view * reader->diff->metrics.count + metric);
}

static int find_row(struct diff *diff, const struct diff_row *key, size_t *ret) {
    size_t known = diff->rows.count;
    const struct diff_row *row = table_upsert(&diff->rows, key);

    if (!row || (diff->rows.count > known && !table_append(&diff->observations, diff->metrics.count * SIDES)))
        return -ENOMEM;
    *ret = table_position(&diff->rows, row);
    return 0;
}

static int add_events(struct diff *diff, const struct epoch *epoch) {
    size_t whole = 0;

    TABLE_FOREACH(const struct series, series, &epoch->series) {
        if (diff->options->metrics.count > 0 || !*series->event || *series->missing)
            continue;
        struct diff_metric *metric = diff_add_metric(diff, series->name);
        if (!metric)
            return -ENOMEM;
        metric->is_listed = true;
    }
    return find_row(diff, &(struct diff_row){ .view = WHOLE }, &whole);
}

/* A name that only one of the recordings knows has no query in the other. */
static int add_measure(struct reader *reader, size_t view, struct diff_metric *metric) {
    struct measure *measure = table_append(&reader->measures, 1);
    struct reason why;

    if (!measure)
        return -ENOMEM;
    int r = evaluator_measure(reader->evaluator, &reader->diff->views[view], metric->name, measure, &why);
    if (r == -ENOENT && reader->side == 0 && metric->asked_for)
        return log_error(ERROR_USAGE, "%s", why.text);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (measure->metric.missing)
        return 0;
    metric->unit = measure->metric.unit;
    snprintf(metric->unit_label, sizeof(metric->unit_label), "%s", measure->metric.unit_label);
    if (!measure->monitor) {
        metric->additive = measure->metric.additive;
        metric->is_classed = true;
    }
    return 0;
}

static int take_epoch(struct reader *reader, const struct epoch *epoch) {
    struct diff *diff = reader->diff;

    evaluator_free(TAKE(reader->evaluator));
    table_truncate(&reader->measures, 0);
    int r = evaluator_new(diff->options->definitions.monitors, epoch, epoch->interval_ns, &reader->evaluator);
    if (r >= 0 && diff->rows.count == 0)
        r = add_events(diff, epoch);
    for (size_t view = 0; view < diff->view_count; view++)
        TABLE_FOREACH(struct diff_metric, metric, &diff->metrics)
            r = r < 0 ? r : add_measure(reader, view, metric);
    return r;
}

static struct value value_of(const struct measure *measure, size_t group) {
    return measure->query ? measure_value(measure, group) : value_missing(QUALITY_UNSUPPORTED);
}

static double size_of_metric(const struct reader *reader, size_t metric) {
    double size = 0;

    for (size_t view = 0; view < reader->diff->view_count; view++) {
        const struct measure *measure = measure_of(reader, view, metric);
        for (size_t group = 0; measure->query && group < query_group_count(measure->query); group++)
            size +=
                value_present(measure_value(measure, group)) ? fabs(measure_value(measure, group).number) : 0;
    }
    return size;
}

/* A monitor does not say whether it is a total. It is one if it doubles when an interval happens twice. */
static int class_monitor(struct reader *reader, size_t index, const struct frame *frame) {
    struct diff_metric *metric = table_at(&reader->diff->metrics, index);
    double once = metric->is_classed ? 0 : size_of_metric(reader, index);
    int r = 0;

    if (once == 0)
        return 0;
    frame_reset(reader->doubled, frame->counter_count);
    for (int i = 0; r >= 0 && i < 2; i++)
        r = frame_merge(reader->doubled, frame);
    if (r >= 0)
        r = evaluator_run(reader->evaluator, reader->doubled, &reader->filter);
    if (r < 0)
        return r;
    metric->additive = fabs(size_of_metric(reader, index) / once - 2) < 1e-6;
    metric->is_classed = true;
    return evaluator_run(reader->evaluator, frame, &reader->filter);
}

/* 0 for the idle task's group, which is only the reverse of all the others. */
static int row_of_group(struct diff *diff, size_t view, const struct query *query, size_t group,
                        size_t *ret) {
    struct diff_row row = { .view = view };

    for (size_t i = 0; i < diff->views[view].count; i++) {
        struct key key = query_key(query, group, i);
        char label[KEY_TEXT_SIZE];
        if (key.type == KEY_NONE && key.name && strcmp(key.name, "(idle)") == 0)
            return 0;
        key_label(key, diff->views[view].dimensions[i], TEXT_UNICODE, label, sizeof(label));
        if (names_add(&diff->labels, label, &row.key[i]) < 0)
            return -ENOMEM;
    }
    return find_row(diff, &row, ret) < 0 ? -ENOMEM : 1;
}

/* Over a span, the intervals without a row are intervals in which it did nothing. */
static void add_absence(struct reader *reader, size_t index) {
    struct diff *diff = reader->diff;
    const struct side *side = &diff->sides[reader->side];
    const struct presence *presence =
        &((struct diff_row *)table_at(&diff->rows, index))->presence[reader->side];
    uint64_t count = side->intervals - presence->until_interval;

    for (size_t metric = 0; count > 0 && !diff->by_totals && metric < diff->metrics.count; metric++)
        if (((struct diff_metric *)table_at(&diff->metrics, metric))->additive)
            batches_add(&diff_observation(diff, index, metric, reader->side)->batches, 0,
                        (side->seconds - presence->until_s) / (double)count, count);
}

/* A part of a job fills its first and last interval only partly, which is no noise. */
static void observe_interval(struct reader *reader, size_t index, size_t group, double seconds) {
    struct diff *diff = reader->diff;
    const struct side *side = &diff->sides[reader->side];
    struct diff_row *row = table_at(&diff->rows, index);
    struct presence *presence = &row->presence[reader->side];

    add_absence(reader, index);
    TABLE_FOREACH(const struct diff_metric, metric, &diff->metrics) {
        size_t position = table_position(&diff->metrics, metric);
        struct observation *observation = diff_observation(diff, index, position, reader->side);
        struct value value = value_of(measure_of(reader, row->view, position), group);
        double number = metric->additive ? value.number / seconds : value.number;
        if (!value_present(value) || (diff->by_totals && presence->intervals == 0))
            continue;
        if (!diff->by_totals) {
            batches_add(&observation->batches, number, seconds, 1);
            continue;
        }
        batches_add(&observation->batches, observation->held, observation->held_s, observation->held_s > 0);
        observation->held = number;
        observation->held_s = seconds;
    }
    if (presence->intervals++ == 0)
        presence->since_s = side->seconds;
    presence->until_interval = side->intervals + 1;
    presence->until_s = side->seconds + seconds;
}

static void observe_totals(struct reader *reader, size_t index, size_t group, double seconds) {
    struct diff *diff = reader->diff;
    struct diff_row *row = table_at(&diff->rows, index);

    row->presence[reader->side].in_totals = true;
    TABLE_FOREACH(const struct diff_metric, metric, &diff->metrics) {
        size_t position = table_position(&diff->metrics, metric);
        struct value value = value_of(measure_of(reader, row->view, position), group);
        if (metric->additive && !diff->by_totals)
            value.number /= seconds;
        diff_observation(diff, index, position, reader->side)->whole = value;
    }
}

static int observe(struct reader *reader, const struct frame *frame,
                   void (*take)(struct reader *reader, size_t row, size_t group, double seconds)) {
    for (size_t view = 0; view < reader->diff->view_count; view++) {
        const struct query *query = measure_of(reader, view, RUN_TIME)->query;
        for (size_t group = 0; group < query_group_count(query); group++) {
            size_t row = 0;
            int r = row_of_group(reader->diff, view, query, group, &row);
            if (r < 0)
                return r;
            if (r > 0)
                take(reader, row, group, ns_to_seconds(frame->covered_ns));
        }
    }
    return 0;
}

static bool tells_apart(const struct thread_row *thread, const void *context) {
    const struct reader *reader = context;
    return (reader->filter.pids.count > 0 && filter_takes_thread(&reader->filter, thread)) ||
           evaluator_tells_threads_apart(reader->evaluator);
}

static int take_frame(struct reader *reader, const struct frame *frame) {
    struct side *side = &reader->diff->sides[reader->side];

    int r = frame_merge_coarsely(reader->totals, frame, tells_apart, reader);
    if (r >= 0)
        r = evaluator_sample(reader->evaluator, frame, &reader->filter);
    for (size_t metric = 0; r >= 0 && metric < reader->diff->metrics.count; metric++)
        r = class_monitor(reader, metric, frame);
    if (r >= 0)
        r = observe(reader, frame, observe_interval);
    reader->run->lacks_intervals |= frame->health[HEALTH_DROPPED_FRAMES] > 0;
    side->intervals++;
    side->seconds += ns_to_seconds(frame->covered_ns);
    return r;
}

static void warn(const char *sentence, void *path) {
    log_notice("%s: %s", (const char *)path, sentence);
}

static int finish(struct reader *reader) {
    struct diff *diff = reader->diff;

    int r = evaluator_run(reader->evaluator, reader->totals, &reader->filter);
    if (r >= 0)
        r = observe(reader, reader->totals, observe_totals);
    for (size_t row = 0; row < diff->rows.count; row++)
        add_absence(reader, row);
    report_warnings(&(struct report){ .frame = reader->totals }, warn, reader->run->path);
    return r;
}

/* A user's number may differ between the machines, so each recording's own names count. */
static int prepare_filter(struct reader *reader, struct recording *recording) {
    const struct summary *summary = NULL;

    reader->filter.job = recording_metadata(recording)->job;
    reader->filter.uids = filter_empty().uids;
    int r = pairs_set_all(&reader->users, &recording_metadata(recording)->users);
    if (r >= 0 && recording_summary(recording, &summary) >= 0)
        r = pairs_set_all(&reader->users, &summary->users);
    user_names_use(&reader->users);
    if (r < 0 && r != -E2BIG)
        return r;
    return replay_add_users(&reader->filter, &reader->diff->options->user_names, &reader->users);
}

/* A mistyped filter selects nothing in both runs, which must not pass for no change. */
static int check_filter(struct reader *reader, struct recording *recording) {
    const struct run *run = reader->run;
    const char *recorded = pairs_get(&run->entries, "filter");
    bool moved = false;

    if (recorded)
        log_notice("%s was recorded with %s; all other tasks are summed as " NOT_RECORDED, run->path,
                   recorded);
    int r = replay_check_filter(recording, &reader->filter, 0, &moved);
    return r == ERROR_USAGE ? log_error(r, "the filter does not fit %s", run->path) : r;
}

int diff_read(struct diff *diff, size_t side, struct run *run, struct recording *recording) {
    CLEANUP(reader_release)
    struct reader reader = { diff,  side,
                             run,   diff->options->filter,
                             PAIRS, .measures = ARRAY_OF(struct measure) };
    struct recording_event event;
    struct reason why;

    int r = prepare_filter(&reader, recording);
    if (r >= 0)
        r = frame_new(&reader.totals) < 0 ? -ENOMEM : frame_new(&reader.doubled);
    while (r >= 0 && (r = recording_next(recording, &event)) >= 0 && event.kind != RECORDING_END) {
        if (event.kind == RECORDING_EPOCH)
            r = take_epoch(&reader, recording_epoch(recording));
        else if (event.kind == RECORDING_FRAME)
            r = take_frame(&reader, event.frame);
        else if (event.kind == RECORDING_DAMAGE)
            log_notice("%s %s", run->path, damage_describe(&event.damage, &why));
        if (event.kind == RECORDING_DAMAGE && !event.damage.torn)
            run->status = RUN_DAMAGED;
    }
    if (r >= 0 && diff->sides[side].intervals == 0)
        return log_error(-ENODATA, "%s holds no interval", run->path);
    if (r >= 0)
        r = finish(&reader);
    if (r >= 0)
        r = check_filter(&reader, recording);
    if (r == -EPROTO)
        return log_error(r, "%s cannot be compared: its events change on the way", run->path);
    return r < 0 && r != ERROR_USAGE ? log_error(r, "cannot read %s: %s", run->path, recording_strerror(r))
                                     : r;
}
