/* Ranges of addresses, each with a value. */
#pragma once

#include "lib/base/table.h"

struct range {
    uint64_t start;
    uint64_t size;
    uint64_t value;
    uint64_t merit; /* of several with one start, the highest is found */
};

void ranges_sort(struct table *ranges);
/* In sorted ranges, the last to start at or before the address, if it reaches that. Otherwise NULL. */
struct range *ranges_find(const struct table *ranges, uint64_t address);
