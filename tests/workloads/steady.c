/* Loads that keep doing one thing for a while, for `topotop explain` to find fault with, or not. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

enum {
    TEAM_MAX = 1024
};

struct worker {
    pthread_t thread;
    double end_s;
    double run_s;
    double sleep_s;
    const char *cpu; /* or NULL */
    int result;
};

static bool is_before(double end_s) {
    return clock_seconds(CLOCK_MONOTONIC) < end_s;
}

static int parse_end(const char *text, double *ret) {
    int r = parse_seconds(text, ret);
    *ret += clock_seconds(CLOCK_MONOTONIC);
    return r;
}

static int move_to(const char *cpu_text) {
    unsigned cpu = 0;
    return parse_count(cpu_text, &cpu) < 0 ? -EINVAL : pin_to_cpu(cpu);
}

static void *work(void *data) {
    struct worker *worker = data;

    worker->result = worker->cpu ? move_to(worker->cpu) : 0;
    while (worker->result == 0 && is_before(worker->end_s)) {
        spin_for(CLOCK_THREAD_CPUTIME_ID, worker->run_s);
        if (worker->sleep_s > 0)
            usleep((useconds_t)(worker->sleep_s * 1e6));
    }
    return NULL;
}

int mode_team(char **args) {
    static struct worker workers[TEAM_MAX];
    struct worker model = { 0 };
    char **cpus = args + 4;
    unsigned count = 0;
    unsigned started = 0;
    int r = 0;

    if (parse_end(args[0], &model.end_s) < 0 || parse_count(args[1], &count) < 0 || count > TEAM_MAX ||
        parse_seconds(args[2], &model.run_s) < 0 || parse_seconds(args[3], &model.sleep_s) < 0)
        return -EINVAL;
    while (r == 0 && started < count) {
        workers[started] = model;
        workers[started].cpu = *cpus ? *cpus++ : NULL;
        r = -pthread_create(&workers[started].thread, NULL, work, &workers[started]);
        started += r == 0;
    }
    for (unsigned i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        r = r < 0 ? r : workers[i].result;
    }
    return r;
}

int mode_roam(char **args) {
    double end_s = 0;
    double run_s = 0;
    int r = parse_end(args[0], &end_s) < 0 ? -EINVAL : parse_seconds(args[1], &run_s);

    for (char **cpu = args + 2; r == 0 && is_before(end_s); cpu = cpu[1] ? cpu + 1 : args + 2) {
        r = move_to(*cpu);
        spin_for(CLOCK_MONOTONIC, run_s);
    }
    return r;
}

static int write_pages(char **args, bool gives_back) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    double end_s = 0;
    unsigned pages = 0;
    int r = 0;

    if (parse_end(args[0], &end_s) < 0 || parse_count(args[1], &pages) < 0)
        return -EINVAL;
    size_t size = pages * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    while (r == 0 && is_before(end_s)) {
        for (size_t offset = 0; offset < size; offset += page_size)
            ((volatile char *)memory)[offset]++;
        /* As an allocator does that returns what is freed at once. */
        if (gives_back && madvise(memory, size, MADV_DONTNEED) < 0)
            r = -errno;
    }
    munmap(memory, size);
    return r;
}

int mode_sweep(char **args) {
    return write_pages(args, false);
}

int mode_refault(char **args) {
    return write_pages(args, true);
}
