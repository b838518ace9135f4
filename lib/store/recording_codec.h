/* The records that only recordings have. Private to this directory. */
#pragma once

#include "lib/store/recording.h"
#include "lib/store/stream.h"

/* Follows a frame now and then, so that a search by time can start anywhere in the file. */
struct mark {
    struct extent extent;  /* of all frames before it */
    uint64_t offset;       /* its own */
    uint64_t epoch_offset; /* of the epoch in force */
};

/* How far before the summary its totals and their epoch start. 0 without totals. */
struct totals_place {
    uint64_t epoch_distance;
    uint64_t totals_distance;
};

/* Each appends one record to `out`, an ARRAY_OF(char). */
int metadata_encode(const struct metadata *metadata, struct table *out);
int mark_encode(const struct mark *mark, struct table *out);
int summary_encode(const struct summary *summary, struct totals_place place, struct table *out);

/* Pairs are added to those that the result holds. */
int metadata_decode(const struct record *record, struct metadata *metadata);
int mark_decode(const struct record *record, struct mark *ret);
int summary_decode(const struct record *record, struct summary *summary, struct totals_place *ret_place);
