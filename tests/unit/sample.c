#include "tests/unit/sample.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/frame/histogram.h"

enum {
    TASKS = 12,
    ROWS_PER_CPU = 5
};

static const char *const cgroups[] = { "/", "/a", "/a/b", "/ab", "/system.slice/x.service" };

uint64_t sample_below(uint64_t *seed, uint64_t limit) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 24) % limit;
}

struct epoch *sample_epoch(const char *topology) {
    struct epoch *epoch = NULL;

    assert_int_equal(epoch_new(&epoch), 0);
    assert_int_equal(topology_load_description(topology, &epoch->topology), 0);
    epoch->id = 7;
    epoch->collector = COLLECTOR_SIMULATED;
    epoch->has_wakeups = true;
    epoch->interval_ns = SAMPLE_INTERVAL_NS;
    assert_int_equal(epoch_add_series(epoch, &(struct series){ .name = "cycles", .event = "cycles" }), 0);
    assert_int_equal(epoch_add_series(epoch, &(struct series){ .name = "instructions" }), 0);
    struct series throttling = {
        .name = "throttled_s", .unit = "s", .kind = SERIES_DELTA, .per_cgroup = true
    };
    assert_int_equal(epoch_add_series(epoch, &throttling), 0);
    return epoch;
}

struct frame *sample_empty_frame(const struct epoch *epoch, uint64_t sequence) {
    struct frame *frame = NULL;

    assert_int_equal(frame_new(&frame), 0);
    frame_reset(frame, epoch->counter_count);
    frame->epoch = epoch->id;
    frame->sequence = sequence;
    frame->start_ns = sequence * SAMPLE_INTERVAL_NS;
    frame->end_ns = frame->start_ns + SAMPLE_INTERVAL_NS;
    frame->wall_start_ns = frame->start_ns + UINT64_C(1700000000) * SAMPLE_INTERVAL_NS;
    frame->covered_ns = SAMPLE_INTERVAL_NS;
    for (unsigned cpu = 0; cpu < topology_cpu_limit(epoch->topology); cpu++) {
        struct cpu_row row = { cpu, frame->start_ns, frame->end_ns, SAMPLE_INTERVAL_NS, 0 };
        if (topology_has_cpu(epoch->topology, cpu))
            assert_int_equal(table_extend(&frame->cpus, &row, 1), 0);
    }
    return frame;
}

name_ref sample_name(struct frame *frame, const char *text) {
    name_ref name = 0;
    assert_int_equal(names_add(&frame->names, text, &name), 0);
    return name;
}

thread_ref sample_task(struct frame *frame, uint64_t tid, const char *name) {
    thread_ref thread = 0;
    struct thread_row row = { .serial = tid, .tid = tid, .pid = tid & ~UINT64_C(1), .uid = tid % 3 };

    row.name = row.command = sample_name(frame, name);
    row.seen_ns = frame->end_ns;
    row.affinity_ns = (tid + frame->sequence) % 5 ? frame->end_ns : 0;
    row.affinity = row.affinity_ns ? sample_name(frame, (tid + frame->sequence) % 3 ? "0-3" : "1") : 0;
    assert_int_equal(frame_add_thread(frame, &row, &thread), 0);
    return thread;
}

thread_ref sample_nobody(struct frame *frame, enum thread_kind kind) {
    thread_ref thread = 0;
    assert_int_equal(
        frame_add_thread(frame, &(struct thread_row){ .kind = kind, .uid = UID_UNKNOWN }, &thread), 0);
    return thread;
}

struct work_row *sample_work(struct frame *frame, uint64_t cpu, thread_ref thread, const char *cgroup) {
    struct work_row key = { .cpu = cpu, .thread = thread, .cgroup = sample_name(frame, cgroup) };
    struct work_row *row = table_upsert(&frame->work, &key);
    assert_non_null(row);
    return row;
}

static thread_ref any_task(struct frame *frame, uint64_t *seed) {
    uint64_t tid = 100 + sample_below(seed, TASKS);
    char name[32];
    (void)snprintf(name, sizeof(name), "task%" PRIu64, tid / 4);
    return sample_task(frame, tid, name);
}

static void add_details(struct frame *frame, const struct work_row *work, uint64_t wait_ns, uint64_t *seed) {
    const struct cpu_row *from = table_at(&frame->cpus, sample_below(seed, frame->cpus.count));
    struct blame_row blame = { work->cpu, work->thread, work->cgroup, .culprit = any_task(frame, seed) };
    struct move_row move = { work->cpu, work->thread, work->cgroup, .from_cpu = from->cpu };
    struct wait_row wait = { work->cpu, .cgroup = work->cgroup, .bucket = histogram_bucket(wait_ns) };

    blame.culprit_cgroup = sample_name(frame, cgroups[sample_below(seed, ARRAY_SIZE(cgroups))]);
    struct thread_row owner = { .kind = THREAD_OTHER, .uid = frame_thread(frame, work->thread)->uid };
    assert_int_equal(frame_add_thread(frame, &owner, &wait.thread), 0);
    ((struct blame_row *)table_upsert(&frame->blame, &blame))->wait_ns += wait_ns;
    ((struct move_row *)table_upsert(&frame->moves, &move))->count++;
    struct wake_row wake = { work->cpu,     work->thread,         work->cgroup,
                             blame.culprit, blame.culprit_cgroup, .from_cpu = from->cpu };
    ((struct wake_row *)table_upsert(&frame->wakes, &wake))->count += from->cpu != work->cpu;
    ((struct wait_row *)table_upsert(&frame->waits, &wait))->count++;
}

static uint64_t add_activity(struct frame *frame, uint64_t cpu, uint64_t *seed) {
    thread_ref thread = any_task(frame, seed);
    struct work_row *row = sample_work(frame, cpu, thread, cgroups[sample_below(seed, ARRAY_SIZE(cgroups))]);
    uint64_t run_ns = 1 + sample_below(seed, SAMPLE_INTERVAL_NS / (ROWS_PER_CPU + 1));
    uint64_t wait_ns = 1 + sample_below(seed, SAMPLE_INTERVAL_NS / 10);

    row->run_ns += run_ns;
    row->wait_ns += wait_ns;
    row->wait_max_ns = wait_ns > row->wait_max_ns ? wait_ns : row->wait_max_ns;
    row->waits++;
    row->migrations++;
    row->switches += 1 + sample_below(seed, 50);
    row->preemptions += sample_below(seed, 2);
    for (size_t i = 0; i < frame->counter_count; i++)
        row->counts[i].value += sample_below(seed, 3 * run_ns);
    add_details(frame, row, wait_ns, seed);
    return run_ns;
}

struct frame *sample_frame(const struct epoch *epoch, uint64_t sequence, uint64_t *seed) {
    struct frame *frame = sample_empty_frame(epoch, sequence);

    TABLE_FOREACH(const struct cpu_row, cpu, &frame->cpus) {
        uint64_t idle_ns = SAMPLE_INTERVAL_NS;
        for (uint64_t rows = sample_below(seed, ROWS_PER_CPU + 1); rows > 0; rows--)
            idle_ns -= add_activity(frame, cpu->cpu, seed);
        struct work_row *idle = sample_work(frame, cpu->cpu, sample_nobody(frame, THREAD_IDLE), "");
        idle->run_ns = idle_ns;
        idle->counts[0].value = sample_below(seed, 1000);
    }
    struct reading_row throttled = {
        .series = sample_name(frame, "throttled_s"),
        .cgroup = sample_name(frame, "/a"),
        .sum = (double)sample_below(seed, 8) / 8,
        .covered_ns = SAMPLE_INTERVAL_NS,
    };
    assert_int_equal(table_extend(&frame->readings, &throttled, 1), 0);
    frame->health[HEALTH_DAEMON_CPU_NS] = sample_below(seed, 1000);
    return frame;
}

struct query *sample_query(const struct epoch *epoch, const struct frame *frame, const char *by,
                           const struct filter *filter) {
    struct filter everything = filter_empty();
    struct grouping grouping = { 0 };
    struct query *query = NULL;
    struct reason why;

    assert_int_equal(grouping_parse(&grouping, by, &why), 0);
    assert_int_equal(query_new(&grouping, &query), 0);
    assert_int_equal(query_run(query, epoch, frame, filter ? filter : &everything), 0);
    return query;
}

struct value sample_value(const struct epoch *epoch, const struct query *query, size_t group,
                          const char *metric) {
    struct metric found;
    struct reason why;

    assert_int_equal(metric_find(epoch, metric, &found, &why), 0);
    return metric_value(&found, query, group);
}

size_t sample_group(const struct query *query, const char *key) {
    for (size_t group = 0; group < query_group_count(query); group++) {
        struct key candidate = query_key(query, group, 0);
        char number[24];
        (void)snprintf(number, sizeof(number), "%" PRIu64, candidate.number);
        const char *text = candidate.type == KEY_NUMBER ? number : candidate.text;
        if (strcmp(candidate.type == KEY_NONE ? "null" : text, key) == 0)
            return group;
    }
    fail_msg("no group %s", key);
    return 0;
}

void assert_near(double actual, double expected) {
    if (!(fabs(actual - expected) <= 1e-9 * fmax(1, fabs(expected))))
        fail_msg("%.17g is not %.17g", actual, expected);
}

void sample_real_machines(glob_t *ret) {
    const char *shared = getenv("TOPOTOP_SHARED");
    char pattern[PATH_MAX];

    (void)snprintf(pattern, sizeof(pattern), "%s/topologies/*.xml",
                   shared ? shared : SOURCE_DIR "/../shared");
    if (glob(pattern, 0, NULL, ret) != 0) {
        print_message("no %s\n", pattern);
        skip();
    }
}

const struct monitors *sample_shipped_monitors(void) {
    static struct config *config;
    static struct monitors *monitors;
    struct reason why;

    if (!monitors) {
        assert_int_equal(config_new(&config, &why), 0);
        assert_int_equal(monitors_new(config, NULL, &monitors, &why), 0);
    }
    return monitors;
}

const struct rules *sample_shipped_rules(void) {
    static struct rules *rules;
    struct reason why;

    if (!rules)
        assert_int_equal(rules_new(sample_shipped_monitors()->config, NULL, &rules, &why), 0);
    return rules;
}
