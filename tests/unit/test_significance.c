/* The statistics behind topotop diff: against printed tables, and against seeded noise. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/analysis/significance.h"

#include <cmocka.h>

enum {
    TRIALS = 2000,
    INTERVALS = 200
};

static void assert_near(double value, double truth, double slack) {
    assert_true(fabs(value - truth) <= slack);
}

static void test_student_agrees_with_the_tables(void **state) {
    static const double critical[][3] = { { 12.706, 1, 0.05 }, { 2.776, 4, 0.05 },   { 8.610, 4, 0.001 },
                                          { 3.169, 10, 0.01 }, { -2.042, 30, 0.05 }, { 3.646, 30, 0.001 },
                                          { 0, 7, 1 } };

    (void)state;
    for (size_t i = 0; i < sizeof(critical) / sizeof(*critical); i++)
        assert_near(student_p(critical[i][0], critical[i][1]) / critical[i][2], 1, 0.002);
}

static void test_welch_weighs_the_degrees_of_freedom(void **state) {
    struct uncertainty both = welch_uncertainty((struct uncertainty){ 3, 4 }, (struct uncertainty){ 4, 9 });

    (void)state;
    assert_near(both.standard_error, 5, 1e-6);
    assert_near(both.freedom, 625 / (81 / 4.0 + 256 / 9.0), 1e-4);
    assert_true(welch_uncertainty(both, (struct uncertainty){ 0 }).freedom == 0);
    assert_true(difference_p(1, (struct uncertainty){ 0, 8 }) == 0);
    assert_true(difference_p(0, (struct uncertainty){ 0, 8 }) == 1);
}

static void test_holm_stops_at_the_first_failure(void **state) {
    (void)state;
    assert_true(holm_limit((double[]){ 0.04, 0.01, 0.03, 0.005 }, 4, 0.05) == 0.01);
    assert_true(holm_limit((double[]){ 0.04, 0.03 }, 2, 0.05) < 0);
    assert_true(holm_limit(NULL, 0, 0.05) < 0);
}

static void test_few_samples_give_the_textbook_standard_error(void **state) {
    struct batches batches = { 0 };

    (void)state;
    batches_add(&batches, 1, 0.5, 1);
    assert_true(batches_uncertainty(&batches).freedom == 0);
    for (int value = 2; value <= 5; value++)
        batches_add(&batches, value, 0.5, 1);
    assert_near(batches_uncertainty(&batches).standard_error, sqrt(0.5), 1e-6);
    assert_true(batches_uncertainty(&batches).freedom == 4);
}

static void test_many_at_once_equal_one_by_one(void **state) {
    struct batches at_once = { 0 };
    struct batches one_by_one = { 0 };

    (void)state;
    for (unsigned count = 1; count < 60; count += 7) {
        batches_add(&at_once, count, 1, count);
        for (unsigned i = 0; i < count; i++)
            batches_add(&one_by_one, count, 1, 1);
    }
    assert_memory_equal(at_once.sum, one_by_one.sum, sizeof(at_once.sum));
    assert_memory_equal(at_once.weight, one_by_one.weight, sizeof(at_once.weight));
}

/* Each interval keeps 70% of the deviation of the one before. */
static struct uncertainty sticky_run(double level, unsigned short seed[3], double *ret_mean) {
    struct batches batches = { 0 };
    double deviation = 0;

    *ret_mean = 0;
    for (int i = 0; i < INTERVALS; i++) {
        deviation = 0.7 * deviation + 0.6 * (erand48(seed) - 0.5);
        batches_add(&batches, level + deviation, 1, 1);
        *ret_mean += (level + deviation) / INTERVALS;
    }
    return batches_uncertainty(&batches);
}

static double share_found(double second_level) {
    unsigned short seed[3] = { 1, 2, 3 };
    double found = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        double a = 0;
        double b = 0;
        struct uncertainty first = sticky_run(1, seed, &a);
        struct uncertainty both = welch_uncertainty(first, sticky_run(second_level, seed, &b));
        found += difference_p(b - a, both) < 0.05;
    }
    return found / TRIALS;
}

static void test_correlated_noise_is_seldom_taken_for_a_change(void **state) {
    (void)state;
    assert_true(share_found(1) < 0.09);
    assert_true(share_found(1.2) > 0.9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_student_agrees_with_the_tables),
        cmocka_unit_test(test_welch_weighs_the_degrees_of_freedom),
        cmocka_unit_test(test_holm_stops_at_the_first_failure),
        cmocka_unit_test(test_few_samples_give_the_textbook_standard_error),
        cmocka_unit_test(test_many_at_once_equal_one_by_one),
        cmocka_unit_test(test_correlated_noise_is_seldom_taken_for_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
