/* The cgroup v2 tree of the machine this runs on. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* Finds the mount point. -ENOENT on a host that has only cgroup v1. */
int cgroupfs_mount_point(char out[PATH_MAX]);

/* Calls `visit` for every cgroup, parents first, with its path ("/" for the root) and kernel id. */
typedef int (*cgroupfs_visitor)(const char *path, uint64_t id, void *context);
int cgroupfs_walk(const char *mount_point, cgroupfs_visitor visit, void *context);
