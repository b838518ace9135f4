#include "tui/screens/legend.h"

#include <string.h>

#include "tui/screens/cpu_text.h"

enum {
    TITLE_WIDTH = 28,
    CPUS_WIDTH = 16,
    EVERY_STEP_WIDTH = 70,
};

static void put_footprint(struct pen *pen, const struct screen *screen) {
    char text[CPU_TEXT_SIZE];

    pen_text(pen, STYLE_SELECTED, "Lit:");
    pen_format(pen, STYLE_STRONG, " %s", cpu_phrase(&screen->footprint, CPUS_WIDTH, text));
    if (!screen->selects_tasks)
        return;
    pen_text(pen, STYLE_PLAIN, pane_types[screen->view]->place ? ", where it hit " : ", used by ");
    pen_tail(pen, STYLE_PLAIN, screen->footprint_of.text);
}

static void paint_meaning(struct pen pen, struct screen *screen) {
    static const char per_cpu[] = "; one bar per CPU";
    const struct model *model = &screen->model;
    const struct probe *probe = model->chosen;
    const struct layout *layout = &screen->layout;
    struct pen from = pen;
    char text[PLACE_TITLE_SIZE];

    pen_format(&pen, STYLE_HEADING, " %s ", probe->metric.name);
    screen_add_button(screen, from, pen, binding_of(ACTION_PICK_METRIC)->keys[0]);
    pen_skip(&pen, 1);
    if (probe->metric.missing) {
        pen_format(&pen, STYLE_WARNING, "not measured: %s", probe->metric.missing);
        return;
    }
    if (layout->density != DENSITY_BOXES || screen->cursor.zoomed) {
        place_address(&model->places, layout->root, screen->cursor.zoomed ? TITLE_WIDTH : 0, text);
        pen_format(&pen, STYLE_PLAIN, "%s%s ", screen->cursor.zoomed ? "Zoomed to " : "", text);
        pen_text(&pen, STYLE_STRONG,
                 scale_format(&probe->scale, model_gauge(model, layout->root)->value, text));
        pen_skip(&pen, 1);
    }
    if (layout->cpus_per_cell > 1)
        pen_format(&pen, STYLE_WARNING, "each bar: the %s of %u CPUs  ",
                   probe->scale.low_is_worst ? "lowest" : "highest", layout->cpus_per_cell);
    if (*screen->footprint_of.text && !screen_is_on_map(screen)) {
        put_footprint(&pen, screen);
        return;
    }
    if (probe->monitor && probe->monitor->placed && probe->monitor->level.kind == DIMENSION_LEVEL)
        pen_format(&pen, STYLE_PLAIN, "one value per %s  ", level_name(probe->monitor->level.level));
    if (layout->cpus_per_cell == 1 || canvas_text_width(pen.canvas, probe->metric.help) <= pen_room(&pen))
        pen_text(&pen, STYLE_FAINT, probe->metric.help);
    if (layout->density != DENSITY_BOXES && layout->cpus_per_cell == 1 &&
        pen_room(&pen) >= (int)strlen(per_cpu))
        pen_text(&pen, STYLE_FAINT, per_cpu);
}

static void paint_scale(struct pen pen, const struct probe *probe) {
    const struct scale *scale = &probe->scale;
    char text[VALUE_TEXT_SIZE];
    bool is_brief = pen_room(&pen) < EVERY_STEP_WIDTH;

    pen_text(&pen, STYLE_FAINT, "Scale ");
    for (unsigned level = 0; level < HEAT_LEVELS; level++) {
        bool is_last = level == HEAT_LEVELS - 1;
        scale_put_heat(&pen, level);
        if (is_brief && level > 0 && !is_last)
            continue;
        pen_format(&pen, STYLE_PLAIN, " %s%s%s ", is_last && scale->low_is_worst ? "<" : "",
                   scale_format_step(scale, level, text), is_last && !scale->low_is_worst ? "+" : "");
    }
    if (scale->per_second && probe->metric.unit == UNIT_NUMBER && *probe->metric.unit_label)
        pen_format(&pen, STYLE_FAINT, "%s ", probe->metric.unit_label);
    pen_text(&pen, STYLE_FAINT, scale->caption);
}

void legend_paint(struct canvas *canvas, struct rect area, struct screen *screen) {
    paint_meaning(pen_at(canvas, area, 0), screen);
    paint_scale(pen_at(canvas, area, 1), screen->model.chosen);
}
