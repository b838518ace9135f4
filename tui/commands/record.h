/* topotop record: writes a span, live or replayed, to a recording. */
#pragma once

#include "tui/options.h"

int record_run(const struct options *options);
