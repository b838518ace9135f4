/* Makes a frame smaller without changing any sum by CPU, cgroup, user or job. */
#pragma once

#include "lib/frame/frame.h"

/*
 * Merges `from` into `into`, with the threads that ran and waited least as "other". About `rows` rows keep
 * their thread, and as many their culprit. `from` is good only for frame_reset() afterwards.
 */
int frame_merge_thinned(struct frame *into, struct frame *from, size_t rows);
