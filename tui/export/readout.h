/*
 * The values that an export shows. Each metric is given on the finest level that has it, its home, and on
 * the last-level caches, nodes, packages and machine above that.
 */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/output/units.h"

enum {
    READOUT_METRICS_MAX = 32,
    LABEL_SIZE = 160,
};

/* Names an object in a way that outlasts a change of topology. */
struct site {
    uint64_t level; /* an hwloc_obj_type_t */
    uint64_t depth; /* of a group among groups */
    uint64_t anchor;
};

struct site site_of(const struct hwloc_obj *object);
/* "CPU 3", "L3 0", "NUMA node 1". Returns `out`. */
char *site_label(const struct hwloc_obj *object, char out[LABEL_SIZE]);
char *cpu_label(uint64_t cpu, char out[LABEL_SIZE]);

struct readout_metric {
    const char *asked;     /* its name as typed */
    struct measure by_cpu; /* describes it */
    bool per_second;       /* a total, given as a rate so that intervals of any length compare */
    hwloc_obj_type_t home;
    struct measure measures[HWLOC_OBJ_TYPE_MAX]; /* without a query on the levels that are left out */
};

struct readout_value {
    size_t metric;
    struct site site;
    hwloc_obj_t object; /* NULL for a CPU that has been offline all along */
    struct value value;
};

struct readout {
    const struct monitors *monitors;
    const struct filter *filter;
    const struct epoch *epoch;
    uint64_t step_ns;
    struct evaluator *probe; /* of every level, to find the homes */
    struct evaluator *evaluator;
    bool has_homes;
    size_t metric_count;
    struct readout_metric *metrics;
    struct table values; /* of struct readout_value, for the last frame */
};

/* Borrows everything. Release it after a failure too. Every function here logs its errors. */
int readout_init(struct readout *readout, const struct monitors *monitors, const struct filter *filter,
                 const char *const *names, size_t count);
void readout_release(struct readout *readout);

/* Frames will be about `step_ns` long. ERROR_USAGE for a name that means nothing. */
int readout_set_epoch(struct readout *readout, const struct epoch *epoch, uint64_t step_ns);
/* Both fill `values`. Only a sample enters the monitors' history. */
int readout_sample(struct readout *readout, const struct frame *frame);
int readout_total(struct readout *readout, const struct frame *frame);

/* "busy", "switches per second". Untrusted bytes. Returns `out`. */
char *readout_title(const struct readout_metric *metric, char out[LABEL_SIZE]);
/* "/s", "B", "s/s", or "". Untrusted bytes. Returns `out`. */
char *readout_unit(const struct readout_metric *metric, char out[LABEL_SIZE]);
/* With its unit and its quality's mark; a missing value is its quality's name. Returns `out`. */
char *readout_format(const struct readout_metric *metric, struct value value, char out[LABEL_SIZE]);

/* The outermost cache of the first CPU, or HWLOC_OBJ_MACHINE without one. */
hwloc_obj_type_t last_cache_level(const struct topology *topology);
