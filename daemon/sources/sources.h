/* The configuration's [source NAME] sections, each sampled on a thread of its own into frames' readings. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/plugin/loader.h"

struct sources;

/* Checks the sections and adds their series, without privileges or sampling. The epoch needs no topology. */
int sources_describe(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                     struct reason *why);

/* Likewise, and starts the threads. Borrows the epoch. Failures go to the log, or else to its notice. */
int sources_new(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                const char *sysfs, bool may_log, struct sources **ret, struct reason *why);
/* Accepts NULL. A source that hangs is left behind. */
void sources_free(struct sources *sources);
DEFINE_CLEANUP(struct sources *, sources_free)

/* Adds readings to a frame that has just ended. The epoch, and the frame with it, may get a new id. */
int sources_collect(struct sources *sources, const struct cpulist *online, struct frame *frame);
