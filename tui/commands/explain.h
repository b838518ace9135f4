/* topotop explain: what cost time in a span, why, and what to do. */
#pragma once

#include "tui/options.h"

int explain_run(const struct options *options);
