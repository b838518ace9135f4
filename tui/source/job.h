/* The command after --, and the signals that end a measurement. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct job {
    int signal_fd; /* poll it, then call job_update() */
    int gate_fd;   /* a byte lets the child go on; an errno comes back if exec fails */
    const char *program;
    pid_t pid; /* 0 without a command, and once it has ended */
    pid_t zombie;
    int status; /* as a shell would give it */
    uint64_t start_ns;
    uint64_t end_ns;
    bool started;
    bool exec_failed;
    bool interrupted;
};

#define JOB_NONE ((struct job){ .signal_fd = -1, .gate_fd = -1 })

/*
 * Blocks SIGINT, SIGTERM and SIGPIPE for good. Unless `command` is NULL, also forks a child that waits for
 * job_start() and then executes it with the signals and descriptors that this process was given.
 */
int job_prepare(struct job *job, char **command);
void job_start(struct job *job);
/* Takes note of signals and of the command's end. Never blocks. */
void job_update(struct job *job);
/* Waits for the command, which never runs if it has not been started, and returns its status, or 0. */
int job_finish(struct job *job);
/* The status that a shell gives when exec fails with this errno. */
int job_status_of_exec_error(int error);
