/* What /proc tells of tasks and CPUs. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TASK_NAME_SIZE = 64
};

/* From schedstat: the one file that is read for every thread. */
struct task_times {
    uint64_t run_ns;
    uint64_t wait_ns;
    uint64_t waits;
};

/* From stat, of a thread or of a whole process. */
struct task_stat {
    char name[TASK_NAME_SIZE];
    bool exited;
    uint64_t parent;
    uint64_t faults;
    uint64_t start_ns;
    uint64_t cpu;
    uint64_t family_run_ns; /* with that of the children it has waited for */
};

struct task_status {
    uint64_t uid;
    uint64_t switches;
    uint64_t preemptions;
    char cgroup[PATH_MAX];
};

/* `directory` is /proc/PID or /proc/PID/task/TID. They fail when the task is gone. */
int procfs_read_times(const char *directory, struct task_times *ret);
int procfs_read_stat(const char *directory, struct task_stat *ret);
int procfs_read_status(const char *directory, struct task_status *ret);

/* Sets the entries of the online CPUs below `cpu_limit`. */
int procfs_read_idle_ns(uint64_t *idle_ns, unsigned cpu_limit);

/* Calls `visit` for each entry of a directory that is a number. A directory that is gone has none. */
int procfs_each_id(const char *directory, int (*visit)(uint64_t id, void *context), void *context);
