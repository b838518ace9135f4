/* Bounds the cgroups of a frame, of which churn can make any number. */
#pragma once

#include "lib/frame/frame.h"

/*
 * Merges `from` into `into`. The `limit` cgroups whose subtrees ran and waited most keep their paths and
 * their readings. The work of another goes to "(other)" below its nearest such ancestor, so their sums stay.
 * `from` is good only for frame_reset() afterwards.
 */
int frame_merge_folding_cgroups(struct frame *into, struct frame *from, size_t limit);
