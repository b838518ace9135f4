/* How full each NUMA node is, on one line. Nodes without CPUs have no place on the map, but do here. */
#pragma once

#include "tui/screens/model.h"

void memory_paint(struct pen pen, const struct model *model);
