/* What tells the user which keys there are and what the signs mean. */
#pragma once

#include "tui/screens/screen.h"

void help_paint(struct canvas *canvas, struct rect area, const struct screen *screen);
/* The bottom line: the keys, or what is being typed. */
void help_paint_key_bar(struct pen pen, const struct screen *screen);
