/* Rows that several stages of collection add to a frame. */
#pragma once

#include <errno.h>
#include <string.h>

#include "bpf/shared.h"
#include "lib/frame/frame.h"

/* A thread that changes its user has a row for each. */
struct known_thread {
    uint64_t serial;
    uint64_t uid;
    thread_ref thread;
};

static inline bool is_serial(uint64_t who) {
    return who > WHO_IDLE && !(who & WHO_OTHER);
}

static inline int add_comm(struct names *names, const void *comm, name_ref *ret) {
    char name[SCHED_NAME_SIZE] = "";
    memcpy(name, comm, sizeof(name) - 1);
    return names_add(names, name, ret);
}

static inline int thread_of_task(const struct sched_identity *identity, uint32_t uid, struct names *names,
                                 struct thread_row *ret) {
    *ret = (struct thread_row){
        .kind = THREAD_TASK,
        .serial = identity->serial,
        .tid = identity->tid,
        .pid = identity->pid,
        .process_start_ns = identity->process_start_ns,
        .uid = uid,
        .job = identity->job,
        .outer_job = identity->outer_job,
        .seen_ns = identity->seen_ns,
        .rank = identity->rank,
    };
    int r = add_comm(names, identity->name, &ret->name);
    return r < 0 ? r : add_comm(names, identity->command, &ret->command);
}

/* For a key that is no task's, or that of a task of which nothing else is known. */
static inline struct thread_row thread_without_task(const struct sched_key *key) {
    uint64_t jobs = key->who & WHO_OTHER ? key->who : 0;

    if (key->who <= WHO_IDLE)
        return (struct thread_row){ .kind = key->who == WHO_IDLE ? THREAD_IDLE : THREAD_UNATTRIBUTED,
                                    .uid = UID_UNKNOWN };
    return (struct thread_row){ .kind = THREAD_OTHER,
                                .uid = key->uid,
                                .job = jobs & SCHED_JOB_MAX,
                                .outer_job = jobs >> SCHED_JOB_BITS & SCHED_JOB_MAX };
}

/* The one thread of a kind that is no task. */
static inline int frame_add_nobody(struct frame *frame, enum thread_kind kind, thread_ref *ret) {
    return frame_add_thread(frame, &(struct thread_row){ .kind = kind, .uid = UID_UNKNOWN }, ret);
}

static inline int frame_add_blame(struct table *blame, const struct blame_row *key, uint64_t wait_ns,
                                  uint64_t flags) {
    if (wait_ns == 0)
        return 0;
    struct blame_row *row = table_upsert(blame, key);
    if (!row)
        return -ENOMEM;
    row->wait_ns += wait_ns;
    row->flags |= flags;
    return 0;
}
