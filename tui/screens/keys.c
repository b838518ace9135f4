#include "tui/screens/keys.h"

#include <ctype.h>

#include "lib/base/cleanup.h"

const struct binding bindings[] = {
    { 'q', ACTION_QUIT, "q", "quit", "Quit" },
    { '?', ACTION_HELP, "?", "help", "Show this help" },
    { INPUT_TAB, ACTION_NEXT_METRIC, "Tab", "metric", "Colour the map by the next metric" },
    { INPUT_BACK_TAB, ACTION_PREVIOUS_METRIC, "Shift-Tab", NULL, "Colour the map by the previous metric" },
    { 'c', ACTION_FILTER_CGROUP, "c", "cgroup", "Show only one cgroup and those below it" },
    { 'p', ACTION_FILTER_PROCESS, "p", "process", "Show only one process" },
    { 'x', ACTION_CLEAR_FILTER, "x", "clear filter", "Clear every filter, those of the command line too" },
    { ' ', ACTION_PAUSE, "Space", "pause", "Pause or resume; metrics and filters work while paused" },
    { INPUT_CONTROL_L, ACTION_REDRAW, "Ctrl-L", NULL, "Draw the screen afresh" },
};
const size_t binding_count = ARRAY_SIZE(bindings);

enum action action_of(int key) {
    if (isascii(key))
        key = tolower(key);
    for (size_t i = 0; i < binding_count; i++)
        if (bindings[i].key == key)
            return bindings[i].action;
    return ACTION_NONE;
}
