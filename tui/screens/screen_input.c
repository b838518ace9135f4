/* What keys and clicks do. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "tui/screens/screen.h"

enum {
    SCRUB_PARTS = 10,
    HELP_PAGE = 10,
};

static int show_view(struct screen *screen, size_t view) {
    if (screen->split == SPLIT_MAP) {
        screen->split = SPLIT_BOTH;
        screen->layout.root = NULL;
    }
    if (view == screen->view || view >= pane_type_count)
        return 0;
    screen->view = view;
    screen->targets.pane = (struct rect){ 0 };
    int r = timeline_set_track(screen->timeline, (struct track){ 0 });
    return r < 0 ? r : screen_update_pane(screen, CHANGED_ALL);
}

/* Filters */

static int apply_filter(struct screen *screen) {
    evaluator_forget(screen->model.evaluator);
    inquiry_forget(&screen->inquiry);
    int r = model_set_frame(&screen->model, screen->model.frame);
    return r < 0 ? r : screen_update_pane(screen, CHANGED_FILTER);
}

/* A selection of tasks replaces the filter's tasks, and one of CPUs its CPUs. */
static int filter_by_selection(struct screen *screen) {
    const struct pane_type *type = pane_types[screen->view];
    struct filter *filter = &screen->filter;
    CLEANUP(filter_release) struct filter selection = filter_empty();

    if (screen_is_on_map(screen)) {
        filter->has_cpus = screen->cursor.selected != 0;
        place_cpus(&screen->model.places, screen_selected(screen), &filter->cpus);
        return apply_filter(screen);
    }
    int r = type->selection ? type->selection(screen->panes[screen->view], &selection) : 0;
    if (r <= 0)
        return r < 0 ? r : reason_set(&screen->message, 0, "Nothing is selected that could be a filter.");
    if (selection.has_cpus) {
        filter->has_cpus = true;
        filter->cpus = selection.cpus;
    }
    if (filter_selects_tasks(&selection)) {
        struct filter old = *filter;
        *filter = selection;
        filter->has_cpus = old.has_cpus;
        filter->cpus = old.cpus;
        filter->job = old.job;
        selection = old;
    }
    return apply_filter(screen);
}

/* What was typed replaces the filter of its kind; nothing at all removes that. */
static int filter_by_prompt(struct screen *screen) {
    struct prompt *prompt = &screen->prompt;
    struct filter *filter = &screen->filter;
    const char *text = text_trim(prompt->text);
    uint64_t pid = 0;
    int r = 0;

    if (prompt->action == ACTION_FILTER_CGROUP) {
        CLEANUP(filter_release) struct filter typed = filter_empty();
        r = *text ? filter_add_cgroup(&typed, text, screen->cgroup_mount) : 0;
        if (r < 0 && r != -ENOMEM) {
            prompt->complaint = "not a cgroup path";
            return 0;
        }
        struct names old = filter->cgroups;
        filter->cgroups = typed.cgroups;
        typed.cgroups = old;
    } else if (*text && (text_to_u64(text, INT_MAX, &pid) < 0 || pid == 0)) {
        prompt->complaint = "not a number from the PID column";
        return 0;
    } else {
        table_truncate(&filter->pids, 0);
        filter->pids_are_tids = false;
        r = *text ? filter_add_pid(filter, pid) : 0;
    }
    prompt->action = ACTION_NONE;
    return r < 0 ? r : apply_filter(screen);
}

/* The pane */

static int grant(struct screen *screen, int requests) {
    const struct places *places = &screen->model.places;

    int r = requests < 0 ? requests : screen_update_pane(screen, 0);
    if (r >= 0 && requests & PANE_VISIT && *screen->footprint_of.text)
        cursor_select(&screen->cursor, places, places_around(places, &screen->footprint));
    if (r >= 0 && requests & PANE_FILTER)
        r = filter_by_selection(screen);
    if (r < 0 || !(requests & PANE_VISIT))
        return r;
    screen->split = SPLIT_BOTH;
    return show_view(screen, 0);
}

static int search(struct screen *screen, const char *text) {
    char *kept = screen->searches[screen->view];

    snprintf(kept, sizeof screen->searches[0], "%.*s", NAME_MAX, text);
    return grant(screen, MIN(0, pane_types[screen->view]->search(screen->panes[screen->view], kept)));
}

static int act_in_pane(struct screen *screen, enum action action) {
    const struct pane_type *type = pane_types[screen->view];

    if (action == ACTION_BACK)
        return *screen->searches[screen->view] ? search(screen, "") : show_view(screen, 0);
    if (action == ACTION_SEARCH && type->search && !screen_is_on_map(screen)) {
        screen->prompt = (struct prompt){ .action = action };
        return search(screen, "");
    }
    if (action == ACTION_SEARCH || !type->act || screen_is_on_map(screen))
        return reason_set(&screen->message, 0, "Nothing to %s here: the digits bring up the tables.",
                          binding_of(action)->label);
    return grant(screen, type->act(screen->panes[screen->view], action));
}

/* The map */

static int move_on_map(struct screen *screen, enum action action) {
    int r = screen_fit_map(screen, screen->layout_room);
    if (r < 0)
        return r;
    cursor_act(&screen->cursor, &screen->model.places, &screen->layout, action);
    return screen_update_pane(screen, CHANGED_PLACE);
}

/* A click on what is selected zooms in. */
static int click_on_map(struct screen *screen, int x, int y) {
    int r = screen_fit_map(screen, screen->layout_room);
    const struct place *place = r < 0 ? NULL : cursor_place_at(&screen->layout, x, y);

    if (!place)
        return r;
    if (screen_is_on_map(screen) && place == screen_selected(screen))
        return place == screen_zoomed(screen) ? 0 : move_on_map(screen, ACTION_OPEN);
    cursor_select(&screen->cursor, &screen->model.places, place);
    return screen_is_on_map(screen) ? screen_update_pane(screen, CHANGED_PLACE) : show_view(screen, 0);
}

/* Time */

static void act_on_time(struct screen *screen, enum action action) {
    struct timeline *timeline = screen->timeline;
    int64_t part = (int64_t)MAX(1, timeline_position(timeline).steps / SCRUB_PARTS);

    if (action == ACTION_PAUSE)
        timeline_toggle_pause(timeline);
    else if (action == ACTION_STEP_BACK || action == ACTION_STEP_FORWARD)
        timeline_step(timeline, action == ACTION_STEP_BACK ? -1 : 1);
    else if (action == ACTION_SCRUB_BACK || action == ACTION_SCRUB_FORWARD)
        timeline_step(timeline, action == ACTION_SCRUB_BACK ? -part : part);
    else if (action == ACTION_NEWEST)
        timeline_jump_to_end(timeline);
    else if (action == ACTION_SAVE)
        (void)timeline_save(timeline, &screen->message);
    else if (!timeline_zoom(timeline, action == ACTION_LONGER_STEPS))
        reason_set(&screen->message, 0, "Steps cannot be any %s.", binding_of(action)->label);
}

/* Keys */

static int act(struct screen *screen, enum action action, int key) {
    switch (action) {
    case ACTION_NONE:
    case ACTION_QUIT:
    case ACTION_REDRAW:
        return 0;
    case ACTION_HELP:
        screen->helping = true;
        screen->help_scroll = 0;
        return 0;
    case ACTION_VIEW:
        return show_view(screen, (size_t)(key - '1'));
    case ACTION_NEXT_VIEW:
        return show_view(screen, (screen->view + 1) % pane_type_count);
    case ACTION_ENLARGE:
        screen->split = (enum split)((screen->split + 1) % SPLIT_COUNT);
        screen->layout.root = NULL;
        return 0;
    case ACTION_NEXT_METRIC:
    case ACTION_PREVIOUS_METRIC:
        model_step_metric(&screen->model, action == ACTION_NEXT_METRIC);
        return screen_update_pane(screen, CHANGED_METRIC);
    case ACTION_PICK_METRIC:
        screen->prompt = (struct prompt){ .action = action };
        return picker_search(&screen->picker, &screen->model, "");
    case ACTION_FILTER_SELECTION:
        return filter_by_selection(screen);
    case ACTION_FILTER_CGROUP:
    case ACTION_FILTER_PROCESS:
        screen->prompt = (struct prompt){ .action = action };
        return 0;
    case ACTION_CLEAR_FILTER:
        filter_release(&screen->filter);
        screen->filter = filter_empty();
        return apply_filter(screen);
    default:
        break;
    }
    enum section section = binding_of(action)->section;
    if (section == SECTION_TIME) {
        act_on_time(screen, action);
        return 0;
    }
    return section == SECTION_MOVES && screen_is_on_map(screen) ? move_on_map(screen, action)
                                                                : act_in_pane(screen, action);
}

static int pick(struct screen *screen, struct input input) {
    struct reason why;

    if (prompt_edit(&screen->prompt, input.key))
        return picker_search(&screen->picker, &screen->model, screen->prompt.text);
    if (!picker_move(&screen->picker, input) && input.key != INPUT_ENTER)
        return 0;
    const struct probe *probe = picker_selected(&screen->picker, &screen->model);
    if (!probe)
        return 0;
    screen->prompt.action = ACTION_NONE;
    int r = model_choose_metric(&screen->model, probe->metric.name, &why);
    return r < 0 ? r : screen_update_pane(screen, CHANGED_METRIC);
}

static int type_at_prompt(struct screen *screen, struct input input) {
    struct prompt *prompt = &screen->prompt;
    bool searches = prompt->action == ACTION_SEARCH;

    if (input.key == INPUT_ESCAPE || (searches && input.key == INPUT_ENTER)) {
        prompt->action = ACTION_NONE;
        return searches && input.key == INPUT_ESCAPE ? search(screen, "") : 0;
    }
    if (prompt->action == ACTION_PICK_METRIC)
        return pick(screen, input);
    if (input.key == INPUT_ENTER)
        return filter_by_prompt(screen);
    if (searches && (input.key == INPUT_UP || input.key == INPUT_DOWN))
        return act_in_pane(screen, action_of(input.key));
    return prompt_edit(prompt, input.key) && searches ? search(screen, prompt->text) : 0;
}

static void read_help(struct screen *screen, enum action action) {
    if (action == ACTION_UP || action == ACTION_DOWN)
        screen->help_scroll += action == ACTION_UP ? -1 : 1;
    else if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
        screen->help_scroll += action == ACTION_PAGE_UP ? -HELP_PAGE : HELP_PAGE;
    else
        screen->helping = false;
}

static int click(struct screen *screen, int x, int y) {
    const struct targets *targets = &screen->targets;
    const struct pane_type *type = pane_types[screen->view];

    if (rect_holds(targets->time_bar, x, y))
        timeline_scrub(screen->timeline,
                       (double)(x - targets->time_bar.x) / MAX(1, targets->time_bar.width - 1));
    if (rect_holds(targets->map, x, y))
        return click_on_map(screen, x - targets->map.x, y - targets->map.y);
    if (rect_holds(targets->pane, x, y) && type->click)
        return grant(screen, type->click(screen->panes[screen->view], x, y));
    return 0;
}

/* The key that the mouse stands for, if any. */
static int key_of(const struct targets *targets, struct input input) {
    for (size_t i = 0; input.key == INPUT_CLICK && i < targets->button_count; i++)
        if (rect_holds(targets->buttons[i].rect, input.x, input.y))
            return targets->buttons[i].key;
    return input.key == INPUT_WHEEL_UP ? INPUT_UP : input.key == INPUT_WHEEL_DOWN ? INPUT_DOWN : input.key;
}

int screen_input(struct screen *screen, struct input input) {
    enum action action = ACTION_NONE;
    int r = 0;

    input.key = key_of(&screen->targets, input);
    screen->message.text[0] = '\0';
    if (screen->helping) {
        read_help(screen, action_of(input.key));
    } else if (screen->prompt.action != ACTION_NONE) {
        r = type_at_prompt(screen, input);
    } else if (input.key == INPUT_CLICK) {
        r = click(screen, input.x, input.y);
    } else {
        action = action_of(input.key);
        r = act(screen, action, input.key);
    }
    return r < 0 ? r : (int)action;
}
