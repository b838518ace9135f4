/* The configuration's [source NAME] sections: each is sampled on a thread of its own, into frames' readings.
 */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/plugin/loader.h"

/* Checks the sections and adds their series, without privileges or sampling. The epoch needs no topology. */
int sources_describe(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                     struct reason *why);
