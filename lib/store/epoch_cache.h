/*
 * For reading the totals of many recordings. Loading a topology costs far more than the rest, so epochs that
 * differ only in their id and boot are loaded once.
 */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/store/stream.h"

enum {
    EPOCH_CACHE_SLOTS = 64
};

/* Starts as all zeros. */
struct epoch_cache {
    struct cached_epoch {
        uint8_t *likeness; /* its record, without what may differ */
        size_t size;
        struct epoch *epoch;
    } slots[EPOCH_CACHE_SLOTS];
    size_t loads;
};

void epoch_cache_release(struct epoch_cache *cache);
/* The epoch is lent until the next call, and its boot may be another's. */
int epoch_cache_decode(struct epoch_cache *cache, const struct record *record, const struct epoch **ret);
