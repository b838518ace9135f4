/* The machine in nested boxes, as lstopo draws it. */
#pragma once

#include "tui/export/drawing.h"

/* Shows the values that the readout holds now. Those on the metric's home level colour their boxes. */
int boxes_draw(struct drawing *drawing);
