/* The lines that tell how to read the map. */
#pragma once

#include "tui/screens/screen.h"

enum {
    LEGEND_HEIGHT = 2
};

/* The metric's name and meaning, and its scale. */
void legend_paint(struct canvas *canvas, struct rect area, struct screen *screen);
