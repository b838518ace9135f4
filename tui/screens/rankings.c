#include "tui/screens/rankings.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tui/screens/cpu_text.h"

enum {
    ID_WIDTH = 8,
    NAME_WIDTH_MIN = 16,
    NAME_WIDTH_MAX = 72,
    WHERE_WIDTH_MIN = 9,
    SIDE_BY_SIDE_WIDTH = 170,
    TABLE_GAP = 2,
};

static const struct {
    const char *heading;
    int width;
} columns[COLUMN_COUNT] = {
    [COLUMN_RUN] = { "RUN ", 8 },
    [COLUMN_WAIT] = { "WAIT ", 8 },
    [COLUMN_WAIT_MAX] = { "MAX WAIT ", 10 },
    [COLUMN_SWITCHES] = { "SWITCH/s ", 9 },
    [COLUMN_IPC] = { "IPC ", 6 },
};

/* What fits of a table. Columns go from the right, whole, so that no number is ever cut. */
struct shape {
    int name_width; /* with the ids of a thread */
    bool has_tid;
    size_t column_count;
    bool has_where;
};

static struct shape shape_for(int width) {
    struct shape shape = { 0 };
    int left = width - ID_WIDTH - NAME_WIDTH_MIN;

    while (shape.column_count < COLUMN_COUNT && left >= columns[shape.column_count].width)
        left -= columns[shape.column_count++].width;
    shape.has_where = shape.column_count == COLUMN_COUNT && left >= WHERE_WIDTH_MIN;
    if (shape.has_where)
        left = (left - WHERE_WIDTH_MIN) * 2 / 3;
    shape.has_tid = left >= ID_WIDTH;
    shape.name_width = MIN(ID_WIDTH + NAME_WIDTH_MIN + left, NAME_WIDTH_MAX);
    return shape;
}

static void put_padded(struct pen *pen, int width, const char *text) {
    pen_format(pen, STYLE_HEADING, "%*s", width, text);
}

static void paint_heading(struct pen pen, struct shape shape, enum ranking_kind kind, size_t shown,
                          size_t total) {
    struct pen name = pen_take(&pen, shape.name_width);

    if (kind == RANKING_THREADS) {
        put_padded(&name, ID_WIDTH, "PID ");
        if (shape.has_tid)
            put_padded(&name, ID_WIDTH, "TID ");
    }
    pen_text(&name, STYLE_HEADING, kind == RANKING_THREADS ? "THREAD" : "CGROUP");
    if (shown < total)
        pen_format(&name, STYLE_HEADING, " %zu of %zu", shown, total);
    pen_fill(&name, STYLE_HEADING, L' ', ' ');
    for (size_t i = 0; i < shape.column_count; i++)
        put_padded(&pen, columns[i].width, columns[i].heading);
    if (shape.has_where)
        pen_text(&pen, STYLE_HEADING, " ON CPUS");
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
}

static void put_id(struct pen *pen, struct key key) {
    struct pen field = pen_take(pen, ID_WIDTH);
    if (key.type == KEY_NUMBER)
        pen_format(&field, STYLE_PLAIN, "%*" PRIu64, ID_WIDTH - 1, key.number);
}

static void paint_row(struct pen pen, struct shape shape, enum ranking_kind kind,
                      const struct ranking_row *row, const struct model *model) {
    struct pen name = pen_take(&pen, shape.name_width);
    char text[CPU_TEXT_SIZE];

    if (kind == RANKING_THREADS) {
        put_id(&name, row->process);
        if (shape.has_tid)
            put_id(&name, row->key);
    }
    if (row->key.type == KEY_TEXT)
        pen_tail(&name, STYLE_PLAIN, row->key.text);
    else
        pen_text(&name, STYLE_PLAIN, row->key.name ? row->key.name : "(none)");

    for (size_t i = 0; i < shape.column_count; i++) {
        struct pen field = pen_take(&pen, columns[i].width);
        pen_right(&field, value_present(row->values[i]) ? STYLE_PLAIN : STYLE_FAINT,
                  scale_format(&model->column_scales[i], row->values[i], text));
    }
    if (shape.has_where) {
        pen_skip(&pen, 1);
        pen_text(&pen, STYLE_PLAIN, cpu_text(row->cpus, pen_room(&pen), text));
    }
}

static void paint_ranking(struct canvas *canvas, struct rect area, enum ranking_kind kind,
                          const struct model *model) {
    const struct ranking *ranking = &model->rankings[kind];
    struct shape shape = shape_for(area.width);

    if (area.height < 2)
        return;
    size_t shown = MIN(ranking->rows.count, (size_t)area.height - 1);
    paint_heading(pen_at(canvas, area, 0), shape, kind, shown, ranking->total);
    for (size_t i = 0; i < shown; i++)
        paint_row(pen_at(canvas, area, (int)i + 1), shape, kind, table_at(&ranking->rows, i), model);
    if (shown == 0) {
        struct pen pen = pen_at(canvas, area, 1);
        pen_text(&pen, STYLE_FAINT,
                 model->frame ? "Nothing that the filter takes ran or waited in this interval."
                              : "Measuring the first interval...");
    }
}

void rankings_paint(struct canvas *canvas, struct rect area, const struct model *model) {
    struct rect threads = area;
    struct rect cgroups = area;

    if (area.width >= SIDE_BY_SIDE_WIDTH) {
        threads.width = cgroups.width = (area.width - TABLE_GAP) / 2;
        cgroups.x += area.width - cgroups.width;
    } else {
        cgroups.height = area.height < 4 ? 0 : MAX(2, area.height * 2 / 5);
        threads.height -= cgroups.height;
        cgroups.y += threads.height;
    }
    paint_ranking(canvas, threads, RANKING_THREADS, model);
    paint_ranking(canvas, cgroups, RANKING_CGROUPS, model);
}
