/* Workloads for the hardware counters. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define LOOP_INSTRUCTIONS 2

int mode_instructions(char **args) {
    unsigned millions = 0;
    if (parse_count(args[0], &millions) < 0 || millions == 0)
        return -EINVAL;

    uint64_t rounds = millions * UINT64_C(1000000) / LOOP_INSTRUCTIONS;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#endif
    return rounds == 0 ? 0 : -EOPNOTSUPP;
}

/* A pinned event that found no counter reads as the end of a file. */
static int pin_counter(uint64_t event) {
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_HARDWARE, .config = event, .pinned = true
    };
    uint64_t count = 0;

    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0);
    if (fd < 0)
        return -errno;
    return read(fd, &count, sizeof count) == sizeof count ? 0 : -EBUSY;
}

int mode_pin_pmu(char **args) {
    unsigned count = 0;
    int r = parse_count(args[0], &count);
    /* Cycles come first, since some PMUs have a counter that takes nothing else. */
    for (unsigned i = 0; r == 0 && i < count; i++)
        r = pin_counter(i == 0 ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS);
    if (r < 0)
        return r;
    execv(args[1], args + 1);
    return -errno;
}
