/* Combines the readings of cgroups that are about to share a row. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/*
 * Appends the frame's readings to `out`, a table of struct reading_row, with one for each series and target.
 * It still bears the name of one of the target's cgroups. `target_of` gives lasting strings, or NULL for
 * -ENOMEM.
 */
int cgroup_readings_fold(const struct epoch *epoch, const struct frame *frame,
                         const char *(*target_of)(const char *path, void *context), void *context,
                         struct table *out);
