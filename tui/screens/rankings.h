/* Paints the tables of the top threads and cgroups. */
#pragma once

#include "tui/screens/model.h"

void rankings_paint(struct canvas *canvas, struct rect area, const struct model *model);
