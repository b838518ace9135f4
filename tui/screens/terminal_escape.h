/* Control sequences that terminfo does not name: the mouse's reports, and keys of another terminal type. */
#pragma once

#include <stdbool.h>

#include "tui/screens/keys.h"

/* Reports in the SGR form, as the old one ends at column 223. A terminal without it sends the old one. */
#define MOUSE_ON "\033[?1000h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1000l"

/*
 * Reads what follows ESC [ to its end, so that none of it passes for keys. `next_byte` is negative when no
 * more comes. False for what means nothing here, such as letting go of a button.
 */
bool escape_decode(int (*next_byte)(void *context), void *context, struct input *ret);
