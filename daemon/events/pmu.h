/* The PMUs that the kernel describes in sysfs. */
#pragma once

#include <limits.h>

#include "lib/base/cpulist.h"
#include "lib/base/table.h"

enum pmu_kind {
    PMU_CORE,   /* the counters of one kind of core */
    PMU_SHARED, /* counts for several CPUs at once: uncore, RAPL */
    PMU_OTHER,  /* counts on each CPU: software, msr */
};

struct pmu {
    char name[NAME_MAX + 1];
    char *path;
    uint32_t type;
    enum pmu_kind kind;
};

/* Fills an array of struct pmu, sorted by name. `sysfs` is "/sys". A kernel without perf events has none. */
int pmus_load(const char *sysfs, struct table *pmus);
void pmus_release(struct table *pmus);
size_t pmus_count(const struct table *pmus, enum pmu_kind kind);

/* The CPUs to open its events on. Hotplug changes them, so they are read anew. */
int pmu_read_cpus(const struct pmu *pmu, struct cpulist *ret);
bool pmu_has_cpu(const struct pmu *pmu, unsigned cpu);

/* The length of its name without the number of the instance: that of "uncore_imc" for uncore_imc_3. */
size_t pmu_family_length(const struct pmu *pmu);
bool pmu_same_family(const struct pmu *a, const struct pmu *b);
/* By its name or its family's, with or without "uncore_", or by a glob. "cpu" is every kind of core. */
bool pmu_is_called(const struct pmu *pmu, const char *name);

/* The names in its events/ directory, sorted. Ends at the first negative result, and returns it. */
int pmu_visit_events(const struct pmu *pmu, int (*visit)(const struct pmu *, const char *name, void *context),
                     void *context);
