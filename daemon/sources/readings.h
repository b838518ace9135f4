/* A source's rows in a frame: one for each object that is online, whether it was reported or not. */
#pragma once

#include "daemon/sources/sampler.h"
#include "lib/frame/epoch.h"

/* Needs the sampler's lock. Its metrics are the epoch's series from `first_series` on. */
int readings_post(struct sampler *sampler, const struct epoch *epoch, size_t first_series,
                  struct closing closing, const struct cpulist *online, struct frame *frame);
