#include "tui/screens/map.h"

#include <string.h>
#include <sys/param.h>

enum {
    THREAD_WIDTH_MAX = 16
};

struct painter {
    struct canvas *canvas;
    const struct model *model;
    const struct place *root;
    struct map_marks marks;
    bool selected_has_tile;
    bool title_marks_selected; /* so the CPUs below it need not */
};

static enum style heat_style(unsigned level) {
    return (enum style)(STYLE_HEAT + level);
}

static enum style gauge_style(const struct model *model, const struct gauge *gauge) {
    return value_present(gauge->value) ? heat_style(scale_level(&model->chosen->scale, gauge->intensity))
                                       : STYLE_FAINT;
}

static void put_glyph(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    if (value_present(gauge->value))
        scale_put_heat(pen, scale_level(&model->chosen->scale, gauge->intensity));
    else
        pen_text(pen, STYLE_FAINT, gauge->value.quality == QUALITY_OFFLINE ? "x" : "-");
}

static void put_value(struct pen *pen, const struct model *model, const struct gauge *gauge) {
    char text[VALUE_TEXT_SIZE];
    struct pen field = pen_take(pen, VALUE_WIDTH);
    pen_right(&field, value_present(gauge->value) ? STYLE_STRONG : STYLE_FAINT,
              scale_format(&model->chosen->scale, gauge->value, text));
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
    const struct scale *scale = &model->chosen->scale;
    struct pen bar = pen_take(pen, pen_room(pen) - VALUE_WIDTH - 1);

    if (value_present(gauge->value))
        scale_put_meter(bar, scale_fill(scale, gauge->intensity), scale_level(scale, gauge->intensity));
    pen_skip(pen, 1);
    put_value(pen, model, gauge);
}

static bool is_lit(const struct painter *painter, const struct place *leaf) {
    return painter->marks.footprint && leaf->cpu >= 0 &&
           cpulist_has(painter->marks.footprint, (uint64_t)leaf->cpu);
}

/* A selected place without a tile of its own shows on the outermost tiles inside it. */
static bool is_selected(const struct painter *painter, const struct place *place) {
    const struct place *selected = painter->marks.selected;

    if (place == selected)
        return true;
    return selected && selected != painter->root && place_holds(selected, place) &&
           (place->cpu >= 0 ? !painter->title_marks_selected : !painter->selected_has_tile);
}

static void put_title(struct pen *pen, const struct painter *painter, const struct place *place, int width) {
    const struct gauge *gauge = model_gauge(painter->model, place);
    enum style style = place->offline || gauge->filtered_out ? STYLE_FAINT : STYLE_PLAIN;
    char title[PLACE_TITLE_SIZE];

    place_title(&painter->model->places, place, width, title);
    pen_text(pen, is_selected(painter, place) || is_lit(painter, place) ? STYLE_SELECTED : style, title);
}

/* The monitors that the configuration puts on this place's level, as many as fit. */
static void put_own_monitors(struct pen *pen, const struct model *model, const struct place *place) {
    TABLE_FOREACH(const struct probe, probe, &model->probes) {
        if (probe == model->chosen || !probe_is_placed_on(probe, place))
            continue;
        struct gauge gauge = model_read(model, probe, place);
        char text[VALUE_TEXT_SIZE];
        char unit[UNIT_TEXT_SIZE];
        probe_unit(probe, unit);
        scale_format(&probe->scale, gauge.value, text);
        int width = canvas_text_width(pen->canvas, probe->metric.name) + (int)strlen(text) +
                    canvas_text_width(pen->canvas, unit) + 3;
        if (width > pen_room(pen))
            continue;
        pen_format(pen, STYLE_FAINT, " %s ", probe->metric.name);
        pen_text(pen, STYLE_STRONG, text);
        pen_format(pen, STYLE_FAINT, "%s%s", unit, *unit ? " " : "");
    }
}

/* Draws all of a frame but the inside of its top line, and returns a pen for that. */
static struct pen paint_frame(const struct painter *painter, struct rect rect, const struct place *place) {
    enum style style = gauge_style(painter->model, model_gauge(painter->model, place));
    struct pen top = { 0 };

    for (int line = 0; line < rect.height; line++) {
        size_t part = line == 0 ? 0 : line < rect.height - 1 ? 1 : 2;
        struct pen pen = pen_at(painter->canvas, rect, line);
        pen_symbol(&pen, style, L"╭│╰"[part], "+|+"[part]);
        struct pen inside = pen_take(&pen, rect.width - 2);
        pen_symbol(&pen, style, L"╮│╯"[part], "+|+"[part]);
        if (part == 0)
            top = inside;
        if (part < 2)
            continue;
        put_own_monitors(&inside, painter->model, place);
        pen_fill(&inside, style, L'─', '-');
    }
    return top;
}

static void paint_box(const struct painter *painter, struct rect rect, const struct place *place) {
    const struct model *model = painter->model;
    const struct gauge *gauge = model_gauge(model, place);
    struct pen top = paint_frame(painter, rect, place);

    pen_skip(&top, 1);
    put_title(&top, painter, place, pen_room(&top) - GAUGE_WIDTH - 1);
    pen_skip(&top, 1);
    put_gauge(&top, model, gauge);
    pen_fill(&top, gauge_style(model, gauge), L'─', '-');
}

static void paint_card(const struct painter *painter, struct rect rect, const struct place *place) {
    const struct model *model = painter->model;
    const struct gauge *gauge = model_gauge(model, place);
    struct pen pen = paint_frame(painter, rect, place);
    struct rect inside = { rect.x + 2, rect.y + 1, rect.width - 4, rect.height - 2 };

    pen_skip(&pen, 1);
    put_title(&pen, painter, place, pen_room(&pen) - 1);
    pen_skip(&pen, 1);
    pen_fill(&pen, gauge_style(model, gauge), L'─', '-');
    pen = pen_at(painter->canvas, inside, 0);
    put_bar(&pen, model, gauge);
    pen = pen_at(painter->canvas, inside, 1);
    if (gauge->top_thread) {
        pen_text(&pen, STYLE_FAINT, "top: ");
        pen_text(&pen, STYLE_PLAIN, gauge->top_thread);
    }
}

static void paint_line(const struct painter *painter, struct rect rect, const struct tile *tile) {
    const struct gauge *gauge = model_gauge(painter->model, tile->place);
    struct pen pen = pen_at(painter->canvas, rect, 0);

    pen_skip(&pen, 1);
    struct pen title = pen_take(&pen, tile->title_width + 1);
    put_title(&title, painter, tile->place, tile->title_width);
    int name_width = MIN(pen_room(&pen) - VALUE_WIDTH - 1 - NAMED_BAR_MIN, THREAD_WIDTH_MAX);
    struct pen bar = pen_take(&pen, pen_room(&pen) - (name_width < THREAD_WIDTH_MIN ? 0 : name_width));
    put_bar(&bar, painter->model, gauge);
    if (gauge->top_thread && pen_room(&pen) > 0)
        pen_text(&pen, STYLE_PLAIN, gauge->top_thread);
}

static void paint_label(const struct painter *painter, struct rect rect, const struct tile *tile) {
    const struct place *place = tile->place;
    struct pen pen = pen_at(painter->canvas, rect, 0);
    struct pen title = pen_take(&pen, rect.width - (tile->kind == TILE_LABEL ? VALUE_WIDTH : 0));
    const struct gauge *gauge = model_gauge(painter->model, place);
    char text[PLACE_TITLE_SIZE];

    place_address(&painter->model->places, place, pen_room(&title) - 1, text);
    pen_text(&title, is_selected(painter, place) ? STYLE_SELECTED : gauge_style(painter->model, gauge), text);
    if (tile->kind == TILE_LABEL)
        put_value(&pen, painter->model, gauge);
}

static void paint_numbered_cell(const struct painter *painter, struct rect rect, const struct place *place) {
    struct pen pen = pen_at(painter->canvas, rect, 0);

    pen_format(&pen, is_selected(painter, place) || is_lit(painter, place) ? STYLE_SELECTED : STYLE_FAINT,
               "%*d", painter->model->places.cpu_digits, place->cpu);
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
    bool selected = false;
    bool lit = false;

    for (unsigned i = 0; i < tile->leaf_count; i++) {
        const struct place *leaf = places_leaf(&model->places, tile->place->first_leaf + i);
        const struct gauge *gauge = model_gauge(model, leaf);
        selected |= is_selected(painter, leaf);
        lit |= is_lit(painter, leaf);
        if (is_worse(&model->chosen->scale, gauge, worst))
            worst = gauge;
    }
    /* In reverse video a glyph would read as its opposite. */
    if (selected)
        pen_symbol(&pen, STYLE_SELECTED, L'◆', '*');
    else if (painter->marks.footprint && !lit)
        pen_symbol(&pen, STYLE_FAINT, L'·', '`');
    else
        put_glyph(&pen, model, worst);
}

static void find_selected(struct painter *painter, const struct layout *layout) {
    const struct place *selected = painter->marks.selected;

    TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
        painter->selected_has_tile |= tile->place == selected;
        painter->title_marks_selected |= tile->leaf_count == 0 && place_holds(selected, tile->place);
    }
}

void map_paint(struct canvas *canvas, struct rect area, const struct layout *layout,
               const struct model *model, struct map_marks marks) {
    struct painter painter = { .canvas = canvas, .model = model, .root = layout->root, .marks = marks };

    if (marks.selected)
        find_selected(&painter, layout);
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
        case TILE_NAME:
            paint_label(&painter, rect, tile);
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
