/* Sets of CPUs by the kernel's numbers, written as the kernel writes them: "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The largest NR_CPUS that Linux can be built with. */
enum {
    CPUS_MAX = 8192,
    CPULIST_TEXT_SIZE = 4 * CPUS_MAX, /* holds any list */
};

struct cpulist {
    uint64_t words[CPUS_MAX / 64];
};

#define CPULIST_FOREACH(cpu, list)                                                                           \
    for (unsigned(cpu) = cpulist_next(list, 0); (cpu) < CPUS_MAX; (cpu) = cpulist_next(list, (cpu) + 1))

static inline bool cpulist_has(const struct cpulist *list, uint64_t cpu) {
    return cpu < CPUS_MAX && (list->words[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpulist_add(struct cpulist *list, unsigned cpu) {
    list->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void cpulist_remove(struct cpulist *list, unsigned cpu) {
    list->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

/* The first member at or after `from`, or CPUS_MAX. */
unsigned cpulist_next(const struct cpulist *list, unsigned from);
/* These add to `list`. Commas and white space both separate; an empty text adds nothing. */
int cpulist_parse(struct cpulist *list, const char *text);
int cpulist_read(struct cpulist *list, const char *path);
/* As snprintf(): cuts the text to `size`, and returns the length of the whole. */
size_t cpulist_format(const struct cpulist *list, char *out, size_t size);
unsigned cpulist_count(const struct cpulist *list);
