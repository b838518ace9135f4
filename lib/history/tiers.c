#include "lib/history/tiers.h"

#include "lib/base/time.h"

#define HOUR_NS (3600 * NS_PER_S)

const struct tier tiers[TIER_COUNT] = {
    { "full", 0, HOUR_NS },
    { "10s", 10 * NS_PER_S, 6 * HOUR_NS },
    { "1min", 60 * NS_PER_S, 48 * HOUR_NS },
    { "10min", 600 * NS_PER_S, UINT64_MAX },
};
