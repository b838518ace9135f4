/* perf's generic event names, which the kernel itself maps to each CPU's events. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generic_event {
    char name[32];
    char description[80];
    uint32_t type; /* PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE or PERF_TYPE_SOFTWARE */
    uint64_t config;
};

/* False past the last one. */
bool generic_event_at(size_t index, struct generic_event *ret);
/* In any letter case, and by perf's short forms too. */
bool generic_event_find(const char *name, struct generic_event *ret);
