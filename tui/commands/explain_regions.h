/* The slow instances of regions, as `explain` words them. */
#pragma once

#include <jansson.h>

#include "lib/analysis/instances.h"

enum {
    INSTANCE_TEXT_SIZE = 2 * PARTY_LABEL_SIZE
};

/* Both hold untrusted bytes, and return `out`. */
char *repeated_region_sentence(const struct repeated_region *region, char out[INSTANCE_TEXT_SIZE]);
char *slow_instance_sentence(const struct repeated_region *region, const struct slow_instance *slow,
                             char out[INSTANCE_TEXT_SIZE]);
/* NULL when out of memory. */
json_t *repeated_region_to_json(const struct repeated_region *region,
                                json_t *(*party_to_json)(const struct party *));
