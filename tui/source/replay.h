/* The recording that --replay names, cut to the options' span. Commands read it through source.h. */
#pragma once

#include "lib/store/recording_reader.h"

struct options;
struct replay;
struct source_event;

/*
 * Sets options->replay, and completes options->filter with the recording's users and command after checking
 * it against the recording. Every failure is logged here.
 */
int replay_open(struct options *options);
void replay_free(struct replay *replay); /* accepts NULL */

const struct metadata *replay_metadata(const struct replay *replay);
/* NULL when there is none. A pipe has one only at its end. */
const struct summary *replay_summary(struct replay *replay);
/* A time within the first frame of the span that the options chose, or 0 if they chose none. */
uint64_t replay_from_ns(const struct replay *replay);
/* Whether records were skipped so far, or the recording is a copy of one that was damaged. */
bool replay_is_damaged(struct replay *replay);

/* For source.c; source.h says what they do. */
const struct epoch *replay_epoch(const struct replay *replay);
int replay_next(struct replay *replay, struct source_event *ret);
uint64_t replay_due_ns(const struct replay *replay);
int replay_extent(struct replay *replay, struct extent *ret);
uint64_t replay_until_ns(const struct replay *replay);
int replay_seek(struct replay *replay, uint64_t time_ns);
void replay_set_speed(struct replay *replay, double speed);
