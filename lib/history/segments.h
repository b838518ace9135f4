/*
 * The files of a history. Each is a recording of one tier with one epoch, in which the wall clock does not
 * step. Their frames are on the history's clock, which never goes back and runs on across reboots.
 */
#pragma once

#include <errno.h>
#include <limits.h>

#include "lib/history/tiers.h"
#include "lib/store/recording.h"

struct segment {
    unsigned tier;
    struct extent extent;
    uint64_t size;
};

/* A list is ordered by time within each tier. */
#define SEGMENTS ARRAY_OF(struct segment)

/* Returns `out`. */
const char *segment_path(const char *directory, const struct segment *segment, char out[PATH_MAX]);
/* Lists the directory's segments. Those that cannot be read are set aside. */
int segments_scan(const char *directory, struct table *segments);
/* Renames what is at `path` so that history leaves it alone. */
int set_aside(const char *path);

/* Whether an error in reading is no fault of the file's. */
static inline bool is_shortage(int error) {
    return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

/* From the first frame's start to the last one's end, on both clocks. It does not count frames. */
struct extent segments_extent(const struct table *segments);
/* When the wall clock last showed that time. One that it jumped over gives the moment of the jump. */
uint64_t segments_time_of_wall(const struct table *segments, uint64_t wall_ns);
/* The finest segment that covers the time, or else the finest of those that start next. NULL past the end. */
const struct segment *segments_find(const struct table *segments, uint64_t time_ns);
