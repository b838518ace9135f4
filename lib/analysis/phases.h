/*
 * Cuts a stream of frames into phases, by the [signal] sections of the configuration, and tells what changed
 * at a moment. Memory is bounded, and the result does not depend on when or how often it is read.
 */
#pragma once

#include "lib/monitor/evaluator.h"

enum {
    PHASES_MAX = 1000, /* beyond that, the first one stands for all the oldest */
    PHASE_LABEL_SIZE = 128,
    PHASE_CHANGE_SIZE = 512,
};

struct phase {
    uint64_t start_ns; /* CLOCK_MONOTONIC, as in frames */
    uint64_t end_ns;
    uint64_t wall_start_ns;
    unsigned kind;                  /* from 1, and the same when a phase recurs; 0 for the oldest, folded */
    char label[PHASE_LABEL_SIZE];   /* "A: computing, page-faulting"; the same for one kind */
    char change[PHASE_CHANGE_SIZE]; /* what changed as it began, or ""; untrusted bytes */
};

struct phases;

/* Borrows `monitors`. Fails with -EINVAL and "FILE:LINE: cause" on a wrong [signal]. */
int phases_new(const struct monitors *monitors, struct phases **ret, struct reason *why);
void phases_free(struct phases *phases); /* accepts NULL */
DEFINE_CLEANUP(struct phases *, phases_free)

/* Before the first frame and at each new epoch, which is borrowed until the next. The phases go on. */
int phases_set_epoch(struct phases *phases, const struct epoch *epoch);
/* Frames come in order of time, and with one filter. Neither is kept. */
int phases_add(struct phases *phases, const struct frame *frame, const struct filter *filter);
/* For another filter, or before going back in time. */
void phases_forget(struct phases *phases);

/* Brings the phases up to the newest frame, and counts them. Later frames can revise the recent ones. */
size_t phases_count(struct phases *phases);
/* The oldest is 0. Valid from phases_count() until the next frame. */
const struct phase *phases_at(const struct phases *phases, size_t position);

/*
 * How the time from `start_ns` to `end_ns` differs from the time just before it, in untrusted bytes: "run_s
 * rose from 0.1 to 2 CPUs; command cc1 appeared (1.9 CPUs)". False, with "", when nothing did or when that
 * moment is no longer among the recent frames.
 */
bool phases_describe_change(const struct phases *phases, uint64_t start_ns, uint64_t end_ns,
                            char out[PHASE_CHANGE_SIZE]);
/* Likewise, how the end of that time differs from its beginning, or from the oldest of the recent frames. */
bool phases_describe_drift(const struct phases *phases, uint64_t start_ns, uint64_t end_ns,
                           char out[PHASE_CHANGE_SIZE]);
