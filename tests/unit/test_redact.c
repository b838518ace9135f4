/* What is left of a frame for an ordinary user. */
#include <string.h>

#include "daemon/collect/scaling.h"
#include "daemon/serve/editions.h"
#include "daemon/serve/pace.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

enum {
    VIEWER = 1 /* sample tasks belong to the user tid % 3 */
};

static const char machine[] = "pack:2 l3:1 core:2 pu:2";

static bool is_viewers(const struct frame *frame, thread_ref thread) {
    return frame_thread(frame, thread)->uid == VIEWER;
}

static void change_all_that_is_private(struct frame *frame) {
    TABLE_FOREACH(struct thread_row, thread, &frame->threads)
        if (thread->uid != VIEWER && thread->uid != UID_UNKNOWN)
            *thread =
                (struct thread_row){ thread->kind, 9, 9, 9, 9, 9, 9, 9, .name = sample_name(frame, "changed"),
                                     .seen_ns = 9 };
    TABLE_FOREACH(struct work_row, row, &frame->work) {
        if (is_viewers(frame, row->thread))
            continue;
        row->cgroup = sample_name(frame, "/changed");
        row->wait_ns = row->wait_max_ns = row->waits = row->switches = row->preemptions = row->migrations =
            99;
        row->counts[0] = row->counts[1] = (struct count){ 99, 99 };
    }
    TABLE_FOREACH(struct blame_row, row, &frame->blame) {
        row->wait_ns += !is_viewers(frame, row->thread);
        if (!is_viewers(frame, row->culprit))
            row->culprit_cgroup = sample_name(frame, "/changed");
    }
    TABLE_FOREACH(struct wait_row, row, &frame->waits)
        row->count += !is_viewers(frame, row->thread);
    TABLE_FOREACH(struct move_row, row, &frame->moves)
        row->count += !is_viewers(frame, row->thread);
    TABLE_FOREACH(struct wake_row, row, &frame->wakes) {
        row->count += !is_viewers(frame, row->thread);
        if (!is_viewers(frame, row->waker))
            row->waker_cgroup = sample_name(frame, "/changed");
    }
    table_truncate(&frame->readings, 0);
    frame->health[HEALTH_MERGED_ROWS] = frame->health[HEALTH_DAEMON_CPU_NS] = 99;
}

/* If no byte depends on them, then no arithmetic recovers them. */
static void the_bytes_sent_do_not_depend_on_what_is_private(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(machine);
    CLEANUP(frame_freep) struct frame *scratch = NULL;
    struct viewer viewer = { .uid = VIEWER };

    (void)state;
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, round, &seed);
        CLEANUP(table_release) struct table before = ARRAY_OF(char);
        CLEANUP(table_release) struct table after = ARRAY_OF(char);

        assert_int_equal(frame_encode_for(viewer, frame, &scratch, &before), 0);
        change_all_that_is_private(frame);
        assert_int_equal(frame_encode_for(viewer, frame, &scratch, &after), 0);
        assert_int_equal(before.count, after.count);
        assert_memory_equal(before.rows, after.rows, before.count);
    }
}

static void assert_same_values(struct epoch *const epochs[2], struct frame *const frames[2],
                               const struct filter *filter, const char *metric) {
    CLEANUP(query_freep) struct query *whole = sample_query(epochs[0], frames[0], "pu", filter);
    CLEANUP(query_freep) struct query *redacted = sample_query(epochs[1], frames[1], "pu", filter);

    for (size_t group = 0; group < query_group_count(whole); group++) {
        struct value expected = sample_value(epochs[0], whole, group, metric);
        struct value actual = sample_value(epochs[1], redacted, group, metric);
        assert_int_equal(actual.quality, expected.quality);
        assert_near(actual.number, expected.number);
    }
}

static void own_threads_and_the_cpus_times_are_as_root_sees_them(void **state) {
    static const char *const metrics[] = { "run_s",    "wait_s",         "wait_p99_s",
                                           "switches", "migrations_llc", "cycles" };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(machine);
    CLEANUP(epoch_freep) struct epoch *restricted = NULL;
    CLEANUP(frame_freep) struct frame *redacted = NULL;
    CLEANUP(filter_release) struct filter own = filter_empty();

    (void)state;
    assert_true(epoch_redact(epoch, VIEWER, &restricted) == 0 && frame_new(&redacted) == 0 &&
                filter_add_uid(&own, VIEWER) == 0);
    for (uint64_t round = 0, seed = 2; round < 50; round++) {
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, round, &seed);
        struct epoch *epochs[] = { epoch, restricted };
        struct frame *frames[] = { frame, redacted };

        assert_int_equal(frame_redact(frame, VIEWER, redacted), 0);
        assert_same_values(epochs, frames, NULL, "run_s");
        assert_same_values(epochs, frames, NULL, "idle_s");
        for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
            assert_same_values(epochs, frames, &own, metrics[i]);
    }
}

static void a_count_extrapolated_from_another_user_is_left_out(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(machine);
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 0);
    CLEANUP(frame_freep) struct frame *redacted = NULL;

    (void)state;
    struct work_row *row = sample_work(frame, 0, sample_task(frame, VIEWER + 1, "other"), "/a");
    row->run_ns = 1000;
    row->counts[0].value = 7000;
    row = sample_work(frame, 0, sample_task(frame, VIEWER, "own"), "/b");
    row->run_ns = row->counts[0].missed_ns = 100;
    row->counts[1].value = 5;
    assert_int_equal(scale_counts(frame), 0);
    assert_int_equal(row->counts[0].value, 700);

    assert_true(frame_new(&redacted) == 0 && frame_redact(frame, VIEWER, redacted) == 0);
    row = table_at(&redacted->work, 0);
    assert_true(is_viewers(redacted, row->thread));
    assert_int_equal(row->counts[0].value, 0);
    assert_int_equal(row->counts[0].missed_ns, row->run_ns);
    assert_int_equal(row->counts[1].value, 5);
}

static void a_frame_is_redacted_once_for_all_of_a_users_clients(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(machine);
    CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, 0, &(uint64_t){ 3 });
    CLEANUP(editions_release) struct editions editions = editions_empty();

    (void)state;
    editions_turn(&editions, epoch, frame);
    assert_non_null(editions_frame(&editions, (struct viewer){ .uid = VIEWER }));
    frame_reset(editions.scratch, 0);
    assert_non_null(editions_frame(&editions, (struct viewer){ .uid = VIEWER }));
    assert_int_equal(editions.scratch->work.count, 0);

    editions_turn(&editions, epoch, frame);
    editions_turn(&editions, epoch, frame);
    assert_int_equal(editions.list.count, 0);
}

static unsigned frames_in_ten_seconds(bool rationed) {
    struct pace pace = { .last_frame_ns = 100 * NS_PER_S };
    unsigned frames = 0;

    pace_set_interval(&pace, 60 * NS_PER_S, pace.last_frame_ns);
    for (pace_want_cut(&pace, rationed); pace_next_ns(&pace) <= 110 * NS_PER_S; frames++) {
        pace_note_frame(&pace, pace_next_ns(&pace));
        pace_want_cut(&pace, rationed);
    }
    return frames;
}

static void ordinary_users_get_fewer_cuts(void **state) {
    (void)state;
    assert_int_equal(frames_in_ten_seconds(false), 500);
    assert_int_equal(frames_in_ten_seconds(true), 120);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_sent_do_not_depend_on_what_is_private),
        cmocka_unit_test(own_threads_and_the_cpus_times_are_as_root_sees_them),
        cmocka_unit_test(a_count_extrapolated_from_another_user_is_left_out),
        cmocka_unit_test(a_frame_is_redacted_once_for_all_of_a_users_clients),
        cmocka_unit_test(ordinary_users_get_fewer_cuts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
