/*
 * A recording: a stream that holds metadata, epochs and frames of one boot in the order of time, and ends
 * with a summary unless its writer was killed. recording_writer.h and recording_reader.h do the work, and
 * docs/format.md has the layout.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/log.h"
#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* Untrusted bytes, both. A list of them is a PAIRS table, in the order in which the keys were first set. */
struct pair {
    char *key;
    char *value;
};

#define PAIRS ARRAY_OF(struct pair)

enum {
    PAIRS_MAX = 1024
};

/* Adds a copy, or replaces the key's value. -E2BIG past PAIRS_MAX. */
int pairs_set(struct table *pairs, const char *key, const char *value);
int pairs_setf(struct table *pairs, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds a word to the key's value, after a space. */
int pairs_append(struct table *pairs, const char *key, const char *word);
int pairs_set_all(struct table *pairs, const struct table *from);
/* NULL when there is no such key. */
const char *pairs_get(const struct table *pairs, const char *key);
void pairs_release(struct table *pairs);

/* The command and the cgroup that tasks outside a recording's filter are summed under. */
#define NOT_RECORDED "(not recorded)"

/* What is known when a recording starts. */
struct metadata {
    struct table entries; /* gathered unasked; docs/recordings.md lists the keys */
    struct table tags;    /* the user's */
    struct table users;   /* from a uid, in decimal, to its name on the recorded machine */
    char *monitors;       /* [monitor] sections as INI text, or NULL */
    uint64_t job;         /* the tag of the recorded `-- COMMAND`, for filter.job; or 0 */
    bool simulated;       /* the writer takes it from the first epoch */
};

#define METADATA_EMPTY ((struct metadata){ .entries = PAIRS, .tags = PAIRS, .users = PAIRS })

void metadata_release(struct metadata *metadata);
/* Sets the entries that an epoch answers: host, kernel, cpu, cpus, collector and events. */
int metadata_describe_epoch(struct metadata *metadata, const struct epoch *epoch);

/* The time that a run of frames takes. All zero without frames. */
struct extent {
    uint64_t frames;
    uint64_t start_ns; /* the recorded machine's CLOCK_MONOTONIC, as in frames */
    uint64_t end_ns;
    uint64_t wall_start_ns;
    uint64_t wall_end_ns; /* the latest that any frame reached, even if the clock was then set back */
    uint64_t covered_ns;
};

void extent_add(struct extent *extent, const struct frame *frame);

static inline uint64_t frame_wall_end_ns(const struct frame *frame) {
    return frame->wall_start_ns + (frame->end_ns - frame->start_ns);
}

/* The summary's entry that says why a copy is less than the whole run, in one or both of these words. */
#define INCOMPLETE_KEY "incomplete"
#define INCOMPLETE_CUT "cut"
#define INCOMPLETE_DAMAGED "damaged"

/* What is known only at the end. */
struct summary {
    struct extent extent;
    struct table entries; /* more metadata: exit_status and wall_s */
    struct table users;   /* those that turned up on the way */
};
