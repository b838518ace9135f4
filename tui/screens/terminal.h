/* The real terminal: the only user of ncurses. It also owns the signals that concern a full-screen program.
 */
#pragma once

#include <stdint.h>

#include "lib/base/cleanup.h"
#include "tui/screens/canvas.h"
#include "tui/screens/keys.h"

struct terminal;

/* Needs no open terminal. */
bool terminal_shows_unicode(void);

/* There can be one at a time. Logs its failures. */
int terminal_open(struct terminal **ret);
/* Puts the terminal and the signals back as they were. Accepts NULL. */
void terminal_close(struct terminal *terminal);
DEFINE_CLEANUP(struct terminal *, terminal_close)

/* Sleeps until a key, a signal, input on `fd` (if not -1) or the CLOCK_MONOTONIC deadline (or UINT64_MAX).
 * Returns 0 when a signal or a hang-up asks us to leave, else 1. */
int terminal_wait(struct terminal *terminal, int fd, uint64_t deadline_ns);
/* The next key or press of the mouse, or false when there is none. */
bool terminal_read_input(struct terminal *terminal, struct input *ret);

/* Makes `canvas` blank and as large as the terminal. */
int terminal_prepare(const struct terminal *terminal, struct canvas *canvas);
/* Sends what has changed, or with `afresh` everything. */
void terminal_present(struct terminal *terminal, const struct canvas *canvas, bool afresh);
