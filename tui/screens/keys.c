#include "tui/screens/keys.h"

#include <ctype.h>

#include "lib/base/cleanup.h"

const struct binding bindings[] = {
    { SECTION_VIEWS, ACTION_VIEW, { '1', '8' }, "1-8", "view", "Show that view; 7: findings" },
    { SECTION_VIEWS, ACTION_NEXT_VIEW, { 'v' }, "v", "view", "Show the next view" },
    { SECTION_VIEWS, ACTION_ENLARGE, { 'z' }, "z", "enlarge", "Enlarge the view, or the map" },
    { SECTION_VIEWS, ACTION_REDRAW, { INPUT_CONTROL_L }, "Ctrl-L", "redraw", "Draw the screen afresh" },
    { SECTION_VIEWS, ACTION_HELP, { '?' }, "?", "help", "Show this help" },
    { SECTION_VIEWS, ACTION_QUIT, { 'q' }, "q", "quit", "Quit" },
    { SECTION_MOVES, ACTION_UP, { INPUT_UP, 'k' }, "Up k", "up", "Select above" },
    { SECTION_MOVES, ACTION_DOWN, { INPUT_DOWN, 'j' }, "Down j", "down", "Select below" },
    { SECTION_MOVES, ACTION_LEFT, { INPUT_LEFT, 'h' }, "Left h", "left", "Select to the left" },
    { SECTION_MOVES, ACTION_RIGHT, { INPUT_RIGHT, 'l' }, "Right l", "right", "Select to the right" },
    { SECTION_MOVES, ACTION_PAGE_UP, { INPUT_PAGE_UP }, "PgUp", "page up", "Page up; the box around it" },
    { SECTION_MOVES,
      ACTION_PAGE_DOWN,
      { INPUT_PAGE_DOWN },
      "PgDn",
      "page down",
      "Page down; the box inside it" },
    { SECTION_MOVES, ACTION_FIRST, { INPUT_HOME, 'g' }, "Home g", "first", "Select the first" },
    { SECTION_MOVES, ACTION_LAST, { INPUT_END, 'G' }, "End G", "last", "Select the last" },
    { SECTION_MOVES, ACTION_OPEN, { INPUT_ENTER }, "Enter", "zoom", "Zoom in; open the row" },
    { SECTION_MOVES,
      ACTION_BACK,
      { INPUT_ESCAPE, INPUT_BACKSPACE },
      "Esc Bksp",
      "back",
      "Zoom out; back to the map" },
    { SECTION_METRICS, ACTION_NEXT_METRIC, { INPUT_TAB }, "Tab", "metric", "Colour by the next metric" },
    { SECTION_METRICS,
      ACTION_PREVIOUS_METRIC,
      { INPUT_BACK_TAB },
      "Shift-Tab",
      "metric",
      "Colour by the previous one" },
    { SECTION_METRICS, ACTION_PICK_METRIC, { 'm' }, "m", "pick", "Pick one from a list" },
    { SECTION_TABLES, ACTION_SORT, { 's' }, "s", "sort", "Sort by the next column" },
    { SECTION_TABLES, ACTION_REVERSE, { 'r' }, "r", "reverse", "Reverse the order" },
    { SECTION_TABLES, ACTION_SEARCH, { '/' }, "/", "search", "Search the names" },
    { SECTION_TABLES, ACTION_FOLD, { 'o' }, "o", "fold", "Fold or unfold the row" },
    { SECTION_TABLES, ACTION_GROUP, { 'b' }, "b", "group", "Group the rows another way" },
    { SECTION_FILTERS, ACTION_FILTER_SELECTION, { 'f' }, "f", "filter", "Show only what is selected" },
    { SECTION_FILTERS, ACTION_FILTER_CGROUP, { 'c' }, "c", "cgroup", "Type a cgroup to show" },
    { SECTION_FILTERS, ACTION_FILTER_PROCESS, { 'p' }, "p", "process", "Type a process to show" },
    { SECTION_FILTERS, ACTION_CLEAR_FILTER, { 'x' }, "x", "unfilter", "Clear every filter" },
    { SECTION_TIME, ACTION_PAUSE, { ' ' }, "Space", "pause", "Pause, or go on" },
    { SECTION_TIME, ACTION_STEP_BACK, { '[' }, "[", "earlier", "One step back" },
    { SECTION_TIME, ACTION_STEP_FORWARD, { ']' }, "]", "later", "One step forward" },
    { SECTION_TIME, ACTION_SCRUB_BACK, { '{' }, "{", "rewind", "A tenth of the way back" },
    { SECTION_TIME, ACTION_SCRUB_FORWARD, { '}' }, "}", "forward", "A tenth of the way forward" },
    { SECTION_TIME, ACTION_LONGER_STEPS, { '-' }, "-", "longer", "Zoom out: longer steps" },
    { SECTION_TIME, ACTION_SHORTER_STEPS, { '+', '=' }, "+ =", "shorter", "Zoom in: shorter steps" },
    { SECTION_TIME, ACTION_NEWEST, { 'n' }, "n", "newest", "Go to the newest data" },
    { SECTION_TIME, ACTION_SAVE, { 'w' }, "w", "save", "Save the past to a recording" },
};
const size_t binding_count = ARRAY_SIZE(bindings);

enum action action_of(int key) {
    for (const struct binding *binding = bindings; key && binding < bindings + binding_count; binding++) {
        const int *keys = binding->keys;
        if (binding->action == ACTION_VIEW ? key >= keys[0] && key <= keys[1]
                                           : key == keys[0] || key == keys[1])
            return binding->action;
    }
    return isascii(key) && isupper(key) ? action_of(tolower(key)) : ACTION_NONE;
}

const struct binding *binding_of(enum action action) {
    const struct binding *binding = bindings;
    while (binding->action != action && binding + 1 < bindings + binding_count)
        binding++;
    return binding;
}
