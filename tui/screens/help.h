/* The page that tells which keys there are and what the signs mean. */
#pragma once

#include "tui/screens/screen.h"

/* Also keeps screen->help_scroll within the page. */
void help_paint(struct canvas *canvas, struct rect area, struct screen *screen);
