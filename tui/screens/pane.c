#include "tui/screens/pane.h"

#include "tui/screens/detail.h"
#include "tui/screens/panes/panes.h"

const struct pane_type *const pane_types[] = {
    &detail_pane, &processes_pane,  &cgroups_pane,  &contention_pane,
    &heat_pane,   &migrations_pane, &findings_pane, &wakeups_pane,
};
const size_t pane_type_count = ARRAY_SIZE(pane_types);
