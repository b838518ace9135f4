/* The findings pane's state, shared by its keys and its painting. */
#pragma once

#include "tui/screens/inquiry.h"
#include "tui/screens/pane.h"

/* Its rows are the findings and then one for what was not checked, or else the phases. */
struct findings_view {
    struct pane_scene scene;
    bool lists_phases;
    uint64_t chosen; /* a row's identity; 0 selects whichever is first */
    int text_scroll;

    /* As last painted. */
    struct rect rows;
    size_t first_row;
    int text_height;
};

size_t findings_row_count(const struct findings_view *view);
size_t findings_selected_row(const struct findings_view *view);
/* NULL where that row is something else. */
const struct finding *findings_finding_at(const struct findings_view *view, size_t row);
const struct phase *findings_phase_at(const struct findings_view *view, size_t row);

void findings_paint(void *pane, struct canvas *canvas, struct rect area);
