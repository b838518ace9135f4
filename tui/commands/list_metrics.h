/* topotop list metrics. */
#pragma once

#include "tui/options.h"

int list_metrics(const struct options *options, const char *pattern);
