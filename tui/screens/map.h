/* Paints the topology with the chosen metric. */
#pragma once

#include "tui/screens/layout.h"
#include "tui/screens/model.h"

/* What stands out on the map. Either may be NULL. */
struct map_marks {
    const struct place *selected;
    const struct cpulist *footprint;
};

/* `area` is the room that the layout was fitted to. */
void map_paint(struct canvas *canvas, struct rect area, const struct layout *layout,
               const struct model *model, struct map_marks marks);
