/*
 * A group counts whole or not at all, so the largest one that runs is the capacity. The groups are not
 * pinned: that would answer at once, but could push someone else's pinned event off the PMU for good.
 */
#include "daemon/doctor/capacity.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "daemon/doctor/trial.h"
#include "lib/base/cleanup.h"
#include "lib/base/table.h"

enum {
    GROUP_MAX = 64,
    /* Groups take turns, for up to 10 ms each. */
    TURN_US = 10000,
    TURNS = 20
};

struct cpu_group {
    unsigned cpu;
    unsigned offered;
    unsigned size;
    bool ran;
    int fds[GROUP_MAX];
};

static void shrink(struct cpu_group *group) {
    closep(&group->fds[--group->size]);
}

static void groups_release(struct table *groups) {
    TABLE_FOREACH(struct cpu_group, group, groups)
        while (group->size > 0)
            shrink(group);
    table_release(groups);
}

/* Instructions come second, since they may have a counter of their own besides the general ones. */
static int open_largest(struct cpu_group *group) {
    static const uint64_t events[] = { PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS };
    int fd = -ENOENT;

    for (size_t i = 0; i < ARRAY_SIZE(events) && group->size == 0; i++) {
        struct trial_event event = { .type = PERF_TYPE_HARDWARE, .config = events[i] };
        while (group->size < GROUP_MAX &&
               (fd = trial_open(event, -1, (int)group->cpu, group->size ? group->fds[0] : -1)) >= 0)
            group->fds[group->size++] = fd;
    }
    group->offered = group->size;
    if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
        return fd;
    return group->size > 0 ? trial_enable(group->fds[0]) : 0;
}

static bool all_settled(struct table *groups) {
    bool settled = true;

    TABLE_FOREACH(struct cpu_group, group, groups) {
        struct event_reading reading;
        if (group->ran || group->size == 0)
            continue;
        group->ran = event_read(group->fds[0], &reading) && reading.running_ns > 0;
        settled &= group->ran;
    }
    return settled;
}

int capacity_measure(const struct cpulist *cpus, struct capacity *ret) {
    CLEANUP(groups_release) struct table groups = ARRAY_OF(struct cpu_group);

    CPULIST_FOREACH(cpu, cpus) {
        struct cpu_group *group = table_append(&groups, 1);
        if (!group)
            return -ENOMEM;
        group->cpu = cpu;
        int r = open_largest(group);
        if (r < 0)
            return r;
    }
    for (unsigned turn = 1; !all_settled(&groups); turn++) {
        TABLE_FOREACH(struct cpu_group, group, &groups)
            if (turn % TURNS == 0 && !group->ran && group->size > 0)
                shrink(group);
        usleep(TURN_US);
    }

    *ret = (struct capacity){ .cpus = (unsigned)groups.count, .fewest = UINT_MAX };
    TABLE_FOREACH(const struct cpu_group, group, &groups) {
        if (group->size < ret->fewest)
            ret->fewest_on = group->cpu;
        ret->fewest = MIN(ret->fewest, group->size);
        ret->most = MAX(ret->most, group->size);
        ret->most_held = MAX(ret->most_held, group->offered - group->size);
    }
    return groups.count > 0 ? 0 : -ENODEV;
}
