/* Sums for a level of the topology, made from the CPUs' sums. Each level would else read every row again. */
#include <errno.h>
#include <sys/param.h>

#include "lib/frame/histogram.h"
#include "lib/query/groups.h"

bool query_can_roll_up(const struct query *query, const struct query *cpus) {
    return query->by_places_only && grouping_is_by_cpu(&cpus->grouping) &&
           query->splits_waits == cpus->splits_waits &&
           ((query->skipped ^ cpus->skipped) & (SUMS_BLAME | SUMS_WAITS)) == 0;
}

static void add_work_and_blame(struct group *group, const struct group *cpu, size_t counter_count) {
    group->run_ns += cpu->run_ns;
    group->idle_ns += cpu->idle_ns;
    group->unattributed_ns += cpu->unattributed_ns;
    group->wait_ns += cpu->wait_ns;
    group->wait_max_ns = MAX(group->wait_max_ns, cpu->wait_max_ns);
    group->throttled_wait_ns += cpu->throttled_wait_ns;
    group->own_wait_ns += cpu->own_wait_ns;
    group->neighbour_wait_ns += cpu->neighbour_wait_ns;
    group->blame_flags |= cpu->blame_flags;
    group->waits += cpu->waits;
    group->switches += cpu->switches;
    group->preemptions += cpu->preemptions;
    group->migrations += cpu->migrations;
    group->sleep_ns += cpu->sleep_ns;
    group->instances += cpu->instances;
    group->in_regions |= cpu->in_regions;
    group->outside_regions |= cpu->outside_regions;
    group->flags |= cpu->flags;
    group->unscaled |= cpu->unscaled;
    for (size_t i = 0; i < counter_count; i++) {
        group->counts[i].value += cpu->counts[i].value;
        group->counts[i].missed_ns += cpu->counts[i].missed_ns;
    }
}

int query_roll_up(struct query *query, const struct query *cpus) {
    query->incomplete = cpus->incomplete;
    TABLE_FOREACH(const struct group, cpu, &cpus->groups) {
        uint32_t position = query_place_of_cpu(query, cpu->member.cpu);
        if (position == NO_PLACE)
            continue;
        const struct place *below = table_at(&cpus->places, cpu->place);
        struct place *place = table_at(&query->places, position);
        struct group *group = table_at(&query->groups, position);

        place->idle_ns += below->idle_ns;
        place->unattributed_ns += below->unattributed_ns;
        query->run_ns += cpu->run_ns;
        add_work_and_blame(group, cpu, query->frame->counter_count);
        if (!cpu->histogram)
            continue;
        const uint64_t *counts = table_at(&cpus->histograms, cpu->histogram - 1);
        uint64_t *histogram = query_histogram_of(query, group);
        if (!histogram)
            return -ENOMEM;
        for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            histogram[bucket] += counts[bucket];
    }
    return 0;
}
