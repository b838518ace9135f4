#include "lib/topology/speed.h"

#include <math.h>
#include <string.h>

/* Assumed: what an Intel efficiency core does in a cycle, against a performance core. */
#define ATOM_WORK_PER_CYCLE 0.8

static const char *info_of(const struct topology *topology, unsigned kind, const char *name) {
    struct hwloc_info_s *infos = NULL;
    unsigned count = 0;

    if (hwloc_cpukinds_get_info(topology_hwloc(topology), kind, NULL, NULL, &count, &infos, 0) < 0)
        return "";
    for (unsigned i = 0; i < count; i++)
        if (strcmp(infos[i].name, name) == 0)
            return infos[i].value;
    return "";
}

static double capacity_of(const struct topology *topology, unsigned kind) {
    return strtod(info_of(topology, kind, "LinuxCapacity"), NULL);
}

static double pace_of(const struct topology *topology, unsigned kind) {
    bool is_atom = strcmp(info_of(topology, kind, "CoreType"), "IntelAtom") == 0;
    return strtod(info_of(topology, kind, "FrequencyMaxMHz"), NULL) * (is_atom ? ATOM_WORK_PER_CYCLE : 1);
}

/* 0 unless every kind has that measure, and they differ. */
static double relative(const struct topology *topology, unsigned kind,
                       double (*measure)(const struct topology *topology, unsigned kind)) {
    double least = INFINITY;
    double most = 0;

    for (unsigned i = 0; i < topology_kind_count(topology); i++) {
        least = fmin(least, measure(topology, i));
        most = fmax(most, measure(topology, i));
    }
    double share = least > 0 && least < most ? measure(topology, kind) / most : 0;
    return isfinite(share) ? share : 0;
}

/* Many x86 kernels give all cores one capacity. */
static double speed_of_kind(const struct topology *topology, unsigned kind) {
    double speed = relative(topology, kind, capacity_of);
    return speed > 0 ? speed : relative(topology, kind, pace_of);
}

double topology_speed_of(const struct topology *topology, uint64_t cpu) {
    int kind = topology_kind_of(topology, cpu);
    return kind < 0 ? 0 : speed_of_kind(topology, (unsigned)kind);
}

const char *topology_why_no_speeds(const struct topology *topology) {
    if (topology_kind_count(topology) < 2)
        return "all cores of this machine are of one kind";
    return speed_of_kind(topology, 0) > 0 ? NULL : "the kernel does not tell how fast each kind of core is";
}
