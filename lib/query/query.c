#include "lib/query/query.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/frame/histogram.h"
#include "lib/query/groups.h"
#include "lib/query/teams.h"

int query_new(const struct grouping *grouping, struct query **ret) {
    size_t key_size = MAX(grouping->count, 1U) * sizeof(uint64_t);
    struct query *query = malloc(sizeof(*query));
    if (!query)
        return -ENOMEM;
    *query = (struct query){
        .grouping = *grouping,
        .by_places_only = true,
        .by_function = grouping_has_functions(grouping),
        .functions = functions_empty(),
        .places = { .row_size = sizeof(struct place), .key_size = key_size },
        .groups = { .row_size = sizeof(struct group), .key_size = key_size },
        .quiet = { .row_size = sizeof(struct group) + COUNTERS_MAX * sizeof(struct count) },
        .histograms = ARRAY_OF(uint64_t[HISTOGRAM_BUCKETS]),
        .readings = TABLE_OF(struct group_reading, objects),
        .nodes = TABLE_OF(struct group_node, placed_ns),
        .place_of_cpu = ARRAY_OF(uint32_t),
        .cgroup_taken = ARRAY_OF(bool),
        .threads = ARRAY_OF(struct thread_facts),
        .hosts = ARRAY_OF(char[HOST_NAME_SIZE]),
    };
    for (size_t i = 0; i < grouping->count; i++) {
        query->by_places_only &= dimension_is_place(grouping->dimensions[i]);
        query->by_culprit |= dimension_is_culprit(grouping->dimensions[i]);
        query->by_waker |= dimension_is_waker(grouping->dimensions[i]);
        query->tells_wakers_apart |= dimension_is_counterpart_id(grouping->dimensions[i]);
    }
    *ret = query;
    return 0;
}

void query_free(struct query *query) {
    if (!query)
        return;
    table_release(&query->places);
    table_release(&query->groups);
    table_release(&query->quiet);
    table_release(&query->histograms);
    table_release(&query->readings);
    table_release(&query->nodes);
    table_release(&query->teams);
    functions_release(&query->functions);
    table_release(&query->place_of_cpu);
    table_release(&query->cgroup_taken);
    table_release(&query->threads);
    table_release(&query->identities);
    table_release(&query->hosts);
    free(query);
}

void query_make_lean(struct query *query) {
    query->skipped =
        SUMS_MOVES | SUMS_WAITS | (query->by_culprit ? 0 : SUMS_BLAME) | (query->by_waker ? 0 : SUMS_WAKES);
}

static void make_key(const struct query *query, uint32_t place, struct subject subject,
                     uint64_t key[DIMENSIONS_MAX]) {
    memcpy(key, table_at(&query->places, place), DIMENSIONS_MAX * sizeof(*key));
    for (size_t i = 0; i < query->grouping.count; i++) {
        struct dimension dimension = query->grouping.dimensions[i];
        if (dimension.kind == DIMENSION_WAKER_PU)
            key[i] = subject.waker_cpu;
        else if (dimension_is_counterpart(dimension))
            key[i] = query_task_key(query, dimension.kind, subject.culprit, subject.culprit_cgroup);
        else if (!dimension_is_place(dimension) && subject.thread == NO_MEMBER)
            key[i] = dimension.kind == DIMENSION_CGROUP ? subject.cgroup : GROUP_KEY_NONE;
        else if (dimension.kind == DIMENSION_FUNCTION)
            key[i] = query_function_key(query, subject);
        else if (!dimension_is_place(dimension))
            key[i] = query_task_key(query, dimension.kind, subject.thread, subject.cgroup);
    }
}

static struct thread_facts *facts_of(const struct query *query, thread_ref thread) {
    return table_at(&query->threads, thread);
}

static struct group *group_of_work(const struct query *query, uint32_t place, struct subject subject) {
    const struct thread_facts *facts = subject.thread == NO_MEMBER ? NULL : facts_of(query, subject.thread);

    if (!facts || !facts->group || facts->group_place != place || facts->group_cgroup != subject.cgroup)
        return NULL;
    return table_at(&query->groups, facts->group - 1);
}

struct group *query_find_group(const struct query *query, uint32_t place, struct subject subject) {
    struct group *group = group_of_work(query, place, subject);
    uint64_t key[DIMENSIONS_MAX];

    if (group)
        return group;
    make_key(query, place, subject, key);
    return table_find((struct table *)&query->groups, key);
}

struct group *query_group_at(struct query *query, uint32_t place, struct subject subject) {
    struct group *group = group_of_work(query, place, subject);
    size_t known = query->groups.count;
    uint64_t key[DIMENSIONS_MAX];

    if (group)
        return group;
    make_key(query, place, subject, key);
    group = table_upsert(&query->groups, key);
    if (query->groups.count > known) {
        group->place = place;
        group->member = subject;
    }
    return group;
}

static struct group *group_of(struct query *query, struct subject subject) {
    uint32_t place = query_place_of_cpu(query, subject.cpu);
    return query->by_places_only ? table_at(&query->groups, place) : query_group_at(query, place, subject);
}

struct group *query_group_of(struct query *query, struct subject subject) {
    return group_of(query, subject);
}

static void add_work(struct group *group, const struct work_row *row, uint64_t kind, size_t counter_count) {
    if (kind == THREAD_IDLE)
        group->idle_ns += row->run_ns;
    else if (kind == THREAD_UNATTRIBUTED)
        group->unattributed_ns += row->run_ns;
    else
        group->run_ns += row->run_ns;
    group->wait_ns += row->wait_ns;
    group->wait_max_ns = MAX(group->wait_max_ns, row->wait_max_ns);
    group->waits += row->waits;
    group->switches += row->switches;
    group->preemptions += row->preemptions;
    group->migrations += row->migrations;
    group->sleep_ns += row->sleep_ns;
    group->instances += row->instances;
    group->flags |= row->flags;
    group->unscaled |= row->unscaled;
    for (size_t i = 0; i < counter_count; i++) {
        group->counts[i].value += row->counts[i].value;
        group->counts[i].missed_ns += row->counts[i].missed_ns;
    }
}

static int sum_work(struct query *query) {
    TABLE_FOREACH(const struct work_row, row, &query->frame->work) {
        struct thread_facts *thread = facts_of(query, row->thread);
        if (query_place_of_cpu(query, row->cpu) == NO_PLACE)
            continue;
        struct place *place = table_at(&query->places, query_place_of_cpu(query, row->cpu));
        place->idle_ns += thread->kind == THREAD_IDLE ? row->run_ns : 0;
        place->unattributed_ns += thread->kind == THREAD_UNATTRIBUTED ? row->run_ns : 0;
        if (thread->kind == THREAD_OTHER)
            query->incomplete |=
                query->tells_threads_apart ||
                (!query->takes_whole_cpus && frame_thread(query->frame, row->thread)->uid == UID_UNKNOWN);
        query->incomplete |= query->by_waker && row->flags & ROW_WAKES_LOST;
        if (query->by_culprit || query->by_waker || !query_takes(query, SUBJECT(row)))
            continue;
        query->run_ns += thread->kind == THREAD_TASK || thread->kind == THREAD_OTHER ? row->run_ns : 0;
        if (query->by_function)
            continue;
        struct group *group = group_of(query, SUBJECT(row));
        if (!group)
            return -ENOMEM;
        if (!query->by_places_only) {
            thread->group = (uint32_t)table_position(&query->groups, group) + 1;
            thread->group_place = query_place_of_cpu(query, row->cpu);
            thread->group_cgroup = (uint32_t)row->cgroup;
        }
        add_work(group, row, thread->kind, query->frame->counter_count);
        *(thread->in_region ? &group->in_regions : &group->outside_regions) = true;
        if (row->flags & ROW_REGION_LOST)
            query->incomplete |=
                grouping_has(&query->grouping, (struct dimension){ .kind = DIMENSION_REGION });
    }
    return 0;
}

static void add_blame(const struct query *query, struct group *group, const struct blame_row *row) {
    uint64_t kind = facts_of(query, row->culprit)->kind;
    bool is_own = row->culprit_cgroup == row->cgroup && facts_of(query, row->culprit)->taken;

    if (kind == THREAD_QUOTA)
        group->throttled_wait_ns += row->wait_ns;
    else if (kind == THREAD_TASK || kind == THREAD_OTHER)
        *(is_own ? &group->own_wait_ns : &group->neighbour_wait_ns) += row->wait_ns;
    group->blame_flags |= kind == THREAD_UNATTRIBUTED ? ROW_ESTIMATED : row->flags;
    if (query->by_culprit) {
        group->wait_ns += row->wait_ns;
        group->flags |= row->flags;
    }
}

static int sum_blame(struct query *query) {
    if (query->skipped & SUMS_BLAME)
        return 0;
    TABLE_FOREACH(const struct blame_row, row, &query->frame->blame) {
        struct subject subject = { row->cpu, row->thread, row->cgroup, row->culprit,
                                   .culprit_cgroup = row->culprit_cgroup };
        bool wanted =
            query->by_culprit || query->splits_waits || facts_of(query, row->culprit)->kind == THREAD_QUOTA;
        if (!wanted || !query_takes(query, subject))
            continue;
        struct group *group = group_of(query, subject);
        if (!group)
            return -ENOMEM;
        add_blame(query, group, row);
    }
    return 0;
}

static int sum_moves(struct query *query) {
    if (query->skipped & SUMS_MOVES)
        return 0;
    TABLE_FOREACH(const struct move_row, row, &query->frame->moves) {
        if (!query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = group_of(query, SUBJECT(row));
        if (!group)
            return -ENOMEM;
        group->migrations_traced += row->count;
        if (!topology_same_llc(query->epoch->topology, row->from_cpu, row->cpu))
            group->migrations_llc += row->count;
        if (!topology_same_node(query->epoch->topology, row->from_cpu, row->cpu))
            group->migrations_numa += row->count;
    }
    return 0;
}

static int sum_pages(struct query *query) {
    table_truncate(&query->nodes, 0);
    TABLE_FOREACH(const struct page_row, row, &query->frame->pages) {
        if (!query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = group_of(query, SUBJECT(row));
        struct group_node key = { group ? table_position(&query->groups, group) : 0, row->node, 0 };
        struct group_node *node = group ? table_upsert(&query->nodes, &key) : NULL;
        if (!node)
            return -ENOMEM;
        node->placed_ns += row->run_ns;
        group->placed_ns += row->run_ns;
        group->remote_ns += row->remote_ns;
        if (node->placed_ns > group->page_node_ns) {
            group->page_node = row->node;
            group->page_node_ns = node->placed_ns;
        }
    }
    return 0;
}

uint64_t *query_histogram_of(struct query *query, struct group *group) {
    if (!group->histogram && !table_append(&query->histograms, 1))
        return NULL;
    if (!group->histogram)
        group->histogram = (uint32_t)query->histograms.count;
    return table_at(&query->histograms, group->histogram - 1);
}

static int sum_waits(struct query *query) {
    if (query->skipped & SUMS_WAITS || query->tells_threads_apart)
        return 0;
    TABLE_FOREACH(const struct wait_row, row, &query->frame->waits) {
        if (!query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = group_of(query, SUBJECT(row));
        uint64_t *histogram = group ? query_histogram_of(query, group) : NULL;
        if (!histogram)
            return -ENOMEM;
        histogram[row->bucket] += row->count;
    }
    return 0;
}

static void begin_run(struct query *query, const struct filter *filter) {
    size_t row_size = sizeof(struct group) + query->frame->counter_count * sizeof(struct count);
    if (row_size != query->groups.row_size)
        table_release(&query->groups);
    query->groups.row_size = row_size;
    table_truncate(&query->groups, 0);
    table_truncate(&query->histograms, 0);
    table_truncate(&query->readings, 0);

    query->run_ns = 0;
    query->incomplete = false;
    query->takes_whole_cpus = query->by_places_only && !filter_selects_tasks(filter);
    query->tells_threads_apart = filter->pids.count > 0;
    query->takes_cgroup_readings =
        !filter->has_cpus && !filter->pids.count && !filter->uids.count && !filter->job;
    for (size_t i = 0; i < query->grouping.count; i++) {
        struct dimension by = query->grouping.dimensions[i];
        query->tells_threads_apart |= by.kind == DIMENSION_RANK || by.kind == DIMENSION_PROCESS ||
                                      by.kind == DIMENSION_THREAD || by.kind == DIMENSION_COMMAND ||
                                      by.kind == DIMENSION_REGION;
        query->takes_cgroup_readings &=
            by.kind == DIMENSION_CGROUP || (by.kind == DIMENSION_LEVEL && by.level == HWLOC_OBJ_MACHINE);
    }
}

/* A place and its group get the same position. */
static int group_places(struct query *query) {
    for (uint32_t place = 0; place < query->places.count; place++)
        if (!query_group_at(query, place, (struct subject){ .cpu = NO_MEMBER, .thread = NO_MEMBER }))
            return -ENOMEM;
    for (size_t cpu = query->place_of_cpu.count; cpu-- > 0;)
        if (query_place_of_cpu(query, cpu) != NO_PLACE)
            ((struct group *)table_at(&query->groups, query_place_of_cpu(query, cpu)))->member.cpu = cpu;
    return 0;
}

static int sum_rows(struct query *query, const struct filter *filter, const struct query *cpus) {
    if ((cpus ? query_roll_up(query, cpus) : sum_work(query)) < 0)
        return -ENOMEM;
    if (query->by_waker)
        return query_sum_wakeups(query);
    if (query->by_culprit)
        return sum_blame(query);
    if (query->by_function)
        return query_sum_samples(query);
    if ((!cpus && sum_blame(query) < 0) || query_sum_samples(query) < 0 || query_sum_wakeups(query) < 0)
        return -ENOMEM;
    if (query->splits_runs && (query_sum_runtimes(query) < 0 || query_find_stragglers(query, filter) < 0))
        return -ENOMEM;
    if (sum_moves(query) < 0 || sum_pages(query) < 0 || (!cpus && sum_waits(query) < 0))
        return -ENOMEM;
    return query_sum_readings(query);
}

int query_run_after(struct query *query, const struct query *earlier, const struct epoch *epoch,
                    const struct frame *frame, const struct filter *filter) {
    const struct query *cpus = earlier && query_can_roll_up(query, earlier) ? earlier : NULL;

    query->epoch = epoch;
    query->frame = frame;
    begin_run(query, filter);
    if (query_lay_out_places(query, filter) < 0 || query_identify_tasks(query, filter, earlier) < 0)
        return -ENOMEM;
    if ((query->by_places_only && group_places(query) < 0) ||
        (!query->quiet.count && !table_append(&query->quiet, 1)))
        return -ENOMEM;
    return sum_rows(query, filter, cpus);
}

int query_run(struct query *query, const struct epoch *epoch, const struct frame *frame,
              const struct filter *filter) {
    return query_run_after(query, NULL, epoch, frame, filter);
}

size_t query_group_count(const struct query *query) {
    return query->groups.count;
}

const struct grouping *query_grouping(const struct query *query) {
    return &query->grouping;
}

bool query_find_object(struct query *query, const struct hwloc_obj *object, size_t *ret_group) {
    uint64_t key[DIMENSIONS_MAX] = { topology_number(object) };
    const struct group *group = table_find(&query->groups, key);
    if (group)
        *ret_group = table_position(&query->groups, group);
    return group != NULL;
}
