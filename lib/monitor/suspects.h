/*
 * Compares a value of each task in the intervals with and without each of its neighbours, and keeps the one
 * beside which it is most surely lower: its suspect. docs/hardware-rules.md has the method.
 */
#pragma once

#include "lib/query/query.h"

enum {
    SUSPECT_SAMPLES = 128,
    SUSPECT_COLUMNS_MAX = 8, /* the value itself, and others to compare under the same suspect */
};

/* What a function of the language asks. */
enum suspect_question {
    SUSPECT_NONE,
    SUSPECT_CONFIDENCE,
    SUSPECT_RUNNING,
    SUSPECT_UNTESTED,
    SUSPECT_WITH,
    SUSPECT_WITHOUT,
};

struct suspects;

/* Whether the grouping has one cgroup, process, thread or command in each row, and no culprit. */
bool suspects_suits(const struct grouping *grouping);
int suspects_new(const struct grouping *grouping, struct suspects **ret);
void suspects_free(struct suspects *suspects); /* accepts NULL */
void suspects_forget(struct suspects *suspects);

/* The column that keeps the values called `name`, or -E2BIG. The first is the one that picks the suspect. */
int suspects_column(struct suspects *suspects, uint64_t name);

/* Asked only about the few rows that make a sample. */
struct suspect_values {
    struct value (*in_row)(const void *context, size_t row);
    const void *context;
};

/* Adds a sample, with column 0 of these rows. Neighbours are taken from the whole frame, whatever the filter.
 * `everyone` is the rows' query if it ran without one, which saves a pass, and else NULL.
 */
int suspects_add(struct suspects *suspects, const struct epoch *epoch, const struct frame *frame,
                 struct query *everyone, size_t row_count, const uint64_t *identities,
                 struct suspect_values values);
/* Fills in another column of the newest sample. */
void suspects_add_column(struct suspects *suspects, unsigned column, struct suspect_values values);

struct value suspects_answer(struct suspects *suspects, uint64_t identity, enum suspect_question question,
                             unsigned column);
/* A row of the suspect's work in `frame`, which must be the newest sample; or NULL. */
const struct work_row *suspects_find(struct suspects *suspects, const struct frame *frame, uint64_t identity);
