/* Workloads that start other processes. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

int mode_forks(char **args) {
    unsigned count = 0;
    int r = parse_count(args[0], &count);
    for (unsigned i = 0; r == 0 && i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            execv(args[1], args + 1);
            _exit(127);
        }
        r = child < 0 ? -errno : reap(child);
    }
    return r;
}

/* Runs in the middle process of a double fork, and returns in both that one and its child. */
static int leave_orphan(char **args) {
    if (setsid() < 0)
        return -errno;
    pid_t parent = getpid();
    pid_t child = fork();
    if (child != 0)
        return child < 0 ? -errno : 0;

    while (getppid() == parent)
        usleep(1000);
    int r = mode_burn(args);
    return r < 0 ? r : report_truth("orphan");
}

int mode_detach(char **args) {
    /* An orphan cannot be waited for, but its end closes the pipe. */
    int alive[2];
    if (pipe(alive) < 0)
        return -errno;
    pid_t child = fork();
    if (child == 0)
        _exit(leave_orphan(args) < 0);
    int r = child < 0 ? -errno : reap(child);

    close(alive[1]);
    char byte = 0;
    if (read(alive[0], &byte, 1) < 0)
        r = -errno;
    close(alive[0]);
    return r;
}

static int echo_until_closed(int in, int out) {
    char byte = 0;
    while (read(in, &byte, 1) == 1)
        if (write(out, &byte, 1) != 1)
            return -errno;
    return report_truth("peer");
}

int mode_ping_pong(char **args) {
    double seconds = 0;
    if (parse_seconds(args[0], &seconds) < 0)
        return -EINVAL;
    int ping[2];
    int pong[2];
    if (pipe(ping) < 0 || pipe(pong) < 0)
        return -errno;
    pid_t peer = fork();
    if (peer < 0)
        return -errno;
    if (peer == 0) {
        close(ping[1]);
        _exit(echo_until_closed(ping[0], pong[1]) < 0);
    }
    close(pong[1]);

    char byte = 0;
    double end = clock_seconds(CLOCK_MONOTONIC) + seconds;
    while (clock_seconds(CLOCK_MONOTONIC) < end)
        if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
            return -EPIPE;
    close(ping[1]);
    return reap(peer);
}

/* The child is born in the cgroup, because moving it there can take tens of milliseconds. */
static int burn_in_cgroup(const char *path, char **burn_args) {
    int cgroup = open(path, O_DIRECTORY | O_CLOEXEC);
    if (cgroup < 0)
        return -errno;
    struct clone_args how = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (__u64)cgroup };
    pid_t child = (pid_t)syscall(SYS_clone3, &how, sizeof how);
    if (child == 0)
        _exit(mode_burn(burn_args) < 0 || report_truth("tenant") < 0);
    int r = child < 0 ? -errno : reap(child);
    close(cgroup);
    return r;
}

/* A reaped process keeps its cgroup busy until its last switch. */
static int remove_cgroup(const char *path) {
    for (unsigned tries = 0; rmdir(path) < 0; tries++) {
        if (errno != EBUSY || tries == 10000)
            return -errno;
        usleep(500);
    }
    return 0;
}

int mode_cgroups(char **args) {
    unsigned count = 0;
    int r = parse_count(args[1], &count);
    for (unsigned i = 0; r == 0 && i < count; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%u", args[0], i) >= (int)sizeof path)
            return -ENAMETOOLONG;
        if (mkdir(path, 0755) < 0)
            return -errno;
        int burned = burn_in_cgroup(path, args + 2);
        int removed = remove_cgroup(path);
        r = burned < 0 ? burned : removed;
    }
    return r;
}
