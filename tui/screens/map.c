#include "tui/screens/map.h"

struct painter {
    struct canvas *canvas;
    const struct model *model;
};

static enum style heat_style(unsigned level) {
    return (enum style)(STYLE_HEAT + level);
}

static enum style gauge_style(const struct model *model, const struct gauge *gauge) {
    return value_present(gauge->value) ? heat_style(scale_level(&model->scale, gauge->intensity))
                                       : STYLE_FAINT;
}

/* The glyph repeats the colour, for those who see none. */
static void put_heat(struct pen *pen, unsigned level) {
    pen_symbol(pen, heat_style(level), L"▁▂▃▄▅▆▇█"[level], "_.:=oO#@"[level]);
}

static void put_glyph(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    if (value_present(gauge->value))
        put_heat(pen, scale_level(&model->scale, gauge->intensity));
    else
        pen_text(pen, STYLE_FAINT, gauge->value.quality == QUALITY_OFFLINE ? "x" : "-");
}

static void put_value(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    char text[VALUE_TEXT_SIZE];
    struct pen field = pen_take(pen, VALUE_WIDTH);
    pen_right(&field, value_present(gauge->value) ? STYLE_STRONG : STYLE_FAINT,
              scale_format(&model->scale, gauge->value, text));
}

/* Takes GAUGE_WIDTH. */
static void put_gauge(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    put_value(pen, model, gauge);
    struct pen glyph = pen_take(pen, GAUGE_WIDTH - VALUE_WIDTH);
    if (value_present(gauge->value))
        put_glyph(&glyph, model, gauge);
}

/* Fills the pen's room with a bar and the value. */
static void put_bar(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    struct pen bar = pen_take(pen, pen_room(pen) - VALUE_WIDTH - 1);

    if (value_present(gauge->value)) {
        struct pen filled =
            pen_take(&bar, (int)(scale_fill(&model->scale, gauge->intensity) * pen_room(&bar) + 0.5));
        pen_fill(&filled, gauge_style(model, gauge), L'█', '#');
        pen_fill(&bar, STYLE_FAINT, L'·', '.');
    }
    pen_skip(pen, 1);
    put_value(pen, model, gauge);
}

static void put_title(struct pen *pen, const struct model *model, const struct place *place, int width) {
    const struct gauge *gauge = model_gauge(model, place);
    char title[PLACE_TITLE_SIZE];

    place_title(&model->places, place, width, title);
    pen_text(pen, place->offline || gauge->filtered_out ? STYLE_FAINT : STYLE_PLAIN, title);
}

/* Draws all of a frame but the inside of its top line, and returns a pen for that. */
static struct pen paint_frame(struct canvas *canvas, struct rect rect, enum style style) {
    struct pen top = { 0 };

    for (int line = 0; line < rect.height; line++) {
        size_t part = line == 0 ? 0 : line < rect.height - 1 ? 1 : 2;
        struct pen pen = pen_at(canvas, rect, line);
        pen_symbol(&pen, style, L"┌│└"[part], "+|+"[part]);
        struct pen inside = pen_take(&pen, rect.width - 2);
        pen_symbol(&pen, style, L"┐│┘"[part], "+|+"[part]);
        if (part == 0)
            top = inside;
        else if (part == 2)
            pen_fill(&inside, style, L'─', '-');
    }
    return top;
}

static void paint_box(const struct painter *painter, struct rect rect, const struct place *place) {
    const struct model *model = painter->model;
    const struct gauge *gauge = model_gauge(model, place);
    enum style style = gauge_style(model, gauge);
    struct pen top = paint_frame(painter->canvas, rect, style);

    pen_skip(&top, 1);
    put_title(&top, model, place, pen_room(&top) - GAUGE_WIDTH - 1);
    pen_skip(&top, 1);
    put_gauge(&top, model, gauge);
    pen_fill(&top, style, L'─', '-');
}

static void paint_card(const struct painter *painter, struct rect rect, const struct place *place) {
    const struct model *model = painter->model;
    const struct gauge *gauge = model_gauge(model, place);
    enum style style = gauge_style(model, gauge);
    struct pen pen = paint_frame(painter->canvas, rect, style);
    struct rect inside = { rect.x + 2, rect.y + 1, rect.width - 4, rect.height - 2 };

    pen_skip(&pen, 1);
    put_title(&pen, model, place, pen_room(&pen) - 1);
    pen_skip(&pen, 1);
    pen_fill(&pen, style, L'─', '-');
    pen = pen_at(painter->canvas, inside, 0);
    put_bar(&pen, model, gauge);
    pen = pen_at(painter->canvas, inside, 1);
    if (gauge->top_thread) {
        pen_text(&pen, STYLE_FAINT, "top: ");
        pen_text(&pen, STYLE_PLAIN, gauge->top_thread);
    }
}

static void paint_line(const struct painter *painter, struct rect rect, const struct tile *tile) {
    struct pen pen = pen_at(painter->canvas, rect, 0);

    pen_skip(&pen, 1);
    struct pen title = pen_take(&pen, tile->title_width + 1);
    put_title(&title, painter->model, tile->place, tile->title_width);
    put_bar(&pen, painter->model, model_gauge(painter->model, tile->place));
}

static void paint_label(const struct painter *painter, struct rect rect, const struct place *place) {
    struct pen pen = pen_at(painter->canvas, rect, 0);
    struct pen title = pen_take(&pen, rect.width - VALUE_WIDTH);
    const struct gauge *gauge = model_gauge(painter->model, place);
    char text[PLACE_TITLE_SIZE];

    place_address(&painter->model->places, place, pen_room(&title) - 1, text);
    pen_text(&title, gauge_style(painter->model, gauge), text);
    put_value(&pen, painter->model, gauge);
}

static void paint_numbered_cell(const struct painter *painter, struct rect rect, const struct place *place) {
    struct pen pen = pen_at(painter->canvas, rect, 0);

    pen_format(&pen, STYLE_FAINT, "%*d", painter->model->places.cpu_digits, place->cpu);
    put_glyph(&pen, painter->model, model_gauge(painter->model, place));
    if (pen_room(&pen) >= VALUE_WIDTH)
        put_value(&pen, painter->model, model_gauge(painter->model, place));
}

static bool is_worse(const struct scale *scale, const struct gauge *gauge, const struct gauge *than) {
    if (!value_present(gauge->value) || !value_present(than->value))
        return gauge->value.quality < than->value.quality;
    return scale->low_is_worst ? gauge->intensity < than->intensity : gauge->intensity > than->intensity;
}

static void paint_cell(const struct painter *painter, struct rect rect, const struct tile *tile) {
    const struct model *model = painter->model;
    const struct gauge *worst = model_gauge(model, tile->place);
    struct pen pen = pen_at(painter->canvas, rect, 0);

    for (unsigned i = 1; i < tile->leaf_count; i++) {
        const struct gauge *gauge =
            model_gauge(model, places_leaf(&model->places, tile->place->first_leaf + i));
        if (is_worse(&model->scale, gauge, worst))
            worst = gauge;
    }
    put_glyph(&pen, model, worst);
}

void map_paint(struct canvas *canvas, struct rect area, const struct layout *layout,
               const struct model *model) {
    const struct painter painter = { canvas, model };

    TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
        struct rect rect = tile->rect;
        rect.x += area.x;
        rect.y += area.y;
        switch (tile->kind) {
        case TILE_BOX:
            paint_box(&painter, rect, tile->place);
            break;
        case TILE_CARD:
            paint_card(&painter, rect, tile->place);
            break;
        case TILE_LINE:
            paint_line(&painter, rect, tile);
            break;
        case TILE_LABEL:
            paint_label(&painter, rect, tile->place);
            break;
        case TILE_VALUED_CELL:
        case TILE_NUMBERED_CELL:
            paint_numbered_cell(&painter, rect, tile->place);
            break;
        case TILE_CELL:
            paint_cell(&painter, rect, tile);
            break;
        }
    }
}

static void put_meaning(struct pen *pen, const struct layout *layout, const struct model *model) {
    const struct gauge *machine = model_gauge(model, places_root(&model->places));
    char text[VALUE_TEXT_SIZE];

    pen_format(pen, STYLE_HEADING, " %s ", model->metric.name);
    pen_skip(pen, 1);
    if (model->metric.missing) {
        pen_format(pen, STYLE_WARNING, "not measured: %s", model->metric.missing);
        return;
    }
    if (layout->density != DENSITY_BOXES) {
        pen_text(pen, STYLE_PLAIN, "machine ");
        pen_text(pen, STYLE_STRONG, scale_format(&model->scale, machine->value, text));
        pen_skip(pen, 1);
    }
    if (layout->cpus_per_cell > 1)
        pen_format(pen, STYLE_WARNING, "each cell is the %s of %u CPUs  ",
                   model->scale.low_is_worst ? "lowest" : "highest", layout->cpus_per_cell);
    else if (layout->density != DENSITY_BOXES)
        pen_text(pen, STYLE_PLAIN, "one cell per CPU  ");
    pen_text(pen, STYLE_FAINT, model->metric.help);
}

void map_paint_legend(struct canvas *canvas, struct rect area, const struct layout *layout,
                      const struct model *model) {
    struct pen pen = pen_at(canvas, area, 0);
    char text[VALUE_TEXT_SIZE];

    put_meaning(&pen, layout, model);
    pen = pen_at(canvas, area, 1);
    pen_text(&pen, STYLE_FAINT, "Scale ");
    for (unsigned level = 0; level < HEAT_LEVELS; level++) {
        put_heat(&pen, level);
        pen_format(&pen, STYLE_PLAIN, " %s%s ", scale_format_step(&model->scale, level, text),
                   level == HEAT_LEVELS - 1 ? "+" : "");
    }
    if (model->metric.unit == UNIT_NUMBER && model->scale.per_second && *model->metric.unit_label)
        pen_format(&pen, STYLE_FAINT, "%s ", model->metric.unit_label);
    pen_text(&pen, STYLE_FAINT, model->scale.caption);
}
