/* topotop list SUBJECT [PATTERN]: the names that other commands and the configuration take. */
#pragma once

#include "tui/options.h"

/* Returns 0, or a negative errno that has been logged. */
int list_run(const struct options *options);
