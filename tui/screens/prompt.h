/* A line that the user is typing. */
#pragma once

#include <limits.h>

#include "tui/screens/canvas.h"
#include "tui/screens/keys.h"

struct prompt {
    enum action action; /* what it is for, or ACTION_NONE when it is closed */
    char text[PATH_MAX];
    const char *complaint; /* about what was entered, or NULL */
};

/* Types or erases, and tells whether the text changed. Other keys do nothing. */
bool prompt_edit(struct prompt *prompt, int key);
void prompt_paint(struct pen pen, const struct prompt *prompt);
