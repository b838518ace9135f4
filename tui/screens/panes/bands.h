/* The CPUs of a place, cut into no more runs than there are lines. Cuts follow the topology. */
#pragma once

#include "tui/screens/places.h"

/* One place, or several that follow each other in one parent. */
struct band {
    const struct place *first;
    unsigned place_count;
    unsigned leaf_count; /* from first->first_leaf on */
};

/* Replaces the rows of `bands`. There is always one at least. */
int bands_cut(struct table *bands, const struct place *root, size_t count_max);
void band_cpus(const struct places *places, const struct band *band, struct cpulist *ret);
/* Returns `out`. */
char *band_title(const struct places *places, const struct band *band, int width, char out[PLACE_TITLE_SIZE]);

static inline bool band_holds(const struct band *band, unsigned leaf) {
    return leaf >= band->first->first_leaf && leaf < band->first->first_leaf + band->leaf_count;
}
