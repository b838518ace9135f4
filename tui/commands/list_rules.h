/* topotop list rules */
#pragma once

#include "tui/options.h"

/* `pattern` is NULL for all. */
int list_rules(const struct options *options, const char *pattern);
