#include "daemon/doctor/trial.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "daemon/collect/isolation.h"
#include "lib/base/cleanup.h"
#include "lib/base/cpulist.h"
#include "lib/base/time.h"

enum {
    /* Long enough to span several turns of counters that share the PMU. */
    LOOP_ROUNDS = 50000000,
    FAULTED_PAGES = 2000,
    SLEEPS = 200,
    SLEEP_US = 50
};

int trial_open(struct trial_event event, pid_t pid, int cpu, int leader) {
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = event.type,
        .config = event.config,
        .disabled = leader < 0,
        /* Without it, Arm kernels leave a disabled leader out when they check that a group fits. */
        .enable_on_exec = leader < 0,
        .exclude_kernel = event.user_only,
        .exclude_hv = event.user_only,
    };
    return event_open(&attr, pid, cpu, leader);
}

int trial_enable(int leader) {
    return ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

int trial_cpus(struct cpulist *ret) {
    struct isolation isolation;

    isolation_init(&isolation, &(struct settings){ 0 });
    struct cpulist undisturbed = isolation_cpus(&isolation);
    *ret = (struct cpulist){ 0 };
    int r = cpulist_read(ret, "/sys/devices/system/cpu/online");
    CPULIST_FOREACH(cpu, &undisturbed)
        cpulist_remove(ret, cpu);
    return r;
}

int trial_stay_on_cpu(void) {
    cpu_set_t only[CPUS_MAX / CPU_SETSIZE] = { 0 };
    int cpu = sched_getcpu();

    CPU_SET_S((size_t)cpu, sizeof(only), only);
    (void)sched_setaffinity(0, sizeof(only), only);
    return cpu;
}

/* A decrement and a branch in each round, which no compiler can change. */
uint64_t cause_branches(void) {
    uint64_t left = LOOP_ROUNDS;

#if defined(__x86_64__)
    __asm__ volatile("1: sub $1, %0\n\tjnz 1b" : "+r"(left) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: sub %0, %0, #1\n\tcbnz %0, 1b" : "+r"(left));
#endif
    return LOOP_ROUNDS - left;
}

uint64_t cause_instructions(void) {
    return 2 * cause_branches();
}

uint64_t cause_cycles(void) {
    (void)cause_branches();
    return 0;
}

uint64_t cause_page_faults(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, FAULTED_PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return 0;
    (void)madvise(memory, FAULTED_PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < FAULTED_PAGES; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, FAULTED_PAGES * page);
    return FAULTED_PAGES;
}

static uint64_t own_switches(void) {
    struct rusage usage = { 0 };

    (void)getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

/* Preemptions add to the sleeps, and a short sleep may end before its switch, so the scheduler is asked. */
uint64_t cause_switches(void) {
    uint64_t before = own_switches();

    for (int i = 0; i < SLEEPS; i++)
        usleep(SLEEP_US);
    return own_switches() - before;
}

int trial_measure(int fd, uint64_t (*cause)(void), uint64_t *ret_caused, struct event_reading *ret) {
    struct event_reading before;
    struct event_reading after;

    if (trial_enable(fd) < 0 || !event_read(fd, &before))
        return -EIO;
    *ret_caused = cause();
    if (!event_read(fd, &after))
        return -EIO;
    *ret = (struct event_reading){ saturating_sub(after.value, before.value),
                                   saturating_sub(after.enabled_ns, before.enabled_ns),
                                   saturating_sub(after.running_ns, before.running_ns) };
    return 0;
}
