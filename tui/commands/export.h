/* topotop export: a recording as a picture, or as a file for a trace viewer. */
#pragma once

#include "tui/options.h"

int export_run(const struct options *options);
