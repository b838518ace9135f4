#include "daemon/collect/counters.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/base/time.h"

struct reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

struct slot {
    int fd;
    struct reading last;
};

struct counters {
    unsigned cpu_limit;
    size_t count;
    const struct event *events[COUNTERS_MAX];
    struct slot *slots; /* at counter * cpu_limit + CPU, as in the map */
};

static int open_event(const struct event *event, pid_t pid, int cpu, int leader) {
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static bool uses_hardware(const struct event *event) {
    return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;
}

/* Some virtual PMUs accept an event, report it as running, and count nothing. */
static bool is_hollow(const struct event *event) {
    enum {
        BYTES = 1 << 20,
        CACHE_LINE = 64
    };
    struct reading reading = { 0 };

    AUTO_CLOSE int fd = open_event(event, 0, -1, -1);
    volatile char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    for (size_t i = 0; i < BYTES; i += CACHE_LINE)
        memory[i] = 1;
    munmap((void *)memory, BYTES);
    return fd >= 0 && read(fd, &reading, sizeof(reading)) == sizeof(reading) && reading.running_ns > 0 &&
           reading.value == 0;
}

static void try_event(struct event *event, const struct cpulist *online) {
    AUTO_CLOSE int fd = -ENODEV;

    for (unsigned cpu = cpulist_next(online, 0); fd < 0 && cpu < CPUS_MAX;
         cpu = cpulist_next(online, cpu + 1))
        fd = open_event(event, -1, (int)cpu, -1);
    if (fd == -EACCES || fd == -EPERM)
        reason_set(&event->missing, 0,
                   "perf events are denied: they take CAP_PERFMON, or CAP_SYS_ADMIN when "
                   "kernel.perf_event_paranoid is above 2");
    else if ((fd == -ENOENT || fd == -EOPNOTSUPP || fd == -ENODEV) && uses_hardware(event))
        reason_set(&event->missing, 0,
                   "no hardware counter here counts %s; a virtual machine needs a virtual PMU",
                   event->spelling);
    else if (fd < 0)
        reason_set(&event->missing, 0, "the kernel refuses %s: %s", event->spelling, strerror(-fd));
    else if (event->must_count && uses_hardware(event) && is_hollow(event))
        reason_set(&event->missing, 0, "%s opens, but this machine's PMU does not count it", event->spelling);
}

int counters_new(struct event_list *events, const struct cpulist *online, unsigned cpu_limit,
                 struct counters **ret) {
    AUTO_FREE struct counters *counters = calloc(1, sizeof(*counters));
    if (!counters)
        return -ENOMEM;
    counters->cpu_limit = cpu_limit;
    TABLE_FOREACH(struct event, event, &events->events) {
        try_event(event, online);
        if (!*event->missing.text)
            counters->events[counters->count++] = event;
    }
    counters->slots = calloc(counters->count * cpu_limit + 1, sizeof(*counters->slots));
    if (!counters->slots)
        return -ENOMEM;
    for (size_t i = 0; i < counters->count * cpu_limit; i++)
        counters->slots[i].fd = -1;
    *ret = TAKE(counters);
    return 0;
}

/* The map keeps an event alive for a while, and it must not hold a hardware counter meanwhile. */
static void close_slot(struct slot *slot) {
    if (slot->fd >= 0)
        ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0);
    closep(&slot->fd);
}

void counters_free(struct counters *counters) {
    if (!counters)
        return;
    for (size_t i = 0; i < counters->count * counters->cpu_limit; i++)
        closep(&counters->slots[i].fd);
    free(counters->slots);
    free(counters);
}

size_t counters_count(const struct counters *counters) {
    return counters->count;
}

uint32_t counters_multiplexable(const struct counters *counters) {
    uint32_t mask = 0;
    for (size_t i = 0; i < counters->count; i++)
        mask |= (uint32_t)uses_hardware(counters->events[i]) << i;
    return mask;
}

void counters_open_cpu(struct counters *counters, unsigned cpu, int map_fd) {
    int leader = -1;

    for (size_t i = 0; i < counters->count; i++) {
        const struct event *event = counters->events[i];
        uint32_t key = (uint32_t)i * counters->cpu_limit + cpu;
        struct slot *slot = &counters->slots[key];

        if (i == 0 || !event->joins_previous || counters->events[i - 1] != event - 1)
            leader = -1;
        close_slot(slot);
        *slot = (struct slot){ .fd = open_event(event, -1, (int)cpu, leader) };
        if (slot->fd < 0 && leader >= 0)
            slot->fd = open_event(event, -1, (int)cpu, -1);
        if (leader < 0)
            leader = slot->fd < 0 ? -1 : slot->fd;
        if (slot->fd < 0 || bpf_map_update_elem(map_fd, &key, &slot->fd, BPF_ANY) < 0)
            bpf_map_delete_elem(map_fd, &key);
    }
}

double counters_missed_share(struct counters *counters, unsigned cpu, size_t counter) {
    struct slot *slot = &counters->slots[counter * counters->cpu_limit + cpu];
    struct reading now;

    if (slot->fd < 0 || read(slot->fd, &now, sizeof(now)) != sizeof(now))
        return 1;
    uint64_t enabled = saturating_sub(now.enabled_ns, slot->last.enabled_ns);
    uint64_t running = saturating_sub(now.running_ns, slot->last.running_ns);
    slot->last = now;
    return running == 0 ? 1 : (double)saturating_sub(enabled, running) / (double)enabled;
}
