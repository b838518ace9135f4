/* The commands that steps end with. Every name in them is quoted. */
#pragma once

#include <limits.h>

#include "lib/analysis/advice/survey.h"

/* A command names at most this many processes or threads. */
enum {
    COMMAND_TASKS_MAX = 8
};

struct unit {
    char name[NAME_MAX + 1];
    char cgroup[PATH_MAX];
};

/* The unit of the machine's own systemd that holds the cgroup. A login session does not count. */
bool command_find_unit(const char *cgroup, struct unit *ret);

void command_write_cpus(const struct cpulist *cpus, FILE *out);
/* The path of one of a cgroup's files, wherever the tree is mounted. */
void command_write_cgroup_file(const char *cgroup, const char *file, FILE *out);
/* The caller adds the property's value. */
void command_start_set_property(const struct unit *unit, const char *property, FILE *out);

/* Confines a running crew to those CPUs. Returns 1, 0 when it knows no safe way, or -errno. */
int command_confine(const struct survey *survey, enum side side, const struct cpulist *cpus, FILE *out);
