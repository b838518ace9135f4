#include "tui/screens/layout.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

enum {
    NO_FIT = INT_MAX / 2,
    FRAME_WIDTH = 2,
    CARD_HEIGHT = 4,
    CARD_WIDTH_MIN = 24,
    LINE_BAR_MIN = 4,
    ROW_GAP = 2,
    LABEL_WIDTH_WIDE = 28,
    CELL_LINE_STEP = 8,
};

/* One try at a layout. Functions that take `place_them` only measure without it. */
struct attempt {
    struct layout *layout;
    const struct places *places;
    const struct place *root;
    int width, height;
    int line_title_width;
    int error;
};

struct layout layout_empty(void) {
    return (struct layout){ .tiles = ARRAY_OF(struct tile) };
}

void layout_release(struct layout *layout) {
    table_release(&layout->tiles);
}

static void add_tile(struct attempt *attempt, enum tile_kind kind, const struct place *place,
                     struct rect rect, unsigned leaf_count) {
    struct tile *tile = table_append(&attempt->layout->tiles, 1);
    if (!tile) {
        attempt->error = -ENOMEM;
        return;
    }
    *tile = (struct tile){ kind, rect, place, leaf_count, attempt->line_title_width };
    attempt->layout->height = MAX(attempt->layout->height, rect.y + rect.height);
}

/* Nested boxes */

struct boxes {
    struct attempt *attempt;
    enum tile_kind leaf;
    bool named; /* a line has room for its top thread */
    bool flat;  /* nothing inside a last-level cache gets a box */
    int leaf_width;
};

static int box_height(const struct boxes *boxes, const struct place *place, int width, int *ret_columns);
static void place_box(const struct boxes *boxes, const struct place *place, struct rect rect);

/* Sets the children in equal columns from the top of `inside`, and returns the height that takes. */
static int flow_children(const struct boxes *boxes, const struct place *parent, struct rect inside,
                         int columns, bool place_them) {
    int width = inside.width / columns;
    int top = 0;
    int bottom = 0;
    int column = 0;

    PLACE_FOREACH_CHILD(child, parent) {
        int ignored = 0;
        int height = box_height(boxes, child, width, &ignored);
        if (top + height > boxes->attempt->height)
            return NO_FIT;
        if (place_them)
            place_box(boxes, child,
                      (struct rect){ inside.x + column * width, inside.y + top, width, height });
        bottom = MAX(bottom, top + height);
        column = (column + 1) % columns;
        if (column == 0)
            top = bottom;
    }
    return bottom;
}

static bool lists_cpus(const struct boxes *boxes, const struct place *place) {
    bool is_cache = false;

    for (unsigned i = 0; i < place->object_count; i++)
        is_cache |= hwloc_obj_type_is_cache(place->objects[i]->type);
    return boxes->flat && (is_cache || place->ends_row);
}

static int list_height(const struct boxes *boxes, const struct place *place, int width) {
    return width < boxes->leaf_width ? NO_FIT : howmany((int)place->leaf_count, width / boxes->leaf_width);
}

/* Down one column after another, so that the threads of a core stand together. */
static void list_cpus(const struct boxes *boxes, const struct place *place, struct rect inside) {
    int height = list_height(boxes, place, inside.width);
    int width = inside.width / howmany((int)place->leaf_count, height);

    for (int i = 0; i < (int)place->leaf_count; i++)
        add_tile(boxes->attempt, TILE_LINE,
                 places_leaf(boxes->attempt->places, place->first_leaf + (unsigned)i),
                 (struct rect){ inside.x + i / height * width, inside.y + i % height, width, 1 }, 1);
}

/* The least height at this width, with the fewest columns that reach it. */
static int box_height(const struct boxes *boxes, const struct place *place, int width, int *ret_columns) {
    if (place->child_count == 0)
        return width < boxes->leaf_width ? NO_FIT : boxes->leaf == TILE_CARD ? CARD_HEIGHT : 1;
    if (width < FRAME_WIDTH + place->title_width + GAUGE_WIDTH + 2)
        return NO_FIT;

    struct rect inside = { .width = width - FRAME_WIDTH };
    if (lists_cpus(boxes, place))
        return list_height(boxes, place, inside.width) + FRAME_WIDTH;
    int most = MIN((int)place->child_count, inside.width / boxes->leaf_width);
    int best = NO_FIT;
    for (int columns = 1; columns <= most; columns++) {
        int height = flow_children(boxes, place, inside, columns, false) + FRAME_WIDTH;
        if (height < best) {
            best = height;
            *ret_columns = columns;
        }
    }
    return best;
}

static void place_box(const struct boxes *boxes, const struct place *place, struct rect rect) {
    if (place->child_count == 0) {
        add_tile(boxes->attempt, boxes->leaf, place, rect, 1);
        return;
    }
    int columns = 1;
    box_height(boxes, place, rect.width, &columns);
    add_tile(boxes->attempt, TILE_BOX, place, rect, 0);
    struct rect inside = { rect.x + 1, rect.y + 1, rect.width - FRAME_WIDTH, 0 };
    if (lists_cpus(boxes, place))
        list_cpus(boxes, place, inside);
    else
        flow_children(boxes, place, inside, columns, true);
}

static bool try_box_form(struct boxes boxes) {
    struct attempt *attempt = boxes.attempt;
    const struct places *places = attempt->places;
    int title_width = 0;

    for (unsigned i = 0; i < attempt->root->leaf_count; i++)
        title_width = MAX(title_width, places_leaf(places, attempt->root->first_leaf + i)->title_width);
    attempt->line_title_width = title_width;
    int line_width =
        title_width + (boxes.named ? NAMED_BAR_MIN + THREAD_WIDTH_MIN : LINE_BAR_MIN) + VALUE_WIDTH + 3;
    boxes.leaf_width = boxes.leaf == TILE_CARD ? MAX(CARD_WIDTH_MIN, line_width) : line_width;
    if ((long)attempt->root->leaf_count > (long)(attempt->width / boxes.leaf_width) * attempt->height)
        return false;

    int columns = 0;
    int height = box_height(&boxes, attempt->root, attempt->width, &columns);
    if (height > attempt->height)
        return false;
    place_box(&boxes, attempt->root, (struct rect){ 0, 0, attempt->width, height });
    return true;
}

static bool try_boxes(struct attempt *attempt) {
    const struct boxes forms[] = {
        { .attempt = attempt, .leaf = TILE_CARD },
        { .attempt = attempt, .leaf = TILE_LINE, .named = true },
        { .attempt = attempt, .leaf = TILE_LINE },
        { .attempt = attempt, .leaf = TILE_LINE, .flat = true, .named = true },
        { .attempt = attempt, .leaf = TILE_LINE, .flat = true },
    };

    for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
        if (try_box_form(forms[i]))
            return true;
    return false;
}

/* Rows of cells */

struct rows {
    struct attempt *attempt;
    unsigned depth; /* places this deep make a row even if caches lie below them */
    enum tile_kind cell;
    int label_width;
    int columns;
};

/* The first row at or after `place`, or NULL. */
static const struct place *next_row(const struct rows *rows, const struct place *place) {
    const struct place *root = rows->attempt->root;

    while (place < root + root->size && !place->ends_row && !place->is_core && place->depth < rows->depth)
        place++;
    return place < root + root->size ? place : NULL;
}

#define ROW_FOREACH(row, rows)                                                                               \
    for (const struct place *(row) = next_row(rows, (rows)->attempt->root); (row);                           \
         (row) = next_row(rows, (row) + (row)->size))

static int cell_width(const struct rows *rows) {
    int numbered = rows->attempt->places->cpu_digits + 2;
    return rows->cell == TILE_CELL ? 1 : rows->cell == TILE_NUMBERED_CELL ? numbered : numbered + VALUE_WIDTH;
}

/* Sets a row's CPUs in `area`, those of one core together, and returns the lines that takes. */
static int flow_cells(const struct rows *rows, const struct place *row, struct rect area, bool place_them) {
    const struct places *places = rows->attempt->places;
    int width = cell_width(rows);
    int x = 0;
    int y = 0;

    for (const struct place *core = row; core < row + row->size; core += core->is_core ? core->size : 1) {
        if (!core->is_core)
            continue;
        int core_width = (int)core->leaf_count * width;
        if (core_width > area.width)
            return NO_FIT;
        if (x + core_width > area.width) {
            x = 0;
            y++;
        }
        for (unsigned i = 0; place_them && i < core->leaf_count; i++)
            add_tile(rows->attempt, rows->cell, places_leaf(places, core->first_leaf + i),
                     (struct rect){ area.x + x + (int)i * width, area.y + y, width, 1 }, 1);
        x += core_width + (core->leaf_count > 1);
    }
    return y + 1;
}

/* Sets the rows down one column after another, none higher than `height`. */
static bool flow_rows(const struct rows *rows, int height, bool place_them) {
    int step = (rows->attempt->width + ROW_GAP) / rows->columns;
    struct rect label = { 0, 0, rows->label_width, 1 };
    int column = 0;

    ROW_FOREACH(row, rows) {
        struct rect cells = { .width = step - ROW_GAP - label.width - 1 };
        int lines = flow_cells(rows, row, cells, false);
        if (label.y + lines > height) {
            label.x = ++column * step;
            label.y = 0;
        }
        if (lines > height || column == rows->columns)
            return false;
        if (place_them) {
            add_tile(rows->attempt, TILE_LABEL, row, label, 0);
            flow_cells(rows, row, (struct rect){ label.x + label.width + 1, label.y, cells.width, 0 }, true);
        }
        label.y += lines;
    }
    return true;
}

static bool try_columns(struct rows rows, int title_width) {
    const struct attempt *attempt = rows.attempt;
    char title[PLACE_TITLE_SIZE];

    rows.label_width = 0;
    ROW_FOREACH(row, &rows) {
        int length = place_address(attempt->places, row, title_width, title);
        rows.label_width = MAX(rows.label_width, length + 1 + VALUE_WIDTH);
    }
    for (rows.columns = 1; rows.columns * rows.label_width < attempt->width; rows.columns++) {
        if (!flow_rows(&rows, attempt->height, false))
            continue;
        /* The least height that fits makes the columns equally long. */
        int height = 1;
        while (!flow_rows(&rows, height, false))
            height++;
        return flow_rows(&rows, height, true);
    }
    return false;
}

static unsigned deepest_row(struct attempt *attempt) {
    struct rows rows = { .attempt = attempt, .depth = UINT_MAX };
    unsigned deepest = attempt->root->depth;

    ROW_FOREACH(row, &rows) {
        deepest = MAX(deepest, row->depth);
    }
    return deepest;
}

static bool try_rows(struct attempt *attempt) {
    struct rows rows = { .attempt = attempt };
    unsigned top = attempt->root->depth;
    unsigned deepest = deepest_row(attempt);

    if ((long)attempt->root->leaf_count > (long)attempt->width * attempt->height)
        return false;
    for (unsigned up = 0; up <= deepest - top; up++) {
        rows.depth = deepest - up;
        /* Values are not worth losing the caches for, and one row of bare cells needs no label. */
        enum tile_kind richest = up == 0 ? TILE_VALUED_CELL : TILE_NUMBERED_CELL;
        enum tile_kind barest = rows.depth > top || deepest == top ? TILE_CELL : TILE_NUMBERED_CELL;
        for (rows.cell = richest; rows.cell <= barest; rows.cell++)
            if (try_columns(rows, LABEL_WIDTH_WIDE) || try_columns(rows, 0))
                return true;
    }
    return false;
}

/* Bare cells */

static int cell_count(const struct attempt *attempt, const struct place *place) {
    return (int)howmany(place->leaf_count, attempt->layout->cpus_per_cell);
}

static void pour_cells(struct attempt *attempt, const struct place *place, struct rect area) {
    unsigned share = attempt->layout->cpus_per_cell;

    for (int i = 0; i < cell_count(attempt, place); i++) {
        unsigned before = (unsigned)i * share;
        add_tile(attempt, TILE_CELL, places_leaf(attempt->places, place->first_leaf + before),
                 (struct rect){ area.x + i % area.width, area.y + i / area.width, 1, 1 },
                 MIN(share, place->leaf_count - before));
    }
}

/* Starts a new line for each row, behind its name. */
static bool try_named_cells(const struct rows *rows) {
    struct attempt *attempt = rows->attempt;
    struct rect name = { .height = 1 };
    int height = 0;

    ROW_FOREACH(row, rows) {
        name.width = MAX(name.width, row->title_width + 1);
    }
    int width = (attempt->width - name.width) / CELL_LINE_STEP * CELL_LINE_STEP;
    if (width <= 0)
        return false;
    ROW_FOREACH(row, rows) {
        height += howmany(cell_count(attempt, row), width);
    }
    if (height > attempt->height)
        return false;
    ROW_FOREACH(row, rows) {
        add_tile(attempt, TILE_NAME, row, name, 0);
        pour_cells(attempt, row, (struct rect){ name.width, name.y, width, 0 });
        name.y = attempt->layout->height;
    }
    return true;
}

static void place_cells(struct attempt *attempt) {
    struct layout *layout = attempt->layout;
    const struct place *root = attempt->root;
    int width = attempt->width;

    /* Powers of two keep cores and caches whole on most machines. */
    while (cell_count(attempt, root) > width * attempt->height)
        layout->cpus_per_cell *= 2;
    layout->density = layout->cpus_per_cell > 1 ? DENSITY_AGGREGATES : DENSITY_CELLS;
    for (unsigned depth = deepest_row(attempt); depth > root->depth; depth--)
        if (try_named_cells(&(struct rows){ .attempt = attempt, .depth = depth }))
            return;
    if (cell_count(attempt, root) <= width / CELL_LINE_STEP * CELL_LINE_STEP * attempt->height)
        width -= width % CELL_LINE_STEP;
    pour_cells(attempt, root, (struct rect){ .width = width });
}

int layout_fit(struct layout *layout, const struct places *places, const struct place *root, int width,
               int height) {
    struct attempt attempt = {
        .layout = layout, .places = places, .root = root, .width = width, .height = height
    };

    table_truncate(&layout->tiles, 0);
    *layout = (struct layout){
        .root = root, .density = DENSITY_AGGREGATES, .cpus_per_cell = 1, .tiles = layout->tiles
    };
    if (width < 1 || height < 1)
        return 0;
    if (try_boxes(&attempt))
        layout->density = DENSITY_BOXES;
    else if (try_rows(&attempt))
        layout->density = DENSITY_ROWS;
    else
        place_cells(&attempt);
    return attempt.error;
}
