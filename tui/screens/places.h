/* The topology as the screen shows it: hwloc objects that hold the same CPUs are folded into one place. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/base/table.h"
#include "lib/topology/topology.h"

enum {
    PLACE_OBJECTS_MAX = 14, /* one of each level */
    PLACE_TITLE_SIZE = 192,
};

/* Places are stored parents first, so the descendants of one are the `size - 1` that follow it. */
struct place {
    size_t size;
    unsigned depth;
    unsigned child_count;
    unsigned first_leaf; /* a position in places.leaves */
    unsigned leaf_count;
    int cpu;         /* a leaf's kernel number, else -1 */
    int kind;        /* of its cores; -1 when they differ, or are the same on the whole machine */
    bool offline;    /* offline CPUs have no objects, and share one parent */
    bool is_core;    /* or a CPU that is in no core */
    bool ends_row;   /* a last-level cache, or what stands in for one */
    int title_width; /* of its shortest title */
    unsigned object_count;
    hwloc_obj_t objects[PLACE_OBJECTS_MAX]; /* outermost first */
};

struct places {
    struct table all;    /* of struct place; the machine is the first */
    struct table leaves; /* of size_t: the positions of the CPUs, in the order of the tree */
    unsigned kind_count;
    unsigned offline_count;
    int cpu_digits;
};

#define PLACE_FOREACH_CHILD(child, parent)                                                                   \
    for (const struct place *(child) = (parent) + 1; (child) < (parent) + (parent)->size;                    \
         (child) += (child)->size)

struct places places_empty(void);
void places_release(struct places *places);
/* Replaces the contents. Borrows the topology. */
int places_build(struct places *places, const struct topology *topology);

static inline const struct place *places_root(const struct places *places) {
    return table_at(&places->all, 0);
}

static inline const struct place *places_leaf(const struct places *places, unsigned leaf) {
    return table_at(&places->all, *(const size_t *)table_at(&places->leaves, leaf));
}

static inline bool place_holds(const struct place *outer, const struct place *inner) {
    return inner >= outer && inner < outer + outer->size;
}

/* The machine is its own parent. */
const struct place *place_parent(const struct place *place);
void place_cpus(const struct places *places, const struct place *place, struct cpulist *ret);
/* The smallest place that holds all of these CPUs that exist; the machine when none does. */
const struct place *places_around(const struct places *places, const struct cpulist *cpus);

/* Names as many of the folded levels as fit in `width`, and at least the most telling. Returns the length. */
int place_title(const struct places *places, const struct place *place, int width,
                char out[PLACE_TITLE_SIZE]);
/* The same, with the package and node that the place lies in. */
int place_address(const struct places *places, const struct place *place, int width,
                  char out[PLACE_TITLE_SIZE]);
