/* Gives the terminal back when a signal kills the program, as a crash does. */
#pragma once

/* Notes the terminal's modes, so call it before they change. */
void rescue_arm(void);
/* Adds a byte to what is sent to the terminal then. Made for tputs(). */
int rescue_add_byte(int byte);
void rescue_disarm(void);
