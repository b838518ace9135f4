#include "lib/store/recording_writer.h"

#include <errno.h>
#include <string.h>

#include "lib/store/codec.h"
#include "lib/store/recording_codec.h"
#include "lib/store/totals.h"

enum {
    MARK_DISTANCE = 32 << 10, /* about the most that a seek decodes in vain */
    EPOCH_DISTANCE = 1 << 20, /* the most that is lost with both copies of an epoch */
};

struct recording_writer {
    int fd;
    int error;
    uint64_t size;
    struct table pending;
    struct table epoch_record;
    uint64_t epoch_id;
    uint64_t epoch_offset;
    uint64_t mark_offset;
    struct extent extent;
    struct names counters; /* of the first epoch */
    bool omits_totals;     /* on request, or as the counters changed */
    struct totals totals;
    struct table users;
};

void recording_writer_free(struct recording_writer *writer) {
    if (!writer)
        return;
    table_release(&writer->pending);
    table_release(&writer->epoch_record);
    names_release(&writer->counters);
    pairs_release(&writer->users);
    totals_release(&writer->totals);
    free(writer);
}

static uint64_t next_offset(const struct recording_writer *writer) {
    return writer->size + writer->pending.count;
}

/* Ends every call: writes what is pending, unless `r` or an earlier call failed. */
static int flush(struct recording_writer *writer, int r) {
    if (writer->error == 0 && r < 0)
        writer->error = r;
    for (size_t done = 0; writer->error == 0 && done < writer->pending.count;) {
        ssize_t written = write(writer->fd, table_at(&writer->pending, done), writer->pending.count - done);
        if (written < 0) {
            writer->error = errno == EINTR ? 0 : -errno;
            continue;
        }
        done += (size_t)written;
        writer->size += (uint64_t)written;
    }
    table_truncate(&writer->pending, 0);
    return writer->error;
}

/* Twice, as no frame can be read without it. */
static int put_epoch(struct recording_writer *writer) {
    const struct table *record = &writer->epoch_record;

    writer->epoch_offset = next_offset(writer);
    int r = table_extend(&writer->pending, record->rows, record->count);
    return r < 0 ? r : table_extend(&writer->pending, record->rows, record->count);
}

static int note_counters(struct recording_writer *writer, const struct epoch *epoch) {
    TABLE_FOREACH(const struct series, series, &epoch->series) {
        uint64_t id = 0;
        if (series->kind != SERIES_COUNTER || *series->missing)
            continue;
        if (names_add(&writer->counters, series->name, &id) < 0)
            return -ENOMEM;
        writer->omits_totals |= id != series->column + 1;
    }
    return 0;
}

int recording_write_epoch(struct recording_writer *writer, const struct epoch *epoch) {
    writer->epoch_id = epoch->id;
    table_truncate(&writer->epoch_record, 0);
    int r = note_counters(writer, epoch);
    if (r >= 0)
        r = epoch_encode(epoch, &writer->epoch_record);
    writer->omits_totals |=
        writer->totals.frame && writer->totals.frame->counter_count != epoch->counter_count;
    return flush(writer, r < 0 ? r : put_epoch(writer));
}

int recording_writer_new(int fd, const struct metadata *metadata, const struct epoch *epoch,
                         struct recording_writer **ret) {
    CLEANUP(recording_writer_freep) struct recording_writer *writer = malloc(sizeof(*writer));
    if (!writer)
        return -ENOMEM;
    *writer = (struct recording_writer){
        .fd = fd,
        .pending = ARRAY_OF(char),
        .epoch_record = ARRAY_OF(char),
        .counters = names_empty(),
        .users = PAIRS,
    };

    struct metadata stored = *metadata;
    stored.simulated = epoch->collector == COLLECTOR_SIMULATED;
    int r = stream_put_header(&writer->pending);
    if (r >= 0)
        r = metadata_encode(&stored, &writer->pending);
    if (r >= 0)
        r = recording_write_epoch(writer, epoch);
    if (r >= 0)
        *ret = TAKE(writer);
    return r;
}

static int put_mark(struct recording_writer *writer) {
    struct mark mark = { writer->extent, next_offset(writer), writer->epoch_offset };

    writer->mark_offset = mark.offset;
    int r = mark_encode(&mark, &writer->pending);
    if (r >= 0 && mark.offset - writer->epoch_offset >= EPOCH_DISTANCE + 2 * writer->epoch_record.count)
        r = put_epoch(writer);
    return r;
}

int recording_write_frame(struct recording_writer *writer, const struct frame *frame) {
    struct frame stored = *frame;
    struct extent before = writer->extent;

    extent_add(&writer->extent, frame);
    stored.epoch = writer->epoch_id;
    stored.sequence = writer->extent.frames;
    int r = flush(writer, frame_encode(&stored, &writer->pending));
    if (r < 0) {
        writer->extent = before;
        return r;
    }
    if (!writer->omits_totals)
        r = totals_add(&writer->totals, &stored);
    if (r >= 0 && writer->size - writer->mark_offset >= MARK_DISTANCE)
        r = put_mark(writer);
    return flush(writer, r);
}

int recording_write_records(struct recording_writer *writer, const struct table *bytes) {
    return flush(writer, table_extend(&writer->pending, bytes->rows, bytes->count));
}

int recording_finish(struct recording_writer *writer, const struct table *entries) {
    struct summary summary = { .extent = writer->extent,
                               .entries = entries ? *entries : PAIRS,
                               .users = writer->users };
    struct totals_place place = { 0 };
    int r = 0;

    if (writer->totals.frame && !writer->omits_totals) {
        writer->totals.frame->epoch = writer->epoch_id;
        r = frame_encode_as(writer->totals.frame, RECORD_TOTALS, &writer->pending);
        place = (struct totals_place){ next_offset(writer) - writer->epoch_offset, writer->pending.count };
    }
    return flush(writer, r < 0 ? r : summary_encode(&summary, place, &writer->pending));
}

void recording_writer_omit_totals(struct recording_writer *writer) {
    writer->omits_totals = true;
}

struct table *recording_writer_users(struct recording_writer *writer) {
    return &writer->users;
}

uint64_t recording_writer_size(const struct recording_writer *writer) {
    return writer->size;
}

const struct extent *recording_writer_extent(const struct recording_writer *writer) {
    return &writer->extent;
}
