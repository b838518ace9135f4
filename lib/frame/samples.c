#include "lib/frame/samples.h"

#include <errno.h>

#include "lib/base/time.h"

/* What is left to share out of one work row. */
struct remainder {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    uint64_t count;
    uint64_t run_ns;
};

struct address sample_address(const struct frame *frame, const struct sample_row *row) {
    return (struct address){ frame_name(frame, row->binary), frame_name(frame, row->build_id),
                             row->modified_ns, row->offset, row->in_kernel != 0 };
}

int sample_set_address(struct frame *frame, struct sample_row *row, const struct address *address) {
    row->modified_ns = address->modified_ns;
    row->offset = address->offset;
    row->in_kernel = address->in_kernel;
    int r = names_add(&frame->names, address->binary, &row->binary);
    return r < 0 ? r : names_add(&frame->names, address->build_id, &row->build_id);
}

int samples_declare(struct epoch *epoch, const char *clock, unsigned hz) {
    char description[128];

    snprintf(description, sizeof(description), "Samples of running code, %u a second on a busy CPU, by %s",
             hz, clock);
    return epoch_add_series(
        epoch, &(struct series){ .name = SAMPLES_TAKEN, .description = description, .kind = SERIES_DELTA });
}

const char *samples_why_missing(const struct epoch *epoch) {
    return epoch_find_series(epoch, SAMPLES_TAKEN) ? NULL : "no code was sampled; that takes --sample";
}

static int add_reading(struct frame *frame, uint64_t count) {
    struct reading_row row = { .sum = (double)count,
                               .max = (double)count,
                               .covered_ns = saturating_sub(frame->end_ns, frame->start_ns) };

    if (names_add(&frame->names, SAMPLES_TAKEN, &row.series) < 0 ||
        names_add(&frame->names, level_name(HWLOC_OBJ_MACHINE), &row.level) < 0)
        return -ENOMEM;
    return table_extend(&frame->readings, &row, 1);
}

int samples_finish(struct frame *frame) {
    CLEANUP(table_release) struct table remainders = TABLE_OF(struct remainder, count);
    uint64_t count = 0;

    TABLE_FOREACH(const struct sample_row, row, &frame->samples) {
        struct remainder *remainder = table_upsert(&remainders, row);
        if (!remainder)
            return -ENOMEM;
        const struct work_row *work = table_find(&frame->work, row);
        remainder->run_ns = work ? work->run_ns : 0;
        remainder->count += row->count;
        count += row->count;
    }
    TABLE_FOREACH(struct sample_row, row, &frame->samples) {
        struct remainder *remainder = table_find(&remainders, row);
        row->run_ns = row->count ? remainder->run_ns * row->count / remainder->count : 0;
        remainder->run_ns -= row->run_ns;
        remainder->count -= row->count;
    }
    return add_reading(frame, count);
}

static int heaviest_first(const void *first, const void *second, void *unused) {
    const struct sample_row *a = first;
    const struct sample_row *b = second;

    (void)unused;
    return (a->run_ns < b->run_ns) - (a->run_ns > b->run_ns);
}

void samples_fold(struct frame *frame, size_t rows) {
    if (frame->samples.count <= rows)
        return;
    table_sort(&frame->samples, heaviest_first, NULL);
    for (size_t i = rows; i < frame->samples.count; i++)
        ((struct sample_row *)table_at(&frame->samples, i))->offset = OFFSET_UNKNOWN;
}
