/* Clocks and durations, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline double ns_to_seconds(uint64_t ns) {
    return (double)ns / (double)NS_PER_S;
}

/* a - b, or 0 where a clock or counter ran backwards. */
static inline uint64_t saturating_sub(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

/* Reads "500ms", "1.5 s" or "1h 30min" as systemd does; a bare number is seconds. -ERANGE above 100 years. */
int duration_parse(const char *text, uint64_t *ret_ns);
