/* Loads that strain a monitor: switches that differ in what they count, and threads in great numbers. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

enum {
    SLEEPER_STACK_SIZE = 1 << 17
};

static bool uneven;

static int fault(unsigned mean) {
    unsigned count = uneven ? (unsigned)random() % (2 * mean + 1) : mean;
    static volatile char *page;
    size_t size = (size_t)sysconf(_SC_PAGESIZE);

    if (!page)
        page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (unsigned i = 0; i < count; i++) {
        if (page == MAP_FAILED || madvise((void *)page, size, MADV_DONTNEED) < 0)
            return -errno;
        *page = 1;
    }
    return 0;
}

static int return_volleys(int in, int out, unsigned faults) {
    char byte = 0;

    while (read(in, &byte, 1) == 1)
        if (fault(faults) < 0 || write(out, &byte, 1) != 1)
            return -errno;
    return report_truth("peer");
}

int mode_volley(char **args) {
    double seconds = 0;
    unsigned faults[2];
    int ping[2];
    int pong[2];
    char byte = 0;

    if (parse_seconds(args[0], &seconds) < 0 || parse_count(args[1], &faults[0]) < 0 ||
        parse_count(args[2], &faults[1]) < 0)
        return -EINVAL;
    uneven = args[3] != NULL;
    pid_t peer = pipe(ping) < 0 || pipe(pong) < 0 ? -1 : fork();
    if (peer < 0)
        return -errno;
    if (peer == 0) {
        close(ping[1]);
        _exit(return_volleys(ping[0], pong[1], faults[1]) < 0);
    }
    close(pong[1]);

    double end_s = clock_seconds(CLOCK_MONOTONIC) + seconds;
    while (clock_seconds(CLOCK_MONOTONIC) < end_s)
        if (fault(faults[0]) < 0 || write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
            return -EPIPE;
    close(ping[1]);
    return reap(peer);
}

static void *sleep_on(void *unused) {
    pause();
    return unused;
}

int mode_sleepers(char **args) {
    double seconds = 0;
    unsigned count = 0;
    pthread_attr_t small;
    pthread_t thread;

    if (parse_seconds(args[0], &seconds) < 0 || parse_count(args[1], &count) < 0)
        return -EINVAL;
    pthread_attr_init(&small);
    int r = -pthread_attr_setstacksize(&small, SLEEPER_STACK_SIZE);
    for (unsigned i = 0; r == 0 && i < count; i++)
        r = -pthread_create(&thread, &small, sleep_on, NULL);
    pthread_attr_destroy(&small);
    if (r == 0)
        sleep((unsigned)seconds);
    return r;
}
