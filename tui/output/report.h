/* One interval as sorted rows of metrics, and the three ways to print it. */
#pragma once

#include "lib/monitor/evaluator.h"

struct column {
    char *name;
    bool asked_for; /* by -m or -e, and not just a default */
    struct measure measure;
};

struct report {
    const struct epoch *epoch;
    const struct frame *frame;
    const struct query *query;
    const struct table *columns; /* of struct column */
    struct table rows;           /* of struct report_row */
    size_t number;               /* of reports printed before this one */
};

struct report_row {
    size_t group;
    struct value first; /* the first column's, to sort by */
};

/* Fills `rows` from the query: sorted by place, then by the first column, largest first. */
int report_sort_rows(struct report *report);

/* Calls `say` with one sentence for each thing that was merged or lost. */
void report_warnings(const struct report *report, void (*say)(const char *sentence, void *context),
                     void *context);
/* The same for counts that were added up elsewhere. */
void health_warnings(const uint64_t health[HEALTH_COUNT], uint64_t unattributed_ns,
                     void (*say)(const char *sentence, void *context), void *context);

/* A table's first line, and a `say` for its last ones. */
void print_span_heading(const char *host, uint64_t wall_start_ns, uint64_t covered_ns,
                        enum collector_kind collector, FILE *stream);
void print_warning(const char *sentence, void *stream);

struct health_field {
    const char *name;
    const char *warning; /* precedes the count; NULL where it is no loss in itself */
};
extern const struct health_field health_fields[HEALTH_COUNT];

/* Whether programs get the value as an integer. */
bool value_is_count(struct value value, const struct metric *metric);

/* -ENOMEM is their only error: those of the stream are left for its flush. */
int report_print_table(const struct report *report, FILE *stream);
int report_print_json(const struct report *report, FILE *stream);
int report_print_csv(const struct report *report, FILE *stream);
