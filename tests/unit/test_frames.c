#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/frame/schema.h"
#include "lib/store/codec.h"
#include "tests/unit/sample.h"

#define EPOCH CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pack:2 [numa] core:2 pu:2")
#define AUTO_FRAME CLEANUP(frame_freep) struct frame
#define AUTO_BYTES CLEANUP(table_release) struct table
#define AUTO_READER CLEANUP(stream_reader_freep) struct stream_reader

enum {
    FRAMES = 5
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    return ((hash ^ word) * UINT64_C(0x9e3779b97f4a7c15)) ^ (hash >> 29);
}

static uint64_t row_digest(const struct frame *frame, enum part part, size_t position,
                           const uint64_t *threads) {
    const struct table *rows = frame_part(frame, part);
    uint64_t hash = part;

    for (size_t i = 0; i < rows->row_size / sizeof(uint64_t); i++) {
        enum column_role role = i < schemas[part].column_count ? schemas[part].roles[i] : COLUMN_SUM;
        uint64_t cell;
        memcpy(&cell, (char *)table_at(rows, position) + i * sizeof(cell), sizeof(cell));
        for (const char *c = role == COLUMN_NAME ? frame_name(frame, cell) : ""; *c; c++)
            hash = mix(hash, (uint8_t)*c);
        hash = mix(hash, role == COLUMN_NAME ? 0 : role == COLUMN_THREAD ? threads[cell] : cell);
    }
    return hash;
}

/* The same for frames that say the same, whatever the order of their rows and names. */
static uint64_t digest(const struct frame *frame) {
    uint64_t threads[256] = { 0 };
    uint64_t sum = 0;

    assert_true(frame->threads.count <= ARRAY_SIZE(threads));
    for (size_t i = 0; i < offsetof(struct frame, counter_count); i++)
        sum = mix(sum, ((const uint8_t *)frame)[i]);
    for (size_t i = 0; i < frame->threads.count; i++)
        threads[i] = row_digest(frame, PART_THREADS, i, threads);
    for (enum part part = 0; part < PART_COUNT; part++)
        for (size_t i = 0; i < frame_part(frame, part)->count; i++)
            sum += row_digest(frame, part, i, threads);
    return sum;
}

static struct frame *merged(struct frame *const *frames, const size_t *order, size_t count) {
    struct frame *sum = NULL;
    assert_int_equal(frame_new(&sum), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(frame_merge(sum, frames[order[i]]), 0);
    return sum;
}

static void a_merge_keeps_the_latest_affinity_that_was_read(void **state) {
    EPOCH;
    const char *const affinities[] = { "0-7", "2,4", "" };
    struct frame *frames[3];

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
        frames[i] = sample_empty_frame(epoch, 1 + i);
        struct thread_row thread = { .tid = 7, .affinity = sample_name(frames[i], affinities[i]) };
        thread.affinity_ns = thread.affinity ? frames[i]->end_ns : 0;
        assert_int_equal(frame_add_thread(frames[i], &thread, &(thread_ref){ 0 }), 0);
    }
    AUTO_FRAME *sum = merged(frames, (size_t[]){ 2, 1, 0 }, 3);
    assert_int_equal(sum->threads.count, 1);
    assert_string_equal(frame_name(sum, frame_thread(sum, 0)->affinity), "2,4");
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
        frame_free(frames[i]);
}

static void a_copy_takes_further_frames_as_a_merge_does(void **state) {
    EPOCH;
    uint64_t seed = 9;
    AUTO_FRAME *first = sample_frame(epoch, 1, &seed);
    AUTO_FRAME *second = sample_frame(epoch, 2, &seed);
    AUTO_FRAME *copy = sample_frame(epoch, 7, &seed);
    AUTO_FRAME *both = merged((struct frame *[]){ first, second }, (size_t[]){ 0, 1 }, 2);

    (void)state;
    assert_int_equal(frame_copy(copy, first), 0);
    assert_int_equal(digest(copy), digest(first));
    assert_int_equal(frame_merge(copy, second), 0);
    assert_int_equal(digest(copy), digest(both));
    assert_int_equal(copy->work.count, both->work.count);
}

static void frames_merge_in_any_order(void **state) {
    EPOCH;

    (void)state;
    for (uint64_t round = 0, seed = 5; round < 20; round++) {
        struct frame *frames[FRAMES];
        for (size_t i = 0; i < FRAMES; i++)
            frames[i] = sample_frame(epoch, 1 + 2 * i, &seed);
        AUTO_FRAME *forwards = merged(frames, (size_t[]){ 0, 1, 2, 3, 4 }, FRAMES);
        AUTO_FRAME *some = merged(frames, (size_t[]){ 4, 1 }, 2);
        AUTO_FRAME *rest = merged(frames, (size_t[]){ 3, 0, 2 }, 3);
        assert_int_not_equal(digest(forwards), digest(rest));
        assert_int_equal(frame_merge(some, rest), 0);
        assert_int_equal(digest(forwards), digest(some));
        /* The gaps between them are no time covered. */
        assert_int_equal(forwards->covered_ns, (uint64_t)FRAMES * SAMPLE_INTERVAL_NS);
        assert_int_equal(forwards->end_ns - forwards->start_ns, UINT64_C(9) * SAMPLE_INTERVAL_NS);
        for (size_t i = 0; i < FRAMES; i++)
            frame_free(frames[i]);
    }
}

static struct stream_reader *reader_of(const struct table *bytes, size_t record_max) {
    struct stream_reader *reader = NULL;
    AUTO_CLOSE int fd = memfd_create("stream", MFD_CLOEXEC);

    assert_int_equal(pwrite(fd, bytes->rows, bytes->count, 0), bytes->count);
    assert_int_equal(stream_reader_new(record_max, &reader), 0);
    while (stream_reader_fill(reader, fd) > 0)
        continue;
    return reader;
}

static struct table stream_of(const struct epoch *epoch, const struct frame *frame) {
    struct table bytes = ARRAY_OF(char);
    assert_int_equal(stream_put_header(&bytes), 0);
    if (epoch)
        assert_int_equal(epoch_encode(epoch, &bytes), 0);
    assert_int_equal(frame_encode(frame, &bytes), 0);
    return bytes;
}

static void a_frame_survives_the_wire(void **state) {
    EPOCH;

    (void)state;
    for (uint64_t round = 0, seed = 6; round < 20; round++) {
        AUTO_FRAME *frame = sample_frame(epoch, round, &seed);
        AUTO_FRAME *decoded = sample_empty_frame(epoch, 99);
        AUTO_BYTES bytes = stream_of(epoch, frame);
        AUTO_READER *reader = reader_of(&bytes, RECORD_MAX);
        CLEANUP(epoch_freep) struct epoch *received = NULL;
        struct record record;

        assert_int_equal(stream_reader_next(reader, &record), 1);
        assert_int_equal(epoch_decode(&record, &received), 0);
        assert_int_equal(topology_object_of(received->topology, HWLOC_OBJ_NUMANODE, 7)->os_index, 1);
        assert_true(epoch_find_series(received, "throttled_s")->per_cgroup);
        assert_int_equal(stream_reader_next(reader, &record), 1);
        assert_int_equal(frame_decode(&record, received, decoded), 0);
        assert_int_equal(digest(decoded), digest(frame));
        assert_int_equal(stream_reader_next(reader, &record), 0);
    }
}

static void no_flipped_bit_changes_a_frame_unnoticed(void **state) {
    EPOCH;
    uint64_t seed = 7;
    AUTO_FRAME *frame = sample_frame(epoch, 0, &seed);
    AUTO_FRAME *decoded = sample_empty_frame(epoch, 0);
    AUTO_BYTES bytes = stream_of(NULL, frame);

    (void)state;
    for (size_t i = 0; i < bytes.count; i++) {
        uint8_t *byte = table_at(&bytes, i);
        uint8_t bit = (uint8_t)(1U << sample_below(&seed, 8));
        struct record record;
        *byte ^= bit;
        AUTO_READER *reader = reader_of(&bytes, RECORD_MAX);
        int r = stream_reader_next(reader, &record);
        assert_int_not_equal(r, 0);
        if (r > 0) { /* zstd ignores a few bits */
            assert_int_equal(frame_decode(&record, epoch, decoded), 0);
            assert_int_equal(digest(decoded), digest(frame));
        }
        *byte ^= bit;
    }
    AUTO_READER *strict = reader_of(&bytes, 64);
    assert_int_equal(stream_reader_next(strict, &(struct record){ 0 }), -EMSGSIZE);
}

/* Past the checksums, as from a hostile writer: whatever decodes must be safe to query. */
static void altered_payloads_are_refused_or_harmless(void **state) {
    EPOCH;
    uint64_t seed = 8;
    AUTO_FRAME *frame = sample_frame(epoch, 0, &seed);
    AUTO_BYTES bytes = stream_of(NULL, frame);
    AUTO_READER *reader = reader_of(&bytes, RECORD_MAX);
    struct record record;
    int refused = 0;

    (void)state;
    assert_int_equal(stream_reader_next(reader, &record), 1);
    for (int round = 0; round < 3000; round++) {
        uint8_t *byte = (uint8_t *)record.data + sample_below(&seed, record.size);
        uint8_t original = *byte;
        *byte = (uint8_t)sample_below(&seed, 256);
        if (frame_decode(&record, epoch, frame) < 0) {
            refused++;
        } else {
            CLEANUP(query_freep)
            struct query *query =
                sample_query(epoch, frame, round % 2 ? "core,cgroup" : "thread,culprit-process", NULL);
            for (size_t group = 0; group < query_group_count(query); group++)
                (void)sample_value(epoch, query, group, "wait_p99_s");
        }
        *byte = original;
    }
    assert_in_range(refused, 100, 2900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_takes_further_frames_as_a_merge_does),
        cmocka_unit_test(frames_merge_in_any_order),
        cmocka_unit_test(a_merge_keeps_the_latest_affinity_that_was_read),
        cmocka_unit_test(a_frame_survives_the_wire),
        cmocka_unit_test(no_flipped_bit_changes_a_frame_unnoticed),
        cmocka_unit_test(altered_payloads_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
