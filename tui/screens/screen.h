/* The dashboard without its terminal and its daemon: frames and keys go in, a canvas comes out. */
#pragma once

#include <limits.h>

#include "tui/screens/keys.h"
#include "tui/screens/layout.h"
#include "tui/screens/model.h"

struct timeline;

struct prompt {
    enum action action; /* the filter being typed, or ACTION_NONE */
    char text[PATH_MAX];
    const char *complaint; /* about what was entered, or NULL */
};

struct screen {
    struct model model;
    struct timeline *timeline;
    uint64_t interval_ns;     /* what the user asked for, or 0 */
    const char *cgroup_mount; /* borrowed; may be NULL */
    struct frame *shown;
    struct frame *gathering; /* frames that do not yet cover an interval */
    struct layout layout;
    struct rect layout_room; /* what the layout was fitted to; empty when it is out of date */
    struct prompt prompt;
    struct reason lost; /* why no frames come, or "" */
    bool replaying;
    bool paused;
    bool helping;
};

/* Copies the filter. Set an epoch before anything else. */
int screen_new(const struct monitors *monitors, const struct filter *filter, uint64_t interval_ns,
               struct screen **ret);
void screen_free(struct screen *screen); /* accepts NULL */
DEFINE_CLEANUP(struct screen *, screen_free)

/* Borrows the epoch. It ends a pause, as the old frame cannot be read against it. */
int screen_set_epoch(struct screen *screen, const struct epoch *epoch);
int screen_add_frame(struct screen *screen, const struct frame *frame);
/* Returns the enum action that the key stood for, for the caller to quit or redraw. */
int screen_press(struct screen *screen, int key);

static inline uint64_t screen_interval_ns(const struct screen *screen) {
    return screen->interval_ns ? screen->interval_ns : screen->model.epoch->interval_ns;
}

struct screen_setup {
    const struct monitors *monitors; /* borrowed */
    struct timeline *timeline;       /* borrowed; it has an epoch, and has been updated */
    const struct filter *filter;     /* copied */
    const char *cgroup_mount;        /* borrowed; may be NULL */
    const char *metric;              /* the first to show, or NULL */
};

/* On -ENOENT there is no such metric, and `why` has the nearest valid names. */
int screen_open(const struct screen_setup *setup, struct screen **ret, struct reason *why);
/* Call it whenever timeline_update() returns 1, before any other use of the screen. */
int screen_refresh(struct screen *screen);
/*
 * Returns the enum action that the input stood for, for the caller to quit or redraw. The screen moves and
 * saves the timeline and sets its track; the caller updates it and fills its past before painting.
 */
int screen_input(struct screen *screen, struct input input);
/* Says why no new data comes, until it is called with NULL. */
void screen_set_lost(struct screen *screen, const char *why);
