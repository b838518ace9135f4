#include "lib/frame/histogram.h"
#include "tests/simulate/simulator.h"
#include "tests/unit/sample.h"

#define MACHINE "pack:2 [numa] l3:2 core:2 pu:2"
#define EPOCH CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(MACHINE)
#define AUTO_FRAME CLEANUP(frame_freep) struct frame
#define AUTO_QUERY CLEANUP(query_freep) struct query

static double total(const struct epoch *epoch, const struct frame *frame, const char *by,
                    const struct filter *filter, const char *metric) {
    AUTO_QUERY *query = sample_query(epoch, frame, by, filter);
    double sum = 0;
    for (size_t group = 0; group < query_group_count(query); group++) {
        struct value value = sample_value(epoch, query, group, metric);
        sum += value_present(value) ? value.number : 0;
    }
    return sum;
}

static void every_grouping_has_the_same_total(void **state) {
    static const char *const dimensions[] = { "pu",      "core",    "l3",   "numa",   "die",
                                              "package", "machine", "kind", "cgroup", "process",
                                              "thread",  "command", "user" };
    static const char *const metrics[] = { "run_s",       "idle_s",     "wait_s",         "switches",
                                           "preemptions", "migrations", "migrations_llc", "migrations_numa",
                                           "cycles",      "wakeups_llc" };
    EPOCH;

    (void)state;
    for (uint64_t round = 0, seed = 3; round < 60; round++) {
        AUTO_FRAME *frame = sample_frame(epoch, round, &seed);
        char by[64];
        (void)snprintf(by, sizeof(by), "%s, %s", dimensions[round % ARRAY_SIZE(dimensions)],
                       dimensions[sample_below(&seed, ARRAY_SIZE(dimensions))]);
        for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
            assert_near(total(epoch, frame, by, NULL, metrics[i]), total(epoch, frame, "", NULL, metrics[i]));
        assert_near(total(epoch, frame, by, NULL, "run_s") + total(epoch, frame, by, NULL, "idle_s"), 16);
        assert_near(total(epoch, frame, "l3,culprit-process", NULL, "wait_s"),
                    total(epoch, frame, by, NULL, "wait_s"));
    }
}

static struct query *query_for_all_metrics(const struct epoch *epoch, const char *by) {
    struct grouping grouping = { 0 };
    struct query *query = NULL;
    struct reason why;

    assert_int_equal(grouping_parse(&grouping, by, &why), 0);
    assert_int_equal(query_new(&grouping, &query), 0);
    for (size_t i = 0; i < metric_count(epoch); i++) {
        struct metric metric = metric_at(epoch, i);
        metric_prepare(&metric, query);
    }
    return query;
}

static void assert_earlier_changes_nothing(const struct epoch *epoch, const struct frame *frame,
                                           const struct filter *filter) {
    static const char *const groupings[] = { "pu", "core", "l3,numa", "machine", "process", "cgroup,thread" };

    for (size_t pair = 0; pair < ARRAY_SIZE(groupings) * ARRAY_SIZE(groupings); pair++) {
        AUTO_QUERY *earlier = query_for_all_metrics(epoch, groupings[pair / ARRAY_SIZE(groupings)]);
        AUTO_QUERY *after = query_for_all_metrics(epoch, groupings[pair % ARRAY_SIZE(groupings)]);
        AUTO_QUERY *alone = query_for_all_metrics(epoch, groupings[pair % ARRAY_SIZE(groupings)]);

        assert_int_equal(query_run(earlier, epoch, frame, filter), 0);
        assert_int_equal(query_run_after(after, earlier, epoch, frame, filter), 0);
        assert_int_equal(query_run(alone, epoch, frame, filter), 0);
        assert_int_equal(query_group_count(after), query_group_count(alone));
        for (size_t i = 0; i < metric_count(epoch); i++) {
            struct metric metric = metric_at(epoch, i);
            for (size_t group = 0; group < query_group_count(alone); group++) {
                struct value wanted = metric_value(&metric, alone, group);
                struct value got = metric_value(&metric, after, group);
                if (got.quality != wanted.quality || (value_present(wanted) && got.number != wanted.number))
                    fail_msg("%s differs in pair %zu", metric.name, pair);
            }
        }
    }
}

static void an_earlier_query_changes_no_value(void **state) {
    CLEANUP(simulator_freep) struct simulator *simulator = NULL;
    CLEANUP(filter_release) struct filter filter = filter_empty();
    AUTO_FRAME *simulated = NULL;
    uint64_t seed = 5;
    EPOCH;
    AUTO_FRAME *frame = sample_frame(epoch, 0, &seed);

    (void)state;
    assert_int_equal(simulator_new(&(struct simulation){ .topology = MACHINE }, &simulator), 0);
    assert_int_equal(frame_new(&simulated), 0);
    assert_int_equal(simulator_next(simulator, 0, simulated), 0);
    for (int round = 0; round < 3; round++) {
        if (round > 0)
            assert_true((round == 1 ? filter_add_cpus(&filter, "1-6,9") : filter_add_uid(&filter, 0)) >= 0);
        assert_earlier_changes_nothing(epoch, frame, &filter);
        assert_earlier_changes_nothing(simulator_epoch(simulator), simulated, &filter);
    }
}

static void a_cgroup_filter_takes_subtrees(void **state) {
    static const char *const spellings[] = { "/a", "a", "a/", " //a/./ ", "/sys/fs/cgroup/a", "/[a]" };
    EPOCH;
    uint64_t seed = 4;
    AUTO_FRAME *frame = sample_frame(epoch, 0, &seed);
    AUTO_QUERY *all = sample_query(epoch, frame, "cgroup", NULL);
    double expected = sample_value(epoch, all, sample_group(all, "/a"), "run_s").number +
                      sample_value(epoch, all, sample_group(all, "/a/b"), "run_s").number;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        CLEANUP(filter_release) struct filter filter = filter_empty();
        assert_int_equal(filter_add_cgroup(&filter, spellings[i], "/sys/fs/cgroup"), 0);
        assert_near(total(epoch, frame, "pu", &filter, "run_s"), expected);
    }
    assert_true(cgroup_under_pattern("/x\\x2dy.slice/z", "/x\\x2dy*"));
    assert_false(cgroup_under_pattern("/a/b/c", "/*/c"));
    assert_true(cgroup_under_unit("/system.slice/x.service/sub", "x.service"));
    assert_false(cgroup_under_unit("/system.slice/xx.service", "x.service"));
}

static void moves_are_classed_by_distance(void **state) {
    static const uint64_t origins[] = { 1, 2, 4, 8 }; /* the same core, cache and node; another node */
    EPOCH;
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 2, "mover"), "/");

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
        struct move_row move = { 0, row->thread, row->cgroup, origins[i], 1 };
        assert_int_equal(table_extend(&frame->moves, &move, 1), 0);
        row->migrations++;
    }
    assert_near(total(epoch, frame, "", NULL, "migrations"), 4);
    assert_near(total(epoch, frame, "", NULL, "migrations_llc"), 2);
    assert_near(total(epoch, frame, "", NULL, "migrations_numa"), 1);
}

static void quantiles_come_from_the_histogram(void **state) {
    EPOCH;
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 2, "waiter"), "/");
    thread_ref owner = sample_nobody(frame, THREAD_OTHER);

    (void)state;
    row->waits = 1000;
    row->wait_max_ns = 1000000;
    for (uint64_t us = 1; us <= 1000; us++) {
        struct wait_row key = { 0, owner, row->cgroup, histogram_bucket(1000 * us), 0 };
        ((struct wait_row *)table_upsert(&frame->waits, &key))->count++;
    }
    assert_in_range(total(epoch, frame, "cgroup", NULL, "wait_p50_s") * 1e6, 498, 502);
    assert_in_range(total(epoch, frame, "cgroup", NULL, "wait_p99_s") * 1e6, 988, 992);
    AUTO_QUERY *query = sample_query(epoch, frame, "thread", NULL);
    assert_int_equal(sample_value(epoch, query, 0, "wait_p99_s").quality, QUALITY_UNDEFINED);
}

static void what_was_not_measured_is_not_zero(void **state) {
    EPOCH;
    assert_int_equal(epoch_add_series(epoch, &(struct series){ .name = "misses", .missing = "no PMU" }), 0);
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);
    table_truncate(&frame->cpus, 15);
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 2, "a"), "/");
    row->run_ns = 100;
    row->counts[0] = (struct count){ .value = 50, .missed_ns = 100 };
    row->counts[1] = (struct count){ .value = 70, .missed_ns = 25 };
    AUTO_QUERY *query = sample_query(epoch, frame, "pu", NULL);

    (void)state;
    assert_int_equal(sample_value(epoch, query, sample_group(query, "0"), "cycles").quality,
                     QUALITY_NOT_COUNTED);
    assert_int_equal(sample_value(epoch, query, sample_group(query, "0"), "instructions").quality,
                     QUALITY_SCALED);
    assert_int_equal(sample_value(epoch, query, sample_group(query, "0"), "misses").quality,
                     QUALITY_UNSUPPORTED);
    assert_int_equal(sample_value(epoch, query, sample_group(query, "0"), "throttled_s").quality,
                     QUALITY_UNDEFINED);
    assert_int_equal(sample_value(epoch, query, sample_group(query, "15"), "run_s").quality, QUALITY_OFFLINE);
    assert_int_equal(sample_value(epoch, query, sample_group(query, "15"), "cycles").quality,
                     QUALITY_OFFLINE);
}

static void a_reused_pid_is_another_process_and_a_renamed_one_is_not(void **state) {
    EPOCH;
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);
    struct thread_row thread = { .serial = 1, .tid = 9, .pid = 9, .process_start_ns = 1 };
    static const char *const names[] = { "old", "renamed", "successor" };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        thread_ref added = 0;
        thread.name = thread.command = sample_name(frame, names[i]);
        thread.seen_ns = i;
        thread.serial = thread.process_start_ns = 1 + i / 2;
        assert_int_equal(frame_add_thread(frame, &thread, &added), 0);
        sample_work(frame, 0, added, "/")->run_ns = SAMPLE_INTERVAL_NS / 4;
    }
    AUTO_QUERY *query = sample_query(epoch, frame, "process", NULL);
    assert_int_equal(query_group_count(query), 2);
    assert_string_equal(query_key(query, 0, 0).name, "renamed");
    assert_near(sample_value(epoch, query, 0, "run_s").number, 0.5);
    assert_string_equal(query_key(query, 1, 0).name, "successor");
}

static void a_reading_belongs_only_to_rows_that_hold_its_object(void **state) {
    EPOCH;
    assert_int_equal(epoch_add_series(epoch, &(struct series){ .name = "joules", .kind = SERIES_DELTA }), 0);
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);

    (void)state;
    for (uint64_t package = 0; package < 2; package++) {
        struct reading_row row = { sample_name(frame, "joules"), sample_name(frame, "package"), 8 * package,
                                   .sum = 10.0 + (double)package, .covered_ns = SAMPLE_INTERVAL_NS };
        assert_int_equal(table_extend(&frame->readings, &row, 1), 0);
    }
    assert_near(total(epoch, frame, "", NULL, "joules"), 21);
    AUTO_QUERY *nodes = sample_query(epoch, frame, "numa", NULL);
    assert_near(sample_value(epoch, nodes, sample_group(nodes, "1"), "joules").number, 11);
    AUTO_QUERY *cores = sample_query(epoch, frame, "core", NULL);
    assert_int_equal(sample_value(epoch, cores, 0, "joules").quality, QUALITY_UNDEFINED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_grouping_has_the_same_total),
        cmocka_unit_test(an_earlier_query_changes_no_value),
        cmocka_unit_test(a_cgroup_filter_takes_subtrees),
        cmocka_unit_test(moves_are_classed_by_distance),
        cmocka_unit_test(quantiles_come_from_the_histogram),
        cmocka_unit_test(what_was_not_measured_is_not_zero),
        cmocka_unit_test(a_reused_pid_is_another_process_and_a_renamed_one_is_not),
        cmocka_unit_test(a_reading_belongs_only_to_rows_that_hold_its_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
