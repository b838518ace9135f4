/* The lines above the map: what is being measured, through which filter, and what is wrong or missing. */
#pragma once

#include "tui/screens/screen.h"

enum {
    HEADER_HEIGHT = 3
};

void header_paint(struct canvas *canvas, struct rect area, const struct screen *screen);

enum {
    NOTES_MAX = 2 + HEALTH_COUNT
};

/* All that the user should know of the measurement, the most pressing first. The header has room for one. */
struct notes {
    size_t count;
    struct reason lines[NOTES_MAX];
};

void header_notes(const struct screen *screen, struct notes *ret);
