/* topotop diff: what changed between two recordings. */
#pragma once

#include "tui/options.h"

int diff_run(const struct options *options);
