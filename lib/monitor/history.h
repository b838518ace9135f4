/* The recent samples of one expression in each row, for one function across time. */
#pragma once

#include "lib/base/table.h"
#include "lib/monitor/expression.h"

enum {
    HISTORY_SAMPLES_MAX = 10000, /* in a window */
    HISTORY_BYTES_MAX = 256 << 20,
};

/* Stands for every row that is absent from a sample. */
#define IDENTITY_QUIET UINT64_C(0)

struct history;

/* `node` is a NODE_OVER, and is borrowed. -E2BIG when its window holds too many intervals. */
int history_new(const struct node *node, uint64_t interval_ns, struct history **ret);
void history_free(struct history *history); /* accepts NULL */
void history_forget(struct history *history);

/*
 * Adds a sample that covers this time. `identities` and each of `operands` have one entry for each row, and
 * then one for the quiet row.
 */
int history_add(struct history *history, uint64_t start_ns, uint64_t end_ns, size_t row_count,
                const uint64_t *identities, const struct value *const operands[]);
struct value history_value(struct history *history, uint64_t identity);
