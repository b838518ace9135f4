/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory that the scheduler programs and the daemon share. docs/architecture.md explains the scheme. */
#pragma once

#include <linux/types.h>

enum {
    SCHED_COUNTERS_MAX = 32,
    SCHED_NAME_SIZE = 16,
    SCHED_WAITERS_PER_RUN = 64,
    SCHED_SLOTS_PER_SEEDING = 256,
    SCHED_SLOT_BITS = 22, /* a serial is a slot's number below the count of its uses */
    SCHED_TALLY_HINT_BITS = 11,
    SCHED_RING_SIZE = 256,
    SCHED_RING_LEVELS = 9,
    SCHED_CGROUP_NAME_SIZE = 256,
    SCHED_REGION_NAME_WORDS = 6,
};

/* Who a row is about: a thread's serial, or one of these. */
#define WHO_UNATTRIBUTED 0ULL
#define WHO_IDLE 1ULL
#define WHO_OTHER (1ULL << 63) /* with the job and the outer job in the bits below */
#define SCHED_JOB_BITS 31
#define SCHED_JOB_MAX ((1U << SCHED_JOB_BITS) - 1)
#define SCHED_UID_UNKNOWN 0xffffffffU
#define SCHED_RANK_UNREAD 0xffffffU
#define SCHED_NO_CPU 0xffffU

struct sched_identity {
    __u64 serial; /* 0 for a thread that found no slot */
    __u64 process_start_ns;
    __u64 seen_ns;
    __u32 tid;
    __u32 pid;
    __u32 uid;
    __u32 job;
    __u32 outer_job;
    __u32 exec_id : 8; /* its low bits */
    __u32 rank : 24;   /* as in a thread_row, or SCHED_RANK_UNREAD */
    __u64 name[SCHED_NAME_SIZE / 8];
    __u64 command[SCHED_NAME_SIZE / 8];
};

enum sched_state {
    SCHED_SLEEPING,
    SCHED_WAITING,
    SCHED_RUNNING
};

/* The first slots, one for each CPU, stand in for threads that found none. */
struct sched_thread {
    __u64 task;
    __u64 wait_began_ns;
    __u64 wait_charged_ns; /* an open wait has been charged up to here */
    __u64 cgroup;
    __u16 state;
    __u16 wait_cpu;
    __u32 run_delay; /* the low bits of the scheduler's own sum of its waits, when it last left a CPU */
    __u16 last_cpu;
    __u16 departures; /* the low bits of the kernel's count of its switches, when its wait began */
    __u32 slot;
    __u16 woken_from;  /* the CPU of the note in `wakers`, or SCHED_NO_CPU once that is spent */
    __u16 handed_over; /* its waker left the note, and the rest of the wakeup to another CPU */
    __u32 row;         /* a hint: the work row that it had last */
    struct sched_identity identity;
};

enum sched_table {
    SCHED_WORK,
    SCHED_BLAME,
    SCHED_WAITS,
    SCHED_MOVES,
    SCHED_WAKES,
    SCHED_TABLES
};

/*
 *               who            cgroup      uid         detail
 * SCHED_WORK    the thread     its         its         the CPU, and its region above SCHED_REGION_SHIFT
 * SCHED_BLAME   the culprit    its         its         the victim's work row, and SCHED_SAMPLED
 * SCHED_WAITS   WHO_OTHER      the waiter's            the CPU, and the bucket above SCHED_BUCKET_SHIFT
 * SCHED_MOVES   the old CPU    0           0           the work row
 * SCHED_WAKES   the waker      its         its         the work row, and its CPU above SCHED_WAKER_CPU_SHIFT
 */
struct sched_key {
    __u64 who;
    __u64 cgroup;
    __u32 uid;
    __u32 detail;
};

#define SCHED_SAMPLED (1U << 31)
#define SCHED_BUCKET_SHIFT 16
#define SCHED_WAKER_CPU_SHIFT 18
#define SCHED_REGION_SHIFT 16
#define SCHED_CPU_OF(detail) ((detail) % (1U << SCHED_REGION_SHIFT))

/* Tables fill from row 0 up, so draining costs only the rows used. Links are a row's number + 1. */
struct sched_link {
    struct sched_key key;
    __u32 next;
    __u32 head; /* of the chain of keys that hash to this row's number; no part of the row itself */
};

static inline __u32 sched_hash(const struct sched_key *key, __u32 rows) {
    __u64 hash = key->who * 0x9e3779b97f4a7c15ULL + key->cgroup * 0xc2b2ae3d27d4eb4fULL +
                 ((__u64)key->uid << 32 | key->detail) * 0xd6e8feb86659fd93ULL;
    return (__u32)((hash >> 32) * rows >> 32);
}

struct sched_tally {
    struct sched_link link;
    __u64 amount;
};

struct sched_count {
    __u64 value;
    __u64 missed_ns;
    __u64 sampled; /* the part of the value that lay in the row's samples */
};

struct sched_slices {
    __u64 ns;
    __u64 count;
};

struct sched_work {
    struct sched_link link;
    __u64 run_ns;
    __u64 wait_ns;
    __u64 wait_max_ns;
    __u32 waits;
    __u32 switches;
    __u32 preemptions;
    __u32 migrations;
    __u32 waits_unseen;
    __u32 wakes_lost;
    __u16 lost_region;
    __u16 counts_shared;
    struct sched_slices sampled; /* short slices under the overhead budget, with reads */
    struct sched_slices unread;  /* and without */
    __u64 earning_since_ns;      /* 0 until a sample is first drawn */
    __u64 present_ns;            /* when it last came close to one */
    struct sched_identity identity;
    struct sched_count counts[SCHED_COUNTERS_MAX]; /* the map holds only those in use */
};

/* Besides its limit of threads, a work table has room for these: idle, unattributed and the last resort. */
#define SCHED_SPARE_ROWS 3

/* Each CPU has two sets of tables: its hooks fill one while the daemon drains the other. */
struct sched_side {
    __u32 used[SCHED_TABLES];
    __u32 merged_rows;
    __u32 merged_details;
    __u32 untracked_switches;
    __u32 missed_switches;
    __u32 counter_errors;
    __u32 sample_rows;
    __u32 unbalanced_markers;
    __u32 lost_regions;
    __u32 regions_used;
    __u32 instances_used;
    __u32 open_row;                                /* of whoever ran on after the last charge, */
    __u64 open_since_ns;                           /* and since when; 0 if nothing was charged to this side */
    struct sched_count unread[SCHED_COUNTERS_MAX]; /* over all the rows' unread slices */
};

struct sched_slice {
    __u64 start_ns;
    struct sched_key culprit;
};

struct sched_reading {
    __u64 value;
    __u64 enabled_ns;
    __u64 running_ns;
};

/* The rows of the counters' map that follow the `count` counters, where clocks are in use. */
#define SCHED_GROUP_CLOCK_ROW(count, counter) ((count) + (counter))
#define SCHED_FREE_CLOCK_ROW(count) (2 * (count))

/* A boundary is the time at which an interval began, with these in its lowest bits. */
#define SCHED_BOUNDARY_SIDE 1ULL
#define SCHED_BOUNDARY_RESTART 2ULL /* the CPU was offline, so nothing ran before its next event */
#define SCHED_BOUNDARY_BITS 3ULL

/* Values of sched_cpu.hotplugged, besides 0. */
#define SCHED_HOTPLUGGED 1U
#define SCHED_REOPENING 2U /* written by the daemon alone */

enum sched_choice {
    SCHED_READ,
    SCHED_SAMPLE,
    SCHED_SKIP
};

struct sched_budget {
    __u64 read_cost_ns; /* of all counters */
    __u64 spacing_ns;   /* the time that pays for one such read */
    __u64 paid_off_ns;  /* when a read at each switch so far would be paid for */
    __u64 unread_ns;    /* since the last read */
    __u32 choice;       /* for the open slice */
    __u32 reads;
    __u32 random;
};

struct sched_region_name {
    __u64 words[SCHED_REGION_NAME_WORDS];
};

struct sched_cpu {
    __u64 boundary; /* one word, so that the daemon can switch sides without interrupting the CPU */
    __u64 boundary_seen;
    __u64 charged_ns;
    __u64 task;
    __u64 switches;        /* what the run queue has counted, unless a hook was skipped */
    __u64 clock_offset_ns; /* from the run queue's clock to ours */
    __u64 clock_compared_ns;
    __u64 short_slices;      /* in a row */
    __u64 runtime_origin_ns; /* when `task` came on, less its CPU time until then; 0 if that was not seen */
    __u32 busy;              /* a program is writing this CPU's tables */
    __u32 number;
    __u32 side; /* 2 * number + 0 or 1 */
    __u32 slot;
    __u32 row;
    __u32 hotplugged; /* its counters are dead until the daemon has reopened them */
    __u64 baselines_valid;
    __u64 free_clock_ns; /* just after the baselines were read */
    struct sched_slice open;
    __s32 runs_until_timing;
    __u32 timings;
    __u64 hooks_ns; /* since the start */
    struct sched_budget budget;
    struct sched_side sides[2];
    __u64 events_lost; /* for want of room in its trace ring */
    __u32 ring_next[SCHED_RING_LEVELS + 1];
    struct sched_reading baselines[SCHED_COUNTERS_MAX];
    __u16 tally_hints[1 << SCHED_TALLY_HINT_BITS];
    struct sched_slice rings[SCHED_RING_LEVELS][SCHED_RING_SIZE];

    struct sched_region_name marker; /* the one being handled */
    __u64 is_marking;
    __u64 untraced_ns; /* charged at markers, and left for the trace's next slice */

    /* The flush program's arguments. */
    __u32 end_interval;
    __u32 waiter_count;
    __u32 waiters[SCHED_WAITERS_PER_RUN];
} __attribute__((aligned(64)));

enum sched_event_kind {
    SCHED_BLOCKED,
    SCHED_PREEMPTED,
    SCHED_CONTINUED,
    SCHED_UNSEEN,
    SCHED_WOKEN, /* the others are ways for a slice to end */
};

/* In a trace ring. The detail of each key is a CPU. */
struct sched_event {
    __u64 time_ns; /* of a slice, the end */
    struct sched_key subject;
    union {
        struct sched_key waker;
        struct {
            __u64 length_ns;
            __u32 side;
        } slice;
    };
    __u64 kind;
};

struct sched_cgroup_event {
    __u64 id;
    __u64 parent; /* 0 when the cgroup was removed */
    char name[SCHED_CGROUP_NAME_SIZE];
};
