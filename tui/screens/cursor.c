#include "tui/screens/cursor.h"

#include <limits.h>
#include <sys/param.h>

/* The tile from which arrows start: the place's own, the first inside it, or the merged cell that it is in.
 */
static const struct tile *tile_of(const struct layout *layout, const struct place *place) {
    const struct tile *before = NULL;

    TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
        if (place_holds(place, tile->place))
            return tile;
        if (tile->place < place)
            before = tile;
    }
    return before;
}

/* How far the title of `to` is from that of `from`, or LONG_MAX if it does not lie that way. */
static long distance(struct rect from, struct rect to, enum action action) {
    /* A line counts as this many columns, and the offset of left edges only breaks ties. */
    static const long line_columns = 64;
    static const long tie_breaks = 1 << 12;
    long gap = MAX(0, MAX(to.x - (from.x + from.width - 1), from.x - (to.x + to.width - 1)));
    long lines = action == ACTION_UP ? from.y - to.y : to.y - from.y;

    if (action == ACTION_LEFT || action == ACTION_RIGHT)
        return gap > 0 && (to.x > from.x) == (action == ACTION_RIGHT) ? labs(lines) * tie_breaks + gap
                                                                      : LONG_MAX;
    return lines > 0
               ? (lines * line_columns + (gap ? line_columns * 2 + gap : 0)) * tie_breaks + abs(to.x - from.x)
               : LONG_MAX;
}

static const struct place *neighbour(const struct layout *layout, const struct place *place,
                                     enum action action) {
    const struct tile *from = tile_of(layout, place);
    long least = LONG_MAX;

    if (!from)
        return place;
    if (place == layout->root && from->place != place)
        return from->place;
    const struct place *nearest = place;
    TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
        bool is_part = from->place == place ? tile->place == place : place_holds(place, tile->place);
        long far = is_part ? LONG_MAX : distance(from->rect, tile->rect, action);
        if (far < least) {
            least = far;
            nearest = tile->place;
        }
    }
    return nearest;
}

static void zoom_out(struct cursor *cursor) {
    cursor->zoomed = cursor->earlier_zooms[--cursor->zoom_count];
}

void cursor_select(struct cursor *cursor, const struct places *places, const struct place *place) {
    cursor->selected = table_position(&places->all, place);
    while (!place_holds(table_at(&places->all, cursor->zoomed), place))
        zoom_out(cursor);
}

void cursor_act(struct cursor *cursor, const struct places *places, const struct layout *layout,
                enum action action) {
    const struct place *place = table_at(&places->all, cursor->selected);
    const struct place *zoomed = table_at(&places->all, cursor->zoomed);

    if (action == ACTION_OPEN && place != zoomed && cursor->zoom_count < ZOOMS_MAX) {
        cursor->earlier_zooms[cursor->zoom_count++] = cursor->zoomed;
        cursor->zoomed = cursor->selected;
    } else if (action == ACTION_OPEN || action == ACTION_PAGE_DOWN) {
        place += place->child_count > 0;
    } else if (action == ACTION_BACK) {
        place = zoomed;
        if (cursor->zoom_count > 0)
            zoom_out(cursor);
    } else if (action == ACTION_PAGE_UP) {
        place = place_parent(place);
    } else if (action == ACTION_FIRST || action == ACTION_LAST) {
        place =
            places_leaf(places, zoomed->first_leaf + (action == ACTION_LAST ? zoomed->leaf_count - 1 : 0));
    } else {
        place = neighbour(layout, place, action);
    }
    cursor_select(cursor, places, place);
}

const struct place *cursor_place_at(const struct layout *layout, int x, int y) {
    const struct place *place = NULL;

    TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
        if (rect_holds(tile->rect, x, y))
            place = tile->place;
    }
    return place;
}
