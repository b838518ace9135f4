/*
 * The current epoch and frame as each viewer may see them. An edition is encoded when it is first asked for,
 * so the cost grows with the users who are connected, not with their connections.
 */
#pragma once

#include "lib/frame/redact.h"

struct editions {
    const struct epoch *epoch;
    const struct frame *frame;
    struct table list;
    struct epoch *redacted; /* for all ordinary users, as copying a large topology is slow */
    struct frame *scratch;
};

struct editions editions_empty(void);
void editions_release(struct editions *editions);

/* Borrows both until the next call. Forgets the users whom the last frame did not go to. */
void editions_turn(struct editions *editions, const struct epoch *epoch, const struct frame *frame);

/* The encoded record, valid until the next call; NULL after logging a failure. */
const struct table *editions_epoch(struct editions *editions, struct viewer viewer);
const struct table *editions_frame(struct editions *editions, struct viewer viewer);

/* The same without the cache: these append to `out`. `scratch` is overwritten. */
int epoch_encode_for(struct viewer viewer, const struct epoch *epoch, struct table *out);
int frame_encode_for(struct viewer viewer, const struct frame *frame, struct frame **scratch,
                     struct table *out);
