/* The expression language, on frames with known answers and against a plain reference evaluator. */
#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "tests/unit/sample.h"

enum {
    CPUS = 8,
    TEXT_SIZE = 4096
};

/* CPU n is busy for n + 1 tenths of the time and counts that CPU's entry of these as cycles. */
static const uint64_t cycles[CPUS] = { 2, 4, 4, 4, 5, 5, 7, 9 };

struct bench {
    struct config *config;
    struct monitors *monitors;
    struct epoch *epoch;
    struct evaluator *evaluator;
    struct frame *frame;
    struct filter filter;
    struct measure x;
};

static void bench_release(struct bench *bench) {
    evaluator_free(bench->evaluator);
    monitors_free(bench->monitors);
    config_free(bench->config);
    frame_free(bench->frame);
    epoch_free(bench->epoch);
    filter_release(&bench->filter);
}

#define BENCH CLEANUP(bench_release) struct bench

/* Measures the monitor x of the text, or the expression that the text is. */
static struct bench bench_on(const char *topology, const char *text, const char *by) {
    struct bench bench = { .epoch = sample_epoch(topology), .filter = filter_empty() };
    struct grouping grouping = { 0 };
    struct reason why = { "" };

    assert_int_equal(config_new(&bench.config, &why), 0);
    if ((*text == '[' ? config_read_text(bench.config, "test", text, strlen(text), &why)
                      : config_define_monitor(bench.config, "x", text, &why)) < 0 ||
        monitors_new(bench.config, NULL, &bench.monitors, &why) < 0)
        fail_msg("%s: %s", text, why.text);
    assert_int_equal(grouping_parse(&grouping, by, &why), 0);
    assert_int_equal(evaluator_new(bench.monitors, bench.epoch, NS_PER_S, &bench.evaluator), 0);
    assert_int_equal(evaluator_measure(bench.evaluator, &grouping, "x", &bench.x, &why), 0);
    return bench;
}

static struct bench bench_of(const char *text, const char *by) {
    return bench_on("pack:2 [numa] l3:1(size=1000000) core:2 pu:2", text, by);
}

static struct frame *next_frame(struct bench *bench) {
    uint64_t sequence = bench->frame ? bench->frame->sequence + 1 : 1;
    frame_free(bench->frame);
    return bench->frame = sample_empty_frame(bench->epoch, sequence);
}

static void sample(struct bench *bench) {
    assert_int_equal(evaluator_sample(bench->evaluator, bench->frame, &bench->filter), 0);
}

/* Thread 100 + n runs on CPU n, in /even or /odd. Two threads make a process. */
static void add_load(struct bench *bench) {
    struct frame *frame = next_frame(bench);

    for (uint64_t cpu = 0; cpu < CPUS; cpu++) {
        struct work_row *row =
            sample_work(frame, cpu, sample_task(frame, 100 + cpu, "t"), cpu % 2 ? "/odd" : "/even");
        row->run_ns = (cpu + 1) * NS_PER_S / 10;
        row->counts[0].value = cycles[cpu];
        sample_work(frame, cpu, sample_nobody(frame, THREAD_IDLE), "")->run_ns =
            NS_PER_S - (cpu + 1) * NS_PER_S / 10;
    }
}

static struct value value_at(const struct bench *bench, const char *key) {
    return measure_value(&bench->x, key ? sample_group(bench->x.query, key) : 0);
}

struct example {
    const char *text;
    double number;
    enum quality quality;
    const char *by;
    const char *key;
};

static void assert_is(const char *text, struct value actual, double number, enum quality quality) {
    if (actual.quality != quality ||
        (value_present(actual) && !(fabs(actual.number - number) <= 1e-9 * fmax(1, fabs(number)))))
        fail_msg("%s is %.12g (%s), not %.12g (%s)", text, actual.number, quality_name(actual.quality),
                 number, quality_name(quality));
}

static void check_examples(const struct example *examples, size_t count) {
    for (const struct example *example = examples; example < examples + count; example++) {
        BENCH bench = bench_of(example->text, example->by ? example->by : "");
        add_load(&bench);
        sample(&bench);
        assert_is(example->text, value_at(&bench, example->key), example->number, example->quality);
    }
}

#define IS(value) .number = (value)
#define UNDEFINED .quality = QUALITY_UNDEFINED
#define UNSUPPORTED .quality = QUALITY_UNSUPPORTED

static void operators_and_functions_have_their_known_values(void **state) {
    static const struct example examples[] = {
        { "1 + 2 * 3 - 4 / 8", IS(6.5) },
        { "10 - 3 - 2", IS(5) },
        { "2 ^ 3 ^ 2", IS(512) },
        { "-2 ^ 2", IS(-4) },
        { "2 ^ -1", IS(0.5) },
        { "7 % 4", IS(3) },
        { "(1 + 2) * +3", IS(9) },
        { "1.5e3 + .5", IS(1500.5) },
        { "1min + 500ms", IS(60.5) },
        { "(1 < 2) + (2 <= 2) + (3 > 4) + (4 >= 5) + (5 == 5) + (5 != 5)", IS(3) },
        { "1 || 0 && 0", IS(1) },
        { "NOT 1 < 2 or 0", IS(0) },
        { "!0 and 2", IS(1) },
        { "0 ? 1 : 0 ? 2 : 3", IS(3) },
        { "if(1, 4, 5)", IS(4) },
        { "abs(-3)", IS(3) },
        { "SQRT(16)", IS(4) },
        { "log(exp(2))", IS(2) },
        { "log2(8) + log10(100)", IS(5) },
        { "floor(1.5) + 10 * ceil(1.5)", IS(21) },
        { "min(2, 3) + 10 * max(2, 3)", IS(32) },
        { "`cycles` / seconds", IS(40) },
        { "Run_S", IS(3.6) },
        { "1 / 0", UNDEFINED },
        { "0 / 0", UNDEFINED },
        { "1 % 0", UNDEFINED },
        { "sqrt(-1)", UNDEFINED },
        { "log(0)", UNDEFINED },
        { "1e300 * 1e300", UNDEFINED },
        { "0 * (1 / 0)", UNDEFINED },
        { "1 / 0 > 1", UNDEFINED },
        { "1 / 0 ? 1 : 2", UNDEFINED },
        { "max(1 / 0, 1)", UNDEFINED },
        { "0 ? 1 / 0 : 2", IS(2) },
        { "default(1 / 0, 7)", IS(7) },
        { "default(1, 7)", IS(1) },
        { "branches + 1", UNSUPPORTED },
        { "default(branches, cycles)", IS(40) },
        { "0 ? branches : 1", IS(1) },
    };
    (void)state;
    check_examples(examples, ARRAY_SIZE(examples));
}

static void statistics_across_objects_have_their_known_values(void **state) {
    static const struct example examples[] = {
        { "sum(cycles)", IS(40) },
        { "count(cycles)", IS(8) },
        { "mean(cycles)", IS(5) },
        { "min(cycles)", IS(2) },
        { "max(cycles)", IS(9) },
        { "median(cycles)", IS(4.5) },
        { "quantile(cycles, 0.9)", IS(7.6) },
        { "quantile(cycles, 0)", IS(2) },
        { "quantile(cycles, 1, core)", IS(16) },
        { "var(cycles)", IS(4) },
        { "stddev(cycles)", IS(2) },
        { "cv(cycles)", IS(0.4) },
        { "cv(instructions)", UNDEFINED },
        { "stddev(0.1)", IS(0) },
        { "max(cycles, L3)", IS(26) },
        { "count(1, numa)", IS(2) },
        { "sum(busy > 0.55)", IS(3) },
        { "max(min(cycles, core), package)", IS(10) },
        { "count(1, thread)", IS(8) },
        { "max(cycles, process)", IS(16) },
        { "min(cycles, cgroup)", IS(18) },
        { "max(cycles, thread)", IS(4), .by = "l3", "0" },
        { "max(cycles)", IS(7), .by = "cgroup", "/even" },
        { "max(cycles, l3)", IS(12), .by = "cgroup", "/even" },
        { "sum(1 / 0)", UNDEFINED },
        { "count(1 / (cycles - 4))", IS(5), QUALITY_ESTIMATED },
        { "sum(cycles, l2)", UNSUPPORTED },
        { "sum(cycles, l3)", UNDEFINED, .by = "core", "0" },
        { "imbalance", IS(0.8 / 0.45 - 1) },
        { "cpu_count + cache_size", IS(1000004), .by = "l3", "1" },
        { "cache_size", UNDEFINED, .by = "core", "1" },
        { "cycles / parent(cycles)", IS(9.0 / 16), .by = "pu", "7" },
        { "parent(cycles)", IS(26), .by = "core", "3" },
        { "parent(cycles, machine)", IS(40), .by = "cgroup", "/odd" },
        { "parent(cycles)", IS(16), .by = "thread", "106" },
    };
    (void)state;
    check_examples(examples, ARRAY_SIZE(examples));
}

#define CHAIN                                                                                                \
    "[monitor spread]\non = machine\nvalue = cv(per_cache)\n"                                                \
    "[monitor per_cache]\non = l3\nvalue = sum(per_core)\n"                                                  \
    "[monitor per_core]\non = core\nvalue = cycles / seconds\n"                                              \
    "[monitor per_thread]\non = thread\nvalue = cycles\n"                                                    \
    "[monitor second]\non = l3:1\nvalue = cycles\n"

static void monitors_combine_monitors_in_any_order(void **state) {
    static const struct example examples[] = {
        { "[monitor x]\nvalue = spread\n" CHAIN, IS(0.3) },
        { "[monitor x]\non = core\nvalue = per_core / per_cache\n" CHAIN, IS(16.0 / 26), .by = "core", "3" },
        { "[monitor x]\non = core\nvalue = parent(sum(per_core), machine)\n" CHAIN, IS(40), .by = "core",
          "3" },
        { "[monitor x]\non = l3\nvalue = per_cache\n" CHAIN, IS(14), .by = "pu", "2" },
        { "[monitor x]\non = core\nvalue = per_core\n" CHAIN, UNDEFINED, .by = "l3", "0" },
        { "[monitor x]\non = machine\nvalue = max(per_cache)\n" CHAIN, IS(14), .by = "cgroup", "/odd" },
        { "[monitor x]\non = cgroup\nvalue = max(per_cache)\n" CHAIN, IS(12), .by = "cgroup", "/even" },
        { "[monitor x]\non = cgroup\nvalue = cycles / parent(cycles)\n", IS(0.45), .by = "cgroup", "/even" },
        { "[monitor x]\non = process\nvalue = min(per_thread)\n" CHAIN, IS(7), .by = "process", "106" },
        { "[monitor x]\non = package\nvalue = sum(per_thread)\n" CHAIN, IS(14), .by = "package", "0" },
        { "[monitor x]\non = l3\nvalue = cycles / second\n" CHAIN, IS(14.0 / 26), .by = "l3", "0" },
        { "[monitor x]\non = l3:1\nvalue = cycles\n", IS(26) },
        { "[monitor x]\non = l3:1\nvalue = cycles\n", IS(26), .by = "l3", "1" },
        { "[monitor x]\non = l3:1\nvalue = cycles\n", UNDEFINED, .by = "l3", "0" },
        { "[monitor x]\non = l3:2\nvalue = cycles\n", UNSUPPORTED },
        { "[monitor x]\nvalue = max(y)\n[monitor y]\non = die\nvalue = 1\n", UNSUPPORTED },
        { "[monitor x]\nvalue = ipc\n[monitor ipc]\nvalue = 3\n", IS(3) },
    };
    (void)state;
    check_examples(examples, ARRAY_SIZE(examples));
}

static void monitors_follow_the_filter(void **state) {
    BENCH bench = bench_of("[monitor x]\non = l3\nvalue = sum(per_core)\n" CHAIN, "l3");

    (void)state;
    assert_int_equal(filter_add_pid(&bench.filter, 106), 0);
    add_load(&bench);
    sample(&bench);
    assert_is("its cache", value_at(&bench, "1"), 16, QUALITY_EXACT);
    assert_is("the other", value_at(&bench, "0"), 0, QUALITY_EXACT);
}

static void quality_reaches_the_top_and_offline_cpus_are_left_out(void **state) {
    BENCH bench = bench_of("mean(cycles) * 2", "l3");

    (void)state;
    add_load(&bench);
    ((struct work_row *)table_first(&bench.frame->work))->counts[0].missed_ns = 1;
    ((struct cpu_row *)table_at(&bench.frame->cpus, 7))->covered_ns = 0;
    sample(&bench);
    assert_is("with a scaled CPU", value_at(&bench, "0"), 7, QUALITY_SCALED);
    assert_is("with an offline CPU", value_at(&bench, "1"), 34.0 / 3, QUALITY_EXACT);
}

static void a_cache_that_spans_nodes_is_not_counted_in_each(void **state) {
    BENCH bench =
        bench_on("l3:1 group:2 [numa] pu:4", "[monitor x]\non = numa\nvalue = sum(cycles, l3)\n", "numa");

    (void)state;
    add_load(&bench);
    sample(&bench);
    assert_non_null(bench.x.mismatch);
    assert_is("x", value_at(&bench, "0"), 0, QUALITY_UNDEFINED);
}

static void add_counts(struct bench *bench, uint64_t tid, uint64_t cycle_count, uint64_t instructions) {
    struct work_row *row = sample_work(bench->frame, 0, sample_task(bench->frame, tid, "t"), "/");
    row->run_ns = 1;
    row->counts[0].value = cycle_count;
    row->counts[1].value = instructions;
}

static void statistics_across_time_have_their_known_values(void **state) {
    static const struct example examples[] = {
        { "sum_over(cycles, 8s)", IS(40) },
        { "sum_over(cycles, 3)", IS(21) },
        { "count_over(cycles, 8s)", IS(8) },
        { "mean_over(cycles, 8s)", IS(5) },
        { "min_over(cycles, 7s)", IS(4) },
        { "max_over(cycles, 9s)", IS(1000) },
        { "median_over(cycles, 8s)", IS(4.5) },
        { "quantile_over(cycles, 0.9, 8s)", IS(7.6) },
        { "var_over(cycles, 8s)", IS(4) },
        { "stddev_over(cycles, 8s)", IS(2) },
        { "cv_over(cycles, 8s)", IS(0.4) },
        { "count_over(cycles, 1min)", IS(9), QUALITY_ESTIMATED },
        { "delta(cycles)", IS(2) },
        { "delta(cycles, 8s)", IS(7) },
        { "delta(delta(cycles))", IS(0) },
        { "delta(cycles, 1s)", UNDEFINED },
        { "slope(cycles, 3s)", IS(2) },
        { "slope(cycles, 8s)", IS(34.0 / 42) },
        { "zscore(cycles, 8s)", IS(2) },
        { "zscore(0.1, 8s)", UNDEFINED },
        { "corr(cycles, -3 * cycles, 8s)", IS(-1) },
        { "corr(cycles, instructions, 8s)", IS(0.9274260335029676) },
        { "corr(cycles, 1, 8s)", UNDEFINED },
        { "ewma(cycles, 1)", IS(9) },
        { "ewma(instructions > 6, 0.5)", IS(0.75) },
        { "ewma(instructions > 6, 2s)", IS(0.6321205588285577) },
        { "ewma(1 / (cycles < 9), 0.5)", IS(1), QUALITY_STALE },
        { "delta(1 / (cycles < 9), 4s)", UNDEFINED },
        { "count_over(1 / (cycles - 4), 8s)", IS(5), QUALITY_ESTIMATED },
        { "max(sum_over(cycles, 2s), core)", IS(16) },
        { "sum_over(max(cycles), 2s)", IS(16) },
        { "sum_over(cycles, 3h)", UNSUPPORTED },
    };

    (void)state;
    for (const struct example *example = examples; example < examples + ARRAY_SIZE(examples); example++) {
        BENCH bench = bench_of(example->text, "");
        for (uint64_t i = 0; i <= CPUS; i++) {
            next_frame(&bench);
            add_counts(&bench, 100, i ? cycles[i - 1] : 1000, i);
            sample(&bench);
        }
        assert_is(example->text, value_at(&bench, NULL), example->number, example->quality);
        assert_int_equal(evaluator_run(bench.evaluator, bench.frame, &bench.filter), 0);
        assert_is("after a run that is no sample", value_at(&bench, NULL), example->number, example->quality);
    }
}

static void history_follows_threads_that_come_and_go(void **state) {
    BENCH bench = bench_of("sum_over(cycles, 4s)", "thread");
    uint64_t counts[200][20] = { { 0 } };
    uint64_t seed = 1;

    (void)state;
    for (size_t second = 0; second < ARRAY_SIZE(counts); second++) {
        next_frame(&bench);
        for (size_t i = 0; i < 4; i++) {
            uint64_t thread = sample_below(&seed, ARRAY_SIZE(counts[0]));
            counts[second][thread] = 1 + sample_below(&seed, 100);
            add_counts(&bench, 100 + thread, counts[second][thread], 0);
        }
        sample(&bench);
        for (size_t group = 0; second >= 3 && group < query_group_count(bench.x.query); group++) {
            uint64_t thread = query_key(bench.x.query, group, 0).number - 100;
            uint64_t sum = 0;
            for (size_t age = 0; age < 4; age++)
                sum += counts[second - age][thread];
            assert_is("a thread's sum", measure_value(&bench.x, group), (double)sum, QUALITY_EXACT);
        }
    }
}

/* The reference: an expression is written and worked out in one go, for each CPU. NAN is "undefined". */
struct term {
    char text[TEXT_SIZE];
    unsigned binding; /* 9 where it needs no parentheses */
    double at[CPUS];
    bool has_gaps[CPUS];
};

static const struct {
    const char *sign;
    unsigned binding;
} signs[] = { { "||", 1 }, { "&&", 2 }, { "<", 4 }, { ">=", 4 }, { "==", 4 },
              { "+", 5 },  { "-", 5 },  { "*", 6 }, { "/", 6 } };

static double apply_sign(size_t sign, double a, double b) {
    double results[] = {
        a != 0 || b != 0, a != 0 && b != 0, a < b, a >= b, a == b, a + b, a - b, a * b, a / b
    };
    return isnan(a) || isnan(b) || isinf(results[sign]) ? NAN : results[sign];
}

static void append(struct term *to, const char *before, const struct term *part, unsigned binding,
                   const char *after) {
    size_t used = strlen(to->text);
    bool wraps = part->binding < binding;
    assert_true(snprintf(to->text + used, TEXT_SIZE - used, "%s%s%s%s%s", before, wraps ? "(" : "",
                         part->text, wraps ? ")" : "", after) < (int)(TEXT_SIZE - used));
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void reduce_in_parent(struct term *term, const struct term *part, uint64_t *seed) {
    static const char *const starts[] = { "parent(min(", "parent(max(", "parent(median(", "parent(sum(",
                                          "parent(count(" };
    static const char *const ends[] = { ", pu), core)", ", pu), l3)", ", pu), machine)" };
    size_t statistic = sample_below(seed, ARRAY_SIZE(starts));
    size_t level = sample_below(seed, ARRAY_SIZE(ends));
    size_t width = (size_t)2 << level;

    append(term, starts[statistic], part, 0, ends[level]);
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        double values[CPUS] = { 0 };
        double sum = 0;
        size_t count = 0;
        for (size_t i = cpu / width * width; i < (cpu / width + 1) * width; i++) {
            term->has_gaps[cpu] |= isnan(part->at[i]) || part->has_gaps[i];
            if (!isnan(part->at[i]))
                sum += values[count++] = part->at[i];
        }
        qsort(values, count, sizeof(*values), compare_numbers);
        size_t last = count ? count - 1 : 0;
        double results[] = { values[0], values[last],
                             values[last / 2] + (values[count / 2] - values[last / 2]) / 2, sum,
                             (double)count };
        term->at[cpu] = count ? results[statistic] : NAN;
    }
}

static void make_term(struct term *term, unsigned depth, uint64_t *seed) {
    struct term parts[3];
    uint64_t form = depth == 0 ? 0 : 1 + sample_below(seed, 9);
    size_t sign = sample_below(seed, ARRAY_SIZE(signs));
    uint64_t constant = sample_below(seed, 10);

    *term = (struct term){ .binding = 9 };
    for (size_t i = 0; depth > 0 && i < ARRAY_SIZE(parts); i++)
        make_term(&parts[i], (unsigned)sample_below(seed, depth), seed);
    if (form == 0) {
        snprintf(term->text, TEXT_SIZE, constant < 6 ? "%d" : "cycles", (int)constant);
    } else if (form <= 2) {
        reduce_in_parent(term, &parts[0], seed);
        return;
    } else if (form == 3) {
        append(term, "", &parts[0], 1, " ? ");
        append(term, "", &parts[1], 0, " : ");
        append(term, "", &parts[2], 0, "");
        term->binding = 0;
    } else if (form == 4) {
        append(term, "sqrt(", &parts[0], 0, ")");
    } else {
        term->binding = signs[sign].binding;
        append(term, "", &parts[0], term->binding + (term->binding == 4), " ");
        append(term, signs[sign].sign, &parts[1], term->binding + 1, "");
    }
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        const struct term *other =
            form == 3 ? &parts[parts[0].at[cpu] != 0 ? 1 : 2] : &parts[form == 4 ? 0 : 1];
        term->has_gaps[cpu] = form > 0 && (parts[0].has_gaps[cpu] || other->has_gaps[cpu]);
        term->at[cpu] = form == 0   ? (double)(constant < 6 ? constant : cycles[cpu])
                        : form == 3 ? (isnan(parts[0].at[cpu]) ? NAN : other->at[cpu])
                        : form == 4 ? sqrt(parts[0].at[cpu])
                                    : apply_sign(sign, parts[0].at[cpu], other->at[cpu]);
    }
}

static void random_expressions_agree_with_the_reference(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 4; round < 600; round++) {
        struct term term;
        make_term(&term, 6, &seed);
        BENCH bench = bench_of(term.text, "pu");
        add_load(&bench);
        sample(&bench);
        for (size_t cpu = 0; cpu < CPUS; cpu++)
            assert_is(term.text, measure_value(&bench.x, cpu), term.at[cpu],
                      isnan(term.at[cpu])  ? QUALITY_UNDEFINED
                      : term.has_gaps[cpu] ? QUALITY_ESTIMATED
                                           : QUALITY_EXACT);
    }
}

static void random_words_are_parsed_or_refused(void **state) {
    static const char *const words[] = { "(",       ")",    ")",     ",",
                                         "?",       ":",    "-",     "^",
                                         "1",       "30s",  "`",     "a",
                                         "core",    "sum(", "ewma(", "quantile_over(",
                                         "parent(", " ",    "not ",  "corr(" };
    size_t accepted = 0;

    (void)state;
    for (uint64_t round = 0, seed = 9; round < 50000; round++) {
        CLEANUP(forest_release) struct forest forest = forest_empty();
        struct reason why = { "" };
        char text[TEXT_SIZE] = "";
        node_ref root = 0;
        char *end = text;
        for (uint64_t left = 1 + sample_below(&seed, 8); left > 0; left--)
            end = stpcpy(end, words[sample_below(&seed, ARRAY_SIZE(words))]);
        int r = expression_parse(&forest, text, &root, &why);
        assert_true(r == 0 ? root + 1 == forest.nodes.count : *why.text != '\0');
        accepted += r == 0;
    }
    assert_true(accepted > 100);
}

static void a_sum_without_a_meaning_is_not_zero(void **state) {
    static const struct example examples[] = {
        { "sum(run_s, cgroup)", UNDEFINED, .by = "process" },
        { "sum(run_s, process)", UNDEFINED, .by = "thread" },
    };
    BENCH bench = bench_of("sum(idle_s, machine)", "cgroup");

    (void)state;
    check_examples(examples, ARRAY_SIZE(examples));
    add_load(&bench);
    sample(&bench);
    /* The first thread's cgroup comes first, then the idle task. */
    assert_is("the idle task's row", measure_value(&bench.x, 1), 4.4, QUALITY_EXACT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_and_functions_have_their_known_values),
        cmocka_unit_test(statistics_across_objects_have_their_known_values),
        cmocka_unit_test(monitors_combine_monitors_in_any_order),
        cmocka_unit_test(monitors_follow_the_filter),
        cmocka_unit_test(a_sum_without_a_meaning_is_not_zero),
        cmocka_unit_test(quality_reaches_the_top_and_offline_cpus_are_left_out),
        cmocka_unit_test(a_cache_that_spans_nodes_is_not_counted_in_each),
        cmocka_unit_test(statistics_across_time_have_their_known_values),
        cmocka_unit_test(history_follows_threads_that_come_and_go),
        cmocka_unit_test(random_expressions_agree_with_the_reference),
        cmocka_unit_test(random_words_are_parsed_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
