/* Presets: the [event] sections of the configuration, by their names and aliases. */
#pragma once

#include "lib/base/suggest.h"
#include "lib/config/config.h"

/* In any letter case, and without modifiers. A section's own name goes before another's alias. NULL for none.
 */
const struct config_section *preset_find(const struct config *config, const char *name);
void presets_offer(const struct config *config, struct suggestions *nearest);

/* 1 when it is counted without being asked for, as the user's own are unless they say no. 0, or -EINVAL. */
int preset_is_default(const struct config_section *preset, struct reason *why);
