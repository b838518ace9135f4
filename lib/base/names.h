/* A set of strings, each stored once and known by a small number. Number 0 is always "". */
#pragma once

#include <stdbool.h>

#include "lib/base/table.h"

struct names {
    struct table entries;
    struct table bytes; /* all strings in order of their numbers, each with its terminator */
};

struct names names_empty(void);
void names_clear(struct names *names);
void names_release(struct names *names);

/* May move every string, so `text` must not point into this set. */
int names_add(struct names *names, const char *text, uint64_t *ret_id);
bool names_find(struct names *names, const char *text, uint64_t *ret_id);
const char *names_get(const struct names *names, uint64_t id);

static inline size_t names_count(const struct names *names) {
    return names->entries.count + 1;
}
