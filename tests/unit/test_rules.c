/* The rule engine and the scheduler's rules, on made-up frames whose losses are known. */
#include <errno.h>
#include <string.h>

#include "lib/analysis/explainer.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

enum {
    CPUS = 4,
    FAULTS_COUNTER = 2,
};

/* An even tid and the next odd one are of one process. */
struct task {
    uint64_t tid;
    const char *name;
    const char *cgroup;
};

static const struct task svc = { 100, "svc", "/svc" };
static const struct task svc_worker = { 101, "svc", "/svc" };
static const struct task hog = { 200, "hog", "/batch" };

struct bench {
    struct config *config;
    struct rules *rules;
    struct epoch *epoch;
    struct explainer *explainer;
    struct filter filter;
    struct frame *frame; /* the second that is being made up */
    unsigned events[2];
};

static void bench_release(struct bench *bench) {
    explainer_free(bench->explainer);
    rules_free(bench->rules);
    config_free(bench->config);
    epoch_free(bench->epoch);
    frame_free(bench->frame);
    filter_release(&bench->filter);
}

#define BENCH CLEANUP(bench_release) struct bench

static int compile(struct bench *bench, const char *text, struct reason *why) {
    *bench = (struct bench){ .filter = filter_empty() };
    assert_int_equal(config_new(&bench->config, why), 0);
    int r = config_read_text(bench->config, "test", text, strlen(text), why);
    return r < 0 ? r : rules_new(bench->config, NULL, &bench->rules, why);
}

static void count_event(enum finding_event event, const struct finding *finding, void *bench) {
    assert_int_equal(finding->ended, event == FINDING_ENDED);
    ((struct bench *)bench)->events[event]++;
}

static void bench_open(struct bench *bench, const char *text) {
    struct explainer_options options = { count_event, bench, .keeps_costliest = true };
    struct reason why;

    if (compile(bench, text, &why) < 0)
        fail_msg("%s", why.text);
    bench->epoch = sample_epoch("l3:1 core:4 pu:1");
    assert_int_equal(epoch_add_series(bench->epoch, &(struct series){ .name = "page-faults" }), 0);
    assert_int_equal(explainer_new(bench->rules, &options, &bench->explainer), 0);
    assert_int_equal(explainer_set_epoch(bench->explainer, bench->epoch), 0);
    bench->frame = sample_empty_frame(bench->epoch, 1);
}

static uint64_t ns_of(double seconds) {
    return (uint64_t)(seconds * 1e9 + 0.5);
}

static struct work_row *runs(struct bench *bench, uint64_t cpu, struct task task, double seconds) {
    struct work_row *row =
        sample_work(bench->frame, cpu, sample_task(bench->frame, task.tid, task.name), task.cgroup);
    row->run_ns += ns_of(seconds);
    return row;
}

static void add_wait(struct bench *bench, uint64_t cpu, struct task task, double seconds, thread_ref culprit,
                     const char *cgroup) {
    struct work_row *row = runs(bench, cpu, task, 0);
    struct blame_row key = { cpu, row->thread, row->cgroup, culprit,
                             .culprit_cgroup = sample_name(bench->frame, cgroup) };

    row->wait_ns += ns_of(seconds);
    ((struct blame_row *)table_upsert(&bench->frame->blame, &key))->wait_ns += ns_of(seconds);
}

static void waits(struct bench *bench, uint64_t cpu, struct task task, double seconds, struct task culprit) {
    add_wait(bench, cpu, task, seconds, sample_task(bench->frame, culprit.tid, culprit.name), culprit.cgroup);
}

static void waits_behind_nobody(struct bench *bench, uint64_t cpu, struct task task, double seconds,
                                enum thread_kind kind) {
    add_wait(bench, cpu, task, seconds, sample_nobody(bench->frame, kind), "");
}

/* Two that always want the CPU, of which the first gets `share`. */
static void contend(struct bench *bench, uint64_t cpu, struct task first, struct task second, double share) {
    runs(bench, cpu, first, share);
    runs(bench, cpu, second, 1 - share);
    waits(bench, cpu, first, 1 - share, second);
    waits(bench, cpu, second, share, first);
}

/* Ends the second. What no task used is idle. */
static void tick(struct bench *bench) {
    uint64_t busy_ns[CPUS] = { 0 };
    uint64_t sequence = bench->frame->sequence;

    TABLE_FOREACH(const struct work_row, row, &bench->frame->work)
        busy_ns[row->cpu] += row->run_ns;
    for (uint64_t cpu = 0; cpu < CPUS; cpu++)
        sample_work(bench->frame, cpu, sample_nobody(bench->frame, THREAD_IDLE), "")->run_ns =
            saturating_sub(NS_PER_S, busy_ns[cpu]);
    assert_int_equal(explainer_add(bench->explainer, bench->frame, &bench->filter), 0);
    frame_free(bench->frame);
    bench->frame = sample_empty_frame(bench->epoch, sequence + 1);
}

static const struct finding *only_finding(const struct bench *bench, const char *rule, const char *subject) {
    char label[PARTY_LABEL_SIZE];

    assert_int_equal(explainer_finding_count(bench->explainer), 1);
    const struct finding *finding = explainer_finding(bench->explainer, 0);
    assert_string_equal(finding->rule, rule);
    assert_string_equal(party_label(&finding->subject, label, sizeof(label)), subject);
    return finding;
}

static const char *why_unchecked(struct bench *bench, const char *rule) {
    CLEANUP(table_release) struct table unchecked = ARRAY_OF(struct unchecked);

    assert_int_equal(explainer_list_unchecked(bench->explainer, &unchecked), 0);
    TABLE_FOREACH(const struct unchecked, entry, &unchecked)
        if (strcmp(entry->rule, rule) == 0)
            return entry->why;
    return NULL;
}

static void test_a_noisy_neighbour_is_named_with_place_and_cost(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    for (int second = 0; second < 3; second++) {
        contend(&bench, 1, svc, hog, 0.25);
        tick(&bench);
    }
    const struct finding *finding = only_finding(&bench, "noisy-neighbour", "/svc");
    assert_string_equal(finding->message, "/svc waited 2.25 s in 3 s on CPU 1, 100% of it behind /batch.");
    assert_string_equal(finding->culprit.cgroup, "/batch");
    assert_int_equal(finding->where.level.level, HWLOC_OBJ_PU);
    assert_int_equal(finding->where.number, 1);
    assert_near(finding->lost_s, 2.25);
    assert_near(finding->severity, 0.75);
    assert_null(why_unchecked(&bench, "noisy-neighbour"));
}

static void test_a_filter_picks_the_victim_and_keeps_its_culprit(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    assert_int_equal(filter_add_cgroup(&bench.filter, "/batch", NULL), 0);
    contend(&bench, 1, svc, hog, 0.25);
    tick(&bench);
    assert_string_equal(only_finding(&bench, "noisy-neighbour", "/batch")->culprit.cgroup, "/svc");
}

static void test_a_victim_that_roams_is_one_finding(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    for (uint64_t cpu = 0; cpu < CPUS; cpu++) {
        runs(&bench, cpu, (struct task){ 200 + 2 * cpu, "hog", "/batch" }, 0.99);
        runs(&bench, cpu, svc, 0.01);
        waits(&bench, cpu, svc, 0.05, (struct task){ 200 + 2 * cpu, "hog", "/batch" });
    }
    tick(&bench);
    const struct finding *finding = only_finding(&bench, "noisy-neighbour", "/svc");
    assert_near(finding->lost_s, 0.2);
    assert_int_equal(cpulist_count(&finding->cpus), CPUS);
}

static void test_throttling_is_no_noisy_neighbour(void **state) {
    (void)state;
    for (int is_seen = 0; is_seen <= 1; is_seen++) {
        BENCH bench;

        bench_open(&bench, "");
        runs(&bench, 1, svc, 0.2);
        runs(&bench, 1, hog, 0.2);
        waits(&bench, 1, svc, 0.2, hog);
        waits_behind_nobody(&bench, 1, svc, 0.6, is_seen ? THREAD_QUOTA : THREAD_IDLE);
        tick(&bench);
        assert_int_equal(explainer_finding_count(bench.explainer), is_seen);
        if (is_seen) {
            assert_false(only_finding(&bench, "throttled", "/svc")->culprit.known);
            assert_near(explainer_finding(bench.explainer, 0)->lost_s, 0.6);
        }
    }
}

static void test_threads_on_one_cpu_are_stacked_while_another_idles(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    contend(&bench, 2, svc, svc_worker, 0.5);
    runs(&bench, 0, hog, 1);
    runs(&bench, 1, (struct task){ 202, "hog", "/batch" }, 1);
    tick(&bench);
    assert_near(only_finding(&bench, "stacked", "svc (100)")->lost_s, 1);
}

static void test_a_full_machine_is_oversubscribed(void **state) {
    (void)state;
    for (int cgroups = 1; cgroups <= 2; cgroups++) {
        BENCH bench;

        bench_open(&bench, "");
        for (uint64_t cpu = 0; cpu < CPUS; cpu++)
            contend(&bench, cpu, (struct task){ 100 + 2 * cpu, "job", "/a" },
                    (struct task){ 200 + 2 * cpu, "job", cgroups == 1 ? "/a" : "/b" }, 0.5);
        tick(&bench);
        assert_near(only_finding(&bench, "oversubscribed", "the machine")->lost_s, CPUS);
    }
}

static void test_a_busy_machine_with_one_job_to_spare_is_healthy(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    contend(&bench, 0, (struct task){ 100, "cc1", "/build" }, (struct task){ 110, "cc1", "/build" }, 0.5);
    for (uint64_t cpu = 1; cpu < CPUS; cpu++)
        runs(&bench, cpu, (struct task){ 100 + 2 * cpu, "cc1", "/build" }, 1)->counts[FAULTS_COUNTER].value =
            60000;
    tick(&bench);
    assert_int_equal(explainer_finding_count(bench.explainer), 0);
}

static void test_only_a_busy_thread_churns(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    for (uint64_t cpu = 0; cpu < 2; cpu++) {
        runs(&bench, cpu, svc, 0.05)->migrations = 1000;
        runs(&bench, cpu, hog, 0.45)->migrations = 1000;
    }
    tick(&bench);
    only_finding(&bench, "migration-churn", "hog (200)");
}

static void test_a_fault_storm_names_its_process(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "");
    runs(&bench, 3, hog, 1)->counts[FAULTS_COUNTER].value = 500000;
    runs(&bench, 0, svc, 1);
    tick(&bench);
    only_finding(&bench, "fault-storm", "hog (200)");
}

#define BUSY_RULE "[rule busy]\non = cgroup\nwhen = run_s > 0.5 * seconds\nlost = run_s\n"

static void run_pattern(struct bench *bench, const char *seconds) {
    for (; *seconds; seconds++) {
        runs(bench, 0, svc, *seconds == '#' ? 1 : 0.1);
        tick(bench);
    }
}

static void test_a_finding_begins_and_ends_once(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, BUSY_RULE "for = 3s\nmessage = x\n");
    run_pattern(&bench, "##");
    assert_string_equal(why_unchecked(&bench, "busy"), "it needs a span of 3 s");
    run_pattern(&bench, "........");
    assert_int_equal(bench.events[FINDING_BEGAN], 0);
    uint64_t start_ns = bench.frame->wall_start_ns;
    run_pattern(&bench, "###..#....");
    assert_int_equal(bench.events[FINDING_ENDED], 0);
    run_pattern(&bench, ".");

    const struct finding *finding = only_finding(&bench, "busy", "/svc");
    assert_int_equal(bench.events[FINDING_BEGAN], 1);
    assert_int_equal(bench.events[FINDING_ENDED], 1);
    assert_int_equal(finding->start_ns, start_ns);
    assert_int_equal(finding->end_ns, start_ns + 6 * NS_PER_S);
    assert_near(finding->lost_s, 4);
}

static void test_a_rule_is_checked_only_where_its_parent_holds(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench,
               "[rule hot]\non = pu\nwhen = busy > 0.9\n"
               "[rule guest]\nrefines = hot\non = process\nwhere = pu\nwhen = run_s > 0\nmessage = x\n");
    runs(&bench, 0, svc, 0.5);
    runs(&bench, 1, hog, 1);
    tick(&bench);
    only_finding(&bench, "guest", "hog (200)");
}

static void test_turning_a_rule_off_takes_those_below_along(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "[Rule Waiting]\r\n  Enabled = No\r\n");
    contend(&bench, 1, svc, hog, 0.25);
    tick(&bench);
    assert_int_equal(explainer_finding_count(bench.explainer), 0);
}

static void test_templates_choose_and_decline(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench,
               BUSY_RULE "message = behind {culprit} {or} {{{subject}}} ran {total: run_s} \\\n"
                         "  {and} idly {if: run_s < 0.1} {and} , at most {peak: run_s / 4 as share}\n");
    run_pattern(&bench, "##");
    assert_string_equal(only_finding(&bench, "busy", "/svc")->message, "{/svc} ran 2 s, at most 25%");
}

static void test_a_rule_without_its_data_is_not_checked(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "[rule dies]\non = die\nwhen = 1\nmessage = x\n");
    run_pattern(&bench, "...");
    assert_string_equal(why_unchecked(&bench, "dies"), "this machine has no die");
    assert_non_null(why_unchecked(&bench, "steal"));
    assert_null(why_unchecked(&bench, "stacked"));
}

static void test_a_monitor_cannot_make_a_shipped_rule_an_error(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "[monitor migrations]\non = l3\nvalue = switches\n");
    runs(&bench, 0, svc, 1)->switches = 10000;
    tick(&bench);
    assert_int_equal(explainer_finding_count(bench.explainer), 0);
    assert_non_null(why_unchecked(&bench, "migration-churn"));
}

static void test_past_the_limits_the_costliest_stay(void **state) {
    BENCH bench;

    (void)state;
    bench_open(&bench, "[rule any]\non = process\nwhen = run_s > 0\nlost = run_s\nmessage = x\n");
    for (uint64_t second = 0; second < 6; second++) {
        for (uint64_t i = 1; i <= 100; i++)
            runs(&bench, 0, (struct task){ 1000 * second + 2 * i, "job", "/" }, 1e-5 * (double)(i + second));
        tick(&bench);
    }
    explainer_finish(bench.explainer);
    assert_true(explainer_left_some_out(bench.explainer));
    assert_int_equal(explainer_finding_count(bench.explainer), EXPLAINER_ENDED_MAX);
    assert_int_equal(explainer_finding(bench.explainer, 0)->subject.number, 5200);
    assert_int_equal(bench.events[FINDING_BEGAN], bench.events[FINDING_ENDED]);
}

static void test_findings_of_any_frames_are_ranked_and_in_range(void **state) {
    (void)state;
    for (uint64_t round = 1; round <= 20; round++) {
        uint64_t seed = round;
        BENCH bench;

        bench_open(&bench, "[rule any]\non = thread\nwhere = core\nwhen = wait_s > 0\nlost = wait_s\n"
                           "culprit = process\nmessage = {subject}\nadvice = {move_culprit}\n");
        for (uint64_t sequence = 1; sequence <= 10; sequence++) {
            CLEANUP(frame_freep) struct frame *frame = sample_frame(bench.epoch, sequence, &seed);
            assert_int_equal(explainer_add(bench.explainer, frame, &bench.filter), 0);
        }
        assert_true(explainer_finding_count(bench.explainer) > 0);
        for (size_t rank = 0; rank < explainer_finding_count(bench.explainer); rank++) {
            const struct finding *finding = explainer_finding(bench.explainer, rank);
            assert_true(rank == 0 || explainer_finding(bench.explainer, rank - 1)->lost_s >= finding->lost_s);
            assert_true(finding->severity >= 0 && finding->severity <= 1);
            assert_true(finding->confidence >= 0 && finding->confidence <= 1);
            assert_true(finding->start_ns < finding->end_ns && *finding->message);
        }
    }
}

static void test_mistakes_are_refused_with_line_and_cause(void **state) {
    static const char *const cases[][2] = {
        { "message = x", "test:1: the rule r needs a condition" },
        { "when = 1 +", "test:2: " },
        { "when = 1\nfor = soon", "test:3: for takes a duration" },
        { "when = 1\nrefines = wating", "test:3: unknown rule 'wating'; nearest: waiting" },
        { "when = 1\nrefines = r", "test:3: the rule r ends up refining itself" },
        { "when = 1\nrefines = stacked", "test:3: wrong level" },
        { "when = 1\nwhere = cgroup", "test:3: where takes a level of the machine" },
        { "when = 1\nblame = run_s", "test:3: blame needs culprit" },
        { "when = 1\nadvice = x", "test:3: the rule r has advice, so it needs a message" },
        { "when = 1\nmessage = {subjet}", "test:3: unknown placeholder {subjet}; nearest: subject" },
        { "when = 1\nmessage = {mean}", "test:3: write {mean: EXPRESSION}" },
        { "when = 1\nmessage = a {", "test:3: a { has no partner" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char text[128];
        struct reason why;
        BENCH bench;

        snprintf(text, sizeof(text), "[rule r]\n%s\n", cases[i][0]);
        assert_int_equal(compile(&bench, text, &why), -EINVAL);
        if (!strstr(why.text, cases[i][1]))
            fail_msg("'%s' lacks '%s'", why.text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_noisy_neighbour_is_named_with_place_and_cost),
        cmocka_unit_test(test_a_filter_picks_the_victim_and_keeps_its_culprit),
        cmocka_unit_test(test_a_victim_that_roams_is_one_finding),
        cmocka_unit_test(test_throttling_is_no_noisy_neighbour),
        cmocka_unit_test(test_threads_on_one_cpu_are_stacked_while_another_idles),
        cmocka_unit_test(test_a_full_machine_is_oversubscribed),
        cmocka_unit_test(test_a_busy_machine_with_one_job_to_spare_is_healthy),
        cmocka_unit_test(test_only_a_busy_thread_churns),
        cmocka_unit_test(test_a_fault_storm_names_its_process),
        cmocka_unit_test(test_a_finding_begins_and_ends_once),
        cmocka_unit_test(test_a_rule_is_checked_only_where_its_parent_holds),
        cmocka_unit_test(test_turning_a_rule_off_takes_those_below_along),
        cmocka_unit_test(test_templates_choose_and_decline),
        cmocka_unit_test(test_a_rule_without_its_data_is_not_checked),
        cmocka_unit_test(test_a_monitor_cannot_make_a_shipped_rule_an_error),
        cmocka_unit_test(test_past_the_limits_the_costliest_stay),
        cmocka_unit_test(test_findings_of_any_frames_are_ranked_and_in_range),
        cmocka_unit_test(test_mistakes_are_refused_with_line_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
