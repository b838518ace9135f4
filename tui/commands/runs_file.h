/* What the two ends of a recording say of it. */
#pragma once

#include "lib/store/recording_reader.h"

enum run_status {
    RUN_COMPLETE,
    RUN_UNFINISHED, /* its recorder was killed, or is still at work */
    RUN_DAMAGED,
};

struct run {
    char *path;
    struct names files; /* of a job whose ranks have one each, else empty; `path` is the first */
    enum run_status status;
    bool simulated;
    bool lacks_intervals; /* or may, though the file is intact */
    uint64_t job;
    struct extent extent;
    struct table tags;    /* PAIRS */
    struct table entries; /* PAIRS: the metadata of both ends */
    char start[32];       /* as texts, or "" without frames */
    char seconds[32];
};

/* Release `ret` in every case. A run that is not complete gets a notice. */
int run_read(struct recording *recording, const char *path, struct run *ret, struct reason *why);
/* Sets `start` and `seconds`. */
void run_describe_extent(struct run *run);
void run_release(struct run *run);
bool run_is_whole_job(const struct run *run);
const char *run_status_name(enum run_status status);

/* Its own keys (file, status, start...), then its tags, then its metadata, in any letter case. Or NULL. */
const char *run_text(const struct run *run, const char *key);

/* Before a tag's name, tells it from other keys of that name. */
#define TAG_PREFIX "tag."
/* Whether a tag of this name needs the prefix. */
bool run_key_is_taken(const struct run *run, const char *key);
