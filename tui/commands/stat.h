/* topotop stat: metrics for a span of time or for a command. */
#pragma once

#include "tui/options.h"

/* Returns an exit status, or a negative errno that has been logged. */
int stat_run(const struct options *options);
