/* Seeded random numbers that are the same with every C library. */
#pragma once

#include <stdint.h>

/* From 0 up to 1, by a linear congruence with Knuth's constants. */
static inline double random_share(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*state >> 11) * 0x1p-53;
}

static inline double random_between(uint64_t *state, double low, double high) {
    return low + (high - low) * random_share(state);
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit) {
    return (uint64_t)(random_share(state) * (double)limit);
}
