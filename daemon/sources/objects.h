/* The topology as a source sees it: a copy, since a sample can outlast the epoch. */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/base/table.h"
#include "lib/include/topotop/plugin.h"
#include "lib/topology/topology.h"

struct object {
    struct topotop_object shown; /* first, so that a report finds the rest */
    uint64_t anchor;
};

struct objects {
    struct table of_level[HWLOC_OBJ_TYPE_MAX]; /* of struct object */
};

/* Bit n of `levels` asks for the objects of hwloc's type n. NULL when out of memory. */
struct objects *objects_new(const struct topology *topology, uint64_t levels, const struct cpulist *isolated);
void objects_free(struct objects *objects); /* accepts NULL */

bool object_has_any(const struct hwloc_obj *object, const struct cpulist *cpus);
