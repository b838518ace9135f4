/* The views that are linked to the map. */
#pragma once

#include "tui/screens/pane.h"

extern const struct pane_type cgroups_pane;
extern const struct pane_type processes_pane;
extern const struct pane_type contention_pane;
extern const struct pane_type heat_pane;
extern const struct pane_type migrations_pane;
extern const struct pane_type findings_pane;
extern const struct pane_type wakeups_pane;
