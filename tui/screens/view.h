/* Shares a canvas out among the parts of the dashboard. */
#pragma once

#include "tui/screens/screen.h"

/* Paints on a blank canvas of any size. */
int view_paint(struct canvas *canvas, struct screen *screen);
