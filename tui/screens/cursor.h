/* The place that is selected on the map, and the one that the map is zoomed to. */
#pragma once

#include "tui/screens/keys.h"
#include "tui/screens/layout.h"

enum {
    ZOOMS_MAX = PLACE_OBJECTS_MAX /* each goes down a level at least */
};

/* Holds positions in places.all, so zeros are the whole machine. */
struct cursor {
    size_t selected;
    size_t zoomed;
    size_t zoom_count;
    size_t earlier_zooms[ZOOMS_MAX];
};

/* Takes the actions of SECTION_MOVES. Arrows go by `layout`, which is the zoomed place's. */
void cursor_act(struct cursor *cursor, const struct places *places, const struct layout *layout,
                enum action action);
/* Zooms out as far as it takes to show the place. */
void cursor_select(struct cursor *cursor, const struct places *places, const struct place *place);
/* The innermost place at that point of the layout, or NULL. */
const struct place *cursor_place_at(const struct layout *layout, int x, int y);
