/* What the daemon does to a drained frame: scaling its counts and completing its blame. */
#include "daemon/collect/blame.h"
#include "daemon/collect/cgroups.h"
#include "daemon/collect/rows.h"
#include "daemon/collect/scaling.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

#define EMPTY_FRAME                                                                                          \
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:2");                                         \
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 0)

static void add_count(struct frame *frame, uint64_t cpu, uint64_t tid, const char *cgroup,
                      struct count count) {
    struct work_row *row = sample_work(frame, cpu, sample_task(frame, tid, "task"), cgroup);
    row->run_ns = 1000;
    row->counts[0] = count;
}

static struct value value_of(const struct epoch *epoch, const struct frame *frame, const char *by,
                             const char *key, const char *metric) {
    CLEANUP(query_freep) struct query *query = sample_query(epoch, frame, by, NULL);
    return sample_value(epoch, query, sample_group(query, key), metric);
}

static void counts_are_scaled_and_uncounted_rows_borrow_a_rate(void **state) {
    EMPTY_FRAME;

    (void)state;
    add_count(frame, 0, 2, "/a", (struct count){ 100, 750 });
    add_count(frame, 0, 4, "/a", (struct count){ 0, 1000 });
    add_count(frame, 0, 6, "/b", (struct count){ 9000, 0 });
    assert_int_equal(scale_counts(frame), 0);
    assert_near(value_of(epoch, frame, "thread", "2", "cycles").number, 400);
    assert_int_equal(value_of(epoch, frame, "thread", "4", "cycles").quality, QUALITY_NOT_COUNTED);
    assert_int_equal(value_of(epoch, frame, "thread", "6", "cycles").quality, QUALITY_EXACT);
    assert_near(value_of(epoch, frame, "cgroup", "/a", "cycles").number, 800);
    assert_int_equal(value_of(epoch, frame, "cgroup", "/a", "cycles").quality, QUALITY_SCALED);
}

static void a_counter_that_never_ran_makes_no_spike(void **state) {
    EMPTY_FRAME;

    (void)state;
    add_count(frame, 0, 2, "/a", (struct count){ 0, 1001 });
    add_count(frame, 1, 2, "/a", (struct count){ 30, 0 });
    assert_int_equal(scale_counts(frame), 0);
    assert_int_equal(value_of(epoch, frame, "pu", "0", "cycles").quality, QUALITY_NOT_COUNTED);
    assert_near(value_of(epoch, frame, "machine", "0", "cycles").number, 30);
    assert_int_equal(value_of(epoch, frame, "machine", "0", "cycles").quality, QUALITY_ESTIMATED);
}

static void blame(struct frame *frame, thread_ref culprit, const char *culprit_cgroup, uint64_t ms) {
    const struct work_row *victim = table_first(&frame->work);
    struct blame_row key = { victim->cpu, victim->thread, victim->cgroup, culprit,
                             .culprit_cgroup = sample_name(frame, culprit_cgroup) };
    assert_int_equal(frame_add_blame(&frame->blame, &key, ms * NS_PER_MS, 0), 0);
}

static void small_culprits_merge_and_the_rest_is_unattributed(void **state) {
    EMPTY_FRAME;

    (void)state;
    sample_work(frame, 0, sample_task(frame, 2, "victim"), "/v")->wait_ns = 100 * NS_PER_MS;
    for (uint64_t i = 1; i <= CULPRITS_PER_VICTIM + 2; i++)
        blame(frame, sample_task(frame, 10 + 6 * i, "hog"), "/h", i);
    assert_int_equal(complete_blame(frame, NULL), 0);
    assert_near(value_of(epoch, frame, "culprit-process", "(other)", "wait_s").number, 0.003);
    assert_near(value_of(epoch, frame, "culprit-cgroup", "/h", "wait_s").number, 0.055);
    assert_near(value_of(epoch, frame, "culprit-cgroup", "(unattributed)", "wait_s").number, 0.045);
}

static void an_ancestors_throttling_is_nobodys_fault(void **state) {
    EMPTY_FRAME;
    struct reading_row throttled = { sample_name(frame, THROTTLING_SERIES),
                                     .cgroup = sample_name(frame, "/v"), .sum = 0.7, .covered_ns = NS_PER_S };

    (void)state;
    assert_int_equal(table_extend(&frame->readings, &throttled, 1), 0);
    sample_work(frame, 0, sample_task(frame, 2, "victim"), "/v/leaf")->wait_ns = 800 * NS_PER_MS;
    blame(frame, sample_nobody(frame, THREAD_IDLE), "", 200);
    blame(frame, sample_task(frame, 4, "hog"), "/h", 600);
    assert_int_equal(complete_blame(frame, NULL), 0);
    assert_float_equal(value_of(epoch, frame, "culprit-cgroup", "/h", "wait_s").number, 0.1, 1e-6);
    assert_int_equal(value_of(epoch, frame, "culprit-cgroup", "/h", "wait_s").quality, QUALITY_ESTIMATED);
    assert_float_equal(value_of(epoch, frame, "culprit-cgroup", "null", "wait_s").number, 0.7, 1e-6);
    assert_float_equal(value_of(epoch, frame, "cgroup", "/v/leaf", "wait_throttled_s").number, 0.7, 1e-6);
}

/* Periods of 100 ms in frames of 20 ms: one frame's wait is the hog's doing, and three are the quota's. */
static void throttling_that_is_booked_late_is_made_up_for(void **state) {
    CLEANUP(arrears_release) struct arrears arrears = arrears_empty();
    double hog_s = 0;

    (void)state;
    for (unsigned i = 0; i < 50; i++) {
        EMPTY_FRAME;
        struct reading_row throttled = { sample_name(frame, THROTTLING_SERIES),
                                         .cgroup = sample_name(frame, "/v"), .sum = i % 5 == 0 ? 0.06 : 0,
                                         .covered_ns = 20 * NS_PER_MS };
        uint64_t wait_ms = i % 5 < 2 ? 10 : 20;
        assert_int_equal(table_extend(&frame->readings, &throttled, 1), 0);
        sample_work(frame, 0, sample_task(frame, 2, "victim"), "/v")->wait_ns = wait_ms * NS_PER_MS;
        blame(frame, sample_task(frame, 4, "hog"), "/h", wait_ms);
        assert_int_equal(complete_blame(frame, &arrears), 0);
        if (i % 5 == 4) {
            assert_int_equal(value_of(epoch, frame, "culprit-cgroup", "/h", "wait_s").quality,
                             QUALITY_ESTIMATED);
        }
        hog_s += (double)wait_ms / 1000 - value_of(epoch, frame, "cgroup", "/v", "wait_throttled_s").number;
    }
    assert_float_equal(hog_s, 0.2, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_scaled_and_uncounted_rows_borrow_a_rate),
        cmocka_unit_test(a_counter_that_never_ran_makes_no_spike),
        cmocka_unit_test(small_culprits_merge_and_the_rest_is_unattributed),
        cmocka_unit_test(an_ancestors_throttling_is_nobodys_fault),
        cmocka_unit_test(throttling_that_is_booked_late_is_made_up_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
