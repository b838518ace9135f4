/* The values that a group can be asked for: scheduler metrics, and the epoch's events and readings. */
#pragma once

#include "lib/query/query.h"
#include "lib/query/value.h"

enum metric_unit {
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_SHARE,
    UNIT_NUMBER
};

/* Valid for as long as the epoch it was found in. */
struct metric {
    const char *name;
    const char *help;
    const char *missing; /* why this machine or collector cannot give it, or NULL */
    enum metric_unit unit;
    const char *unit_label; /* of a UNIT_NUMBER, or "" */
    bool additive;          /* a total, which grows with time and adds up over rows */
    const struct scheduler_metric *scheduler;
    const struct series *series;
};

/* In any letter case. On -ENOENT, `why` has the nearest valid names. */
int metric_find(const struct epoch *epoch, const char *name, struct metric *ret, struct reason *why);
/* Whether every epoch has it. */
bool metric_is_built_in(const char *name);
/* Whether it is made from a frame's blame, moves or wakes even for rows that have no culprit. */
bool metric_needs_pairs(const struct metric *metric);
/* Has the query's later runs make the sums that only this metric needs. */
void metric_prepare(const struct metric *metric, struct query *query);
size_t metric_count(const struct epoch *epoch);
struct metric metric_at(const struct epoch *epoch, size_t index);

struct value metric_value(const struct metric *metric, const struct query *query, size_t group);
/* The share of the group's time during which an event was really counting; undefined for other metrics. */
struct value metric_coverage(const struct metric *metric, const struct query *query, size_t group);
