/* The dashboard without its terminal and its daemon: a timeline and keys go in, a canvas comes out. */
#pragma once

#include "tui/screens/cursor.h"
#include "tui/screens/inquiry.h"
#include "tui/screens/model.h"
#include "tui/screens/pane.h"
#include "tui/screens/picker.h"
#include "tui/screens/prompt.h"

/* Who has the room, in the order that ACTION_ENLARGE goes through. */
enum split {
    SPLIT_BOTH,
    SPLIT_PANE,
    SPLIT_MAP,
    SPLIT_COUNT
};

/* A part of the screen where a click stands for a key. */
struct button {
    struct rect rect;
    int key;
};

enum {
    BUTTONS_MAX = 32
};

/* Where things were last painted. */
struct targets {
    struct rect map, pane, time_bar;
    size_t button_count;
    struct button buttons[BUTTONS_MAX];
};

struct screen {
    struct timeline *timeline;
    const char *cgroup_mount;
    struct filter filter;
    struct model model;
    struct inquiry inquiry;

    struct cursor cursor;
    struct layout layout;
    struct rect layout_room; /* what the layout was fitted to */
    enum split split;
    struct targets targets;

    size_t view; /* a position in pane_types */
    void *panes[PANES_MAX];
    char searches[PANES_MAX][NAME_MAX + 1];
    struct pane_scene scene;
    struct reason footprint_of; /* the pane's selection in words, or "" */
    struct cpulist footprint;
    bool selects_tasks; /* and not just CPUs */

    struct prompt prompt;
    struct picker picker;
    bool helping;
    int help_scroll;
    struct reason message; /* the outcome of the last key, or "" */
    struct reason lost;    /* why no frames come, or "" */
};

struct screen_setup {
    const struct monitors *monitors; /* borrowed */
    struct timeline *timeline;       /* borrowed; it has an epoch, and has been updated */
    const struct filter *filter;     /* copied */
    const char *cgroup_mount;        /* borrowed; may be NULL */
    const char *metric;              /* the first to show, or NULL */
    const struct rules *rules;       /* borrowed */
};

/* On -ENOENT there is no such metric, and on -EINVAL a [signal] is wrong. Both come with `why`. */
int screen_open(const struct screen_setup *setup, struct screen **ret, struct reason *why);
void screen_free(struct screen *screen); /* accepts NULL */
DEFINE_CLEANUP(struct screen *, screen_free)

/* Call it whenever timeline_update() returns 1, before any other use of the screen. */
int screen_refresh(struct screen *screen);
/*
 * Returns the enum action that the input stood for, for the caller to quit or redraw. The screen moves and
 * saves the timeline and sets its track; the caller updates it and fills its past before painting.
 */
int screen_input(struct screen *screen, struct input input);
/* Looks for findings and phases until CLOCK_MONOTONIC is `until_ns`. 1 if there was anything to read. */
int screen_inquire(struct screen *screen, uint64_t until_ns);
/* Says why no new data comes, until it is called with NULL. */
void screen_set_lost(struct screen *screen, const char *why);

/* Passes changes (enum pane_change) on to the shown pane, and finds its selection's footprint. */
int screen_update_pane(struct screen *screen, unsigned changes);
/* Fits the layout to the zoomed place and this room, unless it is. */
int screen_fit_map(struct screen *screen, struct rect room);
/* Makes what the pen has written since it was `from` a button. */
void screen_add_button(struct screen *screen, struct pen from, struct pen pen, int key);

static inline const struct place *screen_selected(const struct screen *screen) {
    return table_at(&screen->model.places.all, screen->cursor.selected);
}

static inline const struct place *screen_zoomed(const struct screen *screen) {
    return table_at(&screen->model.places.all, screen->cursor.zoomed);
}

/* Whether the arrows move on the map, and not in the pane. */
static inline bool screen_is_on_map(const struct screen *screen) {
    return screen->view == 0 || screen->split == SPLIT_MAP;
}
