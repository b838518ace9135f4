/* History keeps the same time several times over, each tier coarser and for longer than the one before. */
#pragma once

#include <stdint.h>

enum {
    TIER_COUNT = 4
};

struct tier {
    const char *name;
    uint64_t step_ns; /* 0 for the daemon's own interval */
    uint64_t age_ns;  /* unless the limit of the whole history is lower */
};

extern const struct tier tiers[TIER_COUNT];
