#include "tui/screens/reel.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/store/codec.h"

enum {
    IDLE_EPOCHS_MAX = 32,
    EPOCH_BYTES_PER_CPU = 4096, /* about what a decoded topology takes */
};

struct kept_epoch {
    struct epoch *epoch;
    struct table record;
    size_t frames; /* in memory, that are read against it */
};

struct kept_frame {
    struct kept_epoch *kept_epoch;
    uint64_t start_ns, end_ns;
    void *record;
    size_t size;
};

struct reel {
    struct source *replay;
    struct table epochs; /* of struct kept_epoch * */
    struct kept_epoch *current;
    uint64_t start_ns, end_ns;
    const struct frame *replayed;
    uint64_t replayed_ns; /* where that ends, if the replay still stands there; else 0 */
    bool skipped_records;

    struct table frames; /* of struct kept_frame, the oldest first */
    size_t bytes, bytes_max;
    size_t next;
    uint64_t restarts;
    struct table encoded;
    struct stream_reader *reader;
    struct frame *decoded;
    const void *decoded_record; /* the kept one that it holds, or NULL */
};

static void kept_epoch_free(struct kept_epoch *kept) {
    epoch_free(kept->epoch);
    table_release(&kept->record);
    free(kept);
}
DEFINE_CLEANUP(struct kept_epoch *, kept_epoch_free)

void reel_free(struct reel *reel) {
    if (!reel)
        return;
    TABLE_FOREACH(struct kept_epoch *, kept, &reel->epochs)
        kept_epoch_free(*kept);
    TABLE_FOREACH(struct kept_frame, kept, &reel->frames)
        free(kept->record);
    table_release(&reel->epochs);
    table_release(&reel->frames);
    table_release(&reel->encoded);
    stream_reader_free(reel->reader);
    frame_free(reel->decoded);
    free(reel);
}
DEFINE_CLEANUP(struct reel *, reel_free)

static int unpack(struct reel *reel, const void *bytes, size_t size, struct record *ret) {
    int r = stream_reader_load(reel->reader, bytes, size);
    if (r >= 0)
        r = stream_reader_next(reel->reader, ret);
    return r == 0 ? -EBADMSG : r;
}

int reel_add_epoch(struct reel *reel, const struct epoch *epoch) {
    CLEANUP(kept_epoch_freep) struct kept_epoch *kept = calloc(1, sizeof *kept);
    struct record record;

    if (!kept)
        return -ENOMEM;
    kept->record = ARRAY_OF(char);
    int r = epoch_encode(epoch, &kept->record);
    if (r < 0)
        return r;
    TABLE_FOREACH(struct kept_epoch *, known, &reel->epochs)
        if ((*known)->record.count == kept->record.count &&
            memcmp((*known)->record.rows, kept->record.rows, kept->record.count) == 0) {
            reel->current = *known;
            return 0;
        }
    r = unpack(reel, kept->record.rows, kept->record.count, &record);
    if (r >= 0)
        r = epoch_decode(&record, &kept->epoch);
    if (r >= 0)
        r = table_extend(&reel->epochs, (const void *)&kept, 1);
    if (r >= 0)
        reel->current = TAKE(kept);
    return r;
}

bool reel_sweep(struct reel *reel, const struct epoch *keep) {
    struct kept_epoch **epochs = table_first(&reel->epochs);
    size_t idle = 0;
    size_t count = 0;

    for (size_t i = 0; i < reel->epochs.count; i++)
        idle += epochs[i]->frames == 0;
    if (idle <= IDLE_EPOCHS_MAX)
        return false;
    for (size_t i = 0; i < reel->epochs.count; i++)
        if (epochs[i]->frames > 0 || epochs[i] == reel->current || epochs[i]->epoch == keep)
            epochs[count++] = epochs[i];
        else
            kept_epoch_free(epochs[i]);
    table_truncate(&reel->epochs, count);
    return true;
}

static size_t epoch_bytes(const struct kept_epoch *kept) {
    return kept->record.count +
           (size_t)EPOCH_BYTES_PER_CPU * topology_count(kept->epoch->topology, HWLOC_OBJ_PU);
}

static void forget_frames(struct reel *reel, size_t down_to_bytes) {
    size_t count = 0;

    for (; reel->bytes > down_to_bytes && count + 1 < reel->frames.count; count++) {
        struct kept_frame *kept = table_at(&reel->frames, count);
        reel->bytes -= sizeof *kept + kept->size;
        if (--kept->kept_epoch->frames == 0)
            reel->bytes -= epoch_bytes(kept->kept_epoch);
        free(kept->record);
    }
    table_drop_front(&reel->frames, count);
}

int reel_add_frame(struct reel *reel, const struct frame *frame, const struct record *record) {
    if (!reel->current)
        return -EPROTO;
    table_truncate(&reel->encoded, 0);
    reel->decoded_record = NULL;
    int r = record ? 0 : frame_encode(frame, &reel->encoded);
    if (r < 0 || (r = frame_copy(reel->decoded, frame)) < 0)
        return r;

    size_t size = record ? record->stored_size : reel->encoded.count;
    AUTO_FREE void *bytes = malloc(size);
    struct kept_frame *kept = bytes ? table_append(&reel->frames, 1) : NULL;
    if (!kept)
        return -ENOMEM;
    reel->decoded_record = memcpy(bytes, record ? record->stored : reel->encoded.rows, size);
    *kept = (struct kept_frame){ reel->current, frame->start_ns, frame->end_ns, TAKE(bytes), size };
    reel->bytes += sizeof *kept + kept->size;
    if (reel->current->frames++ == 0)
        reel->bytes += epoch_bytes(reel->current);

    reel->restarts += frame->end_ns <= reel->end_ns;
    /* Several at a time, as each round moves the whole list. */
    if (frame->end_ns <= reel->end_ns)
        forget_frames(reel, 0);
    else if (reel->bytes > reel->bytes_max)
        forget_frames(reel, reel->bytes_max - reel->bytes_max / 64);
    reel->start_ns = ((const struct kept_frame *)table_at(&reel->frames, 0))->start_ns;
    reel->end_ns = frame->end_ns;
    return 0;
}

int reel_refresh(struct reel *reel) {
    struct extent extent;

    if (!reel->replay)
        return 0;
    int r = source_extent(reel->replay, &extent);
    if (r >= 0)
        reel->end_ns = MAX(reel->end_ns, MIN(extent.end_ns, source_until_ns(reel->replay)));
    return r;
}

struct clip reel_whole(const struct reel *reel) {
    return (struct clip){ reel->current ? reel->current->epoch : NULL, reel->start_ns, reel->end_ns };
}

uint64_t reel_restarts(const struct reel *reel) {
    return reel->restarts;
}

bool reel_skipped_records(const struct reel *reel) {
    return reel->skipped_records;
}

int reel_seek(struct reel *reel, uint64_t time_ns) {
    /* A seek decodes frames to find its place, which playing on does not need. */
    if (reel->replay && time_ns > 0 && time_ns == reel->replayed_ns)
        return 0;
    reel->replayed_ns = 0;
    if (reel->replay)
        return source_seek(reel->replay, MAX(time_ns, reel->start_ns));

    reel->next = 0;
    for (size_t end = reel->frames.count; reel->next < end;) {
        size_t middle = reel->next + (end - reel->next) / 2;
        if (((const struct kept_frame *)table_at(&reel->frames, middle))->end_ns > time_ns)
            end = middle;
        else
            reel->next = middle + 1;
    }
    return 0;
}

static int next_replayed(struct reel *reel, struct clip *ret) {
    struct source_event event = { .kind = SOURCE_IDLE };

    reel->replayed_ns = 0;
    while (event.kind != SOURCE_FRAME) {
        int r = source_next(reel->replay, &event);
        if (r >= 0 && event.kind == SOURCE_EPOCH)
            r = reel_add_epoch(reel, source_epoch(reel->replay));
        if (r < 0 || event.kind == SOURCE_CLOSED)
            return MIN(r, 0);
        reel->skipped_records |= event.kind == SOURCE_RECORD;
    }
    reel->replayed = event.frame;
    reel->replayed_ns = event.frame->end_ns;
    *ret = (struct clip){ reel->current->epoch, event.frame->start_ns, event.frame->end_ns };
    return 1;
}

int reel_next(struct reel *reel, struct clip *ret) {
    if (reel->replay)
        return next_replayed(reel, ret);
    if (reel->next >= reel->frames.count)
        return 0;
    const struct kept_frame *kept = table_at(&reel->frames, reel->next++);
    *ret = (struct clip){ kept->kept_epoch->epoch, kept->start_ns, kept->end_ns };
    return 1;
}

int reel_frame(struct reel *reel, const struct frame **ret) {
    struct record record;

    *ret = reel->replay ? reel->replayed : reel->decoded;
    if (reel->replay)
        return 0;
    const struct kept_frame *kept = table_at(&reel->frames, reel->next - 1);
    if (reel->decoded_record == kept->record)
        return 0;
    int r = unpack(reel, kept->record, kept->size, &record);
    if (r >= 0)
        r = frame_decode(&record, kept->kept_epoch->epoch, reel->decoded);
    reel->decoded_record = r < 0 ? NULL : kept->record;
    return r;
}

static int load_replay(struct reel *reel) {
    struct clip first = { 0 };

    source_set_speed(reel->replay, INFINITY);
    int r = reel_add_epoch(reel, source_epoch(reel->replay));
    if (r >= 0)
        r = next_replayed(reel, &first);
    reel->start_ns = first.start_ns;
    reel->end_ns = first.end_ns;
    return r <= 0 ? r : reel_refresh(reel);
}

int reel_new(struct source *replay, size_t bytes_max, struct reel **ret) {
    CLEANUP(reel_freep) struct reel *reel = malloc(sizeof *reel);
    if (!reel)
        return -ENOMEM;
    *reel = (struct reel){ .replay = replay,
                           .epochs = ARRAY_OF(struct kept_epoch *),
                           .frames = ARRAY_OF(struct kept_frame),
                           .bytes_max = bytes_max,
                           .encoded = ARRAY_OF(char) };

    int r = stream_reader_new(RECORD_MAX, &reel->reader);
    if (r >= 0)
        r = replay ? load_replay(reel) : frame_new(&reel->decoded);
    if (r >= 0)
        *ret = TAKE(reel);
    return r;
}
