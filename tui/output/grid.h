/* A table for people: cells in columns as wide as their widest cell. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "lib/base/table.h"

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT
};

struct grid {
    size_t columns;
    struct table cells;
    bool out_of_memory;
};

struct grid grid_empty(size_t columns);
void grid_release(struct grid *grid);

/* Fills rows from left to right. `text` may be any bytes. A failure shows in grid_print(). */
void grid_add(struct grid *grid, enum alignment alignment, const char *text);
/* -ENOMEM is the only error: those of the stream are left for its flush. */
int grid_print(const struct grid *grid, FILE *stream);
