/* From a source's samples, whenever they came, to the readings of frames. No threads and no clock. */
#pragma once

#include "lib/frame/frame.h"
#include "lib/include/topotop/plugin.h"

/* One metric of one object or cgroup. */
struct track {
    uint64_t metric;
    uint64_t anchor;
    uint64_t cgroup; /* in sample.cgroups */
    enum topotop_kind kind;
    double value;
    /* Since the last frame: a counter's growth, or a gauge's values times their seconds. */
    double sum;
    double max;
    uint64_t covered_ns;
    bool has_rate;
    double rate; /* of a counter, per second, as last known */
};

struct sample {
    struct table tracks;
    struct names cgroups;
};

struct sample sample_empty(void);
void sample_clear(struct sample *sample);
void sample_release(struct sample *sample);
/* `cgroup` is NULL for an object. */
int sample_add(struct sample *sample, unsigned metric, enum topotop_kind kind, uint64_t anchor,
               const char *cgroup, double value);

struct ledger {
    struct sample last;
    uint64_t sampled_ns;
    uint64_t frame_end_ns;
    bool started_on_time; /* a sample marks the start of the open frame */
};

/* A frame that has ended, and how the last sample stands to it. */
struct closing {
    uint64_t start_ns;
    uint64_t end_ns;
    bool on_time; /* it was taken for this end */
    bool stale;
};

/* Takes the sample's content, and leaves an older one in its place. What it lacks is forgotten. */
void ledger_enter(struct ledger *ledger, struct sample *sample, uint64_t now_ns);
/* Fills in the row's values. `track` is NULL for an object that the last sample lacks. */
void ledger_read(const struct ledger *ledger, const struct track *track, double tick_s,
                 struct closing closing, struct reading_row *row);
void ledger_next_frame(struct ledger *ledger, struct closing closing);
