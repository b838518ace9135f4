#include "daemon/collect/counters.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "bpf/shared.h"
#include "lib/base/time.h"

/* The kernel rotates its events once a tick, and no tick is longer. */
#define TURN_NS (10 * NS_PER_MS)
/* Long enough for a turn even among many other programs' events. */
#define STALLED_NS NS_PER_S

struct slot {
    int fd;
    struct event_reading last;
    bool is_member; /* of a group that an earlier counter leads */
    bool is_split;  /* its group never ran here, so it is opened alone */
    uint64_t stalled_ns;
};

struct counters {
    unsigned cpu_limit;
    size_t count;
    const struct event *events[COUNTERS_MAX];
    uint32_t clocked;
    size_t slot_count;
    struct slot *slots; /* at row * cpu_limit + CPU, as in the map */
};

static struct slot *slot_of(const struct counters *counters, size_t counter, uint64_t cpu) {
    return &counters->slots[counter * counters->cpu_limit + cpu];
}

int counters_new(const struct event_list *events, unsigned cpu_limit, struct counters **ret) {
    AUTO_FREE struct counters *counters = calloc(1, sizeof(*counters));
    if (!counters)
        return -ENOMEM;
    counters->cpu_limit = cpu_limit;
    TABLE_FOREACH(const struct event, event, &events->events) {
        if (*event->missing.text || event_is_shared(event))
            continue;
        if (counters->count == COUNTERS_MAX)
            return -E2BIG;
        counters->events[counters->count++] = event;
    }
    counters->slot_count = (SCHED_FREE_CLOCK_ROW(counters->count) + 1) * cpu_limit;
    counters->slots = calloc(counters->slot_count, sizeof(*counters->slots));
    if (!counters->slots)
        return -ENOMEM;
    for (size_t i = 0; i < counters->slot_count; i++)
        counters->slots[i].fd = -1;
    *ret = TAKE(counters);
    return 0;
}

void counters_free(struct counters *counters) {
    if (!counters)
        return;
    for (size_t i = 0; i < counters->slot_count; i++)
        closep(&counters->slots[i].fd);
    free(counters->slots);
    free(counters);
}

size_t counters_count(const struct counters *counters) {
    return counters->count;
}

uint32_t counters_where(const struct counters *counters, bool (*holds)(const struct event *)) {
    uint32_t mask = 0;
    for (size_t i = 0; i < counters->count; i++)
        mask |= (uint32_t)holds(counters->events[i]) << i;
    return mask;
}

void counters_add_clocks(struct counters *counters, uint32_t clocked) {
    counters->clocked = clocked;
}

/* The map keeps an event alive for a while, and it must not hold a hardware counter meanwhile. */
static void close_slot(struct slot *slot) {
    if (slot->fd >= 0)
        ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0);
    closep(&slot->fd);
    *slot = (struct slot){ .fd = -1, .is_split = slot->is_split };
}

/* Software events always count, and in a group they would have to take turns with it. */
static int find_leader(const struct counters *counters, size_t counter, unsigned cpu) {
    const struct event *event = counters->events[counter];

    if (event->group == 0 || !event_uses_hardware(event) || slot_of(counters, counter, cpu)->is_split)
        return -1;
    for (size_t i = 0; i < counter; i++)
        if (counters->events[i]->group == event->group && event_uses_hardware(counters->events[i]) &&
            slot_of(counters, i, cpu)->fd >= 0)
            return slot_of(counters, i, cpu)->fd;
    return -1;
}

static void open_slot(struct counters *counters, size_t counter, unsigned cpu) {
    const struct perf_event_attr *attr = event_attr(counters->events[counter], cpu);
    struct slot *slot = slot_of(counters, counter, cpu);
    int leader = find_leader(counters, counter, cpu);

    if (attr && leader >= 0) {
        /* The leader is pinned for the whole group. */
        struct perf_event_attr member = *attr;
        member.pinned = 0;
        slot->fd = event_open(&member, -1, (int)cpu, leader);
    }
    slot->is_member = slot->fd >= 0;
    if (attr && slot->fd < 0)
        slot->fd = event_open(attr, -1, (int)cpu, -1);
}

static void open_clocks(struct counters *counters, unsigned cpu) {
    const struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
                                           .size = sizeof(clock),
                                           .config = PERF_COUNT_SW_CPU_CLOCK };

    for (size_t i = 0; i < counters->count; i++) {
        const struct slot *slot = slot_of(counters, i, cpu);
        int leader = slot->is_member ? find_leader(counters, i, cpu) : slot->fd;
        if (counters->clocked >> i & 1 && leader >= 0)
            slot_of(counters, SCHED_GROUP_CLOCK_ROW(counters->count, i), cpu)->fd =
                event_open(&clock, -1, (int)cpu, leader);
    }
    slot_of(counters, SCHED_FREE_CLOCK_ROW(counters->count), cpu)->fd = event_open(&clock, -1, (int)cpu, -1);
}

void counters_open_cpu(struct counters *counters, unsigned cpu, int map_fd) {
    size_t rows = counters->clocked ? SCHED_FREE_CLOCK_ROW(counters->count) + 1 : counters->count;

    for (size_t i = 0; i < rows; i++)
        close_slot(slot_of(counters, i, cpu));
    for (size_t i = 0; i < counters->count; i++)
        if (!event_counts_switches(counters->events[i])) /* the hooks do that themselves */
            open_slot(counters, i, cpu);
    if (counters->clocked)
        open_clocks(counters, cpu);
    for (size_t i = 0; i < rows; i++) {
        uint32_t key = (uint32_t)i * counters->cpu_limit + cpu;
        if (counters->slots[key].fd < 0 ||
            bpf_map_update_elem(map_fd, &key, &counters->slots[key].fd, BPF_ANY) < 0)
            bpf_map_delete_elem(map_fd, &key);
    }
}

static bool awaits_turn(struct slot *slot) {
    if (!slot->is_member || slot->last.running_ns > 0)
        return false;
    return !event_read(slot->fd, &slot->last) || slot->last.running_ns == 0;
}

static bool any_awaits_turn(struct counters *counters) {
    for (size_t i = 0; i < counters->count * counters->cpu_limit; i++)
        if (awaits_turn(&counters->slots[i]))
            return true;
    return false;
}

/* The kernel checks a group against an empty PMU, so with a counter taken by the watchdog it may never fit.
 */
void counters_open(struct counters *counters, const struct cpulist *online, int map_fd) {
    CPULIST_FOREACH(cpu, online)
        if (cpu < counters->cpu_limit)
            counters_open_cpu(counters, cpu, map_fd);

    /* A turn for each of these, and for a few of other programs. */
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (counters->count + 8) * TURN_NS;
    while (any_awaits_turn(counters) && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){ .tv_nsec = 2 * NS_PER_MS }, NULL);

    for (unsigned cpu = 0; cpu < counters->cpu_limit; cpu++) {
        bool any_split = false;
        for (size_t i = 0; i < counters->count; i++) {
            struct slot *slot = slot_of(counters, i, cpu);
            slot->is_split = awaits_turn(slot);
            any_split |= slot->is_split;
        }
        if (any_split)
            counters_open_cpu(counters, cpu, map_fd);
    }
}

/* A pinned event that once found no counter stays off until it is enabled again. */
static bool can_be_revived(const struct counters *counters, size_t counter, uint64_t cpu) {
    const struct encoding *first = table_first(&counters->events[counter]->encodings);
    const struct slot *slot = slot_of(counters, counter, cpu);
    return slot->is_member || (slot->fd >= 0 && first->attr.pinned);
}

static void note_progress(struct counters *counters, const struct frame *frame, size_t counter) {
    bool is_watched = false;

    TABLE_FOREACH(const struct cpu_row, row, &frame->cpus) {
        /* Opening anew would interrupt a CPU that is to be left alone. */
        if (row->flags & ROW_STALE || row->cpu >= counters->cpu_limit ||
            !can_be_revived(counters, counter, row->cpu))
            continue;
        slot_of(counters, counter, row->cpu)->stalled_ns += row->covered_ns;
        is_watched = true;
    }
    if (!is_watched)
        return;
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (row->cpu < counters->cpu_limit && row->counts[counter].missed_ns < row->run_ns)
            slot_of(counters, counter, row->cpu)->stalled_ns = 0;
}

void counters_split_stalled(struct counters *counters, const struct frame *frame, struct cpulist *ret) {
    *ret = (struct cpulist){ 0 };
    for (size_t i = 0; i < counters->count; i++) {
        note_progress(counters, frame, i);
        for (unsigned cpu = 0; cpu < counters->cpu_limit; cpu++) {
            struct slot *slot = slot_of(counters, i, cpu);
            if (slot->stalled_ns < STALLED_NS)
                continue;
            slot->stalled_ns = 0;
            if (slot->is_member) {
                slot->is_split = true;
                cpulist_add(ret, cpu);
            } else {
                ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, 0);
            }
        }
    }
}
