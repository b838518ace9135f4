/* Frames that can be read from any time: live ones, kept compressed in memory, or those of a replay. */
#pragma once

#include "tui/source/source.h"

enum {
    REEL_BYTES_MAX = 64 << 20
};

/* A frame's place on the reel. */
struct clip {
    const struct epoch *epoch; /* equal epochs are the same pointer */
    uint64_t start_ns, end_ns;
};

struct reel;

/* Borrows `replay`, which must stand at its first frame. It is NULL for live data. */
int reel_new(struct source *replay, size_t bytes_max, struct reel **ret);
void reel_free(struct reel *reel); /* accepts NULL */

/* Both copy. The oldest frames make room for the new one, and all do if it is no later than they are. */
int reel_add_epoch(struct reel *reel, const struct epoch *epoch);
/* `record` is the frame's own, or NULL. */
int reel_add_frame(struct reel *reel, const struct frame *frame, const struct record *record);
/* Notices that a recording has grown. */
int reel_refresh(struct reel *reel);
/* Once epochs have piled up, frees those that no frame in memory needs, except `keep`. True if so. */
bool reel_sweep(struct reel *reel, const struct epoch *keep);

/* All of it, with the epoch last met. Both times are 0 without frames. */
struct clip reel_whole(const struct reel *reel);
/* How often a frame has come that was no later than the others, as after a reboot. */
uint64_t reel_restarts(const struct reel *reel);
/* Whether a replay has shown records that are no frames, such as traces. */
bool reel_skipped_records(const struct reel *reel);

/* Makes the next clip the first that ends after `time_ns`. */
int reel_seek(struct reel *reel, uint64_t time_ns);
/* 1 with a clip, 0 at the end. */
int reel_next(struct reel *reel, struct clip *ret);
/* The frame of that clip, valid until the next call on the reel. */
int reel_frame(struct reel *reel, const struct frame **ret);
