/* All that the screen knows of metrics: it asks here for names, scales and values, and nowhere else. */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/screens/places.h"
#include "tui/screens/scale.h"

/* A place's value of the chosen metric. */
struct gauge {
    struct value value; /* a rate, where the scale says so */
    double intensity;   /* the number that the scale colours: per CPU, where the scale says so */
    bool filtered_out;
    const char *top_thread; /* of a CPU, or NULL */
    double top_run_s;
};

enum column {
    COLUMN_RUN,
    COLUMN_WAIT,
    COLUMN_WAIT_MAX,
    COLUMN_SWITCHES,
    COLUMN_IPC,
    COLUMN_COUNT
};

enum ranking_kind {
    RANKING_THREADS,
    RANKING_CGROUPS,
    RANKING_COUNT
};

enum {
    RANKING_ROWS_MAX = 128
};

struct ranking_row {
    struct key key; /* the thread or cgroup */
    struct key process;
    size_t group;
    double demand_s; /* run and wait together, so that the starved rank as high as the busy */
    struct value values[COLUMN_COUNT];
    struct cpulist *cpus; /* where it ran or waited */
};

struct ranking {
    struct table rows; /* of struct ranking_row, the highest demand first */
    size_t total;      /* with those beyond RANKING_ROWS_MAX */
    struct table cpus; /* holds the rows' lists */
    struct measure columns[COLUMN_COUNT];
    struct measure by_cpu[COLUMN_WAIT + 1];
};

struct model {
    const struct monitors *monitors;
    struct evaluator *catalog; /* describes all metrics, and is never run */
    struct table metrics;      /* of struct measure */
    struct evaluator *evaluator;
    uint64_t sampled_ns; /* the end of the last frame that it has seen */
    const struct epoch *epoch;
    const struct frame *frame; /* NULL until there is data */
    struct filter filter;
    struct places places;
    char metric_name[128]; /* outlasts the epoch */
    struct metric metric;
    struct scale scale;
    struct table gauges; /* one for each place */
    struct metric columns[COLUMN_COUNT];
    struct scale column_scales[COLUMN_COUNT];
    struct ranking rankings[RANKING_COUNT];
    struct measure levels[HWLOC_OBJ_TYPE_MAX];
};

struct model model_empty(const struct monitors *monitors);
void model_release(struct model *model);

/* Borrows the epoch, and forgets the frame. The chosen metric stays if this epoch has it. */
int model_set_epoch(struct model *model, const struct epoch *epoch);
/* On -ENOENT, `why` has the nearest valid names. */
int model_choose_metric(struct model *model, const char *name, struct reason *why);
/* Moves to the next or previous metric that can be measured here. */
int model_step_metric(struct model *model, bool forward);
/* Computes all values. Call it after any change of frame, filter or metric. */
int model_update(struct model *model);

/* Why IPC cannot be had, or NULL. */
static inline const char *model_ipc_missing(const struct model *model) {
    return model->columns[COLUMN_IPC].missing;
}

static inline struct gauge *model_gauge(const struct model *model, const struct place *place) {
    return table_at(&model->gauges, table_position(&model->places.all, place));
}
