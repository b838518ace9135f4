#include "lib/store/totals_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "lib/store/codec.h"
#include "lib/store/cursor.h"
#include "lib/store/message.h"
#include "lib/store/recording_codec.h"

static void slot_release(struct cached_epoch *slot) {
    free(slot->likeness);
    epoch_free(slot->epoch);
    *slot = (struct cached_epoch){ 0 };
}

void totals_cache_release(struct totals_cache *cache) {
    for (size_t i = 0; i < TOTALS_CACHE_EPOCHS; i++)
        slot_release(&cache->slots[i]);
}

static int find_epoch(struct totals_cache *cache, const struct record *record, const struct epoch **ret) {
    AUTO_MESSAGE Wire__Epoch *message = wire__epoch__unpack(NULL, record->size, record->data);
    if (!message)
        return -EBADMSG;
    Wire__Epoch alike = *message;
    alike.id = 0;
    alike.boot_id = NULL;
    size_t size = wire__epoch__get_packed_size(&alike);
    AUTO_FREE uint8_t *likeness = malloc(size + 1);
    if (!likeness)
        return -ENOMEM;
    wire__epoch__pack(&alike, likeness);

    struct cached_epoch *slot = NULL;
    for (struct cached_epoch *known = cache->slots; !slot && known < cache->slots + TOTALS_CACHE_EPOCHS;
         known++)
        if (known->epoch && known->size == size && memcmp(known->likeness, likeness, size) == 0)
            slot = known;
    if (!slot) {
        slot = &cache->slots[cache->loads++ % TOTALS_CACHE_EPOCHS];
        slot_release(slot);
        int r = epoch_decode(record, &slot->epoch);
        if (r < 0)
            return r;
        slot->likeness = TAKE(likeness);
        slot->size = size;
    }
    slot->epoch->id = message->id;
    *ret = slot->epoch;
    return 0;
}

static int read_record(struct cursor *cursor, uint64_t offset, enum record_type type, struct record *ret) {
    struct recording_event event = { 0 };

    cursor_move(cursor, offset);
    int r = cursor_next(cursor, &event);
    *ret = event.record;
    return r >= 0 && (event.kind != RECORDING_OTHER || ret->type != type) ? -EBADMSG : r;
}

/* Gives the place of the summary, and how far before it the totals are. */
static int find_totals(struct cursor *cursor, uint64_t *ret_offset, struct totals_place *ret_place) {
    struct summary summary = { .entries = PAIRS, .users = PAIRS };
    struct record_place last = { 0 };
    struct record record;
    off_t size = lseek(cursor->fd, 0, SEEK_END);

    int r = size < 0 ? -errno : file_find_last_record(cursor->fd, (uint64_t)size, &last);
    if (r >= 0)
        r = last.type == RECORD_SUMMARY ? read_record(cursor, last.offset, RECORD_SUMMARY, &record)
                                        : -ENODATA;
    if (r >= 0)
        r = summary_decode(&record, &summary, ret_place);
    pairs_release(&summary.entries);
    pairs_release(&summary.users);
    *ret_offset = last.offset;
    return r >= 0 && ret_place->totals_distance == 0 ? -ENODATA : r;
}

int totals_cache_read(struct totals_cache *cache, const char *path, const struct epoch **ret_epoch,
                      struct frame *frame) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    CLEANUP(cursor_release) struct cursor cursor = { 0 };
    struct totals_place place = { 0 };
    struct record record;
    uint64_t end = 0;

    int r = fd < 0 ? -errno : cursor_init(&cursor, fd);
    if (r >= 0)
        r = find_totals(&cursor, &end, &place);
    if (r >= 0 && MAX(place.epoch_distance, place.totals_distance) > end)
        r = -EBADMSG;
    if (r >= 0)
        r = read_record(&cursor, end - place.epoch_distance, RECORD_EPOCH, &record);
    if (r >= 0)
        r = find_epoch(cache, &record, ret_epoch);
    if (r >= 0)
        r = read_record(&cursor, end - place.totals_distance, RECORD_TOTALS, &record);
    return r < 0 ? r : frame_decode(&record, *ret_epoch, frame);
}
