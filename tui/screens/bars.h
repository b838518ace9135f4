/* The single lines around the pane: its tabs, the status line and the key bar. */
#pragma once

#include "tui/screens/screen.h"

void bars_paint_tabs(struct pen pen, struct screen *screen);
/* The outcome of a key, why the selected value is missing, or what is wrong with the measurement. */
void bars_paint_status(struct pen pen, const struct screen *screen);
/* The keys that matter now, or what is being typed. */
void bars_paint_keys(struct pen pen, struct screen *screen);
