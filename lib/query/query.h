/* Filters a frame and sums it into groups. Metrics (metric.h) turn the sums into values. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/query/dimension.h"
#include "lib/query/filter.h"
#include "lib/query/value.h"

struct address;
struct query;

/* A query can be run any number of times, and reuses its memory. */
int query_new(const struct grouping *grouping, struct query **ret);
void query_free(struct query *query); /* accepts NULL */
DEFINE_CLEANUP(struct query *, query_free)

/* Makes a new query faster. It then serves only the metrics that go through metric_prepare(). */
void query_make_lean(struct query *query);

/*
 * The result borrows the epoch and the frame until the next run. Grouped by places alone (levels and
 * kind), every place that the filter's CPUs touch has a group, idle and offline ones too.
 */
int query_run(struct query *query, const struct epoch *epoch, const struct frame *frame,
              const struct filter *filter);
/*
 * The same result for less work. `earlier` is NULL, or has just run on that frame with that filter. It saves
 * the most when it is by CPU alone, and `query` by places.
 */
int query_run_after(struct query *query, const struct query *earlier, const struct epoch *epoch,
                    const struct frame *frame, const struct filter *filter);

/*
 * Groups are numbered from 0, in no particular order. The number after the last is the quiet group: it has no
 * keys, and the values of tasks that neither ran nor waited.
 */
size_t query_group_count(const struct query *query);
const struct grouping *query_grouping(const struct query *query);

enum key_type {
    KEY_NONE,
    KEY_NUMBER,
    KEY_TEXT
};

/* A group's value in one dimension. The strings are untrusted bytes. A user is its uid. */
struct key {
    enum key_type type;
    uint64_t number;
    const char *text;
    const char *name; /* of a process or thread, "(idle)" for the idle task's key of none, else NULL */
};

struct key query_key(const struct query *query, size_t group, size_t dimension);

/* In a query by function: the group's hottest instruction, or false when it has no samples. */
bool query_hottest_address(const struct query *query, size_t position, struct address *ret);

/* In a query grouped by the object's level alone: its group, or false when the filter leaves it out. */
bool query_find_object(struct query *query, const struct hwloc_obj *object, size_t *ret_group);

/*
 * The group of `outer` that holds a group of `inner`, after runs on one frame with one filter. With `object`,
 * as if that group lay there. False when there is none.
 */
bool query_find_holder(struct query *outer, const struct query *inner, size_t position,
                       const struct hwloc_obj *object, size_t *ret_group);
/* Whether the key of its last dimension names something, unlike those of idle and unattributed time. */
bool query_group_is_object(const struct query *query, size_t position);
/* Whether it is a cgroup that has a reading, but no thread that ran or waited. */
bool query_group_has_only_readings(const struct query *query, size_t position);
/* One of the threads in a group of a process or thread. */
const struct thread_row *query_group_thread(const struct query *query, size_t position);
/* The same number in every frame for the same keys, and never 0. A reused pid gets another. */
uint64_t query_group_identity(const struct query *query, size_t position);
/* Exact, unless the group has no CPU or none that was online. */
enum quality query_group_presence(const struct query *query, size_t position);
