/*
 * A pane: a view that stands below the map and is linked to it. The screen owns the keys, the filter, the
 * time and the prompt; a pane turns one moment into rows, paints them, and says what is selected.
 */
#pragma once

#include "lib/monitor/monitors.h"
#include "tui/screens/canvas.h"
#include "tui/screens/keys.h"
#include "tui/screens/places.h"
#include "tui/screens/scale.h"
#include "tui/screens/timeline.h"

struct inquiry;
struct model;

/* What a pane is about. It and all that it points to stay valid until the pane's next update. */
struct pane_scene {
    const struct monitors *monitors;
    const struct moment *moment; /* its frame may be NULL */
    const struct filter *filter;
    const struct places *places; /* the CPUs in the map's order */
    const struct place *zoomed;  /* the part of the machine that the map shows */
    const struct place *place;   /* the one selected on the map */
    const struct metric *metric; /* what colours the map; measure it by its name */
    const struct scale *scale;
    const struct model *model; /* the map's values */
    /* The shown pane may set the track. The screen removes it when another pane is shown. */
    struct timeline *timeline;
    struct inquiry *inquiry; /* it also changes between updates */
};

/* What is new since the pane's last update. One that has just been brought up gets them all. */
enum pane_change {
    CHANGED_MOMENT = 1 << 0,
    CHANGED_EPOCH = 1 << 1, /* what was looked up in the old one is gone, and so are the old places */
    CHANGED_FILTER = 1 << 2,
    CHANGED_METRIC = 1 << 3,
    CHANGED_PLACE = 1 << 4, /* the selected or the zoomed one */
    CHANGED_ALL = (1 << 5) - 1,
};

/* What a pane asks of the screen after an action or a click. Or them together. */
enum pane_request {
    PANE_FILTER = 1 << 0, /* make my selection the filter */
    PANE_VISIT = 1 << 1,  /* show the map, with the smallest place that holds my selection's CPUs selected */
};

/* Functions return a negative errno on failure. Those from `act` on may be NULL. */
struct pane_type {
    const char *name; /* on its tab: one short word */
    /* For the key bar: what it takes besides moves. The rest is ACTION_NONE. */
    enum action actions[6];

    /* The screen holds this many bytes for the pane, zeroed. It is released even if `init` fails. */
    size_t size;
    int (*init)(void *pane);
    void (*release)(void *pane);
    /* Only the shown pane is updated, and always before anything below is called. */
    int (*update)(void *pane, const struct pane_scene *scene, unsigned changes);
    /* `area` may have any size, none too. A pane may scroll here, and remember the area for clicks. */
    void (*paint)(void *pane, struct canvas *canvas, struct rect area);

    /* Moves and the actions of SECTION_TABLES. To go to another time, move scene.timeline. Returns requests.
     */
    int (*act)(void *pane, enum action action);
    /* In the canvas's coordinates, inside the area last painted. Returns requests. */
    int (*click)(void *pane, int x, int y);
    /* Called as the user types; "" ends the search. Copy the text. */
    int (*search)(void *pane, const char *text);
    /*
     * Adds the selected row to an empty filter and returns 1, or 0 when there is none. The map lights up the
     * CPUs where that ran or waited, and ACTION_FILTER_SELECTION makes it the filter.
     */
    int (*selection)(void *pane, struct filter *filter);
    /* For a selection that has CPUs of its own, whatever the time: those are lit instead. */
    void (*place)(void *pane, struct cpulist *ret);
    /* A sentence for the status line: why the selected value is a dash, or what it means. Else leave it "".
     */
    void (*explain)(void *pane, struct reason *sentence);
};

enum {
    PANES_MAX = 9 /* one for each digit */
};

/* In the order of their digits, from 1. The first is the detail of the place selected on the map. */
extern const struct pane_type *const pane_types[];
extern const size_t pane_type_count;
