#include "lib/events/generic.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "lib/base/cleanup.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct generic_event plain_events[] = {
    { "cycles", "CPU cycles", HARDWARE(CPU_CYCLES) },
    { "instructions", "Instructions retired", HARDWARE(INSTRUCTIONS) },
    { "cache-references", "Cache accesses, on most CPUs to the last level", HARDWARE(CACHE_REFERENCES) },
    { "cache-misses", "Cache misses, on most CPUs in the last level", HARDWARE(CACHE_MISSES) },
    { "branches", "Branch instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-misses", "Mispredicted branches", HARDWARE(BRANCH_MISSES) },
    { "bus-cycles", "Bus cycles", HARDWARE(BUS_CYCLES) },
    { "stalled-cycles-frontend", "Cycles stalled in the front end", HARDWARE(STALLED_CYCLES_FRONTEND) },
    { "stalled-cycles-backend", "Cycles stalled in the back end", HARDWARE(STALLED_CYCLES_BACKEND) },
    { "ref-cycles", "Cycles at the nominal frequency", HARDWARE(REF_CPU_CYCLES) },
    { "cpu-clock", "Nanoseconds on a CPU, idle time included", SOFTWARE(CPU_CLOCK) },
    { "task-clock", "Nanoseconds on a CPU, idle time included", SOFTWARE(TASK_CLOCK) },
    { "page-faults", "Page faults", SOFTWARE(PAGE_FAULTS) },
    { "minor-faults", "Page faults that needed no I/O", SOFTWARE(PAGE_FAULTS_MIN) },
    { "major-faults", "Page faults that needed I/O", SOFTWARE(PAGE_FAULTS_MAJ) },
    { "context-switches", "Context switches", SOFTWARE(CONTEXT_SWITCHES) },
    { "cgroup-switches", "Context switches to another cgroup", SOFTWARE(CGROUP_SWITCHES) },
    { "cpu-migrations", "Moves of a task to another CPU", SOFTWARE(CPU_MIGRATIONS) },
    { "alignment-faults", "Unaligned accesses that the kernel fixed up", SOFTWARE(ALIGNMENT_FAULTS) },
    { "emulation-faults", "Instructions that the kernel emulated", SOFTWARE(EMULATION_FAULTS) },
};

static const struct {
    const char *other;
    const char *name;
} other_names[] = {
    { "cpu-cycles", "cycles" },
    { "branch-instructions", "branches" },
    { "idle-cycles-frontend", "stalled-cycles-frontend" },
    { "idle-cycles-backend", "stalled-cycles-backend" },
    { "faults", "page-faults" },
    { "cs", "context-switches" },
    { "migrations", "cpu-migrations" },
};

enum {
    LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

static const struct {
    const char *name;
    const char *description;
    unsigned operations;
} caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "Level 1 data cache", LOADS | STORES | PREFETCHES },
    [PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "Level 1 instruction cache", LOADS | PREFETCHES },
    [PERF_COUNT_HW_CACHE_LL] = { "LLC", "Last-level cache", LOADS | STORES | PREFETCHES },
    [PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "Data TLB", LOADS | STORES | PREFETCHES },
    [PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "Instruction TLB", LOADS },
    [PERF_COUNT_HW_CACHE_BPU] = { "branch", "Branch predictor", LOADS },
    [PERF_COUNT_HW_CACHE_NODE] = { "node", "Memory of the local node", LOADS | STORES | PREFETCHES },
};

/* By operation, then by result. */
static const char *const outcomes[PERF_COUNT_HW_CACHE_OP_MAX][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
    { "loads", "load-misses" },
    { "stores", "store-misses" },
    { "prefetches", "prefetch-misses" },
};

static void describe_cache_event(size_t cache, size_t operation, size_t result, struct generic_event *ret) {
    *ret =
        (struct generic_event){ .type = PERF_TYPE_HW_CACHE, .config = cache | operation << 8 | result << 16 };
    (void)snprintf(ret->name, sizeof(ret->name), "%s-%s", caches[cache].name, outcomes[operation][result]);
    (void)snprintf(ret->description, sizeof(ret->description), "%s: %s%s", caches[cache].description,
                   outcomes[operation][0], result ? " that missed" : "");
}

bool generic_event_at(size_t index, struct generic_event *ret) {
    if (index < ARRAY_SIZE(plain_events)) {
        *ret = plain_events[index];
        return true;
    }
    index -= ARRAY_SIZE(plain_events);
    for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
        for (size_t operation = 0; operation < ARRAY_SIZE(outcomes); operation++) {
            if (!(caches[cache].operations >> operation & 1))
                continue;
            if (index < PERF_COUNT_HW_CACHE_RESULT_MAX) {
                describe_cache_event(cache, operation, index, ret);
                return true;
            }
            index -= PERF_COUNT_HW_CACHE_RESULT_MAX;
        }
    }
    return false;
}

bool generic_event_find(const char *name, struct generic_event *ret) {
    for (size_t i = 0; i < ARRAY_SIZE(other_names); i++)
        if (strcasecmp(name, other_names[i].other) == 0)
            name = other_names[i].name;
    for (size_t i = 0; generic_event_at(i, ret); i++)
        if (strcasecmp(name, ret->name) == 0)
            return true;
    return false;
}
