#include "tui/screens/screen.h"

#include <errno.h>
#include <sys/param.h>

#include "tui/screens/filters.h"

int screen_open(const struct screen_setup *setup, struct screen **ret, struct reason *why) {
    CLEANUP(screen_freep) struct screen *screen = calloc(1, sizeof *screen);
    if (!screen)
        return -ENOMEM;
    screen->timeline = setup->timeline;
    screen->cgroup_mount = setup->cgroup_mount;
    screen->filter = filter_empty();
    screen->model = model_empty(setup->monitors, &screen->filter);
    screen->layout = layout_empty();
    screen->picker = picker_empty();
    screen->inquiry =
        (struct inquiry){ .rules = setup->rules, .filter = &screen->filter, .timeline = setup->timeline };

    int r = filter_copy(&screen->filter, setup->filter);
    if (r >= 0)
        r = inquiry_open(&screen->inquiry, setup->monitors, why);
    for (size_t i = 0; r >= 0 && i < pane_type_count; i++) {
        screen->panes[i] = calloc(1, pane_types[i]->size);
        r = screen->panes[i] ? pane_types[i]->init(screen->panes[i]) : -ENOMEM;
    }
    if (r >= 0)
        r = screen_refresh(screen);
    if (r >= 0 && setup->metric)
        r = model_choose_metric(&screen->model, setup->metric, why);
    if (r >= 0 && setup->metric)
        r = screen_update_pane(screen, CHANGED_METRIC);
    if (r >= 0)
        *ret = TAKE(screen);
    return r;
}

void screen_free(struct screen *screen) {
    if (!screen)
        return;
    for (size_t i = 0; i < pane_type_count && screen->panes[i]; i++) {
        pane_types[i]->release(screen->panes[i]);
        free(screen->panes[i]);
    }
    inquiry_release(&screen->inquiry);
    picker_release(&screen->picker);
    layout_release(&screen->layout);
    model_release(&screen->model);
    filter_release(&screen->filter);
    free(screen);
}

static int find_footprint(struct screen *screen) {
    const struct pane_type *type = pane_types[screen->view];
    CLEANUP(filter_release) struct filter selection = filter_empty();

    int r = type->selection ? type->selection(screen->panes[screen->view], &selection) : 0;
    screen->footprint_of.text[0] = '\0';
    if (r > 0) {
        filter_describe(&selection, &screen->footprint_of);
        screen->selects_tasks = filter_selects_tasks(&selection);
        if (type->place)
            type->place(screen->panes[screen->view], &screen->footprint);
        else
            filter_footprint(&selection, &screen->filter, screen->model.frame, &screen->footprint);
    }
    return r < 0 ? r : 0;
}

int screen_update_pane(struct screen *screen, unsigned changes) {
    const struct model *model = &screen->model;

    screen->scene = (struct pane_scene){ .monitors = model->monitors,
                                         .moment = timeline_moment(screen->timeline),
                                         .filter = &screen->filter,
                                         .places = &model->places,
                                         .zoomed = screen_zoomed(screen),
                                         .place = screen_selected(screen),
                                         .metric = &model->chosen->metric,
                                         .scale = &model->chosen->scale,
                                         .model = model,
                                         .timeline = screen->timeline,
                                         .inquiry = &screen->inquiry };
    int r =
        changes ? pane_types[screen->view]->update(screen->panes[screen->view], &screen->scene, changes) : 0;
    return r < 0 ? r : find_footprint(screen);
}

static int change_epoch(struct screen *screen, const struct epoch *epoch, uint64_t step_ns) {
    struct model *model = &screen->model;
    size_t place_count = model->places.all.count;
    unsigned offline_count = model->places.offline_count;

    int r = model_set_epoch(model, epoch, step_ns);
    if (r < 0)
        return r;
    if (model->places.all.count != place_count || model->places.offline_count != offline_count ||
        !place_holds(screen_zoomed(screen), screen_selected(screen)))
        screen->cursor = (struct cursor){ 0 };
    screen->layout.root = NULL;
    return screen->prompt.action == ACTION_PICK_METRIC
               ? picker_search(&screen->picker, model, screen->prompt.text)
               : 0;
}

int screen_refresh(struct screen *screen) {
    const struct moment *moment = timeline_moment(screen->timeline);
    uint64_t step_ns = timeline_position(screen->timeline).step_ns;
    bool is_other = moment->epoch != screen->model.epoch || step_ns != screen->model.step_ns;

    int r = is_other ? change_epoch(screen, moment->epoch, step_ns) : 0;
    if (r >= 0)
        r = model_set_frame(&screen->model, moment->frame);
    return r < 0 ? r : screen_update_pane(screen, is_other ? CHANGED_ALL : CHANGED_MOMENT);
}

int screen_inquire(struct screen *screen, uint64_t until_ns) {
    int r = inquiry_advance(&screen->inquiry, until_ns);
    int found = r > 0 && pane_types[screen->view]->place ? find_footprint(screen) : 0;
    return found < 0 ? found : r;
}

void screen_set_lost(struct screen *screen, const char *why) {
    reason_set(&screen->lost, 0, "%s", why ? why : "");
}

/* The room is the same beside every pane, so that positions stay put. */
int screen_fit_map(struct screen *screen, struct rect room) {
    static const int useful_pane_height = 3;
    static const int usual_pane_height = 8;
    const struct place *root = screen_zoomed(screen);
    struct layout *layout = &screen->layout;

    if (layout->root == root && room.width == screen->layout_room.width &&
        room.height == screen->layout_room.height)
        return 0;
    screen->layout_room = room;
    int for_pane = MIN(room.height / 2, MAX(usual_pane_height, room.height / 3));
    if (screen->split == SPLIT_MAP || for_pane < useful_pane_height)
        for_pane = 0;
    return layout_fit(layout, &screen->model.places, root, room.width, room.height - for_pane);
}

void screen_add_button(struct screen *screen, struct pen from, struct pen pen, int key) {
    struct targets *targets = &screen->targets;

    if (targets->button_count < BUTTONS_MAX)
        targets->buttons[targets->button_count++] =
            (struct button){ { from.x, from.y, pen.x - from.x, 1 }, key };
}
