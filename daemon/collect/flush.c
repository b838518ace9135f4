#include "daemon/collect/flush.h"

#include <errno.h>
#include <sched.h>

#include "daemon/collect/regions.h"
#include "lib/base/time.h"

enum {
    SETTLE_US = 100,
    SETTLE_ATTEMPTS = 10000
};

struct waiter {
    uint32_t cpu; /* the one that charges its wait */
    uint32_t slot;
};

int flusher_init(struct flusher *flusher, const struct programs *programs) {
    *flusher = (struct flusher){
        .programs = programs,
        .cpus = calloc(programs->sizes.cpu_limit, sizeof(*flusher->cpus)),
        .waiters = ARRAY_OF(struct waiter),
    };
    return flusher->cpus ? 0 : -ENOMEM;
}

void flusher_release(struct flusher *flusher) {
    free(flusher->cpus);
    table_release(&flusher->waiters);
}

static int compare_waiters(const void *a, const void *b, void *unused) {
    (void)unused;
    return (int)((const struct waiter *)a)->cpu - (int)((const struct waiter *)b)->cpu;
}

/* Slots are used lowest first, so this reads one word of each thread that has run, and no more. */
static int find_waiters(struct flusher *flusher, const struct cpulist *flushed) {
    const struct programs *programs = flusher->programs;
    unsigned stand_in = cpulist_next(flushed, 0);

    table_truncate(&flusher->waiters, 0);
    for (uint32_t slot = programs->sizes.cpu_limit; slot < programs->threads.count; slot++) {
        const volatile struct sched_thread *thread = mapped_at(&programs->threads, slot);
        if (thread->slot != slot)
            break;
        if (thread->state != SCHED_WAITING && !region_has_sleeper(programs, slot))
            continue;
        uint32_t cpu = thread->wait_cpu;
        struct waiter waiter = { cpulist_has(flushed, cpu) ? cpu : stand_in, slot };
        if (table_extend(&flusher->waiters, &waiter, 1) < 0)
            return -ENOMEM;
    }
    table_sort(&flusher->waiters, compare_waiters, NULL);
    return 0;
}

/* Also charges the open waits of this CPU's waiters, which start at `*next`. */
static int flush_cpu(struct flusher *flusher, unsigned cpu, size_t *next) {
    struct sched_cpu *shared = mapped_at(&flusher->programs->cpus, cpu);
    const struct waiter *waiters = table_first(&flusher->waiters);
    size_t end = *next;
    int r = 0;

    while (end < flusher->waiters.count && waiters[end].cpu == cpu)
        end++;
    do {
        for (shared->waiter_count = 0; *next < end && shared->waiter_count < SCHED_WAITERS_PER_RUN; ++*next)
            shared->waiters[shared->waiter_count++] = waiters[*next].slot;
        shared->end_interval = *next == end;
        r = programs_flush(flusher->programs, cpu);
    } while (r >= 0 && *next < end);
    *next = end;
    return r;
}

static void switch_sides_from_afar(struct sched_cpu *shared, struct cpu_interval *interval) {
    uint64_t boundary = clock_ns(CLOCK_MONOTONIC) & ~SCHED_BOUNDARY_BITS;

    boundary |= ~interval->side & SCHED_BOUNDARY_SIDE;
    boundary |= interval->ending == ENDED_OFFLINE ? SCHED_BOUNDARY_RESTART : 0;
    __atomic_store_n(&shared->boundary, boundary, __ATOMIC_SEQ_CST);
    interval->end_ns = boundary;
}

/* BPF has no memory barrier, so only time can show that no hook still writes the side that was left. */
static void await_hooks(const struct flusher *flusher) {
    usleep(SETTLE_US);
    for (unsigned cpu = 0; cpu < flusher->programs->sizes.cpu_limit; cpu++) {
        const volatile struct sched_cpu *shared = mapped_at(&flusher->programs->cpus, cpu);
        for (int i = 0; i < SETTLE_ATTEMPTS && shared->busy && shared->boundary_seen != shared->boundary; i++)
            usleep(SETTLE_US);
    }
    usleep(SETTLE_US);
}

/*
 * Being preempted between two CPUs would set their intervals a whole time slice apart. Returns the policy to
 * go back to, or -1 if it stays: it is real-time already, or may not be.
 */
static int hold_cpu(void) {
    int policy = sched_getscheduler(0);
    int kind = policy & ~SCHED_RESET_ON_FORK;

    if (kind != SCHED_OTHER && kind != SCHED_BATCH && kind != SCHED_IDLE)
        return -1;
    return sched_setscheduler(0, SCHED_FIFO | (policy & SCHED_RESET_ON_FORK), &(struct sched_param){ 1 }) < 0
               ? -1
               : policy;
}

int flusher_end_interval(struct flusher *flusher, const struct cpulist *online,
                         const struct cpulist *undisturbed) {
    struct cpulist flushed = *online;
    size_t next_waiter = 0;
    bool any_live_from_afar = false;

    CPULIST_FOREACH(cpu, undisturbed)
        cpulist_remove(&flushed, cpu);
    int r = find_waiters(flusher, &flushed);
    if (r < 0)
        return r;

    int usual_policy = hold_cpu();
    for (unsigned cpu = 0; cpu < flusher->programs->sizes.cpu_limit; cpu++) {
        struct sched_cpu *shared = mapped_at(&flusher->programs->cpus, cpu);
        struct cpu_interval *interval = &flusher->cpus[cpu];

        interval->restarted = interval->ending == ENDED_OFFLINE;
        interval->start_ns = interval->end_ns;
        interval->side = 2 * (size_t)cpu + (shared->boundary & SCHED_BOUNDARY_SIDE);
        r = cpulist_has(&flushed, cpu) ? flush_cpu(flusher, cpu, &next_waiter) : -EAGAIN;
        interval->hotplugged = __atomic_load_n(&shared->hotplugged, __ATOMIC_RELAXED);
        interval->hooks_ns = __atomic_load_n(&shared->hooks_ns, __ATOMIC_RELAXED) - interval->all_hooks_ns;
        interval->all_hooks_ns += interval->hooks_ns;
        if (r >= 0) {
            interval->ending = ENDED_FLUSHED;
            interval->end_ns = shared->sides[interval->side % 2].open_since_ns;
            continue;
        }
        interval->ending = r != -ENXIO && cpulist_has(online, cpu) ? ENDED_FROM_AFAR : ENDED_OFFLINE;
        any_live_from_afar |= interval->ending == ENDED_FROM_AFAR || interval->hotplugged;
        switch_sides_from_afar(shared, interval);
    }
    if (usual_policy >= 0)
        (void)sched_setscheduler(0, usual_policy, &(struct sched_param){ 0 });
    if (any_live_from_afar)
        await_hooks(flusher);
    return 0;
}
