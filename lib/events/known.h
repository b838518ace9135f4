/* Whether a name is an event's on some machine, for readers of a configuration that serves many. */
#pragma once

#include <stdbool.h>

#include "lib/base/suggest.h"

/*
 * True for a generic name, a name in any of libpfm4's tables, and whatever has the form pmu/terms/,
 * table::name or subsystem:tracepoint, with or without modifiers. Raw codes and presets are not among them.
 * Otherwise offers valid names to `nearest`, which may be NULL.
 */
bool event_name_is_known(const char *name, struct suggestions *nearest);
