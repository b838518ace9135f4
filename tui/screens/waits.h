/* A histogram of how long waits took, with a column for each doubling from a microsecond to a second. */
#pragma once

#include "lib/query/filter.h"
#include "tui/screens/canvas.h"

enum {
    WAITS_COLUMNS = 22 /* the first and last have no outer bound */
};

struct waits {
    uint64_t counts[WAITS_COLUMNS];
    uint64_t total;
};

void waits_count(struct waits *waits, const struct frame *frame, const struct filter *filter);
/* The bars, and an axis below them. */
void waits_paint(const struct waits *waits, struct canvas *canvas, struct rect area);
