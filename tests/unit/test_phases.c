/* Phases in made-up programs whose boundaries are known, and the robust functions of the monitor language. */
#include <math.h>
#include <string.h>

#include "lib/analysis/outliers.h"
#include "lib/analysis/phases.h"
#include "lib/analysis/trend.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

/* Per second. */
struct load {
    double run_s;
    double switches;
    double faults;
};

static const struct load loads[] = { { 1, 10, 0 }, { 1, 10, 200000 }, { 0.3, 30000, 0 }, { 0.002, 100, 0 } };

struct bench {
    struct config *config;
    struct monitors *monitors;
    struct epoch *epoch;
    struct phases *phases;
    struct filter filter;
    uint64_t seed;
    double noise;
    uint64_t now_ns;
    const char *neighbour; /* a command that runs in another cgroup */
    bool uncounted;
};

static void bench_release(struct bench *bench) {
    phases_free(bench->phases);
    monitors_free(bench->monitors);
    config_free(bench->config);
    epoch_free(bench->epoch);
    filter_release(&bench->filter);
}

#define BENCH CLEANUP(bench_release) struct bench

static int bench_open(struct bench *bench, const char *text, struct reason *why) {
    *bench = (struct bench){ .epoch = sample_epoch("pu:2"), .filter = filter_empty(), .seed = 1 };
    assert_int_equal(epoch_add_series(bench->epoch, &(struct series){ .name = "page-faults" }), 0);
    assert_int_equal(config_new(&bench->config, why), 0);
    assert_int_equal(config_read_text(bench->config, "test", text, strlen(text), why), 0);
    assert_int_equal(monitors_new(bench->config, NULL, &bench->monitors, why), 0);
    int r = phases_new(bench->monitors, &bench->phases, why);
    return r < 0 ? r : phases_set_epoch(bench->phases, bench->epoch);
}

static struct bench bench_of(const char *text) {
    struct bench bench;
    struct reason why;

    assert_int_equal(bench_open(&bench, text, &why), 0);
    return bench;
}

static double uniform(struct bench *bench) {
    return (double)sample_below(&bench->seed, 1000000) / 1e6;
}

/* A log-normal factor. */
static double jitter(struct bench *bench) {
    return exp(bench->noise * 2 * (uniform(bench) + uniform(bench) + uniform(bench) - 1.5));
}

static void feed(struct bench *bench, struct load load, double seconds) {
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(bench->epoch, 1);
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 100, "solver"), "/job");

    frame->covered_ns = (uint64_t)(seconds * 1e9);
    frame->start_ns = bench->now_ns;
    frame->end_ns = bench->now_ns += frame->covered_ns;
    row->run_ns = (uint64_t)(load.run_s * jitter(bench) * seconds * 1e9);
    row->switches = (uint64_t)(load.switches * jitter(bench) * seconds);
    row->counts[2].value = (uint64_t)(load.faults * jitter(bench) * seconds);
    if (bench->uncounted) {
        row->counts[2] = (struct count){ .missed_ns = row->run_ns };
        row->unscaled = 1 << 2;
    }
    if (bench->neighbour)
        sample_work(frame, 0, sample_task(frame, 200, bench->neighbour), "/batch")->run_ns =
            frame->covered_ns / 2;
    assert_int_equal(phases_add(bench->phases, frame, &bench->filter), 0);
}

static void feed_for(struct bench *bench, struct load load, size_t frames) {
    while (frames-- > 0)
        feed(bench, load, 1);
}

static void restart(struct bench *bench, uint64_t seed) {
    phases_forget(bench->phases);
    bench->seed = seed;
    bench->now_ns = 0;
}

static struct load blend(struct load a, struct load b, double of_b) {
    return (struct load){ a.run_s + of_b * (b.run_s - a.run_s), a.switches + of_b * (b.switches - a.switches),
                          a.faults + of_b * (b.faults - a.faults) };
}

static void assert_has(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

/* Boundaries fall inside frames, whose lengths vary, and the longer programs are settled on the way. */
static void boundaries_are_found_within_an_interval_and_kinds_recur(void **state) {
    enum {
        COUNT = 8
    };
    BENCH bench = bench_of("");

    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        size_t kinds[COUNT];
        double ends[COUNT];
        restart(&bench, seed);
        bench.noise = 0.1 * uniform(&bench);
        for (size_t i = 0; i < COUNT; i++) {
            kinds[i] = i ? (kinds[i - 1] + 1 + sample_below(&bench.seed, 3)) % 4 : seed % 4;
            ends[i] = (i ? ends[i - 1] : 0) + 5 + uniform(&bench) * (seed % 10 ? 10 : 200);
        }
        for (size_t i = 0; i + 1 < COUNT || ns_to_seconds(bench.now_ns) + 1 < ends[i];) {
            double seconds = 0.8 + 0.2 * uniform(&bench);
            double past = fmax(0, ns_to_seconds(bench.now_ns) + seconds - ends[i]);
            feed(&bench, blend(loads[kinds[i]], loads[kinds[i + (past > 0)]], past / seconds), seconds);
            i += past > 0;
        }

        if (phases_count(bench.phases) != COUNT)
            fail_msg("seed %d: %zu phases", (int)seed, phases_count(bench.phases));
        for (size_t i = 0; i < COUNT; i++) {
            const struct phase *phase = phases_at(bench.phases, i);
            if (fabs(ns_to_seconds(phase->end_ns) - ends[i]) > 1)
                fail_msg("seed %d: phase %zu ends at %g, not %g", (int)seed, i, ns_to_seconds(phase->end_ns),
                         ends[i]);
            assert_int_equal(*phase->change != '\0', i > 0);
            for (size_t j = 0; j < i; j++)
                if ((phases_at(bench.phases, j)->kind == phase->kind) != (kinds[j] == kinds[i]))
                    fail_msg("seed %d: %s and %s", (int)seed, phases_at(bench.phases, j)->label,
                             phase->label);
        }
    }
}

static void a_steady_program_has_one_phase_despite_noise_spikes_and_missing_values(void **state) {
    BENCH bench = bench_of("");
    unsigned split = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        restart(&bench, seed);
        bench.noise = 0.4 * uniform(&bench);
        for (size_t i = 0, count = seed % 20 ? 1 + seed / 2 : 1000; i < count; i++) {
            bench.uncounted = sample_below(&bench.seed, 10) == 0;
            feed(&bench, loads[(seed + ((i + seed) % 17 == 0)) % 4], 1);
        }
        split += phases_count(bench.phases) != 1;
    }
    print_message("%u of 200 were split\n", split);
    assert_in_range(split, 0, 2);
}

static void a_load_that_alternates_with_each_frame_is_one_phase(void **state) {
    BENCH bench = bench_of("");

    (void)state;
    for (size_t i = 0; i < 700; i++)
        feed(&bench, loads[i % 2 ? 0 : 3], 1);
    assert_int_equal(phases_count(bench.phases), 1);
}

static void labels_and_changes_are_in_words(void **state) {
    BENCH bench = bench_of("");
    char change[PHASE_CHANGE_SIZE];

    (void)state;
    assert_int_equal(phases_count(bench.phases), 0);
    assert_int_equal(filter_add_cgroup(&bench.filter, "/job", NULL), 0);
    feed_for(&bench, loads[1], 10);
    bench.neighbour = "gzip";
    feed_for(&bench, (struct load){ 0.4, 10, 0 }, 10);
    bench.neighbour = NULL;
    feed_for(&bench, loads[1], 10);

    assert_int_equal(phases_count(bench.phases), 3);
    assert_string_equal(phases_at(bench.phases, 0)->label, "A: computing, page-faulting");
    assert_string_equal(phases_at(bench.phases, 1)->label, "B: partly busy");
    assert_string_equal(phases_at(bench.phases, 2)->label, "A: computing, page-faulting");
    assert_string_equal(
        phases_at(bench.phases, 1)->change,
        "page-faults fell from 200k/s to 0/s; run_s fell from 1 CPUs to 0.4 CPUs; "
        "command solver shrank from 1.00 to 0.40 CPUs; around it, command gzip appeared (0.50 CPUs); "
        "cgroup /job shrank from 1.00 to 0.40 CPUs; around it, cgroup /batch appeared (0.50 CPUs)");
    assert_has(phases_at(bench.phases, 2)->change, "around it, command gzip left (0.50 CPUs)");

    assert_true(phases_describe_change(bench.phases, 10 * NS_PER_S, 12 * NS_PER_S, change));
    assert_has(change, "gzip appeared");
    assert_false(phases_describe_change(bench.phases, 5 * NS_PER_S, 8 * NS_PER_S, change));
    assert_false(phases_describe_change(bench.phases, 0, 8 * NS_PER_S, change));
    assert_true(phases_describe_drift(bench.phases, 12 * NS_PER_S, 30 * NS_PER_S, change));
    assert_has(change, "gzip left");
}

static void a_gap_ends_a_phase_and_a_lost_frame_does_not(void **state) {
    BENCH bench = bench_of("");

    (void)state;
    feed_for(&bench, loads[0], 5);
    bench.now_ns += NS_PER_S;
    feed_for(&bench, loads[0], 5);
    feed(&bench, loads[1], 0.01);
    bench.now_ns += 60 * NS_PER_S;
    feed_for(&bench, loads[0], 5);
    bench.now_ns = 0;
    assert_int_equal(phases_set_epoch(bench.phases, bench.epoch), 0);
    feed_for(&bench, loads[0], 5);

    assert_int_equal(phases_count(bench.phases), 3);
    assert_int_equal(phases_at(bench.phases, 0)->end_ns, 11010 * NS_PER_MS);
    assert_string_equal(phases_at(bench.phases, 1)->change, "nothing was measured for 60.0 s");
    assert_has(phases_at(bench.phases, 2)->change, "clock");
    assert_int_equal(phases_at(bench.phases, 2)->kind, 1);
}

static void reading_does_not_change_the_result(void **state) {
    BENCH read = bench_of("");
    BENCH unread = bench_of("");

    (void)state;
    read.noise = unread.noise = 0.2;
    for (size_t i = 0; i < 600; i++) {
        feed(&read, loads[i / 23 % 4], 1);
        feed(&unread, loads[i / 23 % 4], 1);
        if (i % 7 == 0)
            phases_count(read.phases);
    }
    assert_int_equal(phases_count(read.phases), phases_count(unread.phases));
    for (size_t i = 0; i < phases_count(read.phases); i++) {
        assert_int_equal(phases_at(read.phases, i)->end_ns, phases_at(unread.phases, i)->end_ns);
        assert_string_equal(phases_at(read.phases, i)->label, phases_at(unread.phases, i)->label);
        assert_string_equal(phases_at(read.phases, i)->change, phases_at(unread.phases, i)->change);
    }
}

static void past_the_limit_the_oldest_phases_are_counted(void **state) {
    BENCH bench = bench_of("");

    (void)state;
    for (size_t i = 0; i < 1500; i++)
        feed_for(&bench, loads[i % 4], 4);
    assert_int_equal(phases_count(bench.phases), PHASES_MAX);
    assert_string_equal(phases_at(bench.phases, 0)->label, "501 earlier phases");
    assert_int_equal(phases_at(bench.phases, 0)->start_ns, 0);
    for (size_t i = 1; i < PHASES_MAX; i++)
        assert_int_equal(phases_at(bench.phases, i)->start_ns, phases_at(bench.phases, i - 1)->end_ns);
}

static void any_monitor_can_be_a_signal(void **state) {
    BENCH bench = bench_of("[monitor slice]\nvalue = run_s / switches\nunit = s\n[signal slice]\n"
                           "[signal run_s]\nenabled = no\n");

    (void)state;
    feed_for(&bench, (struct load){ 1, 10, 0 }, 10);
    feed_for(&bench, (struct load){ 1, 40, 0 }, 10);
    assert_int_equal(phases_count(bench.phases), 2);
    assert_string_equal(phases_at(bench.phases, 1)->label, "B: slice 0.025 s");
    assert_string_equal(phases_at(bench.phases, 1)->change, "slice fell from 0.1 s to 0.025 s");
}

static void wrong_signals_are_refused_with_their_line(void **state) {
    static const char *const texts[] = { "[signal busy]\nfloor = 0\n", "[signal busy]\nfloor = 1x\n",
                                         "[signal busy]\nwords = idle\n",
                                         "[signal busy]\nwords = 1 a, 0 b\n" };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        BENCH bench = { 0 };
        struct reason why;
        assert_true(bench_open(&bench, texts[i], &why) < 0);
        assert_has(why.text, "test:2: ");
    }

    BENCH bench = bench_of("[signal bussy]\n");
    struct reason why;
    assert_true(monitors_check_names(bench.monitors, bench.epoch, &why) < 0);
    assert_has(why.text, "test:1: unknown metric 'bussy'; nearest: busy");
}

static const double times[] = { 0, 1, 2, 3, 4, 5, 6, 7, 18 };

#define SAMPLES(...)                                                                                         \
    (&(struct samples){ (double[]){ __VA_ARGS__ }, .times = times,                                           \
                        .count = sizeof((double[]){ __VA_ARGS__ }) / sizeof(double) })

static void robust_statistics_have_their_textbook_values(void **state) {
    (void)state;
    assert_near(statistic_mad(SAMPLES(1, 1, 2, 2, 4, 6, 9)), 1);
    /* The median is 5, and the median distance from it 2. */
    assert_true(fabs(statistic_outlier(SAMPLES(1, 2, 3, 4, 5, 6, 7, 8, 25)) - 0.6745 * 20 / 2) < 0.001);
    assert_true(statistic_outlier(SAMPLES(0, 0, 0, 0, 0, 0, 0, -3)) < -3.5);
    assert_near(statistic_outlier(SAMPLES(4, 4, 4, 4, 4, 4, 4, 4)), 0);
    assert_true(isnan(statistic_outlier(SAMPLES(1, 2, 30))));

    assert_near(statistic_drift(SAMPLES(0, 2, 4, 1000, 8, 10, 12, 14, 36)), 2);
    assert_near(statistic_kendall(SAMPLES(9, 8, 7, 6, 5, 4, 3, 2)), -1);
    assert_near(statistic_kendall(SAMPLES(1, 2, 4, 3, 5, 6, 7, 8)), 26.0 / 28);
    assert_near(statistic_kendall(SAMPLES(0, 0, 0, 0, 1, 1, 1, 1)), 16.0 / 28);
    assert_true(isnan(statistic_drift(SAMPLES(1, 2, 3))));
}

static void drift_in_a_long_window_ignores_spikes(void **state) {
    static double values[1000];
    static double seconds[1000];
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        seconds[i] = (double)i * 0.5;
        values[i] = 3 * seconds[i] + (sample_below(&seed, 10) == 0 ? 1e9 : 0);
    }
    struct samples samples = { values, .times = seconds, .count = ARRAY_SIZE(values) };
    assert_true(fabs(statistic_drift(&samples) - 3) < 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boundaries_are_found_within_an_interval_and_kinds_recur),
        cmocka_unit_test(a_steady_program_has_one_phase_despite_noise_spikes_and_missing_values),
        cmocka_unit_test(a_load_that_alternates_with_each_frame_is_one_phase),
        cmocka_unit_test(labels_and_changes_are_in_words),
        cmocka_unit_test(a_gap_ends_a_phase_and_a_lost_frame_does_not),
        cmocka_unit_test(reading_does_not_change_the_result),
        cmocka_unit_test(past_the_limit_the_oldest_phases_are_counted),
        cmocka_unit_test(any_monitor_can_be_a_signal),
        cmocka_unit_test(wrong_signals_are_refused_with_their_line),
        cmocka_unit_test(robust_statistics_have_their_textbook_values),
        cmocka_unit_test(drift_in_a_long_window_ignores_spikes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
