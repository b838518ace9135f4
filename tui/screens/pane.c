#include "tui/screens/pane.h"

#include "tui/screens/detail.h"

const struct pane_type *const pane_types[] = {
    &detail_pane,
};
const size_t pane_type_count = ARRAY_SIZE(pane_types);
