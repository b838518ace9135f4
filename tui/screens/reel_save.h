/* A reel as a recording. */
#pragma once

#include "tui/screens/reel.h"

/* Writes a new file in the working directory, or none. `outcome` gets a sentence either way. */
int reel_save(struct reel *reel, const struct options *options, struct reason *outcome);
