/*
 * Reading a shared event interrupts the CPU that the kernel chose for it, whichever CPU it was opened on.
 * Many drivers spare that CPU when the reader is close by, so a reader that keeps off it can go there for the
 * read.
 */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/topology/topology.h"

struct detour {
    struct cpulist home; /* where the calling thread may run */
    bool is_away;
};

struct detour detour_begin(void);
/* Unless `cpu` is at home, moves to the CPUs of home that share the smallest object with it, if any do. */
void detour_approach(struct detour *detour, const struct topology *topology, unsigned cpu);
void detour_end(struct detour *detour);

/* Those CPUs. False when `cpu` is one of `home`, or when its package holds none of them. */
bool detour_destination(const struct topology *topology, const struct cpulist *home, unsigned cpu,
                        struct cpulist *ret);
