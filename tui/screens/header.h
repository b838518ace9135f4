/* The lines above the map: what is being measured, when and through which filter; and what is wrong. */
#pragma once

#include "tui/screens/screen.h"

enum {
    HEADER_HEIGHT = 2
};

void header_paint(struct canvas *canvas, struct rect area, struct screen *screen);

enum {
    NOTES_MAX = 2 + HEALTH_COUNT
};

/* All that the user should know of the measurement, the most pressing first. The status line has room for
 * one. */
struct notes {
    size_t count;
    struct reason lines[NOTES_MAX];
};

void header_notes(const struct screen *screen, struct notes *ret);
/* The first of this step's warnings in a few words, or "". */
void header_warning(const struct model *model, struct reason *ret);
