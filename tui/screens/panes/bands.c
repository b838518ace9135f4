#include "tui/screens/panes/bands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static int cut_to_size(struct table *bands, const struct place *root, unsigned size) {
    struct band *last = NULL;

    table_truncate(bands, 0);
    for (const struct place *place = root; place < root + root->size;) {
        if (place->leaf_count > size) {
            last = NULL;
            place++;
            continue;
        }
        if (!last || last->first->depth != place->depth || last->leaf_count + place->leaf_count > size) {
            last = table_append(bands, 1);
            if (!last)
                return -ENOMEM;
            last->first = place;
        }
        last->place_count++;
        last->leaf_count += place->leaf_count;
        place += place->size;
    }
    return 0;
}

int bands_cut(struct table *bands, const struct place *root, size_t count_max) {
    count_max = MAX(count_max, 1);
    for (unsigned size = (unsigned)MAX(1, howmany(root->leaf_count, count_max));; size += size / 16 + 1) {
        int r = cut_to_size(bands, root, size);
        if (r < 0 || bands->count <= count_max)
            return r;
    }
}

void band_cpus(const struct places *places, const struct band *band, struct cpulist *ret) {
    *ret = (struct cpulist){ 0 };
    for (unsigned i = 0; i < band->leaf_count; i++)
        cpulist_add(ret, (unsigned)places_leaf(places, band->first->first_leaf + i)->cpu);
}

char *band_title(const struct places *places, const struct band *band, int width,
                 char out[PLACE_TITLE_SIZE]) {
    char list[CPULIST_TEXT_SIZE];
    struct cpulist cpus;

    band_cpus(places, band, &cpus);
    cpulist_format(&cpus, list, sizeof list);
    int length = snprintf(out, PLACE_TITLE_SIZE, "CPU%s %.100s", band->leaf_count > 1 ? "s" : "", list);
    /* "Group 2" means nothing to anyone but hwloc. */
    bool is_nameless = band->first->object_count == 1 && band->first->objects[0]->type == HWLOC_OBJ_GROUP;
    if (band->leaf_count == 1 || ((band->place_count > 1 || is_nameless) && length <= width))
        return out;
    place_title(places, band->first, 0, out);
    size_t end = strlen(out);
    if (band->place_count > 1)
        snprintf(out + end, PLACE_TITLE_SIZE - end, " + %u more", band->place_count - 1);
    return out;
}
