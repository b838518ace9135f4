#include "tui/screens/view.h"

#include <sys/param.h>

#include "tui/screens/header.h"
#include "tui/screens/help.h"
#include "tui/screens/map.h"
#include "tui/screens/rankings.h"

enum {
    RANKINGS_HEIGHT_MIN = 7,
    MAP_HEIGHT_MIN = 2, /* before the lesser lines of the header get any */
};

/* Cuts up to `height` lines off the top of `area`, leaving it at least `keep`. */
static struct rect take_top(struct rect *area, int height, int keep) {
    struct rect top = *area;

    top.height = MAX(0, MIN(height, area->height - keep));
    area->y += top.height;
    area->height -= top.height;
    return top;
}

/* The tables give way only where the map would otherwise have to merge CPUs. */
static int fit_map(struct screen *screen, struct rect room) {
    const struct places *places = &screen->model.places;

    if (room.width == screen->layout_room.width && room.height == screen->layout_room.height)
        return 0;
    int for_rankings = MIN(room.height / 2, MAX(RANKINGS_HEIGHT_MIN, room.height / 4));
    int r = layout_fit(&screen->layout, places, room.width, room.height - for_rankings);
    if (r >= 0 && screen->layout.density == DENSITY_AGGREGATES)
        r = layout_fit(&screen->layout, places, room.width, room.height);
    if (r >= 0)
        screen->layout_room = room;
    return r;
}

int view_paint(struct canvas *canvas, struct screen *screen) {
    struct rect area = { 0, 0, canvas->width, canvas->height };

    if (area.width == 0 || area.height == 0)
        return 0;
    if (area.height > MAP_HEIGHT_MIN || screen->prompt.action != ACTION_NONE) {
        help_paint_key_bar(pen_at(canvas, area, area.height - 1), screen);
        area.height--;
    }
    int header_height = area.height < HEADER_HEIGHT + MAP_LEGEND_HEIGHT + MAP_HEIGHT_MIN ? 1 : HEADER_HEIGHT;
    header_paint(canvas, take_top(&area, screen->helping ? 1 : header_height, 1), screen);
    if (screen->helping) {
        help_paint(canvas, area, screen);
        return 0;
    }

    struct rect legend = take_top(&area, MAP_LEGEND_HEIGHT, 1);
    int r = fit_map(screen, area);
    if (r < 0)
        return r;
    map_paint_legend(canvas, legend, &screen->layout, &screen->model);
    map_paint(canvas, take_top(&area, screen->layout.height, 0), &screen->layout, &screen->model);
    rankings_paint(canvas, area, &screen->model);
    return 0;
}
