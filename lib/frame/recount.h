/* Carries a frame's counts over to an epoch with other counters. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* Replaces `names` with those of the epoch's counters: column n is number n + 1. */
int counters_name(const struct epoch *epoch, struct names *names);
/* Counters that `to` lacks are left out, and those that are new there have missed all of the frame. */
int frame_recount(struct frame *frame, struct names *from, const struct names *to);
