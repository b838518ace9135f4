/* A machine's hwloc tree, with the look-ups from a CPU's kernel number that queries need. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/cleanup.h"

struct topology;

int topology_load_host(struct topology **ret);
/* An hwloc XML file, or a synthetic description such as "pack:2 l3:1 core:4 pu:2". */
int topology_load_description(const char *file_or_synthetic, struct topology **ret);
/* `nodes` is what topology_cpu_nodes() gave. */
int topology_load_xml(const char *xml, const int32_t *nodes, size_t node_count, struct topology **ret);
/* A copy without what identifies the machine: hwloc notes its name, and for root its serial numbers. */
int topology_copy_plain(const struct topology *topology, struct topology **ret);
void topology_free(struct topology *topology); /* accepts NULL */
DEFINE_CLEANUP(struct topology *, topology_free)

hwloc_topology_t topology_hwloc(const struct topology *topology);
const char *topology_xml(const struct topology *topology);
/* Every CPU's number is below this. It counts offline CPUs too, which have no object. */
unsigned topology_cpu_limit(const struct topology *topology);
bool topology_has_cpu(const struct topology *topology, uint64_t cpu);
/* For each CPU below the limit, the kernel's number of its home node, or -1. */
const int32_t *topology_cpu_nodes(const struct topology *topology);

/* The object of that type that holds the CPU, or NULL. Of several nodes it is the home node; of nested
 * groups, the outermost. */
hwloc_obj_t topology_object_of(const struct topology *topology, hwloc_obj_type_t type, uint64_t cpu);
/* The objects of one type, by logical index. */
unsigned topology_count(const struct topology *topology, hwloc_obj_type_t type);
hwloc_obj_t topology_object(const struct topology *topology, hwloc_obj_type_t type, unsigned index);
/* The number users know it by: the kernel's for CPUs and nodes, else the logical index. */
unsigned topology_number(const struct hwloc_obj *object);
hwloc_obj_t topology_numbered(const struct topology *topology, hwloc_obj_type_t type, uint64_t number);

/* How readings name an object, so that the name outlasts a change of logical indexes. */
uint64_t topology_anchor(const struct hwloc_obj *object);
hwloc_obj_t topology_anchored(const struct topology *topology, hwloc_obj_type_t type, uint64_t anchor);

/* The kind of core, 0 being the slowest; -1 when unknown. A uniform machine has the one kind 0. */
int topology_kind_of(const struct topology *topology, uint64_t cpu);
unsigned topology_kind_count(const struct topology *topology);

bool topology_same_core(const struct topology *topology, uint64_t a, uint64_t b);
/* Whether two CPUs share their last-level cache. Without caches in the tree, whether they share a package. */
bool topology_same_llc(const struct topology *topology, uint64_t a, uint64_t b);
bool topology_same_node(const struct topology *topology, uint64_t a, uint64_t b);

/* Levels are named pu, core, l1 to l5, group, numa, die, package and machine. Parsing takes hwloc's
 * spellings too, in any letter case. */
int level_parse(const char *name, hwloc_obj_type_t *ret);
const char *level_name(hwloc_obj_type_t type); /* NULL for a type that is no level */
