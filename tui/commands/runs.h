/* topotop runs: lists and searches recordings. */
#pragma once

#include "tui/options.h"

int runs_run(const struct options *options);
