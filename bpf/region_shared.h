/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory of regions that the programs and the daemon share. */
#pragma once

#include "bpf/shared.h"

enum {
    REGION_DEPTH_MAX = 8,
    REGION_CULPRITS = 4,
    REGION_FUNCTIONS_MAX = 32,
    REGION_INSTANCES_PER_ROW = 4, /* the size of their table, against that of the rows' */
};

#define REGION_NO_COUNTER 0xffffffffU
/* A probe's cookie is the number of its function, and this for a return. */
#define REGION_COOKIE_RETURN (1ULL << 32)

/* What a thread has done. Only differences mean something. */
struct region_totals {
    __u64 wait_ns;
    __u64 idle_wait_ns;
    __u64 sleep_ns;
    __u64 instructions;
    __u64 cycles;
    __u64 uncounted_ns;
};

/* By slot. It is left over from another thread unless the serial is the slot's. */
struct region_thread {
    __u64 serial;
    __u64 path;            /* a hash of the open regions' names; 0 outside regions */
    __u64 asleep_since_ns; /* the sleep has been charged up to here; 0 when it is not asleep in a region */
    __u64 boundary;        /* of the interval in which it used these shares of the tables: */
    __u32 rows;
    __u32 instances;
    struct region_totals totals;
};

/* Goes with the work row whose key has this row's number + 1 above SCHED_REGION_SHIFT. */
struct region_row {
    struct sched_link link;
    __u32 work_row; /* + 1 */
    __u32 depth;
    __u64 sleep_ns;
    __u64 instances;
    __u64 instances_ns;
    __u64 longest_ns;
    __u64 instances_kept;
    struct sched_region_name names[REGION_DEPTH_MAX];
};

struct region_culprit {
    struct sched_key key;
    __u64 wait_ns;
};

struct region_instance {
    __u64 work_row;
    __u64 start_ns;
    __u64 length_ns;
    __u64 number;
    struct region_totals totals;
    struct region_culprit culprits[REGION_CULPRITS];
};
