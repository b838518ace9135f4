/* The plugins that the configuration's [plugin NAME] sections name. */
#pragma once

#include "lib/config/config.h"
#include "lib/include/topotop/plugin.h"

enum {
    PLUGIN_ITEMS_MAX = 256, /* sources, and functions, of all plugins together */
    PLUGIN_NAME_MAX = 63,
};

struct plugins;

/* -EINVAL with "FILE:LINE: cause" in `why`. A plugin that the user may not read is skipped instead. */
int plugins_load(const struct config *config, struct plugins **ret, struct reason *why);
/* Accepts NULL. The code stays loaded, since a source that hangs may still be in it. */
void plugins_free(struct plugins *plugins);
DEFINE_CLEANUP(struct plugins *, plugins_free)

/* Of struct topotop_function and struct topotop_source. Names are unique in any letter case, and no
 * description is NULL. */
const struct table *plugins_functions(const struct plugins *plugins);
const struct table *plugins_sources(const struct plugins *plugins);

/* Which plugin was skipped and why, or NULL. It may explain a name that is unknown. */
const char *plugins_skipped(const struct plugins *plugins);

/* A letter or _, then also digits and hyphens: what an expression takes without quoting. */
bool plugin_name_is_valid(const char *name);
