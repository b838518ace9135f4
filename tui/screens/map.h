/* Paints the topology with the chosen metric. */
#pragma once

#include "tui/screens/layout.h"
#include "tui/screens/model.h"

enum {
    MAP_LEGEND_HEIGHT = 2
};

/* `area` is the room that the layout was fitted to. */
void map_paint(struct canvas *canvas, struct rect area, const struct layout *layout,
               const struct model *model);
/* The metric's name and meaning, and its scale. */
void map_paint_legend(struct canvas *canvas, struct rect area, const struct layout *layout,
                      const struct model *model);
