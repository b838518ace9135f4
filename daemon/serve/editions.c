#include "daemon/serve/editions.h"

#include <errno.h>

#include "lib/base/log.h"
#include "lib/store/codec.h"

#define EVERYTHING UINT64_MAX

struct edition {
    uint64_t audience; /* a uid, or EVERYTHING */
    bool asked_for;
    uint64_t epoch_id;
    struct table epoch_record;
    struct table frame_record;
};

int epoch_encode_for(struct viewer viewer, const struct epoch *epoch, struct table *out) {
    CLEANUP(epoch_freep) struct epoch *redacted = NULL;

    if (viewer.sees_all)
        return epoch_encode(epoch, out);
    int r = epoch_redact(epoch, viewer.uid, &redacted);
    return r < 0 ? r : epoch_encode(redacted, out);
}

int frame_encode_for(struct viewer viewer, const struct frame *frame, struct frame **scratch,
                     struct table *out) {
    if (viewer.sees_all)
        return frame_encode(frame, out);
    int r = *scratch ? 0 : frame_new(scratch);
    if (r >= 0)
        r = frame_redact(frame, viewer.uid, *scratch);
    return r < 0 ? r : frame_encode(*scratch, out);
}

struct editions editions_empty(void) {
    return (struct editions){ .list = TABLE_OF(struct edition, asked_for) };
}

static void edition_release(struct edition *edition) {
    table_release(&edition->epoch_record);
    table_release(&edition->frame_record);
}

void editions_release(struct editions *editions) {
    TABLE_FOREACH(struct edition, edition, &editions->list)
        edition_release(edition);
    table_release(&editions->list);
    epoch_free(TAKE(editions->redacted));
    frame_free(TAKE(editions->scratch));
}

void editions_turn(struct editions *editions, const struct epoch *epoch, const struct frame *frame) {
    size_t kept = 0;

    editions->epoch = epoch;
    editions->frame = frame;
    TABLE_FOREACH(struct edition, edition, &editions->list) {
        if (!edition->asked_for) {
            edition_release(edition);
            continue;
        }
        edition->asked_for = false;
        table_truncate(&edition->frame_record, 0);
        *(struct edition *)table_at(&editions->list, kept++) = *edition;
    }
    table_truncate(&editions->list, kept);
}

static struct edition *edition_for(struct editions *editions, struct viewer viewer) {
    struct edition *edition =
        table_upsert(&editions->list, &(uint64_t){ viewer.sees_all ? EVERYTHING : viewer.uid });

    if (edition && edition->epoch_record.row_size == 0)
        edition->epoch_record = edition->frame_record = ARRAY_OF(char);
    if (edition)
        edition->asked_for = true;
    return edition;
}

static int encode_redacted_epoch(struct editions *editions, uint32_t uid, struct table *out) {
    if (editions->redacted && editions->redacted->id != editions->epoch->id)
        epoch_free(TAKE(editions->redacted));
    int r = editions->redacted ? 0 : epoch_redact(editions->epoch, uid, &editions->redacted);
    if (r < 0)
        return r;
    editions->redacted->viewer_uid = uid;
    return epoch_encode(editions->redacted, out);
}

const struct table *editions_epoch(struct editions *editions, struct viewer viewer) {
    struct edition *edition = edition_for(editions, viewer);
    int r = edition ? 0 : -ENOMEM;

    if (edition && edition->epoch_id != editions->epoch->id) {
        table_truncate(&edition->epoch_record, 0);
        r = viewer.sees_all ? epoch_encode(editions->epoch, &edition->epoch_record)
                            : encode_redacted_epoch(editions, viewer.uid, &edition->epoch_record);
        edition->epoch_id = r < 0 ? 0 : editions->epoch->id;
    }
    if (r < 0)
        log_errno(r, "a client is dropped, as its epoch could not be encoded");
    return r < 0 ? NULL : &edition->epoch_record;
}

const struct table *editions_frame(struct editions *editions, struct viewer viewer) {
    struct edition *edition = edition_for(editions, viewer);
    int r = edition ? 0 : -ENOMEM;

    if (edition && edition->frame_record.count == 0)
        r = frame_encode_for(viewer, editions->frame, &editions->scratch, &edition->frame_record);
    if (r < 0)
        log_errno(r, "a frame is lost, as it could not be encoded");
    return r < 0 ? NULL : &edition->frame_record;
}
