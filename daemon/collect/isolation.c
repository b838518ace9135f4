#include "daemon/collect/isolation.h"

#include <sched.h>
#include <string.h>

#include "lib/base/cgroupfs.h"

/* The scheduler avoids isolcpus= by itself, but not nohz_full=. */
static void keep_off(const struct cpulist *cpus) {
    struct cpulist allowed = { 0 };

    if (cpulist_next(cpus, 0) == CPUS_MAX || sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed) < 0)
        return;
    CPULIST_FOREACH(cpu, cpus)
        cpulist_remove(&allowed, cpu);
    /* The kernel refuses an empty set, and then we stay where we were put. */
    (void)sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
}

void isolation_init(struct isolation *isolation, const struct settings *settings) {
    static const char partitions[] = "/cpuset.cpus.isolated";
    char mount_point[PATH_MAX];

    *isolation = (struct isolation){ .fixed = settings->undisturbed };
    if (!settings->undisturbed_given) {
        /* A kernel without the feature lacks the file, or writes "(null)". */
        (void)cpulist_read(&isolation->fixed, "/sys/devices/system/cpu/isolated");
        (void)cpulist_read(&isolation->fixed, "/sys/devices/system/cpu/nohz_full");
        if (cgroupfs_mount_point(mount_point) >= 0 && strlen(mount_point) + sizeof(partitions) <= PATH_MAX)
            memcpy(stpcpy(isolation->partitions, mount_point), partitions, sizeof(partitions));
    }
    keep_off(&isolation->fixed);
}

struct cpulist isolation_cpus(const struct isolation *isolation) {
    struct cpulist cpus = isolation->fixed;

    if (*isolation->partitions)
        (void)cpulist_read(&cpus, isolation->partitions);
    return cpus;
}
