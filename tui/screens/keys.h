/* Keys and what they do. The key bar and the help are drawn from the same table. */
#pragma once

#include <stddef.h>

/* A key is a Unicode character, or one of these. */
enum {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_CONTROL_L = 0x0c,
    INPUT_CONTROL_U = 0x15,
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_BACK_TAB = 0x110000,
    INPUT_UP,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_CLICK, /* the mouse's come with a position */
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_OTHER,
};

struct input {
    int key;
    int x, y; /* of the mouse, in the canvas's cells */
};

enum action {
    ACTION_NONE,
    ACTION_QUIT,
    ACTION_HELP,
    ACTION_REDRAW,
    ACTION_VIEW, /* the one whose digit was pressed */
    ACTION_NEXT_VIEW,
    ACTION_ENLARGE,

    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT, /* in a table, to another column */
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_OPEN,
    ACTION_BACK,

    ACTION_NEXT_METRIC,
    ACTION_PREVIOUS_METRIC,
    ACTION_PICK_METRIC,

    ACTION_SORT,
    ACTION_REVERSE,
    ACTION_SEARCH,
    ACTION_FOLD,
    ACTION_GROUP,

    ACTION_FILTER_SELECTION,
    ACTION_FILTER_CGROUP,
    ACTION_FILTER_PROCESS,
    ACTION_CLEAR_FILTER,

    ACTION_PAUSE,
    ACTION_STEP_BACK,
    ACTION_STEP_FORWARD,
    ACTION_SCRUB_BACK,
    ACTION_SCRUB_FORWARD,
    ACTION_LONGER_STEPS,
    ACTION_SHORTER_STEPS,
    ACTION_NEWEST,
    ACTION_SAVE,
};

/* The help's headings. */
enum section {
    SECTION_VIEWS,
    SECTION_MOVES,
    SECTION_METRICS,
    SECTION_TABLES,
    SECTION_FILTERS,
    SECTION_TIME,
    SECTION_COUNT
};

struct binding {
    enum section section;
    enum action action;
    int keys[2];          /* the second may be 0; ACTION_VIEW's are the ends of a range */
    const char *key_name; /* the key bar shows its first word */
    const char *label;    /* for the key bar */
    const char *help;
};

/* One for each action, in the order of the help. */
extern const struct binding bindings[];
extern const size_t binding_count;

/* A capital letter without a binding of its own stands for the small one. */
enum action action_of(int key);
const struct binding *binding_of(enum action action);
