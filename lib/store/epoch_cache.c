#include "lib/store/epoch_cache.h"

#include <errno.h>
#include <string.h>

#include "lib/store/codec.h"
#include "lib/store/message.h"

static void slot_release(struct cached_epoch *slot) {
    free(slot->likeness);
    epoch_free(slot->epoch);
    *slot = (struct cached_epoch){ 0 };
}

void epoch_cache_release(struct epoch_cache *cache) {
    for (size_t i = 0; i < EPOCH_CACHE_SLOTS; i++)
        slot_release(&cache->slots[i]);
}

int epoch_cache_decode(struct epoch_cache *cache, const struct record *record, const struct epoch **ret) {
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
    for (struct cached_epoch *known = cache->slots; !slot && known < cache->slots + EPOCH_CACHE_SLOTS;
         known++)
        if (known->epoch && known->size == size && memcmp(known->likeness, likeness, size) == 0)
            slot = known;
    if (!slot) {
        slot = &cache->slots[cache->loads++ % EPOCH_CACHE_SLOTS];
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
