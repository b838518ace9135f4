/* Loads that mark regions, and time them by their own clocks. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/include/topotop/regions.h"
#include "tests/workloads/workload.h"

static void intrude(const int ends[2], double seconds) {
    char byte;

    close(ends[1]);
    (void)prctl(PR_SET_NAME, "intruder");
    while (read(ends[0], &byte, 1) == 1)
        spin_for(CLOCK_THREAD_CPUTIME_ID, seconds);
    _exit(0);
}

/* Not static, so that it keeps its name for `--region`. */
__attribute__((noinline)) int iterate_once(char kind, double seconds, int intruder_fd);

int iterate_once(char kind, double seconds, int intruder_fd) {
    if (kind == 'i' && write(intruder_fd, "", 1) < 0)
        return -errno;
    topotop_begin("solve");
    spin_for(CLOCK_THREAD_CPUTIME_ID, kind == 'd' ? 2 * seconds : seconds);
    topotop_end("solve");
    return kind == 's' && usleep((useconds_t)(seconds * 1e6)) < 0 ? -errno : 0;
}

int mode_iterate(char **args) {
    double seconds = 0;
    int ends[2];

    int r = parse_seconds(args[0], &seconds);
    if (r < 0 || pipe(ends) < 0)
        return r < 0 ? r : -errno;
    pid_t intruder = fork();
    if (intruder < 0)
        return -errno;
    if (intruder == 0)
        intrude(ends, 0.7 * seconds);
    for (const char *kind = args[1]; r >= 0 && *kind; kind++) {
        double start = clock_seconds(CLOCK_MONOTONIC);
        double start_cpu = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        topotop_begin("step");
        r = iterate_once(*kind, seconds, ends[1]);
        topotop_end("step");
        printf("{\"role\": \"step\", \"seconds\": %.9f, \"run_s\": %.9f}\n",
               clock_seconds(CLOCK_MONOTONIC) - start, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_cpu);
    }
    close(ends[1]);
    return r < 0 ? r : reap(intruder);
}

static void flood(unsigned count, bool with_new_names) {
    char name[24] = "flood";

    for (unsigned i = 0; i < count; i++) {
        if (with_new_names)
            snprintf(name, sizeof(name), "flood-%u", i);
        topotop_begin(name);
        topotop_end(name);
    }
}

static void *follow_steps(void *steps) {
    for (char **step = steps; *step; step++) {
        const char *argument = *step + 1;
        double number = strtod(argument, NULL);
        pthread_t thread;

        if (**step == '+')
            topotop_begin(argument);
        else if (**step == '-')
            topotop_end(argument);
        else if (**step == 'b')
            spin_for(CLOCK_THREAD_CPUTIME_ID, number);
        else if (**step == 's')
            usleep((useconds_t)(number * 1e6));
        else if (**step == 'f' || **step == 'n')
            flood((unsigned)number, **step == 'n');
        else if (**step == ']')
            break;
        else if (**step == '[' && pthread_create(&thread, NULL, follow_steps, step + 1) == 0) {
            pthread_join(thread, NULL);
            while (step[1] && **step != ']')
                step++;
        }
    }
    return NULL;
}

int mode_mark(char **args) {
    follow_steps(args);
    return 0;
}
