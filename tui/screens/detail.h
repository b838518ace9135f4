/* The pane about the place selected on the map: who ran there, its counters, its waits and its past. */
#pragma once

#include "tui/screens/pane.h"

extern const struct pane_type detail_pane;
