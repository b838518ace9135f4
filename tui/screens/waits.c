#include "tui/screens/waits.h"

#include <math.h>
#include <sys/param.h>

#include "lib/frame/histogram.h"

enum {
    MICROSECOND_SHIFT = 10,
    DOUBLINGS_PER_THOUSAND = 10,
    EIGHTHS = 8,
    COLUMN_WIDTH_MAX = 3,
};

static unsigned column_of(uint64_t bucket) {
    unsigned column = 0;
    for (uint64_t us = histogram_bucket_start((unsigned)bucket) >> MICROSECOND_SHIFT; us > 0; us /= 2)
        column++;
    return MIN(column, WAITS_COLUMNS - 1);
}

void waits_count(struct waits *waits, const struct frame *frame, const struct filter *filter) {
    *waits = (struct waits){ 0 };
    TABLE_FOREACH(const struct wait_row, row, &frame->waits) {
        if (row->bucket >= HISTOGRAM_BUCKETS || !filter_takes_cpu(filter, row->cpu) ||
            !filter_takes_thread(filter, frame_thread(frame, row->thread)) ||
            !filter_takes_cgroup(filter, frame_name(frame, row->cgroup)))
            continue;
        waits->counts[column_of(row->bucket)] += row->count;
        waits->total += row->count;
    }
}

static void paint_axis(struct pen pen, int column_width) {
    static const char *const labels[] = { "1us", "1ms", "1s" };
    int left = pen.x;

    for (int i = 0; i < (int)ARRAY_SIZE(labels); i++) {
        struct pen line = pen_take(&pen, left + (1 + i * DOUBLINGS_PER_THOUSAND) * column_width - 1 - pen.x);
        pen_fill(&line, STYLE_FAINT, L'─', '-');
        pen_text(&pen, STYLE_FAINT, labels[i]);
    }
}

void waits_paint(const struct waits *waits, struct canvas *canvas, struct rect area) {
    int column_width = MAX(1, MIN(area.width / WAITS_COLUMNS, COLUMN_WIDTH_MAX));
    uint64_t most = 1;

    paint_axis(pen_at(canvas, rect_take_bottom(&area, 1), 0), column_width);
    for (size_t i = 0; i < WAITS_COLUMNS; i++)
        most = MAX(most, waits->counts[i]);
    for (int line = 0; line < area.height; line++) {
        struct pen pen = pen_at(canvas, area, area.height - 1 - line);
        for (unsigned i = 0; i < WAITS_COLUMNS; i++) {
            /* Rounded up, since the rare long waits are the ones that matter. */
            int eighths =
                (int)ceil((double)waits->counts[i] / (double)most * area.height * EIGHTHS) - line * EIGHTHS;
            struct pen bar = pen_take(&pen, column_width);
            int glyph = MIN(eighths, EIGHTHS) - 1;
            if (eighths > 0)
                pen_fill(&bar, (enum style)(STYLE_HEAT + i * HEAT_LEVELS / WAITS_COLUMNS), L"▁▂▃▄▅▆▇█"[glyph],
                         "__..::##"[glyph]);
        }
    }
}
