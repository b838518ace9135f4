/* Wakeups on made-up frames: their sums, the rule on distant pairs, and its advice. */
#include <errno.h>
#include <string.h>

#include "lib/analysis/explainer.h"
#include "lib/base/time.h"
#include "lib/history/thin.h"
#include "tests/unit/sample.h"

/* CPUs 0 and 1 share a core, 0-3 a cache and 0-7 a node. An even tid and the next are of one process. */
#define MACHINE "pack:2 numa:1 l3:2 core:2 pu:2"
#define INTERRUPT 0

struct end {
    uint64_t tid;
    uint64_t cpu;
};

struct scene {
    struct epoch *epoch;
    struct frame *frame;
    struct explainer *explainer;
};

static void scene_release(struct scene *scene) {
    explainer_free(scene->explainer);
    frame_free(scene->frame);
    epoch_free(scene->epoch);
}

static struct scene scene_new(void) {
    struct scene scene = { .epoch = sample_epoch(MACHINE) };

    scene.frame = sample_empty_frame(scene.epoch, 1);
    return scene;
}

#define SCENE CLEANUP(scene_release) struct scene

static struct work_row *runs(struct scene *scene, struct end end, uint64_t ms) {
    struct thread_row row = {
        .serial = end.tid, .tid = end.tid, .pid = end.tid & ~UINT64_C(1), .affinity_ns = 1
    };
    thread_ref thread = 0;

    row.name = row.command = sample_name(scene->frame, "task");
    row.affinity = sample_name(scene->frame, "0-15");
    assert_int_equal(frame_add_thread(scene->frame, &row, &thread), 0);
    struct work_row *work = sample_work(scene->frame, end.cpu, thread, "/app");
    work->run_ns = ms * NS_PER_MS;
    return work;
}

static void wakes(struct scene *scene, struct end waker, struct end woken, uint64_t count) {
    struct work_row work = *runs(scene, woken, 400);
    struct wake_row row = { work.cpu, work.thread, work.cgroup, .from_cpu = waker.cpu, count };

    row.waker = waker.tid ? runs(scene, waker, 400)->thread : sample_nobody(scene->frame, THREAD_IDLE);
    row.waker_cgroup = waker.tid ? work.cgroup : 0;
    *(struct wake_row *)table_upsert(&scene->frame->wakes, &row) = row;
}

static void converse(struct scene *scene, struct end a, struct end b, uint64_t count) {
    wakes(scene, a, b, count);
    wakes(scene, b, a, count);
}

static void occupy(struct scene *scene, uint64_t first, uint64_t last) {
    for (uint64_t cpu = first; cpu <= last; cpu++)
        runs(scene, (struct end){ 900 + 2 * cpu, cpu }, 900);
}

/* Repeats the frame for three seconds, with the rest of each CPU idle. Returns the one finding, or NULL. */
static const struct finding *explain(struct scene *scene) {
    struct explainer_options options = { .keeps_costliest = true };
    struct filter all = filter_empty();
    struct frame *frame = scene->frame;
    uint64_t busy_ns[16] = { 0 };

    TABLE_FOREACH(const struct work_row, row, &frame->work)
        busy_ns[row->cpu] += row->run_ns;
    for (uint64_t cpu = 0; cpu < ARRAY_SIZE(busy_ns); cpu++)
        sample_work(frame, cpu, sample_nobody(frame, THREAD_IDLE), "")->run_ns =
            saturating_sub(NS_PER_S, busy_ns[cpu]);
    assert_int_equal(explainer_new(sample_shipped_rules(), &options, &scene->explainer), 0);
    assert_int_equal(explainer_set_epoch(scene->explainer, scene->epoch), 0);
    for (int second = 0; second < 3; second++) {
        assert_int_equal(explainer_add(scene->explainer, frame, &all), 0);
        frame->start_ns += NS_PER_S;
        frame->end_ns += NS_PER_S;
        frame->wall_start_ns += NS_PER_S;
    }
    assert_in_range(explainer_finding_count(scene->explainer), 0, 1);
    return explainer_finding_count(scene->explainer) ? explainer_finding(scene->explainer, 0) : NULL;
}

static struct value value_of(const struct scene *scene, const char *by, const char *key, const char *metric) {
    CLEANUP(query_freep) struct query *query = sample_query(scene->epoch, scene->frame, by, NULL);
    return sample_value(scene->epoch, query, sample_group(query, key), metric);
}

static void wakeups_are_summed_by_what_they_cross(void **state) {
    static const char *const groupings[][2] = {
        { "process", "10" }, { "waker-process", "20" }, { "waker-thread", "21" }, { "waker-cgroup", "/app" }
    };
    static const uint64_t origins[] = { 0, 2, 4, 8 };
    SCENE scene = scene_new();

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(origins); i++)
        wakes(&scene, (struct end){ 21, origins[i] }, (struct end){ 10, 1 }, UINT64_C(1) << i);
    wakes(&scene, (struct end){ INTERRUPT, 9 }, (struct end){ 30, 1 }, 100);
    for (size_t i = 0; i < ARRAY_SIZE(groupings); i++) {
        assert_near(value_of(&scene, groupings[i][0], groupings[i][1], "wakeups_cpu").number, 15);
        assert_near(value_of(&scene, groupings[i][0], groupings[i][1], "wakeups_core").number, 14);
        assert_near(value_of(&scene, groupings[i][0], groupings[i][1], "wakeups_llc").number, 12);
        assert_near(value_of(&scene, groupings[i][0], groupings[i][1], "wakeups_numa").number, 8);
    }
    assert_near(value_of(&scene, "waker-pu", "4", "wakeups_cpu").number, 4);
    assert_near(value_of(&scene, "waker-process", "(interrupt)", "wakeups_numa").number, 100);
    assert_int_equal(value_of(&scene, "waker-process", "20", "run_s").quality, QUALITY_UNDEFINED);
}

static void what_was_not_counted_is_no_zero(void **state) {
    SCENE scene = scene_new();
    struct grouping grouping = { 0 };
    struct reason why;

    (void)state;
    wakes(&scene, (struct end){ 20, 0 }, (struct end){ 10, 1 }, 1);
    assert_int_equal(value_of(&scene, "waker-process", "20", "wakeups_cpu").quality, QUALITY_EXACT);
    runs(&scene, (struct end){ 10, 1 }, 400)->flags = ROW_WAKES_LOST;
    assert_int_equal(value_of(&scene, "process", "10", "wakeups_cpu").quality, QUALITY_ESTIMATED);
    assert_int_equal(value_of(&scene, "waker-process", "20", "wakeups_cpu").quality, QUALITY_ESTIMATED);
    scene.epoch->has_wakeups = false;
    assert_int_equal(value_of(&scene, "process", "10", "wakeups_cpu").quality, QUALITY_UNSUPPORTED);
    assert_int_equal(grouping_parse(&grouping, "waker-pu,culprit-cgroup", &why), -EINVAL);
}

static void thinning_keeps_the_total(void **state) {
    SCENE scene = scene_new();
    CLEANUP(frame_freep) struct frame *full = scene.frame;

    (void)state;
    for (uint64_t i = 0; i < 400; i++)
        wakes(&scene, (struct end){ 2 + i % 100, 0 }, (struct end){ 1000 + i / 4, 4 }, 5);
    assert_int_equal(frame_new(&scene.frame), 0);
    assert_int_equal(frame_merge_thinned(scene.frame, full, 10), 0);
    assert_true(scene.frame->wakes.count < 200);
    assert_near(value_of(&scene, "pu", "4", "wakeups_llc").number, 2000);
}

static void two_processes_are_one_finding_and_one_joins_the_other(void **state) {
    SCENE scene = scene_new();

    (void)state;
    converse(&scene, (struct end){ 10, 0 }, (struct end){ 20, 8 }, 50000);
    runs(&scene, (struct end){ 20, 8 }, 700);
    const struct finding *finding = explain(&scene);
    assert_non_null(finding);
    assert_string_equal(finding->rule, "distant-pair");
    assert_near(finding->lost_s, 0.45);
    assert_string_equal(finding->message, "A thread of task (10) was woken 150000 times in 3 s from another "
                                          "cache by task (20), which cost an estimated 450 ms.");
    assert_string_equal(finding->advice,
                        "Nothing else needs CPU 10, under one cache with CPU 8: taskset -a -c -p 10 10");
}

static void only_free_cpus_are_offered(void **state) {
    static const struct {
        uint64_t partner;
        bool fills_both;
        const char *advice;
    } cases[] = {
        { 20, false, "CPU 2, under one cache with CPU 0: taskset -a -c -p 2 20" },
        { 20, true, "topotop stat --by thread,waker-thread --pid 10" },
        { 11, false, "CPUs 0,2, which share a cache: taskset -a -c -p 0,2 10" },
        { 11, true, "topotop stat --by thread,waker-thread --pid 10" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCENE scene = scene_new();
        wakes(&scene, (struct end){ cases[i].partner, 8 }, (struct end){ 10, 0 }, 50000);
        occupy(&scene, 9, 11);
        occupy(&scene, 1, cases[i].fills_both ? 3 : 0);
        const struct finding *finding = explain(&scene);
        assert_non_null(finding);
        assert_int_equal(finding->culprit.known, cases[i].partner == 20);
        if (!strstr(finding->advice, cases[i].advice))
            fail_msg("case %zu: %s", i, finding->advice);
    }
}

static void near_rare_and_scattered_wakeups_are_healthy(void **state) {
    SCENE scene = scene_new();

    (void)state;
    converse(&scene, (struct end){ 10, 0 }, (struct end){ 20, 2 }, 200000);
    converse(&scene, (struct end){ 30, 1 }, (struct end){ 40, 8 }, 5000);
    wakes(&scene, (struct end){ INTERRUPT, 9 }, (struct end){ 50, 3 }, 200000);
    for (uint64_t cpu = 10; cpu < 16; cpu++)
        wakes(&scene, (struct end){ 100 + 2 * cpu, cpu }, (struct end){ 60, 4 }, 20000);
    assert_null(explain(&scene));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wakeups_are_summed_by_what_they_cross),
        cmocka_unit_test(what_was_not_counted_is_no_zero),
        cmocka_unit_test(thinning_keeps_the_total),
        cmocka_unit_test(two_processes_are_one_finding_and_one_joins_the_other),
        cmocka_unit_test(only_free_cpus_are_offered),
        cmocka_unit_test(near_rare_and_scattered_wakeups_are_healthy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
