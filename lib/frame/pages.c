#include "lib/frame/pages.h"

#include <errno.h>
#include <math.h>

/* Of one process, by node. */
struct balance {
    double run_ns[PLACEMENT_NODES_MAX];
    double due_ns[PLACEMENT_NODES_MAX]; /* its run time, shared out as its pages are */
    double total_ns;
    double lacking_ns;
};

uint64_t pages_home_nodes(const struct topology *topology) {
    bool has_sizes = hwloc_get_root_obj(topology_hwloc(topology))->total_memory > 0;
    uint64_t nodes = 0;

    for (unsigned cpu = 0; cpu < topology_cpu_limit(topology); cpu++) {
        hwloc_obj_t node = topology_object_of(topology, HWLOC_OBJ_NUMANODE, cpu);
        if (node && node->os_index < PLACEMENT_NODES_MAX &&
            (node->attr->numanode.local_memory > 0 || !has_sizes))
            nodes |= UINT64_C(1) << node->os_index;
    }
    return nodes;
}

int pages_declare(struct epoch *epoch, const char *missing) {
    struct series series = { .name = PAGE_PROBES,
                             .description = "Addresses that were looked up to learn where pages are",
                             .missing = missing,
                             .kind = SERIES_DELTA };
    return epoch_add_series(epoch, &series);
}

const char *pages_why_missing(const struct epoch *epoch) {
    const struct series *series = epoch_find_series(epoch, PAGE_PROBES);

    if (series)
        return *series->missing ? series->missing : NULL;
    return !epoch->topology || pages_can_be_remote(epoch->topology)
               ? "where pages are was not recorded"
               : "this machine has only one node with CPUs and memory";
}

struct comparison {
    struct frame *frame;
    const struct topology *topology;
    struct table *placements;
    struct balance *balances; /* one for each placement */
    uint64_t homes;
};

/* NULL for a row that takes no part. */
static struct balance *balance_of(const struct comparison *comparison, const struct work_row *row,
                                  unsigned *ret_node) {
    const struct thread_row *thread = frame_thread(comparison->frame, row->thread);
    const uint64_t key[] = { thread->pid, thread->process_start_ns };

    const struct placement *placement =
        thread->kind == THREAD_TASK && row->run_ns > 0 ? table_find(comparison->placements, key) : NULL;
    hwloc_obj_t node =
        placement ? topology_object_of(comparison->topology, HWLOC_OBJ_NUMANODE, row->cpu) : NULL;
    if (!node || node->os_index >= PLACEMENT_NODES_MAX || !(comparison->homes >> node->os_index & 1))
        return NULL;
    *ret_node = node->os_index;
    return &comparison->balances[table_position(comparison->placements, placement)];
}

static void settle(struct balance *balance, const struct placement *placement, uint64_t homes) {
    double pages = 0;

    for (unsigned node = 0; node < PLACEMENT_NODES_MAX; node++)
        pages += homes >> node & 1 ? placement->pages[node] : 0;
    for (unsigned node = 0; pages > 0 && node < PLACEMENT_NODES_MAX; node++) {
        balance->due_ns[node] = homes >> node & 1 ? balance->total_ns * placement->pages[node] / pages : 0;
        balance->lacking_ns += fmax(balance->due_ns[node] - balance->run_ns[node], 0);
    }
}

/*
 * Which thread uses which page is not known. So only the run time that a node has beyond its share of the
 * pages counts as remote, and a program that spreads both evenly has none.
 */
static int add_rows(struct frame *frame, const struct work_row *work, const struct balance *balance,
                    unsigned own) {
    double excess = fmax(1 - balance->due_ns[own] / balance->run_ns[own], 0);

    for (unsigned node = 0; node < PLACEMENT_NODES_MAX; node++) {
        if (balance->due_ns[node] == 0)
            continue;
        double lacking_ns = balance->due_ns[node] - balance->run_ns[node];
        double remote = lacking_ns > 0 ? excess * lacking_ns / balance->lacking_ns : 0;
        struct page_row row = {
            .cpu = work->cpu,
            .thread = work->thread,
            .cgroup = work->cgroup,
            .node = node,
            .run_ns = (uint64_t)((double)work->run_ns * (balance->due_ns[node] / balance->total_ns)),
            .remote_ns = (uint64_t)((double)work->run_ns * remote),
        };
        if (table_extend(&frame->pages, &row, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_reading(struct frame *frame, uint64_t probes) {
    struct reading_row row = { .sum = (double)probes, .covered_ns = frame->covered_ns };

    if (names_add(&frame->names, PAGE_PROBES, &row.series) < 0 ||
        names_add(&frame->names, level_name(HWLOC_OBJ_MACHINE), &row.level) < 0)
        return -ENOMEM;
    return table_extend(&frame->readings, &row, 1);
}

int pages_add(struct frame *frame, const struct topology *topology, struct table *placements,
              uint64_t probes) {
    AUTO_FREE struct balance *balances = calloc(placements->count + 1, sizeof(*balances));
    const struct comparison comparison = { frame, topology, placements, balances,
                                           pages_home_nodes(topology) };
    unsigned node = 0;

    if (!balances)
        return -ENOMEM;
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        struct balance *balance = balance_of(&comparison, row, &node);
        if (!balance)
            continue;
        balance->run_ns[node] += (double)row->run_ns;
        balance->total_ns += (double)row->run_ns;
    }
    for (size_t i = 0; i < placements->count; i++)
        settle(&balances[i], table_at(placements, i), comparison.homes);
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct balance *balance = balance_of(&comparison, row, &node);
        if (balance && add_rows(frame, row, balance, node) < 0)
            return -ENOMEM;
    }
    return add_reading(frame, probes);
}
