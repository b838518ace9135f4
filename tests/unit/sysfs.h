/* Made-up sysfs trees of machines that the tests cannot have, laid out as the kernel's drivers lay them out.
 */
#pragma once

#include "daemon/events/list.h"
#include "tests/unit/sample.h"

enum sysfs_machine {
    SYSFS_SERVER,     /* 2 packages of 8 CPUs: two memory controllers each, RAPL, msr and a tracepoint */
    SYSFS_HYBRID,     /* cpu_core, type 4, on CPUs 0-11; cpu_atom, type 10, on 12-19 */
    SYSFS_BIG_LITTLE, /* Cortex-A55, type 8, on CPUs 0-3; Cortex-A76, type 9, on 4-7; a DSU */
};

/* A temporary directory that stands for /sys, and the events that were made from it. */
struct sysfs {
    char root[PATH_MAX];
    struct event_list list;
    struct reason why;
};

struct sysfs *sysfs_new(enum sysfs_machine machine);
void sysfs_free(struct sysfs *sysfs);
DEFINE_CLEANUP(struct sysfs *, sysfs_free)
#define SYSFS(machine) CLEANUP(sysfs_freep) struct sysfs *sysfs = sysfs_new(machine)

/* `path` is under bus/event_source/devices. */
void sysfs_write(const struct sysfs *sysfs, const char *path, const char *text);

/* Makes the daemon's list anew, from a configuration file's text and one -e. Without `online`, opens nothing.
 */
int sysfs_load(struct sysfs *sysfs, const char *config, const char *request, const struct cpulist *online);
const struct event *sysfs_event(const struct sysfs *sysfs, const char *name);
/* Loads one name, which must not be an error. */
const struct event *sysfs_resolve(struct sysfs *sysfs, const char *name);
