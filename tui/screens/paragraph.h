/* Text that runs over several lines. */
#pragma once

#include "tui/screens/canvas.h"

/*
 * Paints untrusted bytes from `line` on, which may lie outside the area, and returns the next free line. An
 * area without height only measures.
 */
int paragraph_paint(struct canvas *canvas, struct rect area, int line, enum style style, const char *text);
