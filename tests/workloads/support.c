#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define MAX_SECONDS 3600
#define MAX_COUNT 10000000

int parse_seconds(const char *text, double *ret) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= MAX_SECONDS))
        return -EINVAL;
    *ret = value;
    return 0;
}

int parse_count(const char *text, unsigned *ret) {
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > MAX_COUNT)
        return -EINVAL;
    *ret = (unsigned)value;
    return 0;
}

int pin_to_cpu(unsigned cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(0, sizeof set, &set) < 0 ? -errno : 0;
}

double clock_seconds(clockid_t clock) {
    struct timespec now = { 0 };
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* An emulator then turns to its other CPUs, which would otherwise stand still for its whole time slice. */
static void pause_cpu(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

void spin_for(clockid_t clock, double seconds) {
    double end = clock_seconds(clock) + seconds;
    while (clock_seconds(clock) < end)
        pause_cpu();
}

static int read_wait_seconds(double *ret) {
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (!file)
        return -errno;
    char line[128];
    bool got_line = fgets(line, sizeof line, file);
    fclose(file);
    if (!got_line)
        return -EIO;

    char *after_run_time = NULL;
    (void)strtoull(line, &after_run_time, 10);
    *ret = (double)strtoull(after_run_time, NULL, 10) / 1e9;
    return 0;
}

int report_truth(const char *role) {
    double wait_s = 0;
    int r = read_wait_seconds(&wait_s);
    if (r < 0)
        return r;
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) < 0)
        return -errno;

    /* Unbuffered, so that a line survives exec and is not repeated by fork. */
    r = dprintf(STDOUT_FILENO,
                "{\"role\": \"%s\", \"pid\": %d, \"tid\": %d, \"run_s\": %.9f, \"wait_s\": %.9f, "
                "\"switches\": %ld, \"preemptions\": %ld, \"faults\": %ld}\n",
                role, getpid(), gettid(), clock_seconds(CLOCK_THREAD_CPUTIME_ID), wait_s,
                usage.ru_nvcsw + usage.ru_nivcsw, usage.ru_nivcsw, usage.ru_minflt + usage.ru_majflt);
    return r < 0 ? -errno : 0;
}

int reap(pid_t child) {
    int status = 0;
    if (waitpid(child, &status, 0) < 0)
        return -errno;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? 0 : -ECHILD;
}
