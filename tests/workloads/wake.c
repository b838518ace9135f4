/* Wakeups whose number and origin are known. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static int listen_until_closed(int in, unsigned cpu) {
    char byte = 0;

    int r = prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? -errno : pin_to_cpu(cpu);
    while (r == 0 && read(in, &byte, 1) == 1)
        continue;
    return r < 0 ? r : report_truth("listener");
}

/* The listener only ever sleeps for the caller, so the kernel's count of its voluntary switches is the truth.
 */
int mode_call(char **args) {
    unsigned count = 0;
    unsigned cpu = 0;
    int line[2];

    if (parse_count(args[0], &count) < 0 || parse_count(args[1], &cpu) < 0)
        return -EINVAL;
    pid_t listener = pipe(line) < 0 ? -1 : fork();
    if (listener < 0)
        return -errno;
    if (listener == 0) {
        close(line[1]);
        _exit(listen_until_closed(line[0], cpu) < 0);
    }
    for (unsigned i = 0; i < count && write(line[1], "", 1) == 1; i++)
        usleep(500);
    close(line[1]);
    return reap(listener);
}

/* A timer expires on the CPU where it was set. */
int mode_alarms(char **args) {
    const struct itimerval once = { .it_value.tv_usec = 8000 };
    unsigned count = 0;
    unsigned cpus[2] = { 0 };
    sigset_t alarm;
    int taken = 0;

    if (parse_count(args[0], &count) < 0 || parse_count(args[1], &cpus[0]) < 0 ||
        parse_count(args[2], &cpus[1]) < 0)
        return -EINVAL;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    int r = sigprocmask(SIG_BLOCK, &alarm, NULL) < 0 ? -errno : 0;
    for (unsigned i = 0; r == 0 && i < count; i++) {
        r = pin_to_cpu(cpus[0]);
        if (r == 0)
            r = setitimer(ITIMER_REAL, &once, NULL) < 0 ? -errno : pin_to_cpu(cpus[1]);
        if (r == 0)
            r = -sigwait(&alarm, &taken);
    }
    return r;
}
