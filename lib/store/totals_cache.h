/*
 * Reads the totals of many recordings. Loading a topology costs far more than the rest, so recordings whose
 * epochs differ only in their id and boot share one.
 */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

enum {
    TOTALS_CACHE_EPOCHS = 64
};

/* Starts as all zeros. */
struct totals_cache {
    struct cached_epoch {
        uint8_t *likeness; /* its record, without what may differ */
        size_t size;
        struct epoch *epoch;
    } slots[TOTALS_CACHE_EPOCHS];
    size_t loads;
};

void totals_cache_release(struct totals_cache *cache);
/* As recording_totals(), but the epoch is only lent until the next call, and its boot may be another's. */
int totals_cache_read(struct totals_cache *cache, const char *path, const struct epoch **ret_epoch,
                      struct frame *frame);
