/* From the CPUs' resting tables into a frame. */
#pragma once

#include "daemon/collect/cgroups.h"
#include "daemon/collect/code_sampler.h"
#include "daemon/collect/flush.h"
#include "lib/frame/frame.h"

/* Leaves the tables empty. Counts are not yet scaled, and blame does not yet add up to the waits. */
int drain_tables(struct flusher *flusher, struct cgroups *cgroups, struct code_sampler *sampler,
                 struct frame *frame);
