/*
 * The times that the dashboard can show, the same live and in a replay. Time is cut into steps of one
 * interval, or of several when zoomed out, and a cursor stands on one of them. The calls that move it are
 * cheap and cannot fail; timeline_update() does the reading.
 */
#pragma once

#include "tui/source/source.h"

/* One step. */
struct moment {
    const struct epoch *epoch; /* never NULL; compare the pointer to notice another */
    const struct frame *frame; /* its frames merged; NULL in a gap and before the first data */
    uint64_t start_ns, end_ns; /* on the frames' clock */
    uint64_t wall_end_ns;      /* 0 before the first data */
};

/* For a status line and a scroll bar. */
struct timeline_position {
    bool replay;
    bool paused;
    uint64_t step_ns;
    uint64_t step;      /* the cursor's, from 0 for the oldest */
    uint64_t steps;     /* gaps too; 0 before the first data */
    uint64_t behind_ns; /* from the cursor to the newest data */
    uint64_t oldest_ns; /* where the data starts, on the frames' clock */
};

struct reel;
struct timeline;

/* Borrows the options and `replay`. That is NULL when the data is live, and comes through the next two. */
int timeline_new(const struct options *options, struct source *replay, struct timeline **ret);
void timeline_free(struct timeline *timeline); /* accepts NULL */
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* Both copy. An epoch comes first. Past REEL_BYTES_MAX the oldest frames are forgotten. */
int timeline_add_epoch(struct timeline *timeline, const struct epoch *epoch);
/* `record` is the frame's own, which spares encoding it again, or NULL. */
int timeline_add_frame(struct timeline *timeline, const struct frame *frame, const struct record *record);

/* Going on means following the newest data when live, and playing from the cursor in a replay. */
void timeline_toggle_pause(struct timeline *timeline);
/* These pause, and stop at the ends. Negative is back in time. */
void timeline_step(struct timeline *timeline, int64_t steps);
/* 0 is the oldest step and 1 the newest. */
void timeline_scrub(struct timeline *timeline, double fraction);
/* To the step that starts nearest to this time of the frames' clock. */
void timeline_go_to(struct timeline *timeline, uint64_t time_ns);
/* Live data is followed again. */
void timeline_jump_to_end(struct timeline *timeline);
/* Steps of 1, 2, 5, 10, 30, 60 or 300 intervals. False at the limit. */
bool timeline_zoom(struct timeline *timeline, bool out);

/* Plays, follows and reads. 1 when timeline_moment() has changed; the one before is then gone. */
int timeline_update(struct timeline *timeline, uint64_t now_ns);
/* The CLOCK_MONOTONIC time at which playing next needs an update, or UINT64_MAX. */
uint64_t timeline_deadline_ns(const struct timeline *timeline);
const struct moment *timeline_moment(const struct timeline *timeline);
struct timeline_position timeline_position(const struct timeline *timeline);
/* The position's `step` after timeline_go_to() that time. */
uint64_t timeline_step_at(const struct timeline *timeline, uint64_t time_ns);
/* For reading the frames one by one. Seek first. */
struct reel *timeline_reel(const struct timeline *timeline);

/*
 * The past, for sparklines and heat maps. `summarise` boils a step down to a row, which starts as zeros and
 * is kept, so each step is read once. Steps come in any order, with a frame, and perhaps another epoch.
 */
struct track {
    size_t row_size;
    size_t length; /* how many steps, counting the cursor's; 0 for none */
    int (*summarise)(const struct moment *moment, void *row, void *context);
    void *context;
};

enum past_state {
    PAST_KNOWN,
    PAST_GAP,     /* nothing was measured then */
    PAST_OUTSIDE, /* before the oldest data */
    PAST_PENDING, /* not read yet */
};

/* Replaces the track and forgets its rows: call it again when the metric, filter or selection changes. */
int timeline_set_track(struct timeline *timeline, struct track track);
/* Of the step `age` steps before the cursor. The row is NULL unless it is PAST_KNOWN. */
enum past_state timeline_past(const struct timeline *timeline, size_t age, const void **ret_row);
/* Reads pending rows, newest first, until CLOCK_MONOTONIC is `until_ns`. 1 if there were any. */
int timeline_fill_past(struct timeline *timeline, uint64_t until_ns);

/* Writes what is in memory to a new file in the working directory. `outcome` gets a sentence either way. */
int timeline_save(struct timeline *timeline, struct reason *outcome);
