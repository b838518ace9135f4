/* The metrics that a pane reads for the rows of one grouping, and the columns that show them. */
#pragma once

#include "lib/monitor/evaluator.h"
#include "tui/screens/panes/listing.h"

/* A column's role is the position of its metric in the survey, or one of the pane's own from here on. */
enum {
    SURVEY_METRICS_MAX = LISTING_COLUMNS_MAX,
    ROLE_OWN = SURVEY_METRICS_MAX,
};

/* With another filter, monitors must forget their past too. */
#define CHANGES_THAT_REPLAN (CHANGED_EPOCH | CHANGED_FILTER | CHANGED_METRIC)
#define NOTHING_RAN "Nothing that the filter takes ran or waited at this time."

struct survey {
    struct evaluator *evaluator;
    struct grouping grouping;
    struct query *query;
    struct measure measures[SURVEY_METRICS_MAX];
    struct scale scales[SURVEY_METRICS_MAX];
    size_t count;
    uint64_t start_ns, end_ns; /* of the last frame sampled */
    double seconds;
};

/* Starts afresh, without metrics. A zeroed survey is an empty one. */
int survey_begin(struct survey *survey, const struct monitors *monitors, const struct epoch *epoch,
                 struct grouping grouping);
void survey_release(struct survey *survey);
/* Returns its position. A name that this epoch lacks gives dashes. */
int survey_add(struct survey *survey, const char *metric);
/* Borrows the frame until the next run. */
int survey_run(struct survey *survey, const struct frame *frame, const struct filter *filter);
/* Totals come as rates, because frames differ in length. */
struct value survey_value(const struct survey *survey, size_t metric, size_t group);

struct metric_column {
    const char *metric;
    const char *heading; /* NULL for the metric's name, */
    const char *help;    /* and for its description */
    bool warns;
};

#define RUN_COLUMN                                                                                           \
    { "run_s", "RUN", "time on a CPU; 100% is one CPU all the time", false }
#define WAIT_COLUMN                                                                                          \
    { "wait_s", "WAIT", "time ready to run but not running; 100% is one thread all the time", true }
#define LONGEST_WAIT_COLUMN                                                                                  \
    { "wait_max_s", "MAX WAIT", "the longest single wait for a CPU", true }

/* These add to both. A metric that the survey already has is not added again. */
int survey_add_columns(struct survey *survey, struct listing *listing, const struct metric_column *columns,
                       size_t count);
/* The metric that colours the map. */
int survey_add_chosen_column(struct survey *survey, struct listing *listing);
/* Switches, IPC and every event that is being counted. */
int survey_add_counter_columns(struct survey *survey, struct listing *listing);

static inline struct grouping grouping_by(enum dimension_kind kind) {
    return (struct grouping){ 1, { { .kind = kind } } };
}

/* What to call a process, thread or cgroup. */
const char *key_name(struct key key);
/* Adds it to a filter and returns 1, or 0 where the key stands for no single task or cgroup. */
int key_select(struct key key, struct filter *filter);
