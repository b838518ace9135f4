/* Workloads that stay within one process. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static int spin_on_clock(clockid_t clock, const char *duration) {
    double seconds = 0;
    if (parse_seconds(duration, &seconds) < 0)
        return -EINVAL;
    spin_for(clock, seconds);
    return 0;
}

int mode_spin(char **args) {
    return spin_on_clock(CLOCK_MONOTONIC, args[0]);
}

int mode_burn(char **args) {
    return spin_on_clock(CLOCK_THREAD_CPUTIME_ID, args[0]);
}

int mode_sleep(char **args) {
    unsigned count = 0;
    double run_s = 0;
    double sleep_s = 0;
    if (parse_count(args[0], &count) < 0 || parse_seconds(args[1], &run_s) < 0 ||
        parse_seconds(args[2], &sleep_s) < 0)
        return -EINVAL;

    for (unsigned i = 0; i < count; i++) {
        spin_for(CLOCK_MONOTONIC, run_s);
        usleep((useconds_t)(sleep_s * 1e6));
    }
    return 0;
}

int mode_touch(char **args) {
    unsigned pages = 0;
    if (parse_count(args[0], &pages) < 0)
        return -EINVAL;

    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = pages * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    /* One fault per page. This fails only where there are no huge pages to avoid. */
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page_size)
        ((volatile char *)memory)[offset] = 1;
    return munmap(memory, size) < 0 ? -errno : 0;
}

int mode_exec(char **args) {
    int r = mode_burn(args);
    if (r == 0)
        r = report_truth("before-exec");
    if (r < 0)
        return r;
    execv(args[1], args + 1);
    return -errno;
}

struct errand {
    int (*mode)(char **args);
    char **args;
    int result;
};

static void *run_errand(void *data) {
    struct errand *errand = data;
    errand->result = errand->mode(errand->args);
    return NULL;
}

static int run_in_thread(int (*mode)(char **), char **args) {
    struct errand errand = { .mode = mode, .args = args };
    pthread_t thread;
    int r = pthread_create(&thread, NULL, run_errand, &errand);
    if (r == 0)
        r = pthread_join(thread, NULL);
    return r ? -r : errand.result;
}

int mode_thread_exec(char **args) {
    return run_in_thread(mode_exec, args);
}

static int burn_and_report(char **args) {
    int r = mode_burn(args);
    return r < 0 ? r : report_truth("thread");
}

int mode_threads(char **args) {
    unsigned count = 0;
    int r = parse_count(args[0], &count);
    for (unsigned i = 0; r == 0 && i < count; i++)
        r = run_in_thread(burn_and_report, args + 1);
    return r;
}
