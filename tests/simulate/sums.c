#include "tests/simulate/sums.h"

#include <errno.h>
#include <string.h>

struct sum {
    uint64_t cpu;
    uint64_t uid;
    uint64_t cgroup; /* a hash of its path */
    uint64_t values[8];
};

struct sums sums_empty(void) {
    return (struct sums){ .rows = TABLE_OF(struct sum, values) };
}

void sums_release(struct sums *sums) {
    table_release(&sums->rows);
}

static uint64_t hash_of(const char *text) {
    uint64_t hash = 1;
    for (; *text; text++)
        hash = hash * 1000003 + (unsigned char)*text;
    return hash;
}

/* Every row starts with a CPU, a thread and a cgroup. */
static uint64_t *values_of(struct sums *sums, const struct frame *frame, const uint64_t *hashes,
                           const uint64_t *row) {
    struct sum key = { row[0], frame_thread(frame, row[1])->uid, hashes[row[2]], { 0 } };
    struct sum *sum = table_upsert(&sums->rows, &key);
    if (!sum)
        abort();
    return sum->values;
}

/* What has a further key is weighted by it, modulo 2^64, so an amount under the wrong key shows. */
int sums_add(struct sums *sums, const struct frame *frame) {
    AUTO_FREE uint64_t *hashes = calloc(names_count(&frame->names), sizeof(*hashes));
    if (!hashes)
        return -ENOMEM;
    for (name_ref name = 0; name < names_count(&frame->names); name++)
        hashes[name] = hash_of(frame_name(frame, name));

    sums->covered_ns += frame->covered_ns;
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        uint64_t *values = values_of(sums, frame, hashes, &row->cpu);
        values[frame_thread(frame, row->thread)->kind == THREAD_IDLE] += row->run_ns;
        values[2] += row->wait_ns;
        values[3] += row->switches + (row->preemptions << 20) + (row->migrations << 40);
        for (size_t i = 0; i < frame->counter_count; i++)
            values[4] += row->counts[i].value * (2 * i + 1);
    }
    TABLE_FOREACH(const struct wait_row, row, &frame->waits)
        values_of(sums, frame, hashes, &row->cpu)[5] += row->count * (row->bucket + 1);
    TABLE_FOREACH(const struct blame_row, row, &frame->blame)
        values_of(sums, frame, hashes, &row->cpu)[6] +=
            row->wait_ns * (hashes[row->culprit_cgroup] + frame_thread(frame, row->culprit)->uid);
    TABLE_FOREACH(const struct move_row, row, &frame->moves)
        values_of(sums, frame, hashes, &row->cpu)[7] += row->count * (row->from_cpu + 1);
    return 0;
}

bool sums_equal(const struct sums *a, struct sums *b) {
    TABLE_FOREACH(const struct sum, sum, &a->rows) {
        const struct sum *other = table_find(&b->rows, sum);
        if (!other || memcmp(sum, other, sizeof(*sum)) != 0)
            return false;
    }
    return a->rows.count == b->rows.count && a->covered_ns == b->covered_ns;
}
