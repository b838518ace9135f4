/* The levels that monitors live on, and how they lie inside each other. */
#pragma once

#include "lib/query/dimension.h"
#include "lib/topology/topology.h"

#define LEVEL_MACHINE ((struct dimension){ DIMENSION_LEVEL, HWLOC_OBJ_MACHINE })

/* A level of the topology, cgroup, process or thread. */
int monitor_level_parse(const char *name, struct dimension *ret, struct reason *why);

/* Whether on some machine each `inner` lies within one `outer`. */
bool level_may_enclose(struct dimension outer, struct dimension inner);
/* Of two levels of which one may enclose the other. */
struct dimension level_finer(struct dimension a, struct dimension b);
/* Whether on this machine each `inner` does. */
bool level_encloses(const struct topology *topology, hwloc_obj_type_t outer, hwloc_obj_type_t inner);

/* Whether each row of the grouping lies within one object of the level. */
bool grouping_lies_within(const struct grouping *grouping, struct dimension level,
                          const struct topology *topology);
/* The dimensions that still narrow a row which stands for a whole object of the level. */
struct grouping grouping_beside(const struct grouping *grouping, struct dimension level);
/* The nearest level whose objects hold more than one row each. */
struct dimension grouping_parent(const struct grouping *grouping, const struct topology *topology);
/* What a row is made of, when nothing says otherwise: threads for rows of tasks, else CPUs. */
struct dimension grouping_parts(const struct grouping *grouping);
