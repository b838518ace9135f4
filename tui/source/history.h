/* --since and --until without --replay: that part of the daemon's history becomes a temporary recording. */
#pragma once

#include "tui/source/source.h"

/* Finds the mistakes that need no daemon. */
int history_make_request(const struct options *options, struct request *ret);
/* Fetches the frames, and opens them as replay_open() would. Every failure is logged here. */
int history_open(struct source *daemon, struct request request, struct options *options);
