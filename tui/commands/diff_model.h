/* Two sides. diff_runs.c and diff_read.c fill this in, diff_judge.c weighs it, diff_output.c prints it. */
#pragma once

#include "lib/analysis/batches.h"
#include "lib/query/metric.h"
#include "tui/commands/runs_file.h"
#include "tui/options.h"

enum {
    SIDES = 2,
    VIEWS_MAX = 3,
    INTERVALS_MIN = 5, /* to learn a value's noise from */
    RUNS_MIN = 3,      /* in a folder */
    WHOLE = 0,         /* the view, and the row, of everything */
    RUN_TIME = 0,      /* the metric that every comparison has */
};

/* The chance of calling noise a change. */
#define DIFF_ALPHA 0.05

struct diff_metric {
    char *name;
    bool is_listed; /* else it is only there for a gate, or as RUN_TIME */
    bool asked_for;
    double cost_s; /* roughly the CPU time that one of it stands for; 0 when only its own size matters */
    bool is_classed;
    bool additive;
    enum metric_unit unit;
    char unit_label[32];
};

/* When a row was there in one recording. */
struct presence {
    uint64_t intervals;
    uint64_t until_interval; /* the one after the last of them */
    double since_s;
    double until_s;
    bool in_totals;
    bool in_any_run;
};

struct diff_row {
    uint64_t view;
    uint64_t key[DIMENSIONS_MAX]; /* in diff.labels */
    struct presence presence[SIDES];
};

/* A value in each run that had it. */
struct repeats {
    struct batches batches;
    enum quality quality; /* the worst */
};

/* One metric of one row on one side. */
struct observation {
    struct value whole;
    struct batches batches; /* of its intervals; per second if the metric is additive */
    double held;            /* a job's latest interval, which counts only if another follows */
    double held_s;
    struct repeats repeats;
};

enum verdict {
    VERDICT_CHANGED,
    VERDICT_UNTESTED, /* large enough, but its noise is not known */
    VERDICT_NOISE,
    VERDICT_SMALL,
    VERDICT_MISSING,
};

struct change {
    size_t row;
    size_t metric;
    struct value value[SIDES];
    double relative; /* infinite from zero; NAN when a value is missing */
    double effect;
    double noise; /* the standard error of the difference, or NAN */
    double p;     /* or NAN */
    bool is_material;
    enum verdict verdict;
};

struct side {
    const char *path;
    struct table runs;     /* of struct run */
    const struct run *run; /* the first, whose metadata stand for all */
    bool simulated;
    uint64_t intervals; /* of the run that is being read, and in the end of all */
    double seconds;     /* the same, but in the end their mean */
};

struct diff {
    const struct options *options;
    struct side sides[SIDES];
    bool by_totals;
    bool by_runs; /* a side has several */
    double threshold;
    struct grouping views[VIEWS_MAX];
    size_t view_count;
    struct table metrics;      /* of struct diff_metric; fixed once there are rows */
    struct names labels;       /* "" stands for no key */
    struct table rows;         /* of struct diff_row */
    struct table observations; /* of struct observation: by row, then metric, then side */
    struct table changes;      /* of struct change, largest effect first */
    struct table gates;        /* of struct gate */
};

static inline struct observation *diff_observation(const struct diff *diff, size_t row, size_t metric,
                                                   size_t side) {
    return table_at(&diff->observations, (row * diff->metrics.count + metric) * SIDES + side);
}

/* Finds it in any letter case, or adds it. NULL when out of memory. */
struct diff_metric *diff_add_metric(struct diff *diff, const char *name);
/* These three log their errors. The first recording adds its events to the default metrics. */
int diff_find_runs(struct side *side, const char *path);
int diff_read_runs(struct diff *diff, size_t index);
int diff_read(struct diff *diff, size_t side, struct run *run, struct recording *recording);
int diff_judge(struct diff *diff);
/* Logs its errors. */
int diff_write(const struct diff *diff);
