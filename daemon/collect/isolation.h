/* The CPUs that the daemon leaves undisturbed: it neither interrupts them nor runs on them. */
#pragma once

#include <limits.h>

#include "daemon/settings.h"
#include "lib/base/cpulist.h"

struct isolation {
    struct cpulist fixed;      /* the user's list, or those isolated at boot */
    char partitions[PATH_MAX]; /* the file that lists the isolated cpuset partitions, or "" */
};

/* Also moves the calling thread off those CPUs, if it may run on any other. */
void isolation_init(struct isolation *isolation, const struct settings *settings);
/* As of now: partitions come and go. */
struct cpulist isolation_cpus(const struct isolation *isolation);
