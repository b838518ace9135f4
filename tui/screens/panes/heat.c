/* The map's metric for each CPU, down the pane, and each step of time, across it. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/screens/model.h"
#include "tui/screens/panes/bands.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/time_axis.h"

enum {
    STEPS_MAX = 400,
    TITLE_WIDTH_MIN = 8,
    TITLE_WIDTH_MAX = 20,
    STEPS_PER_TICK = 15,
    WIDTH_FOR_VALUES = 40,
    HEIGHT_FOR_PHASES = 6,
};

#define NO_LEAF UINT_MAX

/* The track's rows hold a float for each kernel CPU number, which outlasts an epoch. NAN is a missing value.
 */
struct heat {
    struct pane_scene scene;
    struct model past; /* of the step being read */
    uint64_t past_epoch_id;
    size_t cpu_limit;
    bool looks_back; /* so one step alone does not give the metric's value */
    unsigned leaf;   /* a CPU of the selected band, or NO_LEAF */

    struct table bands;
    int lines;         /* that the bands were cut for */
    struct rect cells; /* as last painted */
};

/* Reading the past */

static int probe_past(struct heat *pane, const struct epoch *epoch) {
    struct reason why;

    pane->past_epoch_id = epoch->id;
    int r = model_reset(&pane->past, epoch, pane->scene.model->step_ns);
    if (r >= 0)
        r = model_add_probe(&pane->past, pane->scene.metric->name, &why);
    return r == -ENOENT ? 0 : r;
}

/* Whether no CPU has a value of its own, as with a package's power. They then show that of their box. */
static bool is_read_above_cpus(const struct model *model, const struct probe *probe) {
    for (unsigned i = 0; i < model->places.leaves.count; i++)
        if (value_present(model_read(model, probe, places_leaf(&model->places, i)).value))
            return false;
    return true;
}

static int summarise(const struct moment *moment, void *row, void *context) {
    struct heat *pane = context;
    struct model *past = &pane->past;
    float *of_cpu = row;

    for (size_t cpu = 0; cpu < pane->cpu_limit; cpu++)
        of_cpu[cpu] = NAN;
    bool is_probed = moment->epoch == past->epoch && moment->epoch->id == pane->past_epoch_id;
    int r = is_probed ? 0 : probe_past(pane, moment->epoch);
    if (r >= 0)
        r = model_set_frame(past, moment->frame);
    if (r < 0 || past->probes.count == 0)
        return r;

    const struct probe *probe = table_first(&past->probes);
    bool inherits = is_read_above_cpus(past, probe);
    TABLE_FOREACH(const struct place, place, &past->places.all) {
        if (place->cpu < 0 && !inherits)
            continue;
        struct gauge gauge = model_read(past, probe, place);
        for (unsigned i = 0; value_present(gauge.value) && i < place->leaf_count; i++) {
            const struct place *leaf = places_leaf(&past->places, place->first_leaf + i);
            size_t cpu = (size_t)leaf->cpu;
            if (cpu < pane->cpu_limit && !leaf->offline && filter_takes_cpu(past->filter, cpu))
                of_cpu[cpu] = (float)gauge.intensity;
        }
    }
    return 0;
}

static int start_track(struct heat *pane) {
    const struct pane_scene *scene = &pane->scene;

    pane->past.monitors = scene->monitors;
    pane->past.filter = scene->filter;
    pane->cpu_limit = 0;
    TABLE_FOREACH(const struct place, place, &scene->places->all)
        pane->cpu_limit = MAX(pane->cpu_limit, (size_t)(place->cpu + 1));
    int r = probe_past(pane, scene->moment->epoch);
    if (r < 0)
        return r;
    pane->looks_back = evaluator_memory_s(pane->past.evaluator) > 0;
    size_t length = pane->looks_back || scene->metric->missing ? 0 : STEPS_MAX;
    return timeline_set_track(scene->timeline,
                              (struct track){ pane->cpu_limit * sizeof(float), length, summarise, pane });
}

static int update(void *opaque, const struct pane_scene *scene, unsigned changes) {
    struct heat *pane = opaque;

    pane->scene = *scene;
    scene->inquiry->is_wanted = true;
    int r = changes & (CHANGED_EPOCH | CHANGED_FILTER | CHANGED_METRIC) ? start_track(pane) : 0;
    if (r < 0 || !(changes & (CHANGED_EPOCH | CHANGED_PLACE)))
        return r;
    /* With room for every CPU, cutting again for another height cannot fail. */
    r = bands_cut(&pane->bands, scene->zoomed, scene->zoomed->leaf_count);
    return r < 0 || pane->lines == 0 ? r : bands_cut(&pane->bands, scene->zoomed, (size_t)pane->lines);
}

/* The band's worst CPU at a step. The value is missing when none has one. */
struct spot {
    enum past_state state;
    struct value value;
    const struct place *leaf;
};

static bool is_worse(const struct heat *pane, double number, struct value than) {
    return !value_present(than) ||
           (pane->scene.scale->low_is_worst ? number < than.number : number > than.number);
}

static struct spot spot_at(const struct heat *pane, const struct band *band, size_t age) {
    const void *row = NULL;
    struct spot spot = { timeline_past(pane->scene.timeline, age, &row), value_missing(QUALITY_UNDEFINED),
                         places_leaf(pane->scene.places, band->first->first_leaf) };

    for (unsigned i = 0; row && i < band->leaf_count; i++) {
        const struct place *leaf = places_leaf(pane->scene.places, band->first->first_leaf + i);
        float number = ((const float *)row)[leaf->cpu];
        if (!isnan(number) && is_worse(pane, number, spot.value))
            spot = (struct spot){ spot.state, { .number = number }, leaf };
    }
    return spot;
}

/* The map's own value, which has a quality too. */
static struct value value_now(const struct heat *pane, const struct band *band) {
    struct spot spot = spot_at(pane, band, 0);
    const struct place *place = spot.leaf;

    while (value_present(spot.value) && place->depth > 0 &&
           !value_present(model_gauge(pane->scene.model, place)->value))
        place = place_parent(place);
    return model_gauge(pane->scene.model, place)->value;
}

static const struct band *selected_band(const struct heat *pane) {
    TABLE_FOREACH(const struct band, band, &pane->bands)
        if (band_holds(band, pane->leaf))
            return band;
    return NULL;
}

/* Painting */

static bool merges_cpus(const struct heat *pane) {
    return pane->bands.count < pane->scene.zoomed->leaf_count;
}

static const char *worst_word(const struct heat *pane) {
    return pane->scene.scale->low_is_worst ? "lowest" : "highest";
}

static char *age_text(const struct heat *pane, size_t age, char out[VALUE_TEXT_SIZE]) {
    double seconds = ns_to_seconds(age * timeline_position(pane->scene.timeline).step_ns);
    bool in_minutes = seconds >= 5 * 60;

    snprintf(out, VALUE_TEXT_SIZE, "%.4g%s", in_minutes ? seconds / 60 : seconds, in_minutes ? "min" : "s");
    return out;
}

static void paint_axis(struct pen pen, const struct heat *pane) {
    char text[VALUE_TEXT_SIZE];

    if (pane->cells.x > pen.x) {
        struct pen title = pen_take(&pen, pane->cells.x - pen.x);
        pen_text(&title, STYLE_HEADING,
                 merges_cpus(pane) ? (pane->scene.scale->low_is_worst ? "MIN OF" : "MAX OF") : "CPU");
        pen_fill(&title, STYLE_HEADING, L' ', ' ');
    }
    struct pen axis = pen_take(&pen, pane->cells.width);
    while (pen_room(&axis) > 0) {
        size_t age = (size_t)pen_room(&axis) - 1;
        if (age % STEPS_PER_TICK != 0) {
            pen_symbol(&axis, STYLE_HEADING, L' ', ' ');
            continue;
        }
        pen_symbol(&axis, STYLE_HEADING, L'│', '|');
        if (age > 0)
            pen_format(&axis, STYLE_HEADING, "-%s", age_text(pane, age, text));
    }
    bool is_now = !timeline_position(pane->scene.timeline).replay &&
                  timeline_position(pane->scene.timeline).behind_ns == 0;
    if (pen_room(&pen) > 0)
        pen_format(&pen, STYLE_HEADING, "%*s ", pen_room(&pen) - 1, is_now ? "NOW" : "LAST");
}

static void paint_phases(struct pen pen, const struct heat *pane) {
    int64_t step = (int64_t)timeline_position(pane->scene.timeline).step;
    struct time_axis axis = { pane->scene.inquiry, step - pane->cells.width + 1, step, pane->cells.width };
    struct pen title = pen_take(&pen, pane->cells.x - pen.x);
    struct pen cells = pen_take(&pen, pane->cells.width);
    int first = time_axis_column(&axis, 0);

    pen_text(&title, STYLE_FAINT, "Phase");
    pen_skip(&cells, first);
    time_axis_fill(&cells, &axis, first, STYLE_FAINT, L'─', '-');
}

static void paint_band(struct pen pen, const struct heat *pane, const struct band *band) {
    enum style style = band_holds(band, pane->leaf) ? STYLE_SELECTED : STYLE_PLAIN;
    struct pen title = pen_take(&pen, pane->cells.x - pen.x);
    struct pen cells = pen_take(&pen, pane->cells.width);
    char text[PLACE_TITLE_SIZE];

    pen_text(&title, style, band_title(pane->scene.places, band, TITLE_WIDTH_MAX - 1, text));
    pen_fill(&title, style, L' ', ' ');
    while (pen_room(&cells) > 0) {
        struct spot spot = spot_at(pane, band, (size_t)pen_room(&cells) - 1);
        if (value_present(spot.value))
            scale_put_heat(&cells, scale_level(pane->scene.scale, spot.value.number));
        else if (spot.state == PAST_KNOWN || spot.state == PAST_GAP)
            pen_symbol(&cells, STYLE_FAINT, L'-', '-');
        else
            pen_symbol(&cells, STYLE_FAINT, spot.state == PAST_PENDING ? L'·' : L' ', ' ');
    }
    if (pen_room(&pen) > 0)
        pen_format(&pen, style, "%*s", pen_room(&pen),
                   scale_format(pane->scene.scale, value_now(pane, band), text));
}

static void lay_out(struct heat *pane, struct rect area) {
    char title[PLACE_TITLE_SIZE];
    int width = TITLE_WIDTH_MIN;

    if (area.height != pane->lines)
        (void)bands_cut(&pane->bands, pane->scene.zoomed, (size_t)area.height);
    pane->lines = area.height;
    TABLE_FOREACH(const struct band, band, &pane->bands)
        width = MAX(width, (int)strlen(band_title(pane->scene.places, band, TITLE_WIDTH_MAX - 1, title)) + 1);
    area.width -= area.width >= WIDTH_FOR_VALUES ? VALUE_WIDTH + 1 : 0;
    rect_take_left(&area, MIN(width, area.width / 2));
    pane->cells = (struct rect){ area.x, area.y, MIN(area.width, STEPS_MAX), (int)pane->bands.count };
}

static void paint(void *opaque, struct canvas *canvas, struct rect area) {
    struct heat *pane = opaque;
    const struct metric *metric = pane->scene.metric;
    struct pen first = pen_at(canvas, area, 0);

    pane->cells = (struct rect){ 0 };
    if (area.width <= 0 || area.height <= 0)
        return;
    if (metric->missing || pane->looks_back) {
        pen_format(&first, STYLE_FAINT, "No past of %s: %s.", metric->name,
                   metric->missing ? metric->missing : "it looks back in time itself. Tab shows another");
        return;
    }
    struct rect axis = rect_take_top(&area, area.height > 1);
    /* Kept free from the start, so that the lines do not move when a second phase begins. */
    struct rect phases = rect_take_bottom(&area, area.height >= HEIGHT_FOR_PHASES);
    lay_out(pane, area);
    phases.y = pane->cells.y + pane->cells.height;
    if (phases.height > 0 && inquiry_phase_count(pane->scene.inquiry) > 1)
        paint_phases(pen_at(canvas, phases, 0), pane);
    if (axis.height > 0)
        paint_axis(first, pane);
    for (size_t i = 0; i < pane->bands.count; i++)
        paint_band(pen_at(canvas, area, (int)i), pane, table_at(&pane->bands, i));
}

static void explain(void *opaque, struct reason *sentence) {
    const struct heat *pane = opaque;
    const struct pane_scene *scene = &pane->scene;
    const struct band *band = selected_band(pane);
    char title[PLACE_TITLE_SIZE];
    char number[VALUE_TEXT_SIZE];
    char when[VALUE_TEXT_SIZE];

    if (pane->cells.width == 0)
        return;
    if (!band) {
        reason_set(sentence, 0, "%s over time, %s to a column%s. Left and Right step.", scene->metric->name,
                   age_text(pane, 1, when), merges_cpus(pane) ? ", of each line's worst CPU" : "");
        return;
    }
    struct spot worst = spot_at(pane, band, 0);
    size_t worst_age = 0;
    band_title(scene->places, band, TITLE_WIDTH_MAX - 1, title);
    if (!value_present(worst.value)) {
        const char *why = model_explain(scene->model, scene->model->chosen, worst.leaf);
        if (why)
            reason_set(sentence, 0, "%s has no %s: %s.", title, scene->metric->name, why);
        return;
    }
    for (size_t age = 1; age < (size_t)pane->cells.width; age++) {
        struct spot spot = spot_at(pane, band, age);
        if (value_present(spot.value) && is_worse(pane, spot.value.number, worst.value)) {
            worst = spot;
            worst_age = age;
        }
    }
    reason_set(sentence, 0, "%s: the %s %s in view is %son CPU %d, %s%s.", title, worst_word(pane),
               scene->metric->name, scale_format(scene->scale, worst.value, number), worst.leaf->cpu,
               worst_age ? age_text(pane, worst_age, when) : "at this time", worst_age ? " earlier" : "");
}

/* Keys */

static void select_line(struct heat *pane, int64_t line) {
    line = MAX(0, MIN(line, (int64_t)pane->bands.count - 1));
    pane->leaf = ((const struct band *)table_at(&pane->bands, (size_t)line))->first->first_leaf;
}

static int act(void *opaque, enum action action) {
    struct heat *pane = opaque;
    const struct band *band = selected_band(pane);
    int64_t line = band ? (int64_t)table_position(&pane->bands, band) : -1;
    int64_t page = MAX(1, pane->cells.width / 2);

    if (action == ACTION_UP || action == ACTION_DOWN)
        select_line(pane, line + (action == ACTION_UP ? -1 : 1));
    else if (action == ACTION_FIRST || action == ACTION_LAST)
        select_line(pane, action == ACTION_FIRST ? 0 : INT_MAX);
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        timeline_step(pane->scene.timeline, action == ACTION_LEFT ? -1 : 1);
    else if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
        timeline_step(pane->scene.timeline, action == ACTION_PAGE_UP ? -page : page);
    return action == ACTION_OPEN && band ? PANE_VISIT : 0;
}

static int click(void *opaque, int x, int y) {
    struct heat *pane = opaque;
    struct rect cells = pane->cells;

    if (y >= cells.y && y < cells.y + cells.height)
        select_line(pane, y - cells.y);
    if (rect_holds(cells, x, y))
        timeline_step(pane->scene.timeline, x - (cells.x + cells.width - 1));
    return 0;
}

static int selection(void *opaque, struct filter *filter) {
    const struct heat *pane = opaque;
    const struct band *band = selected_band(pane);

    if (!band)
        return 0;
    filter->has_cpus = true;
    band_cpus(pane->scene.places, band, &filter->cpus);
    return 1;
}

static int init(void *opaque) {
    struct heat *pane = opaque;

    *pane = (struct heat){ .past = model_empty(NULL, NULL), .leaf = NO_LEAF, .bands = ARRAY_OF(struct band) };
    return 0;
}

static void release(void *opaque) {
    struct heat *pane = opaque;

    model_release(&pane->past);
    table_release(&pane->bands);
}

const struct pane_type heat_pane = {
    .name = "Heat",
    .actions = { ACTION_NEXT_METRIC, ACTION_LONGER_STEPS, ACTION_SHORTER_STEPS },
    .size = sizeof(struct heat),
    .init = init,
    .release = release,
    .update = update,
    .paint = paint,
    .act = act,
    .click = click,
    .selection = selection,
    .explain = explain,
};
