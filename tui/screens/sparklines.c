#include "tui/screens/sparklines.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

enum {
    STEPS_MAX = 240,
    NAME_WIDTH = 17,
    PEAK_WIDTH = VALUE_WIDTH + 5,
    PEAK_NEEDS_WIDTH = 40,
};

void sparklines_release(struct sparklines *sparklines) {
    model_release(&sparklines->past);
}

static int probe_past(struct sparklines *sparklines, const struct epoch *epoch) {
    struct reason why;

    int r = model_reset(&sparklines->past, epoch, sparklines->scene->model->step_ns);
    for (size_t i = 0; r >= 0 && i < sparklines->count; i++) {
        r = model_add_probe(&sparklines->past, sparklines->probes[i]->metric.name, &why);
        r = r == -ENOENT ? 0 : r;
    }
    return r;
}

/* Another epoch may have other places. */
static const struct place *same_place(const struct places *in, const struct places *of,
                                      const struct place *place) {
    size_t position = table_position(&of->all, place);
    const struct place *same = position < in->all.count ? table_at(&in->all, position) : NULL;

    if (position == 0)
        return same;
    bool matches = same && same->leaf_count == place->leaf_count && same->depth == place->depth &&
                   places_leaf(in, same->first_leaf)->cpu == places_leaf(of, place->first_leaf)->cpu;
    return matches ? same : NULL;
}

/* A row holds a float for each metric and place: the value, or NAN. */
static int summarise(const struct moment *moment, void *row, void *context) {
    struct sparklines *sparklines = context;
    const struct places *places = sparklines->scene->places;
    const struct model *past = sparklines->scene->model;
    float *number = row;
    int r = 0;

    /* The map has already summed the step that it shows. */
    if (moment->epoch != past->epoch || moment->frame != past->frame || moment->end_ns != past->sampled_ns) {
        past = &sparklines->past;
        r = moment->epoch == past->epoch ? 0 : probe_past(sparklines, moment->epoch);
        if (r >= 0)
            r = model_set_frame(&sparklines->past, moment->frame);
    }
    for (size_t i = 0; r >= 0 && i < sparklines->count; i++) {
        const struct probe *probe = model_probe(past, sparklines->probes[i]->metric.name);
        TABLE_FOREACH(const struct place, place, &places->all) {
            const struct place *same = probe ? same_place(&past->places, places, place) : NULL;
            struct gauge gauge = same ? model_read(past, probe, same) : (struct gauge){ 0 };
            *number++ = same && value_present(gauge.value) ? (float)gauge.value.number : NAN;
        }
    }
    return r;
}

static int add_line(struct sparklines *sparklines, const struct probe *probe) {
    const struct model *model = sparklines->scene->model;
    struct reason why;

    for (size_t i = 0; i < sparklines->count; i++)
        if (sparklines->probes[i] == probe)
            return 0;
    if (!probe || sparklines->count == SPARKLINES_MAX)
        return 0;
    int r = model_reset(&sparklines->past, model->epoch, model->step_ns);
    if (r >= 0)
        r = model_add_probe(&sparklines->past, probe->metric.name, &why);
    sparklines->looks_back[sparklines->count] = r >= 0 && evaluator_memory_s(sparklines->past.evaluator) > 0;
    sparklines->probes[sparklines->count++] = probe;
    return r;
}

int sparklines_start(struct sparklines *sparklines, const struct pane_scene *scene) {
    static const char *const usual[] = { "busy", "wait_s", "switches" };

    sparklines_release(sparklines);
    *sparklines = (struct sparklines){ .scene = scene, .past = model_empty(scene->monitors, scene->filter) };
    int r = add_line(sparklines, scene->model->chosen);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(usual); i++)
        r = add_line(sparklines, model_probe(scene->model, usual[i]));
    sparklines->past.epoch = NULL;
    return r < 0 ? r
                 : timeline_set_track(scene->timeline, (struct track){ sizeof(float) * sparklines->count *
                                                                           scene->places->all.count,
                                                                       STEPS_MAX, summarise, sparklines });
}

/* NAN unless there was a value. */
static double number_at(const struct sparklines *sparklines, size_t line, int age,
                        enum past_state *ret_state) {
    const struct pane_scene *scene = sparklines->scene;
    size_t column = line * scene->places->all.count + table_position(&scene->places->all, scene->place);
    const void *row = NULL;

    *ret_state = timeline_past(scene->timeline, (size_t)age, &row);
    return row ? ((const float *)row)[column] : NAN;
}

static double find_peak(const struct sparklines *sparklines, size_t line, int steps) {
    enum past_state state = PAST_OUTSIDE;
    double peak = NAN;

    for (int age = 0; age < MIN(steps, STEPS_MAX); age++)
        peak = fmax(peak, number_at(sparklines, line, age, &state));
    return peak;
}

/* The colour is the map's. Where that goes by powers of ten, heights go by the peak, or few changes would
 * show. */
static void put_past(struct pen pen, const struct sparklines *sparklines, size_t line, double peak) {
    const struct pane_scene *scene = sparklines->scene;
    const struct scale *scale = &sparklines->probes[line]->scale;
    double cpus = scale->per_cpu ? MAX(1, model_shown_cpus(scene->model, scene->place)) : 1;

    pen_skip(&pen, pen_room(&pen) - STEPS_MAX);
    while (pen_room(&pen) > 0) {
        enum past_state state = PAST_OUTSIDE;
        double number = number_at(sparklines, line, pen_room(&pen) - 1, &state);
        double height = scale->full > scale->empty ? scale_fill(scale, number / cpus)
                        : number > 0               ? number / peak
                                                   : 0;
        if (!isnan(number))
            scale_put_column(&pen, scale_level(scale, number / cpus),
                             (unsigned)lround(fmin(height, 1) * (HEAT_LEVELS - 2)));
        else if (state == PAST_KNOWN || state == PAST_GAP)
            pen_symbol(&pen, STYLE_FAINT, L'-', '-');
        else
            pen_symbol(&pen, STYLE_FAINT, L'·', ' ');
    }
}

void sparklines_paint(const struct sparklines *sparklines, struct canvas *canvas, struct rect area) {
    const struct pane_scene *scene = sparklines->scene;
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < sparklines->count; i++) {
        const struct probe *probe = sparklines->probes[i];
        struct pen pen = pen_at(canvas, area, (int)i);
        struct pen name = pen_take(
            &pen, MAX(NAME_WIDTH, canvas_text_width(canvas, sparklines->probes[0]->metric.name) + 6));
        struct pen past = pen_take(&pen, pen_room(&pen) - VALUE_WIDTH - 1 -
                                             (pen_room(&pen) >= PEAK_NEEDS_WIDTH ? PEAK_WIDTH : 0));

        pen_text(&name, STYLE_FAINT, "Past ");
        pen_text(&name, STYLE_PLAIN, probe->metric.name);
        double peak = sparklines->looks_back[i] ? NAN : find_peak(sparklines, i, pen_room(&past));
        if (sparklines->looks_back[i])
            pen_text(&past, STYLE_FAINT, "not drawn: it looks back in time itself");
        else
            put_past(past, sparklines, i, peak);
        struct pen now = pen_take(&pen, VALUE_WIDTH + 1);
        pen_right(&now, STYLE_STRONG,
                  scale_format(&probe->scale, model_read(scene->model, probe, scene->place).value, text));
        if (pen_room(&pen) > 0 && !isnan(peak))
            pen_format(&pen, STYLE_FAINT, "peak %s",
                       scale_format(&probe->scale, (struct value){ .number = peak }, text));
    }
}
