#include "lib/query/metric.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/base/suggest.h"
#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "lib/frame/pages.h"
#include "lib/frame/samples.h"
#include "lib/query/groups.h"
#include "lib/query/teams.h"
#include "lib/topology/speed.h"

struct scope {
    const struct query *query;
    size_t index;
    const struct group *group;
    const struct place *place;
    uint64_t flags;
    bool rough; /* whatever its rows say, nothing in it is exact */
};

struct scheduler_metric {
    const char *name;
    const char *help;
    enum metric_unit unit;
    bool needs_bpf;
    bool needs_pages;
    bool needs_samples;
    bool by_function; /* it can be split by function */
    bool of_wakeups;  /* it can be split by waker */
    bool needs_regions;
    bool additive;         /* plain sums are without saying so */
    bool by_culprit;       /* it can be split by culprit */
    bool needs_no_cpu;     /* it has a value even where no CPU is online */
    uint64_t estimated_by; /* the row flags that make it an estimate */
    size_t sum;            /* the offset of its sum in struct group, unless `compute` is set */
    struct value (*compute)(const struct scope *scope);
    struct value (*attribute)(const struct query *query, const struct group *group);
};

static struct value seconds(uint64_t ns) {
    return (struct value){ .number = ns_to_seconds(ns) };
}

static struct value span_seconds(const struct scope *scope) {
    return seconds(scope->query->frame->covered_ns);
}

static struct value available(const struct scope *scope) {
    return seconds(scope->place->available_ns);
}

static struct value busy(const struct scope *scope) {
    return value_divide(seconds(scope->group->run_ns), available(scope));
}

static struct value run_share(const struct scope *scope) {
    return value_divide(seconds(scope->group->run_ns), seconds(scope->query->run_ns));
}

/* Idle time belongs to CPUs, whatever tasks the filter selects. No task has any. */
static struct value idle(const struct scope *scope) {
    if (scope->query->by_places_only)
        return seconds(scope->place->idle_ns);
    return scope->group->idle_ns ? seconds(scope->group->idle_ns) : value_missing(QUALITY_UNDEFINED);
}

static struct value unattributed(const struct scope *scope) {
    return seconds(scope->query->by_places_only ? scope->place->unattributed_ns
                                                : scope->group->unattributed_ns);
}

static struct value throttled_wait(const struct scope *scope) {
    struct value value = seconds(scope->group->throttled_wait_ns);
    value.quality = value.number > 0 ? QUALITY_ESTIMATED : QUALITY_EXACT;
    return value;
}

static struct value region_sleep(const struct scope *scope) {
    return scope->group->in_regions && !scope->group->outside_regions ? seconds(scope->group->sleep_ns)
                                                                      : value_missing(QUALITY_UNDEFINED);
}

static struct value wait_behind(const struct scope *scope, uint64_t ns) {
    if (!scope->query->splits_waits && !scope->query->by_culprit)
        return value_missing(QUALITY_NOT_COUNTED);
    return (struct value){ ns_to_seconds(ns),
                           scope->group->blame_flags & ROW_ESTIMATED ? QUALITY_ESTIMATED : QUALITY_EXACT };
}

static struct value own_wait(const struct scope *scope) {
    return wait_behind(scope, scope->group->own_wait_ns);
}

static struct value neighbour_wait(const struct scope *scope) {
    return wait_behind(scope, scope->group->neighbour_wait_ns);
}

static struct value wait_quantile(const struct scope *scope, double share) {
    if (!scope->group->histogram)
        return value_missing(QUALITY_UNDEFINED);
    const uint64_t *counts = table_at(&scope->query->histograms, scope->group->histogram - 1);
    uint64_t total = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        total += counts[bucket];
    if (total == 0)
        return value_missing(QUALITY_UNDEFINED);

    double rank = share * (double)total;
    unsigned bucket = 0;
    for (; bucket + 1 < HISTOGRAM_BUCKETS && (double)counts[bucket] < rank; bucket++)
        rank -= (double)counts[bucket];
    double low = ns_to_seconds(histogram_bucket_start(bucket));
    double high =
        MIN(ns_to_seconds(histogram_bucket_start(bucket + 1)), ns_to_seconds(scope->group->wait_max_ns));
    return (struct value){
        .number = low + fmax(high - low, 0) * rank / (double)counts[bucket],
        .quality = total == scope->group->waits ? QUALITY_EXACT : QUALITY_ESTIMATED,
    };
}

static struct value wait_p50(const struct scope *scope) {
    return wait_quantile(scope, 0.50);
}

static struct value wait_p99(const struct scope *scope) {
    return wait_quantile(scope, 0.99);
}

static struct value traced_migrations(const struct group *group, uint64_t count) {
    return (struct value){ (double)count, group->migrations_traced == group->migrations ? QUALITY_EXACT
                                                                                        : QUALITY_ESTIMATED };
}

static struct value migrations_llc(const struct scope *scope) {
    return traced_migrations(scope->group, scope->group->migrations_llc);
}

static struct value migrations_numa(const struct scope *scope) {
    return traced_migrations(scope->group, scope->group->migrations_numa);
}

static struct value wakeups_pair(const struct scope *scope) {
    const struct wakeup_sums *sums = &scope->group->wakeups;

    if (!scope->query->finds_pairs)
        return value_missing(QUALITY_NOT_COUNTED);
    return (struct value){ (double)sums->pair, sums->pair_is_rough ? QUALITY_ESTIMATED : QUALITY_EXACT };
}

static struct value of_pages(const struct group *group, double number) {
    if (group->placed_ns > 0)
        return (struct value){ number, QUALITY_ESTIMATED };
    return value_missing(group->run_ns ? QUALITY_NOT_COUNTED : QUALITY_UNDEFINED);
}

static struct value remote(const struct scope *scope) {
    return of_pages(scope->group, ns_to_seconds(scope->group->remote_ns));
}

static struct value page_node(const struct scope *scope) {
    return of_pages(scope->group, (double)scope->group->page_node);
}

static struct value page_node_share(const struct scope *scope) {
    return of_pages(scope->group,
                    (double)scope->group->page_node_ns / (double)MAX(scope->group->placed_ns, 1U));
}

#define SUM_OF(field) .sum = offsetof(struct group, field)
#define OF_RUNS .estimated_by = ROW_ESTIMATED
#define OF_WAITS .estimated_by = (ROW_ESTIMATED | ROW_WAIT_ESTIMATED)
#define OF_WAKEUPS                                                                                           \
    .needs_bpf = true, .of_wakeups = true, .estimated_by = (ROW_WAIT_ESTIMATED | ROW_WAKES_LOST)

static const struct scheduler_metric scheduler_metrics[] = {
    { "run_s", "Time on a CPU, the idle task excluded", UNIT_SECONDS, OF_RUNS, .by_function = true,
      SUM_OF(run_ns) },
    { "run_share", "The row's part of the run time of all rows", UNIT_SHARE, OF_RUNS, .by_function = true,
      .compute = run_share },
    { "idle_s", "Time the CPUs were idle", UNIT_SECONDS, OF_RUNS, .additive = true, .compute = idle },
    { "unattributed_s", "CPU time that could not be traced to a task", UNIT_SECONDS, OF_RUNS,
      .additive = true, .compute = unattributed },
    { "available_s", "CPU time there was: the seconds each of the row's CPUs was online", UNIT_SECONDS,
      .by_function = true, .compute = available },
    { "busy", "Run time over the CPU time available", UNIT_SHARE, OF_RUNS, .by_function = true,
      .compute = busy },
    { "wait_s", "Time runnable but not running, quota throttling included", UNIT_SECONDS, OF_WAITS,
      SUM_OF(wait_ns), .by_culprit = true },
    { "wait_p50_s", "Median of the waits that ended", UNIT_SECONDS, OF_WAITS, .needs_bpf = true,
      .compute = wait_p50 },
    { "wait_p99_s", "99th percentile of the waits that ended", UNIT_SECONDS, OF_WAITS, .needs_bpf = true,
      .compute = wait_p99 },
    { "wait_max_s", "Longest wait, finished or not", UNIT_SECONDS, OF_WAITS, .needs_bpf = true,
      SUM_OF(wait_max_ns) },
    { "wait_throttled_s", "The part of the wait that a CPU quota caused", UNIT_SECONDS, OF_WAITS,
      .needs_bpf = true, .by_culprit = true, .additive = true, .compute = throttled_wait },
    { "wait_own_s", "The part of the wait behind tasks of the same cgroup that the filter takes",
      UNIT_SECONDS, OF_WAITS, .needs_bpf = true, .by_culprit = true, .additive = true, .compute = own_wait },
    { "wait_neighbour_s", "The part of the wait behind tasks of other cgroups, or outside the filter",
      UNIT_SECONDS, OF_WAITS, .needs_bpf = true, .by_culprit = true, .additive = true,
      .compute = neighbour_wait },
    { "waits", "Waits that ended", UNIT_COUNT, OF_WAITS, SUM_OF(waits) },
    { "switches", "Switches away from the thread", UNIT_COUNT, OF_RUNS, SUM_OF(switches) },
    { "preemptions", "Switches in which the thread stayed runnable", UNIT_COUNT, OF_RUNS,
      SUM_OF(preemptions) },
    { "migrations", "Times a thread ran on another CPU than the time before", UNIT_COUNT, OF_WAITS,
      .needs_bpf = true, SUM_OF(migrations) },
    { "migrations_llc", "Migrations that left the last-level cache", UNIT_COUNT, OF_WAITS, .needs_bpf = true,
      .additive = true, .compute = migrations_llc },
    { "migrations_numa", "Migrations that left the NUMA node", UNIT_COUNT, OF_WAITS, .needs_bpf = true,
      .additive = true, .compute = migrations_numa },
    { "wakeups_cpu", "Times a thread was woken from another CPU than it then ran on", UNIT_COUNT, OF_WAKEUPS,
      SUM_OF(wakeups.cpu) },
    { "wakeups_core", "Wakeups from another core", UNIT_COUNT, OF_WAKEUPS, SUM_OF(wakeups.core) },
    { "wakeups_llc", "Wakeups from another last-level cache", UNIT_COUNT, OF_WAKEUPS, SUM_OF(wakeups.llc) },
    { "wakeups_numa", "Wakeups from another NUMA node", UNIT_COUNT, OF_WAKEUPS, SUM_OF(wakeups.numa) },
    { "wakeups_pair", "The most of wakeups_llc that one thread had from one other thread", UNIT_COUNT,
      OF_WAKEUPS, .compute = wakeups_pair },
    { "sleep_s", "Time blocked, for rows that lie inside regions", UNIT_SECONDS, OF_WAITS,
      .needs_regions = true, .additive = true, .compute = region_sleep },
    { "instances", "Instances of regions that ended", UNIT_COUNT, OF_RUNS, .needs_regions = true,
      SUM_OF(instances) },
    { "placed_s", "Run time of processes whose pages were sampled", UNIT_SECONDS, OF_RUNS,
      .needs_pages = true, SUM_OF(placed_ns) },
    { "remote_s", "The part of placed_s on a node beyond its share of the process's pages", UNIT_SECONDS,
      .needs_pages = true, .additive = true, .compute = remote },
    { "page_node", "The node with most of the sampled pages", UNIT_COUNT, .needs_pages = true,
      .compute = page_node },
    { "page_node_share", "That node's share of the sampled pages", UNIT_SHARE, .needs_pages = true,
      .compute = page_node_share },
    { "samples", "Samples of the running code", UNIT_COUNT, .needs_samples = true, .by_function = true,
      SUM_OF(samples) },
    { "runtime_s", "Run time inside MPI and OpenMP runtimes, which is mostly spinning", UNIT_SECONDS,
      .needs_samples = true, .additive = true, .attribute = team_runtime },
    { "useful_s", "Run time outside MPI and OpenMP runtimes", UNIT_SECONDS, .needs_samples = true,
      .additive = true, .attribute = team_useful },
    { "team_size", "Busy threads of a thread's MPI job, or else of its process", UNIT_COUNT,
      .needs_samples = true, .attribute = team_size },
    { "peers", "Threads of its team that spin while they wait for this thread", UNIT_COUNT,
      .needs_samples = true, .attribute = team_peers },
    { "peer_useful_s", "The mean useful_s of those threads", UNIT_SECONDS, .needs_samples = true,
      .attribute = team_peer_useful },
    { "peer_runtime_s", "The mean runtime_s of those threads", UNIT_SECONDS, .needs_samples = true,
      .attribute = team_peer_runtime },
    { "seconds", "Length of the interval", UNIT_SECONDS, .by_culprit = true, .needs_no_cpu = true,
      .compute = span_seconds },
    { "cpu_count", "CPUs of the row that the filter takes", UNIT_COUNT, .by_culprit = true,
      .needs_no_cpu = true, .attribute = attribute_cpu_count },
    { "cpu_speed", "Speed of the row's CPUs against the fastest kind of core", UNIT_SHARE, .by_culprit = true,
      .needs_no_cpu = true, .attribute = attribute_cpu_speed },
    { "cache_size", "Size of the row's cache", UNIT_NUMBER, .by_culprit = true, .needs_no_cpu = true,
      .attribute = attribute_cache_size },
    { "memory_size", "Size of the memory in the row's part of the machine", UNIT_NUMBER, .by_culprit = true,
      .needs_no_cpu = true, .attribute = attribute_memory_size },
};

static const char *why_missing(const struct epoch *epoch, const struct scheduler_metric *metric) {
    const struct series *throttling =
        metric->compute == throttled_wait ? epoch_find_series(epoch, "throttled_s") : NULL;

    if (metric->needs_samples)
        return samples_why_missing(epoch);
    if (metric->needs_pages)
        return pages_why_missing(epoch);
    if (metric->needs_regions && !epoch->has_regions)
        return "regions were not watched; see --markers";
    if (metric->attribute == attribute_cpu_speed && epoch->topology)
        return topology_why_no_speeds(epoch->topology);
    if (metric->needs_bpf && epoch->collector == COLLECTOR_PROC)
        return "/proc does not tell; it takes BPF, which takes root";
    if (metric->of_wakeups && !epoch->has_wakeups)
        return "this recording or daemon has no wakeups";
    if (metric->compute == throttled_wait && (!throttling || *throttling->missing))
        return throttling ? throttling->missing : "throttled_s is not being collected";
    return NULL;
}

bool metric_is_built_in(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(scheduler_metrics); i++)
        if (strcasecmp(scheduler_metrics[i].name, name) == 0)
            return true;
    return false;
}

static bool splits_waits(const struct scheduler_metric *metric) {
    return metric && (metric->compute == own_wait || metric->compute == neighbour_wait);
}

/* Of enum query_sums. */
static unsigned parts_needed(const struct scheduler_metric *metric) {
    if (!metric)
        return 0;
    if (splits_waits(metric) || metric->compute == throttled_wait)
        return SUMS_BLAME;
    if (metric->of_wakeups)
        return SUMS_WAKES;
    if (metric->compute == migrations_llc || metric->compute == migrations_numa)
        return SUMS_MOVES;
    return metric->compute == wait_p50 || metric->compute == wait_p99 ? SUMS_WAITS : 0;
}

void metric_prepare(const struct metric *metric, struct query *query) {
    query->splits_waits |= splits_waits(metric->scheduler);
    query->finds_pairs |= metric->scheduler && metric->scheduler->compute == wakeups_pair;
    query->splits_runs |=
        metric->scheduler && metric->scheduler->needs_samples && metric->scheduler->attribute;
    query->skipped &= ~parts_needed(metric->scheduler);
}

bool metric_needs_pairs(const struct metric *metric) {
    return parts_needed(metric->scheduler) & (SUMS_BLAME | SUMS_MOVES | SUMS_WAKES);
}

size_t metric_count(const struct epoch *epoch) {
    return ARRAY_SIZE(scheduler_metrics) + epoch->series.count;
}

struct metric metric_at(const struct epoch *epoch, size_t index) {
    if (index < ARRAY_SIZE(scheduler_metrics)) {
        const struct scheduler_metric *metric = &scheduler_metrics[index];
        return (struct metric){ .name = metric->name,
                                .help = metric->help,
                                .missing = why_missing(epoch, metric),
                                .unit = metric->unit,
                                .unit_label = metric->unit == UNIT_NUMBER ? "B" : "",
                                .additive =
                                    metric->additive ||
                                    (metric->sum && metric->sum != offsetof(struct group, wait_max_ns)),
                                .scheduler = metric };
    }
    const struct series *series = table_at(&epoch->series, index - ARRAY_SIZE(scheduler_metrics));
    struct metric metric = { .name = series->name,
                             .help = series->description,
                             .missing = *series->missing ? series->missing : NULL,
                             .unit = UNIT_NUMBER,
                             .unit_label = series->unit,
                             .additive = series->kind == SERIES_COUNTER || series->kind == SERIES_DELTA,
                             .series = series };
    if (strcmp(series->unit, "s") == 0)
        metric.unit = UNIT_SECONDS;
    else if (!*series->unit && series->scale == 1 && series->kind == SERIES_COUNTER)
        metric.unit = UNIT_COUNT;
    return metric;
}

int metric_find(const struct epoch *epoch, const char *name, struct metric *ret, struct reason *why) {
    struct suggestions nearest = { .typed = name };

    for (size_t i = 0; i < metric_count(epoch); i++) {
        *ret = metric_at(epoch, i);
        if (strcasecmp(ret->name, name) == 0)
            return 0;
    }
    for (size_t i = 0; i < metric_count(epoch); i++) {
        *ret = metric_at(epoch, i);
        if (ret->series && *name && strcasecmp(ret->series->event, name) == 0)
            return 0;
        suggestions_offer(&nearest, ret->name);
    }
    return reason_set(why, -ENOENT, "unknown metric '%s'; nearest: %s", name, suggestions_text(&nearest));
}

static struct scope scope_of(const struct query *query, size_t index) {
    static const struct place nowhere;
    const struct group *group =
        index < query->groups.count ? table_at(&query->groups, index) : table_first(&query->quiet);
    const struct place *place = query->places.count ? table_at(&query->places, group->place) : &nowhere;
    bool rough = query->incomplete || query->epoch->collector == COLLECTOR_PROC;
    uint64_t flags = group->flags | (query->by_places_only ? place->flags : 0) | (rough ? ROW_ESTIMATED : 0);

    return (struct scope){ query, index, group, place, flags, rough };
}

static enum quality quality_of_cpus(const struct place *place) {
    if (place->cpu_count == 0)
        return QUALITY_UNDEFINED;
    return place->available_ns == 0 ? QUALITY_OFFLINE : QUALITY_EXACT;
}

enum quality query_group_presence(const struct query *query, size_t position) {
    return quality_of_cpus(scope_of(query, position).place);
}

static uint64_t counted_ns(const struct group *group) {
    return group->run_ns + group->idle_ns + group->unattributed_ns;
}

static struct value counter_value(const struct scope *scope, const struct series *series) {
    const struct count *count = &scope->group->counts[series->column];
    enum quality quality = quality_of_cpus(scope->place);

    if (quality != QUALITY_EXACT)
        return value_missing(quality);
    if (count->missed_ns > 0 && count->missed_ns >= counted_ns(scope->group))
        return value_missing(QUALITY_NOT_COUNTED);
    if (scope->flags & ROW_STALE)
        quality = QUALITY_STALE;
    else if (scope->rough || scope->group->unscaled >> series->column & 1 ||
             (scope->flags & ROW_COUNTS_SHARED && !scope->query->takes_whole_cpus))
        quality = QUALITY_ESTIMATED;
    else if (count->missed_ns > 0)
        quality = QUALITY_SCALED;
    return (struct value){ (double)count->value * series->scale, quality };
}

static struct value reading_value(const struct scope *scope, const struct series *series) {
    const struct query *query = scope->query;
    struct group_reading key = { scope->index, .series = table_position(&query->epoch->series, series) };
    const struct group_reading *total = table_find((struct table *)&query->readings, &key);

    if (!total) {
        bool nothing_happened =
            series->per_cgroup && series->kind == SERIES_DELTA && query->takes_cgroup_readings;
        return nothing_happened
                   ? (struct value){ 0 }
                   : value_missing(quality_worst(QUALITY_UNDEFINED, quality_of_cpus(scope->place)));
    }
    if (total->objects == 0)
        return value_missing(quality_worst(QUALITY_NOT_COUNTED, quality_of_cpus(scope->place)));

    struct value value = { .number = series->across == ACROSS_MAX ? total->max : total->sum };
    if (series->across == ACROSS_MEAN)
        value.number /= (double)total->objects;
    if (total->flags & ROW_STALE)
        value.quality = QUALITY_STALE;
    else if (total->flags & ROW_ESTIMATED || total->missing > 0)
        value.quality = QUALITY_ESTIMATED;
    else if (total->flags & ROW_SCALED)
        value.quality = QUALITY_SCALED;
    return value;
}

static struct value series_value(const struct scope *scope, const struct series *series) {
    if (scope->query->by_culprit || scope->query->by_function || scope->query->by_waker)
        return value_missing(QUALITY_UNDEFINED);
    return series->kind == SERIES_COUNTER ? counter_value(scope, series) : reading_value(scope, series);
}

static struct value scheduler_value(const struct scope *scope, const struct scheduler_metric *metric) {
    if (scope->query->by_culprit && !metric->by_culprit)
        return value_missing(QUALITY_UNDEFINED);
    if (scope->query->by_function && !scope->query->by_culprit && !metric->by_function &&
        !metric->needs_no_cpu)
        return value_missing(QUALITY_UNDEFINED);
    if (scope->query->by_waker && !metric->of_wakeups && !metric->needs_no_cpu)
        return value_missing(QUALITY_UNDEFINED);
    if (!metric->needs_no_cpu && quality_of_cpus(scope->place) != QUALITY_EXACT)
        return value_missing(quality_of_cpus(scope->place));

    if (metric->attribute)
        return scope->query->places.count ? metric->attribute(scope->query, scope->group)
                                          : value_missing(QUALITY_UNDEFINED);

    struct value value;
    if (metric->compute) {
        value = metric->compute(scope);
    } else {
        uint64_t sum = *(const uint64_t *)((const char *)scope->group + metric->sum);
        value = metric->unit == UNIT_SECONDS ? seconds(sum) : (struct value){ .number = (double)sum };
    }
    if (scope->flags & ROW_RUN_ONLY && metric->sum && value.number == 0)
        return value_missing(QUALITY_NOT_COUNTED);
    if (scope->flags & metric->estimated_by || (metric->of_wakeups && scope->rough))
        value.quality = quality_worst(value.quality, QUALITY_ESTIMATED);
    return value;
}

/* Whether the metric is about CPUs or time, whatever tasks there were. */
static bool ignores_tasks(const struct scheduler_metric *metric) {
    return metric->needs_no_cpu || metric->compute == available || metric->compute == idle ||
           metric->compute == unattributed;
}

/* What redaction has done to a value: nothing, left only a part of it, or taken it away. */
static enum quality quality_of_sight(const struct scope *scope, const struct metric *metric) {
    const struct query *query = scope->query;
    const struct scheduler_metric *scheduler = metric->scheduler;

    if (metric->series && metric->series->kind != SERIES_COUNTER)
        return QUALITY_WITHHELD;
    if (query->sight == SIGHT_ALL || (scheduler && ignores_tasks(scheduler)))
        return QUALITY_EXACT;
    bool of_run = scheduler && (scheduler->compute == busy || scheduler->compute == run_share ||
                                scheduler->sum == offsetof(struct group, run_ns));
    if (scope->group->flags & ROW_WITHHELD)
        return of_run ? QUALITY_EXACT : QUALITY_WITHHELD;
    if (!query->by_places_only)
        return QUALITY_EXACT;
    if (query->sight == SIGHT_OTHERS_RUN)
        return of_run ? QUALITY_EXACT : QUALITY_WITHHELD;
    return scope->group->run_ns || scope->group->wait_ns ? QUALITY_ESTIMATED : QUALITY_WITHHELD;
}

struct value metric_value(const struct metric *metric, const struct query *query, size_t group) {
    if (metric->missing)
        return value_missing(QUALITY_UNSUPPORTED);
    struct scope scope = scope_of(query, group);
    struct value value =
        metric->series ? series_value(&scope, metric->series) : scheduler_value(&scope, metric->scheduler);
    if (!query->epoch->restricted || value.quality == QUALITY_OFFLINE)
        return value;
    value.quality = quality_worst(value.quality, quality_of_sight(&scope, metric));
    return value_present(value) ? value : value_missing(value.quality);
}

struct value metric_coverage(const struct metric *metric, const struct query *query, size_t group) {
    if (metric->missing || !metric->series || metric->series->kind != SERIES_COUNTER || query->by_function)
        return value_missing(QUALITY_UNDEFINED);
    if (metric_value(metric, query, group).quality == QUALITY_WITHHELD)
        return value_missing(QUALITY_WITHHELD);
    const struct group *sums = table_at(&query->groups, group);
    uint64_t covered_ns = saturating_sub(counted_ns(sums), sums->counts[metric->series->column].missed_ns);
    return value_divide(seconds(covered_ns), seconds(counted_ns(sums)));
}
