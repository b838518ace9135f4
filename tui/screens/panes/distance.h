/* How far apart two CPUs are, as the views of migrations and wakeups tell it. */
#pragma once

#include "lib/topology/topology.h"

/* Also the roles of their columns. */
enum distance {
    DISTANCE_CORE,
    DISTANCE_CACHE,
    DISTANCE_NODE,
    DISTANCE_FAR,
    DISTANCE_UNKNOWN,
    DISTANCE_ANY,
    DISTANCE_COUNT
};

/* Where one cache spans two nodes, leaving the node is what costs. */
static inline enum distance distance_between(const struct topology *topology, uint64_t a, uint64_t b) {
    if (!topology_has_cpu(topology, a) || !topology_has_cpu(topology, b))
        return DISTANCE_UNKNOWN;
    if (topology_same_core(topology, a, b))
        return DISTANCE_CORE;
    if (!topology_same_node(topology, a, b))
        return DISTANCE_FAR;
    return topology_same_llc(topology, a, b) ? DISTANCE_CACHE : DISTANCE_NODE;
}
