/*
 * Makes one frame of those that a job's ranks recorded at the same time. Each rank's recording holds its
 * whole machine, so a rank gives only its own rows, and one for each host gives the rest. Hosts lie on top of
 * one another: CPU 3 is that of every host, and thread_row.host tells them apart.
 */
#pragma once

#include "lib/frame/frame.h"

/* The tag of all the job's tasks in a joined frame. */
#define JOINED_JOB 1

/* What one recording is within the job. */
struct share {
    uint64_t host;
    uint64_t job;  /* its command's tag, or 0 */
    uint64_t rank; /* as in a thread_row, for its tasks that have none */
    bool leads;    /* it gives its host's CPUs, readings and other tasks */
};

struct job_process {
    uint64_t host;
    uint64_t pid;
    uint64_t process_start_ns;
};

#define JOB_PROCESSES                                                                                        \
    ((struct table){ .row_size = sizeof(struct job_process), .key_size = sizeof(struct job_process) })

/* First note the processes of every share, */
int join_note_processes(struct table *processes, const struct frame *frame, const struct share *share);
/* then add each. The times in the header of `into` are left for the caller to set. */
int join_add(struct frame *into, const struct frame *frame, const struct share *share,
             struct table *processes);
