#include "tui/screens/time_axis.h"

#include <sys/param.h>

struct time_axis time_axis_whole(const struct inquiry *inquiry, int width) {
    return (struct time_axis){ inquiry, 0, (int64_t)timeline_position(inquiry->timeline).steps - 1, width };
}

int time_axis_column(const struct time_axis *axis, int64_t step) {
    if (step >= axis->last)
        return axis->width - (step == axis->last);
    return step <= axis->first ? 0
                               : (int)((step - axis->first) * (axis->width - 1) / (axis->last - axis->first));
}

int time_axis_column_at(const struct time_axis *axis, uint64_t time_ns) {
    return time_axis_column(axis, (int64_t)timeline_step_at(axis->inquiry->timeline, time_ns));
}

void time_axis_fill(struct pen *pen, const struct time_axis *axis, int column, enum style style,
                    wchar_t unicode, char ascii) {
    size_t count = inquiry_phase_count(axis->inquiry);

    for (size_t next = count > 1 ? 0 : count; pen_room(pen) > 0; column++) {
        char letter = '\0';
        /* Of several that begin in one column, the last is the one that goes on from it. */
        for (; next < count; next++) {
            const struct phase *phase = phases_at(axis->inquiry->phases, next);
            int begins = time_axis_column_at(axis, phase->start_ns);
            if (begins > column)
                break;
            if (begins == column && phase->kind)
                letter = *phase->label;
        }
        if (letter)
            pen_symbol(pen, style == STYLE_HEADING ? style : STYLE_STRONG, (wchar_t)letter, letter);
        else
            pen_symbol(pen, style, unicode, ascii);
    }
}
