#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/store/recording_reader.h"
#include "lib/store/recording_writer.h"
#include "lib/store/totals.h"
#include "tests/unit/sample.h"
#include "tui/commands/record_edit.h"

enum {
    FRAMES = 400,
    SECOND_EPOCH_AT = 151,
    CLOCK_STEP_AT = 301,
    CLOCK_STEP_S = 50,
};

#define SECOND ((uint64_t)SAMPLE_INTERVAL_NS)
#define WALL_OFFSET (UINT64_C(1700000000) * SECOND)

/* Frame n takes second n, from 1. */
struct file {
    int fd;
    char path[32];
    uint64_t size;
    uint64_t run_ns;
    uint64_t frame_starts[FRAMES + 2];
};

static void file_close(struct file *file) {
    closep(&file->fd);
}

static uint64_t run_ns_of(const struct frame *frame) {
    uint64_t ns = 0;
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        ns += frame_thread(frame, row->thread)->kind == THREAD_IDLE ? 0 : row->run_ns;
    return ns;
}

static struct file record_frames(uint64_t count, bool finished) {
    struct file file = { .fd = memfd_create("recording", 0) };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("core:2 pu:2");
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;
    CLEANUP(pairs_release) struct table ending = PAIRS;
    CLEANUP(recording_writer_freep) struct recording_writer *writer = NULL;
    uint64_t seed = 1;

    (void)snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    assert_int_equal(metadata_describe_epoch(&metadata, epoch), 0);
    assert_int_equal(pairs_set(&metadata.tags, "size", "\xff\n"), 0);
    assert_int_equal(pairs_set(&ending, "exit_status", "3"), 0);
    assert_int_equal(recording_writer_new(file.fd, &metadata, epoch, &writer), 0);
    for (uint64_t n = 1; n <= count; n++) {
        if (n == SECOND_EPOCH_AT) {
            epoch->id++;
            assert_int_equal(recording_write_epoch(writer, epoch), 0);
        }
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, n, &seed);
        frame->wall_start_ns -= n >= CLOCK_STEP_AT ? CLOCK_STEP_S * SECOND : 0;
        file.run_ns += run_ns_of(frame);
        file.frame_starts[n] = recording_writer_size(writer);
        assert_int_equal(recording_write_frame(writer, frame), 0);
    }
    file.frame_starts[count + 1] = recording_writer_size(writer);
    if (finished)
        assert_int_equal(recording_finish(writer, &ending), 0);
    file.size = recording_writer_size(writer);
    return file;
}

static struct recording *open_file(const struct file *file) {
    struct recording *recording = NULL;
    struct reason why;
    assert_int_equal(recording_open(file->path, &recording, &why), 0);
    return recording;
}

struct tally {
    uint64_t frames;
    uint64_t dropped;
    uint64_t damages;
    uint64_t torn;
};

static struct tally read_to_end(struct recording *recording) {
    struct tally tally = { 0 };
    struct recording_event event;

    do {
        assert_int_equal(recording_next(recording, &event), 0);
        tally.frames += event.kind == RECORDING_FRAME;
        tally.dropped += event.kind == RECORDING_FRAME ? event.frame->health[HEALTH_DROPPED_FRAMES] : 0;
        tally.damages += event.kind == RECORDING_DAMAGE;
        tally.torn += event.kind == RECORDING_DAMAGE && event.damage.torn;
    } while (event.kind != RECORDING_END);
    return tally;
}

static void test_header_and_summary_come_without_the_frames(void **state) {
    CLEANUP(file_close) struct file file = record_frames(FRAMES, true);
    CLEANUP(recording_freep) struct recording *recording = open_file(&file);
    CLEANUP(epoch_cache_release) struct epoch_cache cache = { 0 };
    CLEANUP(frame_freep) struct frame *totals = NULL;
    const struct epoch *epoch = NULL;
    const struct summary *summary = NULL;

    (void)state;
    assert_true(recording_metadata(recording)->simulated);
    assert_string_equal(pairs_get(&recording_metadata(recording)->entries, "cpus"), "4");
    assert_string_equal(pairs_get(&recording_metadata(recording)->tags, "size"), "\xff\n");
    assert_int_equal(recording_summary(recording, &summary), 0);
    assert_string_equal(pairs_get(&summary->entries, "exit_status"), "3");
    assert_int_equal(summary->extent.covered_ns, FRAMES * SECOND);
    assert_int_equal(frame_new(&totals), 0);
    assert_int_equal(recording_totals(recording, &cache, &epoch, totals), 0);
    assert_int_equal(run_ns_of(totals), file.run_ns);
    assert_int_equal(read_to_end(recording).frames, FRAMES);
}

static void test_seeks_land_on_the_frame_and_its_epoch(void **state) {
    CLEANUP(file_close) struct file file = record_frames(FRAMES, false);
    CLEANUP(recording_freep) struct recording *recording = open_file(&file);
    uint64_t seed = 2;

    (void)state;
    for (int round = 0; round < 300; round++) {
        uint64_t time_ns = sample_below(&seed, UINT64_C(2) * (FRAMES + 1)) * SECOND / 2;
        uint64_t expected = time_ns < SECOND ? 1 : time_ns / SECOND;
        struct recording_event event;

        assert_int_equal(recording_seek(recording, time_ns), 0);
        do
            assert_int_equal(recording_next(recording, &event), 0);
        while (event.kind == RECORDING_EPOCH);
        assert_int_equal(event.kind, RECORDING_FRAME);
        assert_int_equal(event.frame->sequence, expected);
        assert_int_equal(event.frame->health[HEALTH_DROPPED_FRAMES], 0);
        assert_int_equal(recording_epoch(recording)->id, expected < SECOND_EPOCH_AT ? 7 : 8);
    }
    assert_int_equal(recording_seek(recording, UINT64_MAX), 0);
    assert_int_equal(read_to_end(recording).frames, 0);
}

static void test_a_wall_time_means_its_first_occurrence(void **state) {
    CLEANUP(file_close) struct file file = record_frames(FRAMES, false);
    CLEANUP(recording_freep) struct recording *recording = open_file(&file);
    uint64_t time_ns = 0;

    (void)state;
    for (uint64_t second = 1; second <= FRAMES - CLOCK_STEP_S; second++) {
        assert_int_equal(recording_time_of_wall(recording, WALL_OFFSET + second * SECOND + 5, &time_ns), 0);
        assert_int_equal(time_ns, (second + (second < CLOCK_STEP_AT ? 0 : CLOCK_STEP_S)) * SECOND + 5);
    }
    assert_int_equal(recording_time_of_wall(recording, 0, &time_ns), 0);
    assert_int_equal(time_ns, SECOND);
    assert_int_equal(recording_time_of_wall(recording, 2 * WALL_OFFSET, &time_ns), 0);
    assert_int_equal(time_ns, (FRAMES + 1) * SECOND);
}

static void test_a_file_cut_anywhere_keeps_its_whole_frames(void **state) {
    CLEANUP(file_close) struct file file = record_frames(6, true);

    (void)state;
    for (uint64_t size = file.size - 1, whole = 6; size >= STREAM_HEADER_SIZE; size -= size > 40 ? 7 : 1) {
        const struct summary *summary = NULL;
        struct extent extent;

        assert_int_equal(ftruncate(file.fd, (off_t)size), 0);
        while (whole > 0 && file.frame_starts[whole + 1] > size)
            whole--;
        CLEANUP(recording_freep) struct recording *recording = open_file(&file);
        assert_int_equal(recording_summary(recording, &summary), -ENODATA);
        assert_int_equal(recording_extent(recording, &extent), 0);
        assert_int_equal(extent.covered_ns, whole * SECOND);
        struct tally tally = read_to_end(recording);
        assert_int_equal(tally.frames, whole);
        assert_int_equal(tally.damages, tally.torn);
    }
}

static void test_a_growing_file_is_read_on(void **state) {
    CLEANUP(file_close) struct file file = record_frames(3, false);
    off_t cut = (off_t)file.size - 100;
    char rest[100];

    (void)state;
    assert_int_equal(pread(file.fd, rest, sizeof(rest), cut), sizeof(rest));
    assert_int_equal(ftruncate(file.fd, cut), 0);
    CLEANUP(recording_freep) struct recording *recording = open_file(&file);
    struct tally before = read_to_end(recording);
    assert_int_equal(before.frames, 2);
    assert_int_equal(before.torn, 1);
    assert_int_equal(pwrite(file.fd, rest, sizeof(rest), cut), sizeof(rest));
    assert_int_equal(read_to_end(recording).frames, 1);
}

static void flip_bit(const struct file *file, uint64_t offset, unsigned bit) {
    unsigned char byte = 0;
    assert_int_equal(pread(file->fd, &byte, 1, (off_t)offset), 1);
    byte ^= (unsigned char)(1U << bit);
    assert_int_equal(pwrite(file->fd, &byte, 1, (off_t)offset), 1);
}

static void test_a_flipped_bit_costs_only_its_record(void **state) {
    CLEANUP(file_close) struct file file = record_frames(6, true);
    uint64_t seed = 3;
    unsigned reported = 0;

    (void)state;
    for (int round = 0; round < 1000; round++) {
        uint64_t offset = STREAM_HEADER_SIZE + sample_below(&seed, file.size - STREAM_HEADER_SIZE);
        unsigned bit = (unsigned)sample_below(&seed, 8);
        bool in_frame = offset >= file.frame_starts[1] && offset < file.frame_starts[7];

        flip_bit(&file, offset, bit);
        CLEANUP(recording_freep) struct recording *recording = open_file(&file);
        struct tally tally = read_to_end(recording);
        /* zstd has a few bits that mean nothing. */
        assert_in_range(tally.damages, 0, 1);
        assert_int_equal(tally.frames, 6 - (in_frame ? tally.damages : 0));
        assert_int_equal(tally.dropped, offset < file.frame_starts[6] ? 6 - tally.frames : 0);
        reported += (unsigned)tally.damages;
        flip_bit(&file, offset, bit);
    }
    assert_in_range(reported, 980, 1000);
}

static void test_totals_stay_bounded_and_keep_their_sums(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:1");
    CLEANUP(totals_release) struct totals totals = { 0 };
    uint64_t tasks = 0;

    (void)state;
    for (uint64_t n = 1; n <= 60; n++) {
        CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, n);
        for (int i = 0; i < 1000; i++) {
            char name[32];
            (void)snprintf(name, sizeof(name), "/%" PRIu64, ++tasks);
            sample_work(frame, 0, sample_task(frame, tasks, name + 1), name)->run_ns = 3;
        }
        assert_int_equal(totals_add(&totals, frame), 0);
        assert_in_range(totals.frame->work.count + totals.frame->threads.count, 1, 34000);
        assert_int_equal(run_ns_of(totals.frame), 3 * tasks);
    }
    assert_true(totals.frame->health[HEALTH_MERGED_ROWS] > 0);
}

static void assert_same_answers(const struct epoch *epoch, const struct frame *a, const struct frame *b,
                                const char *by, const struct filter *filter, const char *metric) {
    CLEANUP(query_freep) struct query *of_a = sample_query(epoch, a, by, filter);
    CLEANUP(query_freep) struct query *of_b = sample_query(epoch, b, by, filter);

    assert_int_equal(query_group_count(of_a), query_group_count(of_b));
    for (size_t group = 0; group < query_group_count(of_a); group++) {
        struct value expected = sample_value(epoch, of_a, group, metric);
        struct value actual = sample_value(epoch, of_b, group, metric);
        assert_int_equal(actual.quality, expected.quality);
        if (value_present(expected))
            assert_near(actual.number, expected.number);
    }
}

static void test_a_filter_keeps_its_own_answers_and_the_totals(void **state) {
    static const char *const metrics[] = { "run_s",      "idle_s", "wait_s",
                                           "wait_p99_s", "cycles", "migrations_llc" };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("l3:2 pu:2");
    CLEANUP(frame_freep) struct frame *edited = NULL;
    uint64_t seed = 4;

    (void)state;
    assert_int_equal(frame_new(&edited), 0);
    for (unsigned kinds = 1; kinds < 64; kinds++) {
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, 1, &seed);
        CLEANUP(filter_release) struct filter filter = filter_empty();
        assert_int_equal(kinds & 1 ? filter_add_cgroup(&filter, "/a", NULL) : 0, 0);
        assert_int_equal(kinds & 2 ? filter_add_uid(&filter, 1) : 0, 0);
        assert_int_equal(kinds & 4 ? filter_add_cpus(&filter, "1-2") : 0, 0);
        assert_int_equal(kinds & 8 ? filter_add_pid(&filter, 102) : 0, 0);

        assert_int_equal(record_edit_frame(&(struct record_edit){ .filter = filter }, frame, edited), 0);
        assert_same_answers(epoch, frame, edited, "thread,culprit-process", &filter, "wait_s");
        assert_same_answers(epoch, frame, edited, "culprit-cgroup", &filter, "wait_s");
        for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
            assert_same_answers(epoch, frame, edited, "cgroup", &filter, metrics[i]);
            assert_same_answers(epoch, frame, edited, "pu", NULL, metrics[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_header_and_summary_come_without_the_frames),
        cmocka_unit_test(test_seeks_land_on_the_frame_and_its_epoch),
        cmocka_unit_test(test_a_wall_time_means_its_first_occurrence),
        cmocka_unit_test(test_a_file_cut_anywhere_keeps_its_whole_frames),
        cmocka_unit_test(test_a_growing_file_is_read_on),
        cmocka_unit_test(test_a_flipped_bit_costs_only_its_record),
        cmocka_unit_test(test_totals_stay_bounded_and_keep_their_sums),
        cmocka_unit_test(test_a_filter_keeps_its_own_answers_and_the_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
