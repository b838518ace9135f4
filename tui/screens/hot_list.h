/* The functions that ran at a place, for the detail pane. */
#pragma once

#include "tui/screens/canvas.h"
#include "tui/screens/pane.h"

struct hot_list {
    struct query *query;
    struct table entries; /* the hottest first; none unless code is sampled */
};

int hot_list_init(struct hot_list *list);
void hot_list_release(struct hot_list *list);

int hot_list_update(struct hot_list *list, const struct moment *moment, const struct filter *filter);
void hot_list_paint(const struct hot_list *list, struct canvas *canvas, struct rect area);
