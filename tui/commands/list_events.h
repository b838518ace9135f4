/* topotop list events. */
#pragma once

#include "tui/options.h"

int list_events(const struct options *options, const char *pattern);
