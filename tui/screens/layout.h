/* Where each place goes in a given room. It depends on no value, so positions stay put between frames. */
#pragma once

#include "tui/screens/canvas.h"
#include "tui/screens/places.h"
#include "tui/screens/scale.h"

enum {
    GAUGE_WIDTH = VALUE_WIDTH + 2, /* a value, its glyph and a space */
    NAMED_BAR_MIN = 6,             /* the top thread's name leaves a line's bar this much */
    THREAD_WIDTH_MIN = 8,
};

/* From the most room to the least. */
enum density {
    DENSITY_BOXES,
    DENSITY_ROWS,
    DENSITY_CELLS,
    DENSITY_AGGREGATES,
};

enum tile_kind {
    TILE_BOX,           /* a frame with a title and value, round the tiles of the children */
    TILE_CARD,          /* a CPU in a frame: a bar, its value and its top thread */
    TILE_LINE,          /* a CPU on one line: a bar, its value and perhaps its top thread */
    TILE_LABEL,         /* the title and value that start a row of cells */
    TILE_NAME,          /* the same without a value */
    TILE_VALUED_CELL,   /* a CPU's number, glyph and value */
    TILE_NUMBERED_CELL, /* a CPU's number and glyph */
    TILE_CELL,          /* one glyph for the worst of `leaf_count` CPUs, from `place` on */
};

struct tile {
    enum tile_kind kind;
    struct rect rect;
    const struct place *place;
    unsigned leaf_count;
    int title_width; /* of a TILE_LINE; the same in all, so that bars line up */
};

struct layout {
    const struct place *root;
    enum density density;
    unsigned cpus_per_cell;
    int height;         /* of the part of the room that is used */
    struct table tiles; /* their corner is at 0, 0 */
};

struct layout layout_empty(void);
void layout_release(struct layout *layout);

/* The most detailed layout that fits. Each CPU of `root` is in exactly one tile, unless there is no room at
 * all. */
int layout_fit(struct layout *layout, const struct places *places, const struct place *root, int width,
               int height);
