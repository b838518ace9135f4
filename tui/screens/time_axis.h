/* Steps of time along a line, and the letters of the phases where they begin. */
#pragma once

#include "tui/screens/canvas.h"
#include "tui/screens/inquiry.h"

struct time_axis {
    const struct inquiry *inquiry;
    int64_t first, last; /* the steps in the outer columns, numbered as in struct timeline_position */
    int width;
};

/* Over all the time that there is. */
struct time_axis time_axis_whole(const struct inquiry *inquiry, int width);
/* Steps before the first are in column 0, and those after the last lie past the width. */
int time_axis_column(const struct time_axis *axis, int64_t step);
int time_axis_column_at(const struct time_axis *axis, uint64_t time_ns);

/* Fills the pen, which stands at `column`, with this symbol and with the letters of two or more phases. */
void time_axis_fill(struct pen *pen, const struct time_axis *axis, int column, enum style style,
                    wchar_t unicode, char ascii);
