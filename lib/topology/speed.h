/* How fast each kind of core is. */
#pragma once

#include "lib/topology/topology.h"

/* An estimate of the CPU's speed over that of the machine's fastest, or 0 where the topology does not tell.
 */
double topology_speed_of(const struct topology *topology, uint64_t cpu);
/* Why no CPU has a speed that differs from another's, or NULL. */
const char *topology_why_no_speeds(const struct topology *topology);
