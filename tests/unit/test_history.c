#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/base/time.h"
#include "lib/frame/recount.h"
#include "lib/history/span.h"
#include "lib/history/thin.h"
#include "lib/history/writer.h"
#include "tests/simulate/simulator.h"
#include "tests/simulate/sums.h"
#include "tests/unit/sample.h"

#define MINUTE (60 * NS_PER_S)
#define HOUR (60 * MINUTE)
#define WEEK (HOUR * 24 * 7)
#define START (UINT64_C(1704067200) * NS_PER_S) /* of every simulation, on the wall clock */
#define ALL ((struct history_span){ 0, UINT64_MAX })

static const struct history_limits roomy = { WEEK, 1 << 30 };

/* A history, and a simulated daemon that writes it. */
static struct {
    char directory[32];
    struct shelf *shelf;
    struct history_writer *writer;
    struct simulator *simulator;
    struct frame *frame;
    uint64_t wall_shift_ns; /* modulo 2^64 */
    struct sums fed;
} t;

struct found {
    struct sums sums;
    uint64_t start_ns, end_ns;
    uint64_t gap_ns;
    uint64_t first_step_ns, last_step_ns;
    uint64_t last_wall_ns;
};

static void found_release(struct found *found) {
    sums_release(&found->sums);
}
#define FOUND CLEANUP(found_release) struct found

static void stop(void) {
    history_writer_free(TAKE(t.writer));
    shelf_free(TAKE(t.shelf));
}

static void start(struct history_limits limits) {
    stop();
    assert_int_equal(shelf_new(t.directory, limits, &t.shelf), 0);
    assert_int_equal(history_writer_new(t.shelf, &t.writer), 0);
    history_writer_open(t.writer);
    history_set_epoch(t.writer, simulator_epoch(t.simulator));
}

/* The monotonic clock starts again. */
static void boot(const char *topology, unsigned threads, uint64_t interval_ns) {
    struct simulation simulation = { topology, threads, .interval_ns = interval_ns };

    stop();
    simulator_free(t.simulator);
    assert_int_equal(simulator_new(&simulation, &t.simulator), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int set_up(void **state) {
    (void)state;
    memset(&t, 0, sizeof(t));
    strcpy(t.directory, "/tmp/topotop-history-XXXXXX");
    t.fed = sums_empty();
    boot("core:2 pu:1", 8, NS_PER_S);
    return mkdtemp(t.directory) ? frame_new(&t.frame) : -1;
}

static int tear_down(void **state) {
    (void)state;
    stop();
    simulator_free(t.simulator);
    frame_free(t.frame);
    sums_release(&t.fed);
    return nftw(t.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* While no writer runs, the frames are only counted. */
static void feed(uint64_t ns) {
    for (uint64_t end_ns = t.fed.covered_ns + ns; t.fed.covered_ns < end_ns;) {
        assert_int_equal(simulator_next(t.simulator, 0, t.frame), 0);
        assert_int_equal(sums_add(&t.fed, t.frame), 0);
        t.frame->wall_start_ns += t.wall_shift_ns;
        if (t.writer)
            history_write(t.writer, t.frame);
    }
}

static int note_frame(const struct epoch *epoch, const struct frame *frame, void *context) {
    struct found *found = context;

    assert_true(frame->start_ns >= found->end_ns);
    assert_int_equal(frame->cpus.count, topology_count(epoch->topology, HWLOC_OBJ_PU));
    if (found->end_ns == 0) {
        found->start_ns = found->end_ns = frame->start_ns;
        found->first_step_ns = epoch->interval_ns;
    }
    found->gap_ns += frame->start_ns - found->end_ns;
    found->end_ns = frame->end_ns;
    found->last_step_ns = epoch->interval_ns;
    found->last_wall_ns = frame->wall_start_ns;
    return sums_add(&found->sums, frame);
}

static struct found read_span(struct history_span span) {
    struct found found = { .sums = sums_empty() };
    assert_int_equal(history_read(t.shelf, span, note_frame, &found), 0);
    return found;
}

static struct history_span span_of(struct request request, uint64_t wall_now_ns) {
    CLEANUP(table_release) struct table segments = SEGMENTS;
    assert_int_equal(shelf_list(t.shelf, &segments), 0);
    return history_find_span(&segments, &request, wall_now_ns);
}

static void list_files(const char *pattern, glob_t *ret) {
    char path[PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", t.directory, pattern);
    *ret = (glob_t){ 0 };
    (void)glob(path, 0, NULL, ret);
}

static uint64_t size_of(const char *pattern) {
    CLEANUP(globfree) glob_t files;
    struct stat status;
    uint64_t size = 0;

    list_files(pattern, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        assert_int_equal(stat(files.gl_pathv[i], &status), 0);
        size += roundup((uint64_t)status.st_size, UINT64_C(4096));
    }
    return size;
}

static void delete_files(const char *pattern) {
    CLEANUP(globfree) glob_t files;

    list_files(pattern, &files);
    assert_true(files.gl_pathc > 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(unlink(files.gl_pathv[i]), 0);
}

static void a_week_stays_under_its_cap_with_its_totals(void **state) {
    const struct history_limits limits = { WEEK, 12 << 20 };

    (void)state;
    boot("core:2 pu:1", 8, MINUTE);
    start(limits);
    while (t.fed.covered_ns < WEEK) {
        feed(HOUR);
        assert_true(size_of("*") <= limits.size);
    }
    FOUND found = read_span(ALL);
    assert_true(sums_equal(&t.fed, &found.sums));
    assert_int_equal(found.first_step_ns, 10 * MINUTE);
    assert_int_equal(found.last_step_ns, MINUTE);
}

static void every_tier_has_the_same_totals(void **state) {
    static const char *const finer[] = { "full-*", "10s-*", "1min-*" };

    (void)state;
    start(roomy);
    feed(12 * MINUTE + 7 * NS_PER_S);
    for (unsigned tier = 1; tier < TIER_COUNT; tier++) {
        stop();
        delete_files(finer[tier - 1]);
        start(roomy);
        FOUND found = read_span(ALL);
        assert_int_equal(found.last_step_ns, tiers[tier].step_ns);
        assert_true(sums_equal(&t.fed, &found.sums));
    }
}

static void thinning_keeps_the_busiest_threads_and_all_sums(void **state) {
    CLEANUP(frame_freep) struct frame *thinned = NULL;
    CLEANUP(sums_release) struct sums kept = sums_empty();
    struct work_row busiest = { 0 };
    size_t tasks = 0;
    bool has_busiest = false;

    (void)state;
    boot("pack:2 [numa] l3:2 core:8 pu:2", 500, NS_PER_S);
    feed(NS_PER_S);
    TABLE_FOREACH(const struct work_row, row, &t.frame->work)
        if (frame_thread(t.frame, row->thread)->kind == THREAD_TASK &&
            row->run_ns + row->wait_ns > busiest.run_ns + busiest.wait_ns)
            busiest = *row;
    uint64_t tid = frame_thread(t.frame, busiest.thread)->tid;

    assert_int_equal(frame_new(&thinned), 0);
    assert_int_equal(frame_merge_thinned(thinned, t.frame, 200), 0);
    TABLE_FOREACH(const struct thread_row, thread, &thinned->threads) {
        tasks += thread->kind == THREAD_TASK;
        has_busiest |= thread->kind == THREAD_TASK && thread->tid == tid;
    }
    assert_true(has_busiest);
    assert_in_range(tasks, 50, 100);
    assert_int_equal(sums_add(&kept, thinned), 0);
    assert_true(sums_equal(&t.fed, &kept));
}

static uint64_t run_ns_below(const struct frame *frame, const char *prefix) {
    uint64_t ns = 0;

    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (strncmp(frame_name(frame, row->cgroup), prefix, strlen(prefix)) == 0)
            ns += row->run_ns;
    return ns;
}

static void churned_cgroups_fold_below_their_ancestor(void **state) {
    CLEANUP(frame_freep) struct frame *frame = NULL;
    CLEANUP(frame_freep) struct frame *thinned = NULL;
    struct work_row key = { 0 };
    char path[64];

    (void)state;
    assert_int_equal(frame_new(&frame), 0);
    assert_int_equal(frame_new(&thinned), 0);
    assert_int_equal(frame_add_thread(frame, &(struct thread_row){ .kind = THREAD_TASK }, &key.thread), 0);
    for (unsigned i = 1; i <= 5000; i++) {
        snprintf(path, sizeof(path), "/%s/pod%u/container", i % 2 ? "odd" : "even", i);
        assert_int_equal(names_add(&frame->names, path, &key.cgroup), 0);
        struct work_row *row = table_upsert(&frame->work, &key);
        assert_non_null(row);
        row->run_ns = i;
    }

    assert_int_equal(frame_merge_thinned(thinned, frame, 600), 0);

    assert_in_range(names_count(&thinned->names), 290, 600);
    assert_int_equal(run_ns_below(thinned, "/odd/"), 2500 * 2500);
    assert_int_equal(run_ns_below(thinned, "/even/"), 2500 * 2501);
    assert_int_equal(run_ns_below(thinned, "/even/pod5000/container"), 5000);
    assert_int_equal(run_ns_below(thinned, "/odd/pod1/"), 0);
    assert_true(run_ns_below(thinned, "/odd/(other)") > 0);
}

static void size_wins_and_each_tier_has_its_share(void **state) {
    const struct history_limits limits = { WEEK, 1 << 20 };

    (void)state;
    start(limits);
    for (int i = 0; i < 180; i++) {
        feed(10 * NS_PER_S);
        assert_true(size_of("full-*") <= limits.size / 4 && size_of("10s-*") <= limits.size / 4);
    }
    assert_true(size_of("full-*") > limits.size / 8);
    FOUND found = read_span(ALL);
    assert_true(found.first_step_ns > NS_PER_S);
    assert_true(sums_equal(&t.fed, &found.sums));
}

static void the_last_tier_gives_up_detail_before_time(void **state) {
    (void)state;
    boot("core:2 pu:1", 400, 10 * MINUTE);
    start((struct history_limits){ 6 * HOUR, 1 << 30 });
    feed(6 * HOUR);
    uint64_t unthinned = size_of("10min-*");

    boot("core:2 pu:1", 400, 10 * MINUTE);
    delete_files("*");
    sums_release(&t.fed);
    t.fed = sums_empty();
    start((struct history_limits){ 6 * HOUR, unthinned * 3 / 4 * TIER_COUNT });
    feed(6 * HOUR);
    FOUND found = read_span(ALL);
    assert_true(sums_equal(&t.fed, &found.sums));
}

static void a_frame_beyond_its_share_is_reported(void **state) {
    struct reason why;

    (void)state;
    start((struct history_limits){ WEEK, 4096 });
    feed(NS_PER_S);
    assert_non_null(strstr(history_trouble(t.writer, &why), "max_size"));
}

static void what_is_too_old_goes(void **state) {
    (void)state;
    start((struct history_limits){ 20 * MINUTE, 1 << 30 });
    feed(HOUR);
    FOUND found = read_span(ALL);
    assert_in_range(found.sums.covered_ns, 20 * MINUTE, 30 * MINUTE);
    assert_int_equal(found.end_ns, START + HOUR);
}

static void a_kill_costs_no_tier_anything(void **state) {
    int status = 0;

    (void)state;
    pid_t child = fork();
    if (child == 0) {
        start(roomy);
        feed(95 * NS_PER_S);
        (void)raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    feed(95 * NS_PER_S);
    start(roomy);
    feed(10 * NS_PER_S);
    stop();
    delete_files("full-*");
    delete_files("10s-*");
    delete_files("1min-*");
    start(roomy);
    FOUND found = read_span(ALL);
    assert_true(sums_equal(&t.fed, &found.sums));
}

static void a_reload_leaves_no_gap(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        t.wall_shift_ns = i % 2 ? 5000 : 0; /* the two clocks are never read at one instant */
        start(roomy);
        feed(13 * NS_PER_S);
    }
    FOUND found = read_span(ALL);
    assert_int_equal(found.gap_ns, 0);
    assert_true(sums_equal(&t.fed, &found.sums));
}

static void a_reboot_with_other_cpus_is_a_gap(void **state) {
    (void)state;
    start(roomy);
    feed(MINUTE);
    boot("core:3 pu:2", 16, NS_PER_S);
    t.wall_shift_ns = 5 * MINUTE;
    start(roomy);
    feed(MINUTE);

    FOUND found = read_span(ALL);
    assert_int_equal(found.gap_ns, 4 * MINUTE);
    assert_true(sums_equal(&t.fed, &found.sums));
    struct request away = { .since = { TIME_WALL, START + 2 * MINUTE }, .duration_ns = MINUTE };
    FOUND nothing = read_span(span_of(away, START + HOUR));
    assert_int_equal(nothing.sums.covered_ns, 0);
}

static void a_clock_that_is_set_back_loses_nothing(void **state) {
    (void)state;
    start(roomy);
    feed(2 * MINUTE);
    t.wall_shift_ns = -MINUTE;
    feed(2 * MINUTE);
    FOUND found = read_span(ALL);
    assert_int_equal(found.gap_ns, 0);
    assert_true(sums_equal(&t.fed, &found.sums));

    uint64_t now_ns = START + 3 * MINUTE;
    struct request twice = { .since = { TIME_WALL, START + 90 * NS_PER_S } };
    assert_int_equal(span_of(twice, now_ns).from_ns, START + 150 * NS_PER_S);
    struct request elapsed = { .since = { TIME_BEFORE_NOW, 3 * MINUTE } };
    assert_int_equal(span_of(elapsed, now_ns).from_ns, START + MINUTE);

    t.wall_shift_ns = -HOUR;
    start(roomy);
    feed(MINUTE);
    FOUND restarted = read_span(ALL);
    assert_true(restarted.gap_ns > 0);
    assert_true(sums_equal(&t.fed, &restarted.sums));
}

static void a_clock_that_leaps_ahead_ages_nothing(void **state) {
    (void)state;
    start(roomy);
    feed(MINUTE);
    t.wall_shift_ns = 52 * WEEK;
    feed(MINUTE);
    FOUND found = read_span(ALL);
    assert_int_equal(found.first_step_ns, NS_PER_S);
    assert_int_equal(found.last_wall_ns, START + 52 * WEEK + 119 * NS_PER_S);
    assert_true(sums_equal(&t.fed, &found.sums));
}

static void a_finer_tier_resumes_within_a_coarse_frame(void **state) {
    CLEANUP(globfree) glob_t files;

    (void)state;
    start(roomy);
    feed(10 * MINUTE);
    stop();
    delete_files("10s-*");
    delete_files("1min-*");
    list_files("full-*", &files);
    assert_int_equal(files.gl_pathc, 3);
    assert_int_equal(unlink(files.gl_pathv[1]), 0);
    start(roomy);
    FOUND found = read_span(ALL);
    assert_int_equal(found.gap_ns, HOUR / 16);
    assert_int_equal(found.sums.covered_ns, 10 * MINUTE - HOUR / 16);
}

static void random_damage_never_counts_anything_twice(void **state) {
    uint64_t seed = 7;

    (void)state;
    start(roomy);
    feed(5 * MINUTE);
    for (int round = 0; round < 25; round++) {
        CLEANUP(globfree) glob_t files;
        stop();
        list_files("*.topotop", &files);
        if (files.gl_pathc == 0)
            break;
        AUTO_CLOSE int fd = open(files.gl_pathv[sample_below(&seed, files.gl_pathc)], O_WRONLY);
        off_t offset = (off_t)sample_below(&seed, (uint64_t)lseek(fd, 0, SEEK_END));
        assert_true(round % 5 == 4 ? ftruncate(fd, offset + 1) == 0 : pwrite(fd, "damage", 6, offset) == 6);
        start(roomy);
        FOUND found = read_span(ALL);
        assert_true(found.end_ns <= START + 5 * MINUTE);
        assert_int_equal(found.sums.covered_ns + found.gap_ns, found.end_ns - found.start_ns);
        assert_true(round > 0 || found.sums.covered_ns >= 298 * NS_PER_S);
    }
}

static void a_deleted_directory_is_made_again(void **state) {
    (void)state;
    start(roomy);
    feed(5 * NS_PER_S);
    assert_int_equal(nftw(t.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    feed(3 * NS_PER_S);
    FOUND found = read_span(ALL);
    assert_int_equal(found.sums.covered_ns, 3 * NS_PER_S);
}

static void counts_follow_their_names_to_other_events(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("core:1 pu:1");
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 1);
    CLEANUP(names_release) struct names before = names_empty();
    CLEANUP(names_release) struct names after = names_empty();
    uint64_t id = 0;

    (void)state;
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 5, "a"), "/");
    row->run_ns = 1000;
    row->counts[0].value = 11;
    row->counts[1].value = 22;
    assert_int_equal(counters_name(epoch, &before), 0);
    assert_true(names_add(&after, "instructions", &id) >= 0 && names_add(&after, "faults", &id) >= 0);
    assert_int_equal(frame_recount(frame, &before, &after), 0);
    row = table_first(&frame->work);
    assert_int_equal(row->counts[0].value, 22);
    assert_int_equal(row->counts[1].missed_ns, 1000);
    assert_int_equal(row->unscaled, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_week_stays_under_its_cap_with_its_totals),
        TEST(every_tier_has_the_same_totals),
        TEST(thinning_keeps_the_busiest_threads_and_all_sums),
        cmocka_unit_test(churned_cgroups_fold_below_their_ancestor),
        TEST(size_wins_and_each_tier_has_its_share),
        TEST(the_last_tier_gives_up_detail_before_time),
        TEST(a_frame_beyond_its_share_is_reported),
        TEST(what_is_too_old_goes),
        TEST(a_kill_costs_no_tier_anything),
        TEST(a_reload_leaves_no_gap),
        TEST(a_reboot_with_other_cpus_is_a_gap),
        TEST(a_clock_that_is_set_back_loses_nothing),
        TEST(a_clock_that_leaps_ahead_ages_nothing),
        TEST(a_finer_tier_resumes_within_a_coarse_frame),
        TEST(random_damage_never_counts_anything_twice),
        TEST(a_deleted_directory_is_made_again),
        TEST(counts_follow_their_names_to_other_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
