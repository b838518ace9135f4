/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A process's rank, read as it starts: by the end of the interval it may be gone. */
#pragma once

#include "bpf/maps.h"
#include "lib/frame/launcher.h"

enum {
    ENVIRONMENT_PIECE_SIZE = 256,
    ENVIRONMENT_PIECES_MAX = 512,
};

struct environment_walk {
    __u64 next;
    __u64 end;
    __u32 inside_variable;
    struct rank_scan scan;
};

/* Global, so that the verifier goes through it once and not for each turn of the loop. 0 at the end. */
__attribute__((noinline)) int read_variable(struct environment_walk *walk) {
    char text[ENVIRONMENT_PIECE_SIZE];

    if (!walk || walk->next >= walk->end)
        return 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    long size = bpf_probe_read_user_str(text, sizeof(text), (const void *)walk->next);
    if (size <= 0)
        return 0;
    if (!walk->inside_variable)
        rank_scan_take(&walk->scan, text);
    walk->inside_variable = size == sizeof(text);
    walk->next += (__u64)size - walk->inside_variable;
    return 1;
}

/* For the current task. What is too long, or not in memory, is left to the daemon. */
static __always_inline __u32 read_rank(struct task_struct *task) {
    struct environment_walk walk = { .next = task->mm->env_start, .end = task->mm->env_end };

    for (int i = 0; i < ENVIRONMENT_PIECES_MAX && read_variable(&walk); i++)
        continue;
    return walk.next >= walk.end || walk.scan.of_mpi ? rank_scan_result(&walk.scan) : SCHED_RANK_UNREAD;
}
