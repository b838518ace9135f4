/* The Unix socket that clients connect to. */
#pragma once

#include "lib/base/log.h"

/* Returns the listening descriptor. Replaces a socket that a dead daemon left, and nothing else. */
int listener_open(const char *path, struct reason *why);
