/* The dashboard's time. Each frame carries a bit of its own, so a moment tells exactly what it is made of. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/base/time.h"
#include "tests/unit/sample.h"
#include "tui/screens/reel.h"
#include "tui/screens/timeline.h"

#define TAG HEALTH_DAEMON_CPU_NS
#define BITS(first, count) (((UINT64_C(1) << (count)) - 1) << (first))

struct fixture {
    struct options options, replay_options;
    struct epoch *epoch;
    struct timeline *live, *replay;
    struct source *source;
    uint64_t seed;
    struct reason outcome;
    char directory[PATH_MAX];
    int home;
};

static int set_up(void **state) {
    struct fixture *f = *state = calloc(1, sizeof *f);

    f->options = options_empty();
    f->replay_options = options_empty();
    f->epoch = sample_epoch("pack:1 core:2 pu:2");
    f->home = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    snprintf(f->directory, sizeof f->directory, "/tmp/topotop-timeline-XXXXXX");
    assert_non_null(mkdtemp(f->directory));
    assert_int_equal(chdir(f->directory), 0);
    assert_int_equal(timeline_new(&f->options, NULL, &f->live), 0);
    return timeline_add_epoch(f->live, f->epoch);
}

/* It fails if a test has left a file that it does not know of. */
static int tear_down(void **state) {
    AUTO_FREE struct fixture *f = *state;

    timeline_free(f->live);
    timeline_free(f->replay);
    source_free(f->source);
    if (f->replay_options.source.replay)
        unlink(f->replay_options.source.replay);
    options_release(&f->options);
    options_release(&f->replay_options);
    epoch_free(f->epoch);
    assert_int_equal(fchdir(f->home), 0);
    close(f->home);
    return rmdir(f->directory);
}

static struct frame *make_frame(struct fixture *f, uint64_t second) {
    struct frame *frame = sample_frame(f->epoch, second + 100, &f->seed);

    frame->health[TAG] = UINT64_C(1) << second % 64;
    return frame;
}

static void feed(struct fixture *f, uint64_t first, uint64_t count) {
    for (uint64_t second = first; second < first + count; second++) {
        CLEANUP(frame_freep) struct frame *frame = make_frame(f, second);
        assert_int_equal(timeline_add_frame(f->live, frame, NULL), 0);
    }
}

static uint64_t shown_at(struct timeline *timeline, uint64_t now_ns) {
    assert_true(timeline_update(timeline, now_ns) >= 0);
    const struct frame *frame = timeline_moment(timeline)->frame;
    return frame ? frame->health[TAG] : 0;
}

static uint64_t shown(struct timeline *timeline) {
    return shown_at(timeline, 1);
}

static void save_and_replay(struct fixture *f) {
    assert_int_equal(timeline_save(f->live, &f->outcome), 0);
    f->replay_options.source.replay = strrchr(f->outcome.text, ' ') + 1;
    assert_int_equal(source_prepare(&f->replay_options), 0);
    assert_int_equal(source_open(&f->replay_options, &f->source), 0);
    assert_int_equal(timeline_new(&f->replay_options, f->source, &f->replay), 0);
}

static int copy_tag(const struct moment *moment, void *row, void *calls) {
    memcpy(row, &moment->frame->health[TAG], sizeof(uint64_t));
    ++*(unsigned *)calls;
    return 0;
}

static enum past_state past(struct timeline *timeline, size_t age, uint64_t *ret_tag) {
    const void *row = NULL;

    assert_true(timeline_fill_past(timeline, UINT64_MAX) >= 0);
    enum past_state state = timeline_past(timeline, age, &row);
    *ret_tag = row ? *(const uint64_t *)row : 0;
    return state;
}

static void a_pause_holds_its_moment_and_loses_no_frame(void **state) {
    struct fixture *f = *state;

    assert_int_equal(shown(f->live), 0);
    feed(f, 0, 3);
    assert_int_equal(shown(f->live), BITS(2, 1));
    assert_int_equal(timeline_update(f->live, 1), 0);
    timeline_toggle_pause(f->live);
    feed(f, 3, 4);
    assert_int_equal(shown(f->live), BITS(2, 1));
    assert_int_equal(timeline_position(f->live).behind_ns, 4 * NS_PER_S);
    timeline_step(f->live, 2);
    assert_int_equal(shown(f->live), BITS(4, 1));
    timeline_toggle_pause(f->live);
    assert_int_equal(shown(f->live), BITS(6, 1));
}

static void moves_stop_at_the_ends(void **state) {
    struct fixture *f = *state;

    feed(f, 0, 21);
    timeline_step(f->live, INT64_MAX);
    assert_int_equal(shown(f->live), BITS(20, 1));
    timeline_step(f->live, INT64_MIN);
    assert_int_equal(shown(f->live), BITS(0, 1));
    timeline_scrub(f->live, 0.25);
    assert_int_equal(shown(f->live), BITS(5, 1));
    timeline_scrub(f->live, 7);
    assert_int_equal(shown(f->live), BITS(20, 1));
    timeline_jump_to_end(f->live);
    feed(f, 21, 1);
    assert_int_equal(shown(f->live), BITS(21, 1));
}

static void zooming_out_sums_each_frame_once(void **state) {
    static const uint64_t around_13[] = { BITS(12, 2), BITS(10, 5), BITS(10, 10),
                                          BITS(0, 30), BITS(0, 40), BITS(0, 40) };
    struct fixture *f = *state;

    feed(f, 0, 40);
    timeline_step(f->live, 13);
    for (size_t i = 0; i < ARRAY_SIZE(around_13); i++) {
        assert_true(timeline_zoom(f->live, true));
        assert_int_equal(shown(f->live), around_13[i]);
    }
    assert_false(timeline_zoom(f->live, true));
    feed(f, 40, 2);
    assert_int_equal(shown(f->live), BITS(0, 42));
    while (timeline_zoom(f->live, false))
        continue;
    assert_int_equal(shown(f->live), BITS(13, 1));
}

static void a_gap_is_no_data_and_each_step_is_read_once(void **state) {
    static const enum past_state states[] = { PAST_KNOWN, PAST_GAP,   PAST_GAP,
                                              PAST_KNOWN, PAST_KNOWN, PAST_OUTSIDE };
    struct fixture *f = *state;
    unsigned calls = 0;
    uint64_t tag = 0;

    assert_int_equal(timeline_set_track(f->live, (struct track){ sizeof tag, 8, copy_tag, &calls }), 0);
    feed(f, 0, 2);
    feed(f, 4, 1);
    assert_int_equal(shown(f->live), BITS(4, 1));
    for (size_t age = 0; age < ARRAY_SIZE(states); age++) {
        assert_int_equal(past(f->live, age, &tag), states[age]);
        assert_int_equal(tag, states[age] == PAST_KNOWN ? BITS(4 - age, 1) : 0);
    }
    timeline_step(f->live, -1);
    assert_int_equal(shown(f->live), 0);
    assert_int_equal(past(f->live, 2, &tag), PAST_KNOWN);
    assert_int_equal(calls, 3);
}

static void jitter_splits_no_frame(void **state) {
    struct fixture *f = *state;
    uint64_t late_ns = 0;

    for (uint64_t second = 0; second < 60; second++) {
        CLEANUP(frame_freep) struct frame *frame = make_frame(f, second);
        frame->start_ns += late_ns;
        late_ns = sample_below(&f->seed, 200 * NS_PER_MS);
        frame->end_ns += late_ns;
        frame->covered_ns = frame->end_ns - frame->start_ns;
        assert_int_equal(timeline_add_frame(f->live, frame, NULL), 0);
        assert_int_equal(shown(f->live), BITS(second, 1));
    }
}

static void each_moment_has_the_epoch_of_its_time(void **state) {
    struct fixture *f = *state;

    feed(f, 0, 3);
    epoch_free(f->epoch);
    f->epoch = sample_epoch("pack:1 core:3 pu:2");
    assert_int_equal(timeline_add_epoch(f->live, f->epoch), 0);
    feed(f, 3, 3);
    save_and_replay(f);
    struct timeline *both[] = { f->live, f->replay };
    for (size_t i = 0; i < ARRAY_SIZE(both); i++)
        for (uint64_t second = 6; second-- > 0;) {
            timeline_scrub(both[i], (double)second / 5);
            assert_int_equal(shown(both[i]), BITS(second, 1));
            assert_int_equal(topology_count(timeline_moment(both[i])->epoch->topology, HWLOC_OBJ_PU),
                             second < 3 ? 4 : 6);
        }
}

static void a_replay_plays_at_its_own_pace(void **state) {
    struct fixture *f = *state;

    feed(f, 0, 3);
    save_and_replay(f);
    assert_int_equal(shown_at(f->replay, 5 * NS_PER_S), BITS(0, 1));
    assert_int_equal(timeline_deadline_ns(f->replay), 6 * NS_PER_S);
    assert_int_equal(shown_at(f->replay, 6 * NS_PER_S - 1), BITS(0, 1));
    assert_int_equal(shown_at(f->replay, 6 * NS_PER_S), BITS(1, 1));
    assert_int_equal(shown_at(f->replay, 7 * NS_PER_S), BITS(2, 1));
    assert_int_equal(shown_at(f->replay, 8 * NS_PER_S), BITS(2, 1));
    timeline_step(f->replay, -2);
    assert_int_equal(shown_at(f->replay, 99 * NS_PER_S), BITS(0, 1));
    assert_int_equal(timeline_deadline_ns(f->replay), UINT64_MAX);
}

static void move_at_random(struct timeline *timeline, uint64_t seed) {
    uint64_t kind = sample_below(&seed, 5);

    if (kind == 0)
        timeline_step(timeline, (int64_t)sample_below(&seed, 9) - 4);
    else if (kind == 1)
        timeline_scrub(timeline, (double)sample_below(&seed, 101) / 100);
    else
        timeline_zoom(timeline, kind == 2);
}

static void the_same_moves_show_the_same_live_and_saved(void **state) {
    struct fixture *f = *state;
    unsigned calls = 0;
    const struct track track = { sizeof(uint64_t), 6, copy_tag, &calls };

    feed(f, 0, 25);
    feed(f, 32, 30);
    save_and_replay(f);
    assert_non_null(strstr(f->outcome.text, "Saved 55s"));
    assert_int_equal(timeline_set_track(f->live, track), 0);
    assert_int_equal(timeline_set_track(f->replay, track), 0);
    timeline_scrub(f->live, 0);
    timeline_scrub(f->replay, 0);
    for (int round = 0; round < 200; round++) {
        uint64_t seed = sample_below(&f->seed, UINT32_MAX);
        move_at_random(f->live, seed);
        move_at_random(f->replay, seed);

        struct timeline_position position = timeline_position(f->live);
        uint64_t width = position.step_ns / NS_PER_S;
        uint64_t truth = width > 60 ? UINT64_MAX : BITS(position.step * width, width);
        assert_int_equal(shown(f->live), truth & (BITS(0, 25) | BITS(32, 30)));
        assert_int_equal(shown(f->replay), shown(f->live));
        assert_int_equal(timeline_moment(f->replay)->wall_end_ns, timeline_moment(f->live)->wall_end_ns);
        for (size_t age = 0; age < track.length; age++) {
            uint64_t live = 0;
            uint64_t replayed = 0;
            assert_int_equal(past(f->live, age, &live), past(f->replay, age, &replayed));
            assert_int_equal(live, replayed);
        }
    }
}

static void a_failed_save_says_why_and_leaves_no_file(void **state) {
    struct fixture *f = *state;
    struct rlimit limit;

    assert_int_equal(timeline_save(f->live, &f->outcome), -ENODATA);
    feed(f, 0, 50);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, limit.rlim_max });
    int r = timeline_save(f->live, &f->outcome);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(r, -EFBIG);
    assert_string_equal(f->outcome.text, "Nothing saved: File too large");
    assert_int_equal(shown(f->live), BITS(49, 1));
}

static void ctrl_c_gives_a_save_up(void **state) {
    struct fixture *f = *state;
    sigset_t interrupt;

    feed(f, 0, 3);
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    raise(SIGINT);
    int r = timeline_save(f->live, &f->outcome);
    sigwaitinfo(&interrupt, NULL);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    assert_int_equal(r, -ECANCELED);
}

static void the_oldest_frames_make_room(void **state) {
    struct fixture *f = *state;
    struct reel *reel = NULL;
    struct clip clip = { 0 };
    size_t kept[2] = { 0 };

    assert_int_equal(reel_new(NULL, 100000, &reel), 0);
    assert_int_equal(reel_add_epoch(reel, f->epoch), 0);
    for (uint64_t half = 0; half < 2; half++) {
        for (uint64_t i = 0; i < 1000; i++) {
            CLEANUP(frame_freep) struct frame *frame = make_frame(f, half * 1000 + i);
            assert_int_equal(reel_add_frame(reel, frame, NULL), 0);
        }
        assert_int_equal(reel_seek(reel, 0), 0);
        for (uint64_t end_ns = reel_whole(reel).start_ns; reel_next(reel, &clip) > 0; end_ns = clip.end_ns) {
            assert_int_equal(clip.start_ns, end_ns);
            kept[half]++;
        }
        CLEANUP(frame_freep) struct frame *newest = make_frame(f, half * 1000 + 999);
        assert_int_equal(clip.end_ns, newest->end_ns);
    }
    assert_in_range(kept[0], 50, 900);
    assert_in_range(kept[1], kept[0] * 9 / 10, kept[0] * 11 / 10);
    reel_free(reel);
}

static void a_clock_that_starts_again_starts_the_timeline_again(void **state) {
    struct fixture *f = *state;

    feed(f, 30, 5);
    feed(f, 2, 2);
    assert_int_equal(shown(f->live), BITS(3, 1));
    assert_int_equal(timeline_position(f->live).steps, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_pause_holds_its_moment_and_loses_no_frame),
        TEST(moves_stop_at_the_ends),
        TEST(zooming_out_sums_each_frame_once),
        TEST(a_gap_is_no_data_and_each_step_is_read_once),
        TEST(jitter_splits_no_frame),
        TEST(each_moment_has_the_epoch_of_its_time),
        TEST(a_replay_plays_at_its_own_pace),
        TEST(the_same_moves_show_the_same_live_and_saved),
        TEST(a_failed_save_says_why_and_leaves_no_file),
        TEST(ctrl_c_gives_a_save_up),
        TEST(the_oldest_frames_make_room),
        TEST(a_clock_that_starts_again_starts_the_timeline_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
