#include "daemon/serve/journal_log.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/serve/journal.h"
#include "daemon/serve/journal_condition.h"
#include "lib/base/time.h"

/* So that whoever has just started the service or changed a section sees what it logs. */
#define FIRST_PERIOD_NS (2 * NS_PER_S)

enum {
    PERIOD_ROWS_MAX = 100000
};

struct metric_log {
    char *name;
    struct table keys; /* of char: its section's keys and values, each with a terminator */
    struct log_plan plan;
    struct filter filter;
    struct frame *period;
    struct frame *scratch;
    uint64_t due_ns;
    struct table columns; /* of char: the names of the period's counters, likewise */
    struct table episodes;
    bool is_failing;
    bool has_warned;

    uint64_t epoch_id; /* of the following */
    struct evaluator *evaluator;
    struct table measures;
    bool needs_pairs;  /* blame, moves and wakes */
    bool needs_owners; /* tasks, cgroups or readings */
};

static int add_string(struct table *strings, const char *text) {
    return table_extend(strings, text, strlen(text) + 1);
}

static int copy_rows(struct table *into, const struct table *from) {
    return from->count ? table_extend(into, from->rows, from->count) : 0;
}

static bool strings_equal(const struct table *a, const struct table *b) {
    return a->count == b->count && (a->count == 0 || memcmp(a->rows, b->rows, a->count) == 0);
}

int metric_log_new(const struct config_section *section, const struct monitors *monitors,
                   struct metric_log **ret, struct reason *why) {
    CLEANUP(metric_log_freep) struct metric_log *log = malloc(sizeof(*log));
    if (!log)
        return reason_set(why, -ENOMEM, "out of memory");
    *log = (struct metric_log){
        .name = strdup(section->name),
        .keys = ARRAY_OF(char),
        .filter = filter_empty(),
        .columns = ARRAY_OF(char),
        .episodes = episodes_empty(),
        .measures = ARRAY_OF(struct measure),
    };
    int r = log_plan_parse(&log->plan, section, monitors, why);
    if (r < 0 || !log->plan.enabled)
        return r;

    bool failed = !log->name || frame_new(&log->period) < 0 || frame_new(&log->scratch) < 0;
    TABLE_FOREACH(const struct config_entry, entry, &section->entries)
        failed = failed || add_string(&log->keys, entry->key) < 0 || add_string(&log->keys, entry->value) < 0;
    /* What the scope excludes stays out of the rows of places too. */
    if (filter_selects_tasks(&log->plan.scope.include) || filter_selects_tasks(&log->plan.scope.exclude)) {
        failed = failed || filter_add_cgroup(&log->filter, "/", NULL) < 0;
        log->filter.skipped_cgroup = CGROUP_EXCLUDED;
    }
    if (failed)
        return reason_set(why, -ENOMEM, "out of memory");
    *ret = TAKE(log);
    return 0;
}

void metric_log_detach(struct metric_log *log) {
    evaluator_free(TAKE(log->evaluator));
    table_release(&log->measures);
    log->epoch_id = 0;
}

void metric_log_free(struct metric_log *log) {
    if (!log)
        return;
    metric_log_detach(log);
    episodes_close(&log->episodes, log->name);
    table_release(&log->columns);
    frame_free(log->scratch);
    frame_free(log->period);
    filter_release(&log->filter);
    log_plan_release(&log->plan);
    table_release(&log->keys);
    free(log->name);
    free(log);
}

bool metric_log_equal(const struct metric_log *a, const struct metric_log *b) {
    return strcmp(a->name, b->name) == 0 && strings_equal(&a->keys, &b->keys);
}

/* A period cannot go on with other counters in its columns. */
static int follow_columns(struct metric_log *log, const struct epoch *epoch) {
    CLEANUP(table_release) struct table columns = ARRAY_OF(char);

    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (series->kind == SERIES_COUNTER && !*series->missing &&
            (add_string(&columns, series->name) < 0 || add_string(&columns, series->event) < 0))
            return -ENOMEM;
    if (strings_equal(&columns, &log->columns))
        return 0;
    if (log->period->covered_ns > 0)
        log_notice("[log %s] leaves out %.1fs, as the counters have changed", log->name,
                   ns_to_seconds(log->period->covered_ns));
    frame_reset(log->period, epoch->counter_count);
    table_truncate(&log->columns, 0);
    return copy_rows(&log->columns, &columns);
}

/* A sample shows what this machine lacks, but a condition would just stay silent. */
static void warn_if_useless(struct metric_log *log, const struct measure *measure, bool is_condition) {
    const char *cause = measure->mismatch ? measure->mismatch : is_condition ? measure->metric.missing : NULL;

    if (!cause || log->has_warned)
        return;
    log->has_warned = true;
    log_warning("[log %s] gets no value of %s: %s", log->name, measure->metric.name, cause);
}

static int attach(struct metric_log *log, const struct monitors *monitors, const struct epoch *epoch) {
    const struct log_plan *plan = &log->plan;
    struct reason why;

    metric_log_detach(log);
    int r = evaluator_new(monitors, epoch, MAX(plan->every_ns, epoch->interval_ns), &log->evaluator);
    log->needs_pairs = false;
    log->needs_owners = !cgroup_scope_is_whole(&plan->scope);
    for (size_t i = 0; i < plan->grouping.count; i++) {
        log->needs_pairs |= dimension_is_counterpart(plan->grouping.dimensions[i]);
        log->needs_owners |= !dimension_is_place(plan->grouping.dimensions[i]);
    }
    for (uint64_t id = 1; r >= 0 && id < names_count(&plan->metrics); id++) {
        struct measure measure;
        r = evaluator_measure(log->evaluator, &plan->grouping, names_get(&plan->metrics, id), &measure, &why);
        if (r < 0)
            break;
        log->needs_pairs |= measure.monitor || metric_needs_pairs(&measure.metric);
        log->needs_owners |= log->needs_pairs || measure.readings;
        warn_if_useless(log, &measure, id == 1 && plan->relations);
        r = table_extend(&log->measures, &measure, 1);
    }
    if (r >= 0)
        r = follow_columns(log, epoch);
    log->epoch_id = r < 0 ? 0 : epoch->id;
    return r;
}

static int compare_rows(const void *left, const void *right, void *period) {
    struct value a = row_first_value(period, *(const size_t *)left);
    struct value b = row_first_value(period, *(const size_t *)right);

    if (!value_present(a) || !value_present(b))
        return value_present(b) - value_present(a);
    return (a.number < b.number) - (a.number > b.number);
}

static void log_row(const struct log_plan *plan, const struct log_period *period, size_t group,
                    size_t left_out) {
    struct row_words subject;
    struct row_words summary;
    char remark[64] = "";

    if (left_out > 0)
        (void)snprintf(remark, sizeof(remark), "; %zu smaller rows left out", left_out);
    struct journal_entry entry =
        journal_entry_new(plan->priority, "sample", "[%s] %s, over %.1fs: %s%s", period->name,
                          row_subject(period, group, &subject), ns_to_seconds(period->frame->covered_ns),
                          row_summary(period, group, &summary), remark);
    row_add_keys(&entry, period, group);
    row_add_values(&entry, period, group);
    if (left_out > 0)
        journal_entry_count(&entry, "LEFT_OUT", left_out);
    (void)journal_send(&entry, JOURNAL_SAMPLES);
}

static int log_rows(const struct log_plan *plan, struct log_period *period) {
    CLEANUP(table_release) struct table groups = ARRAY_OF(size_t);

    for (size_t group = 0; group < query_group_count(period->query); group++)
        if (row_is_worth_logging(period, group) && table_extend(&groups, &group, 1) < 0)
            return -ENOMEM;
    table_sort(&groups, compare_rows, period);
    size_t left_out = plan->top ? saturating_sub(groups.count, plan->top) : 0;
    for (size_t i = 0; i < groups.count - left_out; i++)
        log_row(plan, period, *(size_t *)table_at(&groups, i), left_out);
    return 0;
}

static int end_period(struct metric_log *log, const struct epoch *epoch, const struct frame *frame) {
    int r = 0;

    if (!cgroup_scope_is_whole(&log->plan.scope)) {
        r = cgroup_scope_apply(&log->plan.scope, epoch, frame, log->scratch);
        frame = log->scratch;
    }
    if (r >= 0)
        r = evaluator_sample(log->evaluator, frame, &log->filter);
    if (r < 0)
        return r;
    const struct measure *first = table_first(&log->measures);
    struct log_period period = { log->name, frame, first->query, &log->measures, &log->plan.metrics };
    return log->plan.relations ? episodes_follow(&log->episodes, &log->plan, &period)
                               : log_rows(&log->plan, &period);
}

static bool never(const struct thread_row *thread, const void *context) {
    (void)thread;
    (void)context;
    return false;
}

/* Keeps a few rows for each CPU, however many tasks and cgroups come and go. */
static int add_without_owners(struct metric_log *log, const struct frame *frame) {
    struct frame *bare = log->scratch;
    thread_ref kinds[THREAD_KIND_COUNT];

    frame_reset(bare, frame->counter_count);
    memcpy(bare, frame, offsetof(struct frame, counter_count));
    for (uint64_t kind = 0; kind < THREAD_KIND_COUNT; kind++)
        if (frame_add_thread(bare, &(struct thread_row){ .kind = kind }, &kinds[kind]) < 0)
            return -ENOMEM;
    if (copy_rows(&bare->cpus, &frame->cpus) < 0 || copy_rows(&bare->work, &frame->work) < 0 ||
        copy_rows(&bare->waits, &frame->waits) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct work_row, row, &bare->work) {
        row->thread = kinds[frame_thread(frame, row->thread)->kind];
        row->cgroup = 0;
    }
    TABLE_FOREACH(struct wait_row, row, &bare->waits) {
        row->thread = kinds[THREAD_OTHER];
        row->cgroup = 0;
    }
    return frame_merge(log->period, bare);
}

static int add_to_period(struct metric_log *log, const struct frame *frame) {
    struct frame needed = *frame;

    if (!log->needs_owners)
        return add_without_owners(log, frame);
    /* Over minutes, who waited behind whom and who moved where make most of the rows. */
    if (!log->needs_pairs)
        needed.blame.count = needed.moves.count = needed.wakes.count = 0;
    return frame_merge_coarsely(log->period, &needed,
                                evaluator_tells_threads_apart(log->evaluator) ? NULL : never, NULL);
}

static bool is_full(const struct frame *period) {
    return period->work.count + period->waits.count + period->blame.count + period->moves.count +
               period->wakes.count >
           PERIOD_ROWS_MAX;
}

static int take(struct metric_log *log, const struct epoch *epoch, const struct frame *frame) {
    uint64_t every_ns = MAX(log->plan.every_ns, epoch->interval_ns);
    /* A period ends with the frame that ends nearest to its time. */
    uint64_t reach_ns = frame->end_ns + epoch->interval_ns / 2;

    if (log->due_ns == 0)
        log->due_ns = frame->start_ns + (log->plan.relations ? every_ns : MIN(every_ns, FIRST_PERIOD_NS));
    bool is_due = reach_ns >= log->due_ns;
    if (is_due)
        log->due_ns += ((reach_ns - log->due_ns) / every_ns + 1) * every_ns;
    if (is_due && log->period->covered_ns == 0)
        return end_period(log, epoch, frame);

    int r = add_to_period(log, frame);
    if (r >= 0 && !is_due && !is_full(log->period))
        return 0;
    if (r >= 0)
        r = end_period(log, epoch, log->period);
    frame_reset(log->period, frame->counter_count);
    return r;
}

void metric_log_take(struct metric_log *log, const struct monitors *monitors, const struct epoch *epoch,
                     const struct frame *frame) {
    int r = log->epoch_id == epoch->id ? 0 : attach(log, monitors, epoch);

    if (r >= 0)
        r = take(log, epoch, frame);
    if (r < 0 && !log->is_failing)
        log_errno(r, "[log %s] loses a period", log->name);
    log->is_failing = r < 0;
}
