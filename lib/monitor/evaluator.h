/*
 * Gives the value of any metric, event, reading or monitor, for the rows of any grouping. Ask for measures,
 * run it on a frame, then read them. Once the tables have grown to the frames' size, a run allocates nothing.
 */
#pragma once

#include "lib/monitor/monitors.h"
#include "lib/query/metric.h"

struct evaluator;

/* The readings that may go into a value. A source's series does not tell which kind it has. */
enum readings_used {
    READS_OBJECTS = 1 << 0, /* of the topology, which no filter on tasks narrows */
    READS_CGROUPS = 1 << 1,
};

/* Valid for as long as its evaluator. */
struct measure {
    struct metric metric;          /* describes it; do not pass it to metric_value() */
    const struct monitor *monitor; /* or NULL */
    const char *mismatch;          /* why these rows have no value of it, though others may; or NULL */
    const struct query *query;
    const struct evaluator *evaluator;
    uint32_t step;
    unsigned readings; /* of enum readings_used */
};

/* Borrows both. Functions across time expect samples that are about `interval_ns` long. */
int evaluator_new(const struct monitors *monitors, const struct epoch *epoch, uint64_t interval_ns,
                  struct evaluator **ret);
void evaluator_free(struct evaluator *evaluator); /* accepts NULL */
DEFINE_CLEANUP(struct evaluator *, evaluator_free)

/* Before the first measure: its queries will serve measures only, and sum no more than those need. */
void evaluator_make_lean(struct evaluator *evaluator);

/* The query that every run from now on makes for this grouping. */
int evaluator_query(struct evaluator *evaluator, const struct grouping *grouping, struct query **ret);
/* On -ENOENT, `why` has the nearest valid names. An event that is not being collected is a missing metric. */
int evaluator_measure(struct evaluator *evaluator, const struct grouping *grouping, const char *name,
                      struct measure *ret, struct reason *why);
/* The same for one of monitors_add_expression(). A lone name gives it its unit. */
int evaluator_measure_expression(struct evaluator *evaluator, const struct grouping *grouping,
                                 const struct monitor *expression, struct measure *ret);
/* Adds a measure of every metric and monitor, each for the rows of its own level, to an array of them. */
int evaluator_list(struct evaluator *evaluator, struct table *measures);

/* Both borrow the frame until the next. A sample also becomes the newest entry of every history. */
int evaluator_sample(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter);
int evaluator_run(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter);
/*
 * A sample in which only what is asked for gets worked out: begin it, then compute each measure before
 * reading it or its query. Histories get the sample only if they are part of such a measure. A row's value is
 * worked out when it is read, and without the branches of ?: and default() that it does not take.
 */
void evaluator_begin(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter);
int evaluator_compute(struct evaluator *evaluator, const struct measure *measure);
bool measure_looks_back(const struct measure *measure);
/* The longest window of its measures in seconds, one interval at least; 0 when none looks back in time. */
double evaluator_memory_s(const struct evaluator *evaluator);
/* Whether frames may not be merged with their threads folded together. */
bool evaluator_tells_threads_apart(const struct evaluator *evaluator);
/* Empties the histories: for another filter, or before going back in time. */
void evaluator_forget(struct evaluator *evaluator);

/* `group` is one of measure.query's. */
struct value measure_value(const struct measure *measure, size_t group);
/* For one call of a function that compares with and without a suspect: see suspects_find(). */
const struct work_row *measure_suspect(const struct measure *measure, const struct frame *frame,
                                       size_t group);
/* The longest window in it, or 0. */
double measure_window_s(const struct measure *measure);
