/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the sampling program shares with the daemon. Its rows are tallies, with these in the key:
 * who, the offset; cgroup, the file's number; uid, 1 in the kernel; detail, the work row.
 */
#pragma once

#include <linux/types.h>

enum {
    SAMPLED_FILES_MAX = 4096,
    SAMPLED_PATH_SIZE = 768,
    SAMPLED_NAME_SIZE = 256,
    SAMPLED_BUILD_ID_SIZE = 20,
};

/* The numbers that are no file's. */
enum sampled_code {
    SAMPLED_KERNEL_THREAD,
    SAMPLED_UNKNOWN,
    SAMPLED_ANONYMOUS,
    SAMPLED_VDSO,
    SAMPLED_FIRST_FILE
};

#define SAMPLED_NO_OFFSET (~0ULL)

struct sampled_file {
    __u64 seen_ns;
    __u64 modified_ns;
    __u32 path_size;
    __u16 reaches_root; /* else the start of the path did not fit */
    __u16 has_build_id;
    __u8 build_id[SAMPLED_BUILD_ID_SIZE];
    char path[SAMPLED_PATH_SIZE + SAMPLED_NAME_SIZE]; /* its names, the last first, each with a terminator */
};
