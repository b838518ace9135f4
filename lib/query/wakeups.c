/* The sums of wakeups by how far they went, and their metrics. */
#include <errno.h>
#include <sys/param.h>

#include "lib/query/groups.h"

/* Where a merge has dropped their serials, all threads of a command are one side. */
struct thread_pair {
    uint64_t group;
    uint64_t serials[2];
    name_ref commands[2];
    uint64_t count;
};

static bool is_one_task(const struct thread_row *thread) {
    return thread->kind == THREAD_TASK && thread->uid != UID_UNKNOWN;
}

static int add_to_pair(const struct query *query, struct table *pairs, struct group *group,
                       const struct wake_row *row) {
    const struct thread_row *woken = frame_thread(query->frame, row->thread);
    const struct thread_row *waker = frame_thread(query->frame, row->waker);

    if (waker->kind == THREAD_IDLE)
        return 0;
    group->wakeups.pair_is_rough |= !woken->serial || !waker->serial;
    if (!is_one_task(woken) || !is_one_task(waker))
        return 0;
    struct thread_pair *pair = table_upsert(pairs, &(struct thread_pair){
                                                       .group = table_position(&query->groups, group),
                                                       .serials = { woken->serial, waker->serial },
                                                       .commands = { woken->command, waker->command },
                                                   });
    if (!pair)
        return -ENOMEM;
    pair->count += row->count;
    group->wakeups.pair = MAX(group->wakeups.pair, pair->count);
    return 0;
}

int query_sum_wakeups(struct query *query) {
    CLEANUP(table_release) struct table pairs = TABLE_OF(struct thread_pair, count);
    const struct topology *topology = query->epoch->topology;

    if (query->skipped & SUMS_WAKES)
        return 0;
    TABLE_FOREACH(const struct wake_row, row, &query->frame->wakes) {
        if (!query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = query_group_of(query, subject_of_wake(row));
        if (!group)
            return -ENOMEM;
        bool left_llc = !topology_same_llc(topology, row->from_cpu, row->cpu);
        group->wakeups.cpu += row->count;
        group->wakeups.core += topology_same_core(topology, row->from_cpu, row->cpu) ? 0 : row->count;
        group->wakeups.llc += left_llc ? row->count : 0;
        group->wakeups.numa += topology_same_node(topology, row->from_cpu, row->cpu) ? 0 : row->count;
        if (left_llc && query->finds_pairs && add_to_pair(query, &pairs, group, row) < 0)
            return -ENOMEM;
        if (query->tells_wakers_apart && frame_thread(query->frame, row->waker)->kind == THREAD_OTHER)
            query->incomplete = true;
    }
    return 0;
}
