/* Times a pipe ping-pong on one CPU against the same system calls without a context switch.
 * The two alternate every few milliseconds, so their ratio is free of the machine's drift. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define TRANSFERS_PER_BATCH 1000

struct pipes {
    int ping[2];
    int pong[2];
    int loop[2];
};

static int join_cgroup(const char *procs_path) {
    int fd = open(procs_path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int r = write(fd, "0", 1) < 0 ? -errno : 0;
    close(fd);
    return r;
}

static bool transfer(int out, int in) {
    char byte = 0;
    return write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1;
}

/* The result is per transfer of a whole batch, whoever makes it. */
static int time_transfers(int out, int in, unsigned count, double *ret_ns_each) {
    double start = clock_seconds(CLOCK_MONOTONIC);
    for (unsigned i = 0; i < count; i++)
        if (!transfer(out, in))
            return -EPIPE;
    *ret_ns_each = (clock_seconds(CLOCK_MONOTONIC) - start) * 1e9 / TRANSFERS_PER_BATCH;
    return 0;
}

/* Prints a line per batch: nanoseconds per transfer with a switch, and without. */
static int measure(const struct pipes *pipes, double seconds) {
    char greeting = 0;
    if (read(pipes->pong[0], &greeting, 1) != 1)
        return -EPIPE;

    double end = clock_seconds(CLOCK_MONOTONIC) + seconds;
    while (clock_seconds(CLOCK_MONOTONIC) < end) {
        double switching_ns = 0;
        double plain_ns = 0;
        /* The peer makes the other half of the transfers. */
        if (time_transfers(pipes->ping[1], pipes->pong[0], TRANSFERS_PER_BATCH / 2, &switching_ns) < 0 ||
            time_transfers(pipes->loop[1], pipes->loop[0], TRANSFERS_PER_BATCH, &plain_ns) < 0)
            return -EPIPE;
        printf("%.1f %.1f\n", switching_ns, plain_ns);
    }
    return 0;
}

static int run_peer(const struct pipes *pipes, const char *procs_path) {
    close(pipes->ping[1]);
    int r = join_cgroup(procs_path);
    while (r == 0 && transfer(pipes->pong[1], pipes->ping[0]))
        continue;
    return r;
}

static int run(unsigned cpu, double seconds, const char *own_procs_path, const char *peer_procs_path) {
    struct pipes pipes;
    if (pipe(pipes.ping) < 0 || pipe(pipes.pong) < 0 || pipe(pipes.loop) < 0)
        return -errno;
    int r = pin_to_cpu(cpu);
    if (r == 0)
        r = join_cgroup(own_procs_path);
    if (r < 0)
        return r;

    pid_t peer = fork();
    if (peer < 0)
        return -errno;
    if (peer == 0)
        _exit(run_peer(&pipes, peer_procs_path) < 0);
    close(pipes.pong[1]);
    r = measure(&pipes, seconds);
    close(pipes.ping[1]);
    return r < 0 ? r : reap(peer);
}

int main(int argc, char **argv) {
    unsigned cpu = 0;
    double seconds = 0;
    if (argc != 5 || parse_count(argv[1], &cpu) < 0 || parse_seconds(argv[2], &seconds) < 0) {
        fputs("Usage: switch-probe CPU SECONDS CGROUP_PROCS PEER_CGROUP_PROCS\n", stderr);
        return 2;
    }
    int r = run(cpu, seconds, argv[3], argv[4]);
    if (r < 0)
        fprintf(stderr, "switch-probe: %s\n", strerror(-r));
    return r < 0;
}
