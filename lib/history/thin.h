/* Makes a frame smaller without changing any sum by CPU, user or job, or that of a cgroup which it keeps. */
#pragma once

#include "lib/frame/frame.h"

/*
 * Merges `from` into `into`, with the threads that ran and waited least as "other". About `rows` rows keep
 * their thread, as many their culprit, and as many cgroups their path.
 * `from` is good only for frame_reset() afterwards.
 */
int frame_merge_thinned(struct frame *into, struct frame *from, size_t rows);
