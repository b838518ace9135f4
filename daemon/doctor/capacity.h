/* How many hardware counters can count at once. Tables do not know what the firmware and others hold. */
#pragma once

#include "lib/base/cpulist.h"

struct capacity {
    unsigned cpus;      /* how many were tried */
    unsigned fewest;    /* free counters on any CPU, */
    unsigned fewest_on; /* and the first such CPU */
    unsigned most;
    unsigned most_held; /* counters that the kernel offers on a CPU, but that never get to count */
};

/* Counts general-purpose counters only. It interrupts each of the CPUs. */
int capacity_measure(const struct cpulist *cpus, struct capacity *ret);
