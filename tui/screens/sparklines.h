/* The past of a few metrics. It is kept for every place, so that selecting another reads nothing again. */
#pragma once

#include "tui/screens/model.h"
#include "tui/screens/pane.h"

enum {
    SPARKLINES_MAX = 3
};

struct sparklines {
    const struct pane_scene *scene;
    size_t count;
    const struct probe *probes[SPARKLINES_MAX]; /* the scene's */
    bool looks_back[SPARKLINES_MAX];            /* so one step alone does not give its value */
    struct model past;                          /* of the step being read */
};

void sparklines_release(struct sparklines *sparklines);
/* Sets the timeline's track. Call it when the epoch, filter or metric has changed; at first on zeros. */
int sparklines_start(struct sparklines *sparklines, const struct pane_scene *scene);
/* One line each, for the selected place, with the shown step at the right. */
void sparklines_paint(const struct sparklines *sparklines, struct canvas *canvas, struct rect area);
