/* The heat map: each metric's values on its home level, a row for each object, over time. */
#pragma once

#include "tui/export/drawing.h"

struct heat {
    struct table columns;
    struct table rows;
    struct table cells;
};

struct heat heat_empty(void);
void heat_release(struct heat *heat);

/* As many columns as can be seen, and as keep the file small. */
uint64_t heat_columns_max(const struct readout *readout);
/* Adds the readout's values as a column. */
int heat_add(struct heat *heat, const struct readout *readout, const struct frame *sample);

/* Adds a metric's numbers to `spread`, and returns its qualities as a set of bits. */
unsigned heat_survey(const struct heat *heat, size_t metric, struct spread *spread);
/* Rows take the order of the values that the readout holds now. */
void heat_draw(struct heat *heat, struct drawing *drawing);
