#include "daemon/events/probe.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/cleanup.h"

static int try_on(struct perf_event_attr *attr, unsigned cpu) {
    /* Disabled, it takes no counter from anybody. */
    struct perf_event_attr trial = *attr;
    trial.disabled = 1;

    AUTO_CLOSE int fd = event_open(&trial, -1, (int)cpu, -1);
    if (fd != -EOPNOTSUPP || trial.exclude_guest || trial.exclude_host)
        return fd < 0 ? fd : 0;
    /* Apple's cores cannot count in guests, and want that said. */
    trial.exclude_guest = 1;
    fd = event_open(&trial, -1, (int)cpu, -1);
    attr->exclude_guest = fd >= 0;
    return fd < 0 ? -EOPNOTSUPP : 0;
}

static int try_encoding(struct encoding *encoding, const struct cpulist *online) {
    struct cpulist cpus;

    if (!encoding->pmu || pmu_read_cpus(encoding->pmu, &cpus) < 0)
        cpus = *online;
    CPULIST_FOREACH(cpu, &cpus)
        if (cpulist_has(online, cpu))
            return try_on(&encoding->attr, cpu);
    return -ENODEV;
}

static bool has_core_pmu(const struct cpulist *online) {
    struct encoding cycles = { .attr = { .type = PERF_TYPE_HARDWARE,
                                         .size = sizeof(cycles.attr),
                                         .config = PERF_COUNT_HW_CPU_CYCLES } };
    return try_encoding(&cycles, online) >= 0;
}

static void explain(struct event *event, int error, const struct cpulist *online) {
    const struct encoding *first = table_first(&event->encodings);
    bool is_filtered = first->attr.exclude_user || first->attr.exclude_kernel;
    bool lacks_counter =
        (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV) && event_uses_hardware(event);

    if (error == -EACCES || error == -EPERM)
        reason_set(&event->missing, 0,
                   "perf events are denied: they take CAP_PERFMON, or CAP_SYS_ADMIN when "
                   "kernel.perf_event_paranoid is above 2");
    else if (error == -EINVAL && is_filtered && first->pmu && first->pmu->kind != PMU_CORE)
        reason_set(&event->missing, 0, "%s cannot tell user from kernel mode; leave out the modifier",
                   first->pmu->name);
    else if (lacks_counter && (event_is_shared(event) || has_core_pmu(online)))
        reason_set(&event->missing, 0, "this machine's PMU has no event for %s", event->spelling);
    else if (lacks_counter)
        reason_set(&event->missing, 0,
                   "no hardware counter here counts %s; a virtual machine needs a virtual PMU",
                   event->spelling);
    else
        reason_set(&event->missing, 0, "the kernel refuses %s: %s", event->spelling, strerror(-error));
}

bool event_probe(struct event *event, const struct cpulist *online) {
    int error = -ENODEV;
    bool opens = false;

    if (*event->missing.text)
        return false;
    TABLE_FOREACH(struct encoding, encoding, &event->encodings) {
        error = try_encoding(encoding, online);
        opens |= error >= 0;
    }
    if (!opens)
        explain(event, error, online);
    return opens;
}

bool event_is_hollow(const struct event *event) {
    enum {
        BYTES = 1 << 20,
        CACHE_LINE = 64
    };
    const struct perf_event_attr *attr = event_attr(event, (unsigned)sched_getcpu());
    struct event_reading reading;

    if (!attr || !event_uses_hardware(event) || event_is_shared(event))
        return false;
    AUTO_CLOSE int fd = event_open(attr, 0, -1, -1);
    volatile char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    for (size_t i = 0; i < BYTES; i += CACHE_LINE)
        memory[i] = 1;
    munmap((void *)memory, BYTES);
    return event_read(fd, &reading) && reading.running_ns > 0 && reading.value == 0;
}
