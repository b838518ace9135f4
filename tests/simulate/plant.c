#include "tests/simulate/plant.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "lib/frame/pages.h"
#include "tests/simulate/random.h"

#define STEAL "steal_s"
#define VICTIM_IPC 1.8
#define VICTIM_MISS_RATIO 0.1

enum {
    SAMPLED_PAGES = 500,
    ONSET_S = 20, /* of a change of phase */
    JUMP_START_S = 60,
    JUMP_END_S = 70,
    RAMP_S = 120,
    FAULTS_PER_S_MAX = 100000,
};

static const struct {
    const char *name;
    double size;
} kinds[PLANT_KIND_COUNT] = {
    [PLANT_NOTHING] = { "nothing", 0 },         [PLANT_CACHE] = { "cache-contention", 0.3 },
    [PLANT_SMT] = { "smt-contention", 0.3 },    [PLANT_PHASE_CHANGE] = { "phase-change", 0.3 },
    [PLANT_LOCKSTEP] = { "lockstep", 0.3 },     [PLANT_CONSTANT_SIBLING] = { "constant-sibling", 0.3 },
    [PLANT_SLOW_CORE] = { "slow-core", 0.98 },  [PLANT_REMOTE_MEMORY] = { "remote-memory", 0.8 },
    [PLANT_STEAL] = { "steal", 0.3 },           [PLANT_WAIT_JUMP] = { "wait-jump", 0.3 },
    [PLANT_FAULT_JUMP] = { "fault-jump", 0.3 }, [PLANT_WAIT_RAMP] = { "wait-ramp", 0.3 },
    [PLANT_RUN_RAMP] = { "run-ramp", 0.6 },
};

int plant_parse(const char *text, struct plant *ret) {
    size_t length = strcspn(text, "=");
    char *end = NULL;

    for (enum plant_kind kind = 0; kind < PLANT_KIND_COUNT; kind++) {
        if (strlen(kinds[kind].name) != length || strncmp(text, kinds[kind].name, length) != 0)
            continue;
        double size = text[length] ? strtod(text + length + 1, &end) : kinds[kind].size;
        if ((end && (*end || end == text + length + 1)) || !(size >= 0 && size < 1))
            return -EINVAL;
        *ret = (struct plant){ kind, size };
        return 0;
    }
    return -EINVAL;
}

static uint64_t cpu_at(const struct topology *topology, unsigned place) {
    return topology_object(topology, HWLOC_OBJ_PU, place)->os_index;
}

static bool suits_victim(const struct plant *plant, const struct topology *topology, uint64_t cpu) {
    if (plant->kind == PLANT_SLOW_CORE)
        return topology_kind_count(topology) > 1 && topology_kind_of(topology, cpu) == 0;
    return plant->kind != PLANT_REMOTE_MEMORY || pages_can_be_remote(topology);
}

static bool is_jump(const struct plant *plant) {
    return plant->kind == PLANT_WAIT_JUMP || plant->kind == PLANT_FAULT_JUMP;
}

static bool is_ramp(const struct plant *plant) {
    return plant->kind == PLANT_WAIT_RAMP || plant->kind == PLANT_RUN_RAMP;
}

static bool has_suspect(const struct plant *plant) {
    return (plant->kind >= PLANT_CACHE && plant->kind <= PLANT_CONSTANT_SIBLING) || is_jump(plant);
}

static bool suits_suspect(const struct plant *plant, const struct topology *topology, uint64_t victim,
                          uint64_t cpu) {
    hwloc_obj_t core = topology_object_of(topology, HWLOC_OBJ_CORE, cpu);
    bool siblings = core && core == topology_object_of(topology, HWLOC_OBJ_CORE, victim);

    if (plant->kind == PLANT_SMT || plant->kind == PLANT_CONSTANT_SIBLING)
        return siblings;
    return !siblings && topology_same_llc(topology, victim, cpu);
}

static int find_places(const struct plant *plant, const struct topology *topology, unsigned *victim,
                       unsigned *suspect) {
    for (*victim = topology_count(topology, HWLOC_OBJ_PU); (*victim)-- > 0;) {
        if (!suits_victim(plant, topology, cpu_at(topology, *victim)))
            continue;
        if (!has_suspect(plant))
            return 0;
        for (*suspect = *victim; (*suspect)-- > 0;)
            if (suits_suspect(plant, topology, cpu_at(topology, *victim), cpu_at(topology, *suspect)))
                return 0;
    }
    return -ENODEV;
}

int plant_prepare(const struct plant *plant, struct epoch *epoch, struct population *population) {
    unsigned victim = 0;
    unsigned suspect = 0;

    int r = find_places(plant, epoch->topology, &victim, &suspect);
    if (r < 0)
        return r;
    population->victim = population_add(population, "victim", "/victim.service", victim);
    if (has_suspect(plant)) {
        population->suspect = population_add(population, "suspect", "/suspect.service", suspect);
        population->suspect->ipc = 0.5;
        population->suspect->miss_ratio = 0.8;
        population->suspect->references = 0.1;
    }
    if (pages_can_be_remote(epoch->topology))
        r = pages_declare(epoch, "");
    struct series steal = { .name = STEAL,
                            .unit = "s",
                            .description = "Time that the hypervisor gave to others while this CPU had work",
                            .kind = SERIES_DELTA };
    return r < 0 ? r : epoch_add_series(epoch, &steal);
}

/* Whether the suspect runs. Unless the plant says otherwise, it works and rests for 2 to 6 seconds in turn.
 */
static bool suspect_runs(const struct plant *plant, struct population *population, double elapsed_s) {
    bool ran = population->suspect->appetite > 0;

    if (plant->kind == PLANT_CONSTANT_SIBLING)
        return true;
    if (plant->kind == PLANT_PHASE_CHANGE)
        return elapsed_s >= ONSET_S;
    if (elapsed_s < population->suspect_turns_s)
        return ran;
    population->suspect_turns_s = elapsed_s + random_between(population->random, 2, 6);
    return !ran;
}

/* The victim is light, which leaves its CPU the idle time to wait in. */
static void advance_series(const struct plant *plant, struct population *population, double elapsed_s) {
    struct task *victim = population->victim;
    bool jumped = elapsed_s >= JUMP_START_S && elapsed_s < JUMP_END_S;
    double size = plant->size * (is_jump(plant) ? jumped : fmin(elapsed_s / RAMP_S, 1));

    if (population->suspect)
        population->suspect->appetite = jumped ? 0.97 : 0;
    victim->appetite = 0.2 + (plant->kind == PLANT_RUN_RAMP ? size : 0);
    victim->delay = plant->kind == PLANT_WAIT_JUMP || plant->kind == PLANT_WAIT_RAMP ? size : 0;
    victim->extra_faults = plant->kind == PLANT_FAULT_JUMP ? size * FAULTS_PER_S_MAX / victim->appetite : 0;
    victim->ipc = VICTIM_IPC;
    victim->miss_ratio = VICTIM_MISS_RATIO;
    victim->references = USUAL_REFERENCES;
}

static void advance_hardware(const struct plant *plant, struct population *population, double elapsed_s) {
    struct task *victim = population->victim;
    bool beside = population->suspect && suspect_runs(plant, population, elapsed_s);

    if (population->suspect)
        population->suspect->appetite = beside ? 0.97 : 0;
    victim->appetite = plant->kind == PLANT_SLOW_CORE ? plant->size : 0.97;
    victim->ipc = VICTIM_IPC * (beside ? 1 - plant->size : 1);
    victim->miss_ratio = VICTIM_MISS_RATIO;
    if (beside && plant->kind != PLANT_SMT && plant->kind != PLANT_CONSTANT_SIBLING)
        victim->miss_ratio *= 1 + 5 * plant->size;
    /* Other code reaches for the cache at another rate, which no neighbour's evictions do. */
    victim->references = beside && plant->kind == PLANT_LOCKSTEP ? 3 * USUAL_REFERENCES : USUAL_REFERENCES;
}

void plant_advance(const struct plant *plant, struct population *population, double elapsed_s) {
    if (is_jump(plant) || is_ramp(plant))
        advance_series(plant, population, elapsed_s);
    else
        advance_hardware(plant, population, elapsed_s);
}

static unsigned node_of(const struct topology *topology, uint64_t cpu) {
    int32_t node = topology_cpu_nodes(topology)[cpu];
    return node >= 0 && node < PLACEMENT_NODES_MAX ? (unsigned)node : 0;
}

/* The pages of each pinned thread are local, so a process on two nodes has them on both. */
static int add_pages(const struct plant *plant, const struct population *population,
                     const struct topology *topology, struct frame *frame) {
    CLEANUP(table_release) struct table placements = PLACEMENTS;

    for (const struct task *task = population->tasks; task < population->tasks + population->task_count;
         task++) {
        if (task->role == ROLE_SERVICE || task->role == ROLE_SCRIPT)
            continue;
        struct placement *placement =
            table_upsert(&placements, &(struct placement){ .pid = task->identity.pid });
        if (!placement)
            return -ENOMEM;
        unsigned node = node_of(topology, cpu_at(topology, task->place));
        bool astray = task == population->victim && plant->kind == PLANT_REMOTE_MEMORY;
        uint32_t remote = astray ? (uint32_t)lround(plant->size * SAMPLED_PAGES) : 0;
        placement->pages[node] += SAMPLED_PAGES - remote;
        placement->pages[__builtin_ctzll(pages_home_nodes(topology) & ~(UINT64_C(1) << node))] += remote;
    }
    return pages_add(frame, topology, &placements, placements.count * SAMPLED_PAGES);
}

int plant_finish(const struct plant *plant, const struct population *population,
                 const struct topology *topology, struct frame *frame) {
    struct reading_row row = { .covered_ns = frame->covered_ns };

    if (names_add(&frame->names, STEAL, &row.series) < 0 ||
        names_add(&frame->names, level_name(HWLOC_OBJ_PU), &row.level) < 0)
        return -ENOMEM;
    for (unsigned place = 0; place < population->place_count; place++) {
        bool robbed = plant->kind == PLANT_STEAL && place == population->victim->place;
        row.anchor = cpu_at(topology, place);
        row.sum = robbed ? plant->size * ns_to_seconds(frame->covered_ns) : 0;
        if (table_extend(&frame->readings, &row, 1) < 0)
            return -ENOMEM;
    }
    return pages_can_be_remote(topology) ? add_pages(plant, population, topology, frame) : 0;
}
