/* Books a frame's rows to other tasks and cgroups. The sums stay, so time is still conserved. */
#pragma once

#include "lib/frame/samples.h"
#include "lib/frame/schema.h"

/* Whom a row is booked to. The strings stand in for the references in `thread`. */
struct owner {
    struct thread_row thread;
    const char *name;
    const char *command;
    const char *cgroup;
    const char *affinity; /* counts only while `thread` keeps its tid and affinity_ns */
    const char *region;   /* counts only while `thread` keeps its region */
};

struct owner owner_of(const struct names *names, const struct thread_row *thread, name_ref cgroup);
/* Adds its strings to `names`, and its thread to `threads`, a table of struct thread_row. */
int owner_add(const struct owner *owner, struct names *names, struct table *threads, thread_ref *ret_thread,
              name_ref *ret_cgroup);

static inline bool owner_is_task(const struct owner *owner) {
    return owner->thread.kind == THREAD_TASK || owner->thread.kind == THREAD_OTHER;
}

static inline bool part_has_pairs(enum part part) {
    return part == PART_BLAME || part == PART_WAKES || part == PART_INSTANCES;
}

struct booking {
    enum part part;
    uint64_t cpu;
    struct owner owner;          /* of a reading, only the cgroup counts */
    struct owner culprit;        /* or the waker; in parts without pairs, the idle task */
    struct reading_row *reading; /* in PART_READINGS; its values may be changed */
    struct address address;      /* in PART_SAMPLES */
};

/*
 * Merges `from` into `into` after `edit` has seen each row that has a task or a cgroup. Strings that it puts
 * in must last until its next call. Names and threads that no row has any more are left behind.
 */
int frame_merge_rewritten(struct frame *into, const struct frame *from,
                          int (*edit)(struct booking *booking, void *context), void *context);
