/* The dashboard without its terminal and its daemon: frames and keys go in, a canvas comes out. */
#pragma once

#include <limits.h>

#include "tui/screens/keys.h"
#include "tui/screens/layout.h"
#include "tui/screens/model.h"

struct prompt {
    enum action action; /* the filter being typed, or ACTION_NONE */
    char text[PATH_MAX];
    const char *complaint; /* about what was entered, or NULL */
};

struct screen {
    struct model model;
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
