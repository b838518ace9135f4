/* Readable names of containers, pods and Slurm jobs, from a cgroup's path alone. */
#pragma once

#include <stddef.h>

enum {
    CGROUP_LABEL_SIZE = 128
};

/*
 * The name of what the cgroup is or lies in, such as "docker:3f2a9c1b2d4e", "pod:74c13223/34dc0b5e626f" or
 * "slurm:42.batch"; "" for any other. Its bytes are as untrusted as the path's. Returns `out`.
 */
const char *cgroup_label(const char *path, char out[CGROUP_LABEL_SIZE]);

/* For a tree: what the last component adds to that name, or "". */
const char *cgroup_label_of_leaf(const char *path, char out[CGROUP_LABEL_SIZE]);

/* For lists: that name and the rest of the path, as in "slurm:42.0/user/task_3", or else `path` itself. */
const char *cgroup_short_path(const char *path, char *out, size_t size);
