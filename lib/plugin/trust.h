/* Whether root may run the code in a file. */
#pragma once

#include "lib/base/log.h"

/*
 * Succeeds when nobody but root can change the file, or what the path leads to. That stays true afterwards,
 * so the same path is then safe to open.
 */
int trust_check_path(const char *path, struct reason *why);
