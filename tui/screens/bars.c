#include "tui/screens/bars.h"

#include <string.h>

#include "tui/screens/header.h"

void bars_paint_tabs(struct pen pen, struct screen *screen) {
    const char *search = screen->searches[screen->view];
    int width = 0;

    for (size_t i = 0; i < pane_type_count; i++)
        width += (int)strlen(pane_types[i]->name) + (int)strlen(" 1  ");
    /* First the tabs move closer, and then the last ones lose their names. */
    bool is_tight = width > pen_room(&pen);
    int spare = pen_room(&pen) - (int)(pane_type_count * strlen(" 1 "));
    if (screen->split != SPLIT_MAP)
        spare -= (int)strlen(pane_types[screen->view]->name) + 1;
    for (size_t i = 0; i < pane_type_count; i++) {
        bool is_shown = i == screen->view && screen->split != SPLIT_MAP;
        struct pen from = pen;
        pen_format(&pen, is_shown ? STYLE_SELECTED : STYLE_ACCENT, " %zu ", i + 1);
        spare -= is_shown ? 0 : (int)strlen(pane_types[i]->name);
        if (spare >= 0 || is_shown)
            pen_format(&pen, is_shown ? STYLE_SELECTED : STYLE_PLAIN, "%s%s", pane_types[i]->name,
                       is_shown || !is_tight ? " " : "");
        screen_add_button(screen, from, pen, '1' + (int)i);
    }
    if (*search)
        pen_format(&pen, STYLE_WARNING, " /%s ", search);
    pen_fill(&pen, STYLE_FAINT, L'─', '-');
}

static void explain_value(const struct screen *screen, const struct probe *probe, struct reason *ret) {
    const struct model *model = &screen->model;
    const struct place *place = screen_selected(screen);
    const char *cause = model_explain(model, probe, place);
    struct value value = model_read(model, probe, place).value;
    char title[PLACE_TITLE_SIZE];

    place_title(&model->places, place, 0, title);
    if (cause && !value_present(value))
        reason_set(ret, 0, "%s has no %s: %s", title, probe->metric.name, cause);
    else if (cause && !*model->epoch->notice)
        reason_set(ret, 0, "%c marks %s as %s: %s", quality_mark(value.quality), probe->metric.name,
                   quality_name(value.quality), cause);
}

static void explain(const struct screen *screen, struct reason *ret) {
    const struct pane_type *type = pane_types[screen->view];
    const struct probe *picked =
        screen->prompt.action == ACTION_PICK_METRIC ? picker_selected(&screen->picker, &screen->model) : NULL;

    if (!screen->model.frame)
        reason_set(ret, 0, "%s",
                   timeline_position(screen->timeline).steps ? "Nothing was measured at this time."
                                                             : "Measuring the first interval...");
    else if (picked || screen_is_on_map(screen))
        explain_value(screen, picked ? picked : screen->model.chosen, ret);
    if (!*ret->text && picked)
        reason_set(ret, 0, "%s", picked->metric.help);
    if (!*ret->text && !picked && type->explain && screen->split != SPLIT_MAP)
        type->explain(screen->panes[screen->view], ret);
}

void bars_paint_status(struct pen pen, const struct screen *screen) {
    struct reason sentence = screen->message;
    struct reason warning = { "" };
    struct notes notes;

    if (!*sentence.text) {
        header_warning(&screen->model, &warning);
        if (!*screen->lost.text)
            explain(screen, &sentence);
    }
    header_notes(screen, &notes);
    /* The help has the warning in full, but not the sentence. */
    if (*warning.text &&
        canvas_text_width(pen.canvas, sentence.text) + (int)strlen(warning.text) > pen_room(&pen))
        reason_set(&warning, 0, " ! see ?");
    struct pen left = pen_take(&pen, pen_room(&pen) - (int)strlen(warning.text));
    if (*sentence.text)
        pen_text(&left, *screen->message.text ? STYLE_STRONG : STYLE_PLAIN, sentence.text);
    else if (notes.count > 0)
        pen_text(&left, STYLE_WARNING, notes.lines[0].text);
    pen_text(&pen, STYLE_WARNING, warning.text);
}

/* Once a key does not fit, the lesser ones after it are left out too. */
static void put_key(struct pen *pen, struct screen *screen, const char *name, const char *label, int key) {
    int name_width = (int)strcspn(name, " ");
    struct pen from = *pen;

    if (name_width + (int)strlen(label) + 2 > pen_room(pen)) {
        pen->x = pen->end;
        return;
    }
    pen_format(pen, STYLE_ACCENT, " %.*s ", name_width, name);
    pen_text(pen, STYLE_PLAIN, label);
    screen_add_button(screen, from, *pen, key);
    pen_skip(pen, 1);
}

static void offer(struct pen *pen, struct screen *screen, enum action action, bool applies) {
    const struct binding *binding = binding_of(action);
    bool opens_row = action == ACTION_OPEN && !screen_is_on_map(screen);

    if (applies && action != ACTION_NONE)
        put_key(pen, screen, binding->key_name, opens_row ? "open" : binding->label, binding->keys[0]);
}

void bars_paint_keys(struct pen pen, struct screen *screen) {
    static const enum action lesser[] = { ACTION_PICK_METRIC,    ACTION_PAUSE,
                                          ACTION_STEP_BACK,      ACTION_STEP_FORWARD,
                                          ACTION_ENLARGE,        ACTION_FILTER_CGROUP,
                                          ACTION_FILTER_PROCESS, ACTION_LONGER_STEPS,
                                          ACTION_SHORTER_STEPS,  ACTION_SAVE };
    const struct pane_type *type = pane_types[screen->view];
    struct timeline_position position = timeline_position(screen->timeline);
    bool on_map = screen_is_on_map(screen);
    bool at_top = on_map && screen->cursor.selected == 0;

    if (screen->helping) {
        pen_text(&pen, STYLE_HEADING, " Up and Down scroll; any other key closes this help ");
        return;
    }
    if (screen->prompt.action != ACTION_NONE) {
        prompt_paint(pen, &screen->prompt);
        return;
    }
    offer(&pen, screen, ACTION_QUIT, true);
    offer(&pen, screen, ACTION_HELP, true);
    offer(&pen, screen, ACTION_CLEAR_FILTER,
          filter_selects_tasks(&screen->filter) || screen->filter.has_cpus);
    offer(&pen, screen, ACTION_NEWEST, !position.replay && position.step + 1 < position.steps);
    if (at_top)
        put_key(&pen, screen, "Arrows", "select", INPUT_DOWN);
    offer(&pen, screen, ACTION_OPEN, on_map && !at_top);
    offer(&pen, screen, ACTION_BACK, on_map && !at_top);
    offer(&pen, screen, ACTION_NEXT_METRIC, on_map);
    bool lists_filter = false;
    for (size_t i = 0; !on_map && i < ARRAY_SIZE(type->actions); i++) {
        offer(&pen, screen, type->actions[i], true);
        lists_filter |= type->actions[i] == ACTION_FILTER_SELECTION;
    }
    offer(&pen, screen, ACTION_FILTER_SELECTION, on_map ? !at_top : type->selection && !lists_filter);
    offer(&pen, screen, ACTION_BACK, !on_map);
    for (size_t i = 0; i < ARRAY_SIZE(lesser); i++)
        offer(&pen, screen, lesser[i], true);
}
