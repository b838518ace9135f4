/* An epoch: what frames are read against. A new one starts when the topology or the series change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/cleanup.h"
#include "lib/base/table.h"
#include "lib/topology/topology.h"

enum collector_kind {
    COLLECTOR_BPF,
    COLLECTOR_PROC,
    COLLECTOR_SIMULATED,
    COLLECTOR_KIND_COUNT
};

enum series_kind {
    SERIES_COUNTER, /* an event charged to threads: a column of the work rows */
    SERIES_DELTA,   /* the others are readings */
    SERIES_GAUGE,
    SERIES_MAXIMUM,
    SERIES_KIND_COUNT,
};

/* How the readings of several objects make their parent's. */
enum series_across {
    ACROSS_SUM,
    ACROSS_MEAN,
    ACROSS_MAX,
    ACROSS_COUNT
};

/* Something that the daemon was asked to measure. No string is NULL. */
struct series {
    const char *name;
    const char *event; /* the perf event behind it, as spelled, or "" */
    const char *unit;
    const char *description;
    const char *missing; /* why it cannot be measured here, or "" */
    const char *source;  /* the [source] section that measures it, or "" */
    enum series_kind kind;
    enum series_across across;
    bool per_cgroup; /* its readings belong to cgroups, and a cgroup without one had nothing to report */
    uint32_t column; /* a counter's place in work_row.counts */
    double scale;    /* from a counter's counts to its unit */
};

struct epoch {
    uint64_t id;
    enum collector_kind collector;
    uint64_t interval_ns;
    bool has_wakeups; /* or else frames without them say nothing */
    char *host;       /* of joined recordings, a list with commas */
    char *boot_id;
    char *notice;    /* one line: what is missing and how to get it, or "" */
    bool restricted; /* its frames are redacted for `viewer_uid` */
    uint32_t viewer_uid;
    bool has_regions; /* markers were watched */
    struct topology *topology;
    struct table series;
    size_t counter_count;
};

int epoch_new(struct epoch **ret);
void epoch_free(struct epoch *epoch); /* accepts NULL */
DEFINE_CLEANUP(struct epoch *, epoch_free)

/* Replaces one of the epoch's strings with a copy of `text`. */
int epoch_set_text(char **field, const char *text);
/* Copies the series, with NULL for "" and 0 for a scale of 1. A measurable counter gets the next column. */
int epoch_add_series(struct epoch *epoch, const struct series *series);
/* Says why the reading at this position turned out not to be measurable. Its strings move. */
int epoch_set_missing(struct epoch *epoch, size_t position, const char *missing);
/* By name, in any letter case. NULL when there is none. */
const struct series *epoch_find_series(const struct epoch *epoch, const char *name);

enum {
    HOST_NAME_SIZE = 65
};

bool epoch_has_several_hosts(const struct epoch *epoch);
/* The name for a thread_row.host, or "". Returns `out`. */
char *epoch_host_name(const struct epoch *epoch, uint64_t host, char out[HOST_NAME_SIZE]);

const char *collector_name(enum collector_kind collector);
