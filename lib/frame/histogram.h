/* The buckets of a wait histogram: four to each power of two. The BPF programs include this too. */
#pragma once

enum {
    HISTOGRAM_UNIT_SHIFT = 7, /* the first eight buckets are 128 ns wide */
    HISTOGRAM_BUCKETS = 124,  /* the last one starts at eight minutes and has no end */
};

static inline unsigned histogram_bucket(unsigned long long ns) {
    unsigned long long units = ns >> HISTOGRAM_UNIT_SHIFT;
    unsigned octave = 0;

    if (units >> 32)
        return HISTOGRAM_BUCKETS - 1;
    /* BPF has no instruction that counts leading zeros, and its verifier prefers no branches. */
    for (unsigned step = 16; step > 0; step /= 2) {
        unsigned long long room = (4ULL << step) - 1 - units;
        __asm__("" : "+r"(room)); /* or clang makes a branch of it again */
        unsigned shift = (unsigned)(room >> 63) * step;
        units >>= shift;
        octave += shift;
    }
    return 4 * octave + (unsigned)units;
}

static inline unsigned long long histogram_bucket_start(unsigned bucket) {
    unsigned long long units = bucket < 4 ? bucket : (4ULL + bucket % 4) << (bucket / 4 - 1);
    return units << HISTOGRAM_UNIT_SHIFT;
}
