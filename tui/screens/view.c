#include "tui/screens/view.h"

#include "tui/screens/bars.h"
#include "tui/screens/header.h"
#include "tui/screens/help.h"
#include "tui/screens/legend.h"
#include "tui/screens/map.h"
#include "tui/screens/memory.h"

/* The least height of the terminal at which each part is worth its lines. */
enum {
    HEIGHT_FOR_HEADER = 2,
    HEIGHT_FOR_KEYS = 3,
    HEIGHT_FOR_LEGEND = 6,
    HEIGHT_FOR_FILTER = 8,
    HEIGHT_FOR_STATUS = 10,
    HEIGHT_FOR_TABS = 12,
    HEIGHT_FOR_MEMORY = 20,
};

static void paint_map(struct canvas *canvas, struct rect area, struct screen *screen) {
    struct map_marks marks = { 0 };

    if (screen_is_on_map(screen))
        marks.selected = screen_selected(screen);
    else if (*screen->footprint_of.text)
        marks.footprint = &screen->footprint;
    screen->targets.map = area;
    map_paint(canvas, area, &screen->layout, &screen->model, marks);
}

static int paint_map_and_pane(struct canvas *canvas, struct rect area, struct screen *screen) {
    int legend_height = canvas->height >= HEIGHT_FOR_LEGEND ? LEGEND_HEIGHT : 0;
    int memory_height = canvas->height >= HEIGHT_FOR_MEMORY;
    int tabs_height = canvas->height >= HEIGHT_FOR_TABS;
    struct rect room = area;

    /* A hidden map keeps its layout, for the arrows. */
    room.height -= legend_height + memory_height + tabs_height;
    int r = screen_fit_map(screen, room);
    if (r < 0)
        return r;
    if (screen->split != SPLIT_PANE) {
        legend_paint(canvas, rect_take_top(&area, legend_height), screen);
        paint_map(canvas, rect_take_top(&area, screen->layout.height), screen);
        memory_paint(pen_at(canvas, rect_take_top(&area, memory_height), 0), &screen->model);
    }
    struct rect tabs = (screen->split == SPLIT_MAP ? rect_take_bottom : rect_take_top)(&area, tabs_height);
    bars_paint_tabs(pen_at(canvas, tabs, 0), screen);
    if (screen->split != SPLIT_MAP) {
        screen->targets.pane = area;
        pane_types[screen->view]->paint(screen->panes[screen->view], canvas, area);
    }
    return 0;
}

int view_paint(struct canvas *canvas, struct screen *screen) {
    struct rect area = { 0, 0, canvas->width, canvas->height };
    int height = canvas->height;

    screen->targets = (struct targets){ 0 };
    if (area.width == 0 || area.height == 0)
        return 0;
    bool has_keys = height >= HEIGHT_FOR_KEYS || screen->prompt.action != ACTION_NONE;
    bars_paint_keys(pen_at(canvas, rect_take_bottom(&area, has_keys), 0), screen);
    int header_height =
        height >= HEIGHT_FOR_FILTER && !screen->helping ? HEADER_HEIGHT : height >= HEIGHT_FOR_HEADER;
    header_paint(canvas, rect_take_top(&area, header_height), screen);
    if (screen->helping) {
        help_paint(canvas, area, screen);
        return 0;
    }
    bars_paint_status(pen_at(canvas, rect_take_bottom(&area, height >= HEIGHT_FOR_STATUS), 0), screen);
    if (screen->prompt.action != ACTION_PICK_METRIC)
        return paint_map_and_pane(canvas, area, screen);
    picker_paint(&screen->picker, canvas, area, &screen->model, screen_selected(screen));
    return 0;
}
