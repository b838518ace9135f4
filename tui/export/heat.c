#include "tui/export/heat.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "lib/base/time.h"

enum {
    COLUMNS_MIN = 20,
    COLUMNS_MAX = 360,
    CELLS_MAX = 100000,
    LABELS_WIDTH = 190,
    MAP_WIDTH = PAGE_WIDTH - LABELS_WIDTH - 20,
    LABEL_HEIGHT = 12,
};

struct heat_column {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct heat_row {
    uint64_t metric;
    struct site site;
    char label[32];
    hwloc_obj_t object; /* set only while it is drawn, if the topology still has it */
    size_t position;    /* from the top, counting from 1 */
    size_t first_cell;  /* each cell knows the next; here and there, counting from 1 */
    size_t last_cell;
};

struct heat_cell {
    struct value value;
    size_t column;
    size_t next;
};

struct heat heat_empty(void) {
    return (struct heat){ ARRAY_OF(struct heat_column), TABLE_OF(struct heat_row, label),
                          ARRAY_OF(struct heat_cell) };
}

void heat_release(struct heat *heat) {
    table_release(&heat->columns);
    table_release(&heat->rows);
    table_release(&heat->cells);
}

uint64_t heat_columns_max(const struct readout *readout) {
    size_t rows = readout->metric_count * topology_count(readout->epoch->topology, HWLOC_OBJ_PU);
    return MAX(COLUMNS_MIN, MIN(COLUMNS_MAX, CELLS_MAX / rows));
}

static struct heat_cell *cell_at(const struct heat *heat, size_t number) {
    return number ? table_at(&heat->cells, number - 1) : NULL;
}

int heat_add(struct heat *heat, const struct readout *readout, const struct frame *sample) {
    TABLE_FOREACH(const struct readout_value, given, &readout->values) {
        struct heat_cell cell = { given->value, .column = heat->columns.count };
        char label[LABEL_SIZE];
        if (given->site.level != readout->metrics[given->metric].home)
            continue;
        struct heat_row *row =
            table_upsert(&heat->rows, &(struct heat_row){ given->metric, .site = given->site });
        if (!row || table_extend(&heat->cells, &cell, 1) < 0)
            return -ENOMEM;
        snprintf(row->label, sizeof(row->label), "%.31s",
                 given->object ? site_label(given->object, label) : cpu_label(given->site.anchor, label));
        *(row->last_cell ? &cell_at(heat, row->last_cell)->next : &row->first_cell) = heat->cells.count;
        row->last_cell = heat->cells.count;
    }
    return table_extend(&heat->columns, &(struct heat_column){ sample->start_ns, sample->end_ns }, 1);
}

unsigned heat_survey(const struct heat *heat, size_t metric, struct spread *spread) {
    unsigned qualities = 0;

    TABLE_FOREACH(const struct heat_row, row, &heat->rows) {
        for (const struct heat_cell *cell = cell_at(heat, row->metric == metric ? row->first_cell : 0); cell;
             cell = cell_at(heat, cell->next)) {
            qualities |= 1U << cell->value.quality;
            if (value_present(cell->value))
                spread_add(spread, cell->value.number);
        }
    }
    return qualities;
}

static double x_at(const struct extent *extent, uint64_t time_ns) {
    double share =
        (double)saturating_sub(time_ns, extent->start_ns) / (double)MAX(1, extent->end_ns - extent->start_ns);
    return LABELS_WIDTH + round(MAP_WIDTH * fmin(share, 1));
}

/* Neighbours of one shade become one rectangle. Where there is no value, the background shows. */
static void draw_cells(const struct heat *heat, const struct drawing *drawing, const struct heat_row *row,
                       struct rectangle run) {
    unsigned run_shade = 0;
    char fill[FILL_SIZE];

    for (const struct heat_cell *cell = cell_at(heat, row->first_cell); cell;
         cell = cell_at(heat, cell->next)) {
        const struct heat_column *column = table_at(&heat->columns, cell->column);
        if (!value_present(cell->value))
            continue;
        unsigned shade = palette_shade(&drawing->palette, cell->value.number);
        double x = x_at(&drawing->export->extent, column->start_ns);
        if (shade != run_shade || x > run.x + run.width) {
            if (run.width > 0)
                draw_rectangle(drawing->stream, run, shade_fill(run_shade, fill), NULL, NULL);
            run.x = x;
            run_shade = shade;
        }
        run.width = x_at(&drawing->export->extent, column->end_ns) - run.x;
    }
    if (run.width > 0)
        draw_rectangle(drawing->stream, run, shade_fill(run_shade, fill), NULL, NULL);
}

static double tick_seconds(double length_s) {
    static const double clock_steps[] = { 15,   30,   60,   120,   300,   600,  900,
                                          1800, 3600, 7200, 10800, 21600, 43200 };
    double least = length_s / 10;

    for (size_t i = 0; least > 10 && i < ARRAY_SIZE(clock_steps); i++)
        if (clock_steps[i] >= least)
            return clock_steps[i];
    return least > 10 ? 86400 * fmax(1, round_step(least / 86400)) : round_step(least);
}

static void draw_time_axis(struct drawing *drawing) {
    const struct extent *extent = &drawing->export->extent;
    uint64_t length_ns = MAX(extent->end_ns - extent->start_ns, NS_PER_US);
    uint64_t step_ns = (uint64_t)llround(tick_seconds(ns_to_seconds(length_ns)) * 1e9);
    char label[LABEL_SIZE];

    for (uint64_t tick = 0; tick <= length_ns / step_ns; tick++) {
        double x = x_at(extent, extent->start_ns + tick * step_ns);
        draw_rectangle(drawing->stream, (struct rectangle){ x, drawing->y, 1, 5 }, "#555", NULL, NULL);
        draw_text(drawing->stream, x, drawing->y + 17, "middle", "%s",
                  duration_label(ns_to_seconds(tick * step_ns), label));
    }
    draw_text(drawing->stream, LABELS_WIDTH + MAP_WIDTH / 2.0, drawing->y + 34, "middle faint",
              "time since %s", pairs_get(&drawing->export->about, "start"));
    drawing->y += 2 * LINE_HEIGHT;
}

/* Returns how many rows the metric has. Objects that have gone come last. */
static size_t place_rows(struct heat *heat, const struct drawing *drawing) {
    size_t count = 0;

    TABLE_FOREACH(const struct readout_value, given, &drawing->export->readout.values) {
        struct heat_row *row =
            table_find(&heat->rows, &(struct heat_row){ given->metric, .site = given->site });
        if (row && row->metric == drawing->index) {
            row->object = given->object;
            row->position = ++count;
        }
    }
    TABLE_FOREACH(struct heat_row, row, &heat->rows)
        if (row->metric == drawing->index && !row->position)
            row->position = ++count;
    return count;
}

/* The level that divides the machine most finely, while leaving room for its labels. */
static hwloc_obj_type_t band_level(const struct drawing *drawing, size_t rows, double height) {
    const struct topology *topology = drawing->export->readout.epoch->topology;
    const hwloc_obj_type_t candidates[] = { HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                            last_cache_level(topology) };
    hwloc_obj_type_t best = HWLOC_OBJ_MACHINE;

    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        unsigned count = topology_count(topology, candidates[i]);
        if (count > topology_count(topology, best) && count < rows && height / count >= 2 * LABEL_HEIGHT &&
            drawing->metric->home != HWLOC_OBJ_NUMANODE)
            best = candidates[i];
    }
    return best;
}

static int compare_positions(const void *left, const void *right, void *context) {
    const struct heat_row *a = left;
    const struct heat_row *b = right;

    (void)context;
    return (a->position > b->position) - (a->position < b->position);
}

void heat_draw(struct heat *heat, struct drawing *drawing) {
    size_t count = place_rows(heat, drawing);
    double row_height = fmax(2, fmin(24, floor(900.0 / (double)MAX(count, 1))));
    struct rectangle map = { LABELS_WIDTH, drawing->y, MAP_WIDTH, row_height * (double)count };
    hwloc_obj_type_t level = band_level(drawing, count, map.height);
    size_t label_stride = (size_t)exp2(ceil(log2(fmax(1, LABEL_HEIGHT / row_height))));
    hwloc_obj_t last_band = NULL;

    draw_rectangle(drawing->stream, map, FILL_MISSING, NULL, NULL);
    table_sort(&heat->rows, compare_positions, NULL);
    TABLE_FOREACH(const struct heat_row, row, &heat->rows) {
        char label[LABEL_SIZE];
        if (row->metric != drawing->index)
            continue;
        double y = map.y + row_height * (double)(row->position - 1);
        draw_cells(heat, drawing, row, (struct rectangle){ 0, y, 0, row_height });
        if ((row->position - 1) % label_stride == 0)
            draw_text(drawing->stream, map.x - 5, y + row_height / 2 + 4, "end", "%s", row->label);

        hwloc_obj_t band = row->object && level != HWLOC_OBJ_MACHINE
                               ? topology_object_of(drawing->export->readout.epoch->topology, level,
                                                    (uint64_t)hwloc_bitmap_first(row->object->cpuset))
                               : NULL;
        if (band != last_band) {
            draw_rectangle(drawing->stream, (struct rectangle){ 0, y, 100, 1 }, "#555", NULL, NULL);
            draw_rectangle(drawing->stream, (struct rectangle){ map.x, y, map.width, 1 }, "#fff", NULL, NULL);
            draw_text(drawing->stream, 0, y + LABEL_HEIGHT + 1, "strong", "%s",
                      band ? site_label(band, label) : "Offline");
        }
        last_band = band;
    }
    draw_rectangle(drawing->stream, map, "none", "box", NULL);
    drawing->y += map.height;
    draw_time_axis(drawing);
}
