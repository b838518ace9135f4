/* One row of a log's query, as fields and as words. */
#pragma once

#include "daemon/serve/journal_entry.h"
#include "lib/monitor/evaluator.h"

/* An evaluated period. */
struct log_period {
    const char *name; /* of its section */
    const struct frame *frame;
    const struct query *query;
    const struct table *measures; /* of struct measure */
    const struct names *metrics;  /* their names as they were written, in that order */
};

struct row_words {
    char text[JOURNAL_TEXT_MAX / 2];
};

/* Such as "l3 1, cgroup /a", and "machine" for the row of everything. */
const char *row_subject(const struct log_period *period, size_t group, struct row_words *out);
/* Such as "busy=0.25 ipc=unsupported". */
const char *row_summary(const struct log_period *period, size_t group, struct row_words *out);

void row_add_keys(struct journal_entry *entry, const struct log_period *period, size_t group);
/* With the period's start and length. A missing value has no field but its quality. */
void row_add_values(struct journal_entry *entry, const struct log_period *period, size_t group);

/* False for the idle task, and for a cgroup that did not run unless its readings are asked for. */
bool row_is_worth_logging(const struct log_period *period, size_t group);
struct value row_first_value(const struct log_period *period, size_t group);
