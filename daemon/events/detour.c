#include "daemon/events/detour.h"

#include <sched.h>

struct detour detour_begin(void) {
    struct detour detour = { 0 };

    (void)sched_getaffinity(0, sizeof(detour.home), (cpu_set_t *)&detour.home);
    return detour;
}

bool detour_destination(const struct topology *topology, const struct cpulist *home, unsigned cpu,
                        struct cpulist *ret) {
    hwloc_obj_t package = topology_object_of(topology, HWLOC_OBJ_PACKAGE, cpu);

    *ret = (struct cpulist){ 0 };
    if (!package || cpulist_has(home, cpu))
        return false;
    for (hwloc_obj_t object = topology_object_of(topology, HWLOC_OBJ_PU, cpu);
         object && object != package->parent; object = object->parent) {
        CPULIST_FOREACH(candidate, home)
            if (hwloc_bitmap_isset(object->cpuset, candidate))
                cpulist_add(ret, candidate);
        if (cpulist_next(ret, 0) < CPUS_MAX)
            return true;
    }
    return false;
}

void detour_approach(struct detour *detour, const struct topology *topology, unsigned cpu) {
    struct cpulist near;

    if (detour_destination(topology, &detour->home, cpu, &near))
        detour->is_away |= sched_setaffinity(0, sizeof(near), (cpu_set_t *)&near) == 0;
}

void detour_end(struct detour *detour) {
    if (detour->is_away)
        (void)sched_setaffinity(0, sizeof(detour->home), (cpu_set_t *)&detour->home);
    detour->is_away = false;
}
