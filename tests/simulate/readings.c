#include "tests/simulate/readings.h"

#include <errno.h>
#include <math.h>

#include "lib/base/time.h"
#include "tests/simulate/random.h"

#define THROTTLING "throttled_s"

enum counter {
    CYCLES,
    INSTRUCTIONS,
    CACHE_REFERENCES,
    CACHE_MISSES,
    BRANCHES,
    BRANCH_MISSES,
    PAGE_FAULTS,
    COUNTER_COUNT
};

static const char *const counters[COUNTER_COUNT][2] = {
    { "cycles", "CPU cycles" },
    { "instructions", "Instructions retired" },
    { "cache-references", "Accesses to the last-level cache" },
    { "cache-misses", "Misses in the last-level cache" },
    { "branches", "Branch instructions" },
    { "branch-misses", "Mispredicted branches" },
    { "page-faults", "Page faults" },
};

/* What a reading is a multiple of. */
enum basis {
    BASIS_ONE,
    BASIS_CPUS,
    BASIS_REMOTE_CPUS,
    BASIS_MEMORY,
    BASIS_CLOCK
};

/* Its value, or its growth in a second, lies between `idle` and `busy` as its object's CPUs do. */
static const struct reading {
    const char *name;
    const char *unit;
    const char *description;
    hwloc_obj_type_t level;
    enum series_kind kind;
    enum series_across across;
    enum basis basis;
    double idle;
    double busy;
} readings[] = {
#define NODE_BYTES(name, description, idle, busy)                                                            \
    { name, "B", description, HWLOC_OBJ_NUMANODE, SERIES_GAUGE, ACROSS_SUM, BASIS_MEMORY, idle, busy }
#define NODE_PAGES(name, description, basis, idle, busy)                                                     \
    { name, "", description, HWLOC_OBJ_NUMANODE, SERIES_DELTA, ACROSS_SUM, basis, idle, busy }
    NODE_BYTES("mem_total_bytes", "The node's memory", 1, 1),
    NODE_BYTES("mem_free_bytes", "Memory that holds nothing, not even cached files", 0.8, 0.1),
    NODE_BYTES("mem_file_bytes", "Memory that holds files, shared memory included", 0.14, 0.18),
    NODE_BYTES("mem_anon_bytes", "Memory that holds processes' own data", 0.02, 0.68),
    NODE_PAGES("numa_local", "Allocations from this node by its own CPUs", BASIS_CPUS, 20, 900),
    NODE_PAGES("numa_remote", "Allocations from this node by other nodes' CPUs", BASIS_REMOTE_CPUS, 0.5, 8),
    { "softirq_s", "s", "Time in software interrupts", HWLOC_OBJ_PU, SERIES_DELTA, ACROSS_SUM, BASIS_ONE, 0,
      0.01 },
    { "freq_hz", "Hz", "The CPU's clock frequency", HWLOC_OBJ_PU, SERIES_GAUGE, ACROSS_MEAN, BASIS_CLOCK, 1,
      1 },
    { "package_temp_c", "C", "The package's temperature", HWLOC_OBJ_PACKAGE, SERIES_GAUGE, ACROSS_MAX,
      BASIS_ONE, 38, 82 },
    { "package_energy", "J", "Energy that the package used", HWLOC_OBJ_PACKAGE, SERIES_DELTA, ACROSS_SUM,
      BASIS_CPUS, 0.8, 4 },
};

int readings_declare(struct epoch *epoch) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < COUNTER_COUNT; i++)
        r = epoch_add_series(epoch, &(struct series){ .name = counters[i][0],
                                                      .event = counters[i][0],
                                                      .description = counters[i][1] });
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(readings); i++) {
        const struct reading *reading = &readings[i];
        bool exists = topology_count(epoch->topology, reading->level) > 0;
        r = epoch_add_series(epoch, &(struct series){ .name = reading->name,
                                                      .unit = reading->unit,
                                                      .description = reading->description,
                                                      .missing = exists ? "" : "the machine has no packages",
                                                      .kind = reading->kind,
                                                      .across = reading->across });
    }
    struct series throttling = {
        .name = THROTTLING,
        .unit = "s",
        .description = "Time a cgroup's own CPU quota held it back, summed over CPUs",
        .kind = SERIES_DELTA,
        .per_cgroup = true,
    };
    return r < 0 ? r : epoch_add_series(epoch, &throttling);
}

static bool is_slow_core(const struct topology *topology, uint64_t cpu) {
    return topology_kind_count(topology) > 1 && topology_kind_of(topology, cpu) == 0;
}

/* In steps of 100 MHz. */
static double clock_hz(const struct topology *topology, uint64_t cpu, double busy) {
    return 1e8 * round((is_slow_core(topology, cpu) ? 0.7 : 1) * (18 + 14 * busy));
}

void readings_count(struct work_row *row, const struct task *task, const struct topology *topology,
                    double busy, uint64_t *random) {
    double counts[COUNTER_COUNT];
    double run_s = ns_to_seconds(row->run_ns);
    double ipc = task->ipc * (is_slow_core(topology, row->cpu) ? 0.7 : 1) * (row->migrations ? 0.85 : 1);

    counts[CYCLES] = run_s * clock_hz(topology, row->cpu, busy);
    counts[INSTRUCTIONS] = counts[CYCLES] * ipc * random_between(random, 0.97, 1.03);
    counts[CACHE_REFERENCES] = counts[INSTRUCTIONS] * task->references;
    counts[CACHE_MISSES] = counts[CACHE_REFERENCES] * task->miss_ratio * random_between(random, 0.9, 1.1);
    counts[BRANCHES] = counts[INSTRUCTIONS] * 0.17;
    counts[BRANCH_MISSES] = counts[BRANCHES] * (task->role == ROLE_SOLVER ? 0.002 : 0.03);
    counts[PAGE_FAULTS] =
        task->role == ROLE_SCRIPT ? 120 : run_s * (random_between(random, 0, 900) + task->extra_faults);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        row->counts[i].value = (uint64_t)counts[i];
}

/* The mean over the CPUs whose home it is. */
static double object_busy(const struct topology *topology, hwloc_obj_t object, const double *busy,
                          unsigned *ret_cpus) {
    double sum = 0;

    *ret_cpus = 0;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;) {
        if (topology_object_of(topology, object->type, (uint64_t)cpu) != object)
            continue;
        sum += busy[topology_object_of(topology, HWLOC_OBJ_PU, (uint64_t)cpu)->logical_index];
        ++*ret_cpus;
    }
    return *ret_cpus ? sum / *ret_cpus : 0;
}

static double value_of(const struct reading *reading, const struct topology *topology, hwloc_obj_t object,
                       const double *busy) {
    unsigned cpus = 0;
    double share = object_busy(topology, object, busy, &cpus);
    double value = reading->idle + (reading->busy - reading->idle) * share;

    switch (reading->basis) {
    case BASIS_CPUS:
        return value * cpus;
    case BASIS_REMOTE_CPUS:
        return value * (topology_count(topology, HWLOC_OBJ_PU) - cpus);
    case BASIS_MEMORY:
        return round(value * (double)(object->total_memory ? object->total_memory : UINT64_C(16) << 30));
    case BASIS_CLOCK:
        return value * clock_hz(topology, object->os_index, share);
    default:
        return value;
    }
}

int readings_add(struct frame *frame, const struct topology *topology, const double *busy, uint64_t *random) {
    for (const struct reading *reading = readings; reading < readings + ARRAY_SIZE(readings); reading++) {
        struct reading_row row = { .covered_ns = frame->covered_ns };
        if (names_add(&frame->names, reading->name, &row.series) < 0 ||
            names_add(&frame->names, level_name(reading->level), &row.level) < 0)
            return -ENOMEM;
        for (unsigned i = 0; i < topology_count(topology, reading->level); i++) {
            hwloc_obj_t object = topology_object(topology, reading->level, i);
            if (reading->level != HWLOC_OBJ_NUMANODE && hwloc_bitmap_iszero(object->cpuset))
                continue;
            double value = value_of(reading, topology, object, busy);
            row.anchor = topology_anchor(object);
            row.sum = value * ns_to_seconds(frame->covered_ns);
            if (reading->kind == SERIES_GAUGE)
                row.max = value;
            else if (!*reading->unit)
                row.sum = round(row.sum * random_between(random, 0.8, 1.2));
            if (table_extend(&frame->readings, &row, 1) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

int readings_add_throttling(struct frame *frame, name_ref cgroup, uint64_t throttled_ns) {
    struct reading_row row = { .cgroup = cgroup,
                               .sum = ns_to_seconds(throttled_ns),
                               .covered_ns = frame->covered_ns };

    if (names_add(&frame->names, THROTTLING, &row.series) < 0)
        return -ENOMEM;
    return table_extend(&frame->readings, &row, 1);
}
