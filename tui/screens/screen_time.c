#include "tui/screens/screen.h"
#include "tui/screens/timeline.h"

int screen_open(const struct screen_setup *setup, struct screen **ret, struct reason *why) {
    CLEANUP(screen_freep) struct screen *screen = NULL;

    int r = screen_new(setup->monitors, setup->filter, 0, &screen);
    if (r < 0)
        return r;
    screen->timeline = setup->timeline;
    screen->cgroup_mount = setup->cgroup_mount;
    r = screen_set_epoch(screen, timeline_moment(screen->timeline)->epoch);
    if (r >= 0 && setup->metric)
        r = model_choose_metric(&screen->model, setup->metric, why);
    if (r >= 0)
        r = screen_refresh(screen);
    if (r >= 0)
        *ret = TAKE(screen);
    return r;
}

int screen_refresh(struct screen *screen) {
    const struct epoch *epoch = timeline_moment(screen->timeline)->epoch;

    int r = epoch == screen->model.epoch ? 0 : screen_set_epoch(screen, epoch);
    screen->model.frame = timeline_moment(screen->timeline)->frame;
    screen->replaying = timeline_position(screen->timeline).replay;
    screen->interval_ns = timeline_position(screen->timeline).step_ns;
    return r < 0 ? r : model_update(&screen->model);
}

int screen_input(struct screen *screen, struct input input) {
    int action = screen_press(screen, input.key);

    if (action == ACTION_PAUSE)
        timeline_toggle_pause(screen->timeline);
    return action;
}

void screen_set_lost(struct screen *screen, const char *why) {
    reason_set(&screen->lost, 0, "%s", why ? why : "");
}
