#include "tui/screens/pane.h"

const struct pane_type *const pane_types[] = {
    NULL,
};
const size_t pane_type_count = ARRAY_SIZE(pane_types);
