/* The list from which a metric is picked. */
#pragma once

#include "tui/screens/keys.h"
#include "tui/screens/model.h"

struct picker {
    struct table matches; /* of size_t: positions in model.probes, the best first */
    size_t selected;
    size_t first_shown;
    struct rect rows; /* where they were last painted */
};

struct picker picker_empty(void);
void picker_release(struct picker *picker);

/* Lists the metrics whose name or description has the text, in any letter case. */
int picker_search(struct picker *picker, const struct model *model, const char *text);
/* Takes the keys that move and are no letters. A click on a row selects it and returns true. */
bool picker_move(struct picker *picker, struct input input);
/* NULL when nothing matches. */
const struct probe *picker_selected(const struct picker *picker, const struct model *model);
/* With each metric's value at `place`. */
void picker_paint(struct picker *picker, struct canvas *canvas, struct rect area, const struct model *model,
                  const struct place *place);
