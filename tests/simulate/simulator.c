#include "tests/simulate/simulator.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "tests/simulate/plant.h"
#include "tests/simulate/random.h"
#include "tests/simulate/readings.h"
#include "tests/simulate/tracing.h"

/* Every simulation starts on 1 January 2024 at 00:00 UTC, an hour after its machine's boot. */
static const uint64_t start_wall_ns = 1704067200 * NS_PER_S;
static const uint64_t start_ns = 3600 * NS_PER_S;

struct simulator {
    struct simulation simulation;
    struct epoch *epoch;
    struct population population;
    struct tracing tracing;
    struct table turns;
    double *busy; /* by place */
    uint64_t random;
    uint64_t sequence;
    uint64_t elapsed_ns;
};

/* One CPU's part of the frame being made. */
struct shift {
    struct simulator *simulator;
    struct frame *frame;
    uint64_t cpu;
    struct task *queue;
    thread_ref idle;
    thread_ref quota;
    uint64_t round_ns;
    uint64_t done_ns; /* of the interval, in rounds so far */
    uint64_t run_ns;
};

void simulator_free(struct simulator *simulator) {
    if (!simulator)
        return;
    epoch_free(simulator->epoch);
    population_release(&simulator->population);
    trace_free(simulator->tracing.trace);
    table_release(&simulator->turns);
    free(simulator->busy);
    free(simulator);
}

static int make_epoch(const struct simulation *simulation, struct epoch **ret) {
    CLEANUP(epoch_freep) struct epoch *epoch = NULL;

    int r = epoch_new(&epoch);
    if (r >= 0)
        r = topology_load_description(simulation->topology, &epoch->topology);
    if (r < 0)
        return r;
    epoch->id = 1;
    epoch->collector = COLLECTOR_SIMULATED;
    epoch->interval_ns = simulation->interval_ns ? simulation->interval_ns : NS_PER_S;
    if (epoch_set_text(&epoch->host, "simulated") < 0 || epoch_set_text(&epoch->boot_id, "simulated") < 0 ||
        epoch_set_text(&epoch->notice, "simulated data: nothing here was measured") < 0 ||
        readings_declare(epoch) < 0)
        return -ENOMEM;
    *ret = TAKE(epoch);
    return 0;
}

int simulator_new(const struct simulation *simulation, struct simulator **ret) {
    CLEANUP(simulator_freep) struct simulator *simulator = calloc(1, sizeof(*simulator));
    if (!simulator)
        return -ENOMEM;
    simulator->simulation = *simulation;
    simulator->tracing.simulation = &simulator->simulation;
    simulator->turns = ARRAY_OF(struct turn);
    /* Neighbouring seeds must not start alike. */
    simulator->random = simulation->seed * UINT64_C(0x9e3779b97f4a7c15);

    int r = make_epoch(simulation, &simulator->epoch);
    if (r < 0)
        return r;
    unsigned places = topology_count(simulator->epoch->topology, HWLOC_OBJ_PU);
    simulator->busy = calloc(places, sizeof(*simulator->busy));
    if (!simulator->busy || trace_new(&simulator->tracing.trace) < 0 ||
        population_create(&simulator->population, simulation, places, &simulator->random) < 0)
        return -ENOMEM;
    r = simulation->plant ? plant_prepare(simulation->plant, simulator->epoch, &simulator->population) : 0;
    if (r < 0)
        return r;
    *ret = TAKE(simulator);
    return 0;
}

const struct epoch *simulator_epoch(const struct simulator *simulator) {
    return simulator->epoch;
}

static uint64_t cpu_at(const struct simulator *simulator, unsigned place) {
    return topology_object(simulator->epoch->topology, HWLOC_OBJ_PU, place)->os_index;
}

static struct work_row *work_of(const struct shift *shift, const struct task *task) {
    return table_at(&shift->frame->work, task->row);
}

/* Services and their scripts may run anywhere. The others are pinned. */
static int add_affinity(const struct shift *shift, const struct task *task, struct thread_row *thread) {
    char text[32];

    if (task->role == ROLE_SERVICE || task->role == ROLE_SCRIPT)
        snprintf(text, sizeof(text), "0-%u", topology_cpu_limit(shift->simulator->epoch->topology) - 1);
    else
        snprintf(text, sizeof(text), "%u", (unsigned)shift->cpu);
    thread->affinity_ns = shift->frame->end_ns;
    return names_add(&shift->frame->names, text, &thread->affinity);
}

static int open_row(struct shift *shift, struct task *task) {
    struct frame *frame = shift->frame;
    struct thread_row thread;

    task->row = frame->work.count;
    struct work_row *row = table_append(&frame->work, 1);
    if (!row || task_describe(task, &frame->names, &thread, &row->cgroup) < 0)
        return -ENOMEM;
    row->cpu = shift->cpu;
    thread.seen_ns = frame->end_ns;
    if (add_affinity(shift, task, &thread) < 0 || frame_add_thread(frame, &thread, &row->thread) < 0)
        return -ENOMEM;
    if (task->last_place == task->place)
        return 0;

    struct move_row move = { row->cpu, row->thread, row->cgroup, cpu_at(shift->simulator, task->last_place),
                             1 };
    task->last_place = task->place;
    row->migrations = 1;
    return table_extend(&frame->moves, &move, 1);
}

static int blame(struct shift *shift, const struct work_row *victim, thread_ref culprit,
                 name_ref culprit_cgroup, uint64_t wait_ns) {
    struct blame_row key = { victim->cpu, victim->thread, victim->cgroup, culprit,
                             .culprit_cgroup = culprit_cgroup };

    if (wait_ns == 0)
        return 0;
    struct blame_row *row = table_upsert(&shift->frame->blame, &key);
    if (!row)
        return -ENOMEM;
    row->wait_ns += wait_ns;
    return 0;
}

/* Shares out a wait over the turns that end by `until_ns`, from `last` back, and over the gaps between. */
static int blame_turns(struct shift *shift, const struct work_row *victim, const struct turn *last,
                       uint64_t since_ns, uint64_t until_ns, uint64_t rounds) {
    const struct turn *first = table_first(&shift->simulator->turns);
    uint64_t idle_ns = until_ns - since_ns;

    for (const struct turn *turn = last + 1; turn-- > first && turn->end_ns > since_ns;) {
        const struct work_row *culprit = work_of(shift, turn->task);
        uint64_t ns = saturating_sub(MIN(turn->end_ns, until_ns), MAX(turn->start_ns, since_ns));
        idle_ns -= ns;
        if (blame(shift, victim, culprit->thread, culprit->cgroup, ns * rounds) < 0)
            return -ENOMEM;
    }
    return blame(shift, victim, shift->idle, 0, idle_ns * rounds);
}

static int count_waits(struct frame *frame, struct work_row *row, uint64_t wait_ns, uint64_t count) {
    struct thread_row owner = { .kind = THREAD_OTHER, .uid = frame_thread(frame, row->thread)->uid };
    struct wait_row key = { row->cpu, .cgroup = row->cgroup, .bucket = histogram_bucket(wait_ns) };

    struct wait_row *bucket =
        frame_add_thread(frame, &owner, &key.thread) < 0 ? NULL : table_upsert(&frame->waits, &key);
    if (!bucket)
        return -ENOMEM;
    bucket->count += count;
    row->waits += count;
    row->wait_ns += wait_ns * count;
    row->wait_max_ns = MAX(row->wait_max_ns, wait_ns);
    return 0;
}

static int charge_turn(struct shift *shift, const struct turn *turn, uint64_t rounds) {
    const struct table *turns = &shift->simulator->turns;
    struct work_row *row = work_of(shift, turn->task);
    bool preempted = turn_is_preempted(turns, turn);
    uint64_t since_ns = preempted ? turn->end_ns : turn->ready_ns;
    uint64_t until_ns = preempted ? shift->round_ns : turn->start_ns;

    row->run_ns += (turn->end_ns - turn->start_ns) * rounds;
    shift->run_ns += (turn->end_ns - turn->start_ns) * rounds;
    row->switches += rounds;
    row->preemptions += preempted ? rounds : 0;
    if (count_waits(shift->frame, row, until_ns - since_ns, rounds) < 0)
        return -ENOMEM;
    if (turn->task->role == ROLE_THROTTLED)
        return blame(shift, row, shift->quota, 0, (until_ns - since_ns) * rounds);
    return blame_turns(shift, row, preempted ? table_at(turns, turns->count - 1) : turn, since_ns, until_ns,
                       rounds);
}

static int run_rounds(struct shift *shift, uint64_t rounds, double roughness) {
    struct simulator *simulator = shift->simulator;
    uint64_t first_ns = shift->frame->start_ns + shift->done_ns;

    if (rounds == 0)
        return 0;
    if (round_plan(shift->queue, shift->round_ns, roughness, &simulator->random, &simulator->turns) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct turn, turn, &simulator->turns)
        if (charge_turn(shift, turn, rounds) < 0)
            return -ENOMEM;
    shift->done_ns += rounds * shift->round_ns;
    if (!simulator->simulation.on_trace)
        return 0;
    return tracing_add_rounds(&simulator->tracing, shift->frame, shift->cpu, &simulator->turns, first_ns,
                              shift->round_ns, rounds);
}

static int close_rows(struct shift *shift, unsigned place) {
    struct simulator *simulator = shift->simulator;
    struct frame *frame = shift->frame;
    struct cpu_row cpu = { shift->cpu, frame->start_ns, frame->end_ns, frame->covered_ns, 0 };

    simulator->busy[place] = (double)shift->run_ns / (double)frame->covered_ns;
    for (struct task *task = shift->queue; task; task = task->next) {
        struct work_row *row = work_of(shift, task);
        readings_count(row, task, simulator->epoch->topology, simulator->busy[place], &simulator->random);
        if (task->role == ROLE_THROTTLED && readings_add_throttling(frame, row->cgroup, row->wait_ns) < 0)
            return -ENOMEM;
    }
    struct work_row *idle = table_append(&frame->work, 1);
    if (!idle)
        return -ENOMEM;
    *idle = (struct work_row){ shift->cpu, shift->idle, .run_ns = frame->covered_ns - shift->run_ns };
    return table_extend(&frame->cpus, &cpu, 1);
}

/* Most rounds are usual, a tenth are rough and a fiftieth very rough, which gives the waits their tail. */
static int run_cpu(struct shift shift, unsigned place) {
    struct simulator *simulator = shift.simulator;
    uint64_t wanted_ns = (uint64_t)random_between(&simulator->random, 4e6, 12e6);
    uint64_t rounds = MAX(1, shift.frame->covered_ns / wanted_ns);
    int r = 0;

    shift.cpu = cpu_at(simulator, place);
    shift.queue = simulator->population.queues[place];
    shift.round_ns = shift.frame->covered_ns / rounds;
    for (struct task *task = shift.queue; r >= 0 && task; task = task->next)
        r = open_row(&shift, task);
    if (r >= 0)
        r = run_rounds(&shift, rounds - rounds / 10 - rounds / 50, 1);
    if (r >= 0)
        r = run_rounds(&shift, rounds / 10, 4);
    if (r >= 0)
        r = run_rounds(&shift, rounds / 50, 25);
    return r < 0 ? r : close_rows(&shift, place);
}

static int add_nobody(struct frame *frame, enum thread_kind kind, thread_ref *ret) {
    return frame_add_thread(frame, &(struct thread_row){ .kind = kind, .uid = UID_UNKNOWN }, ret);
}

int simulator_next(struct simulator *simulator, uint64_t max_ns, struct frame *frame) {
    const struct epoch *epoch = simulator->epoch;
    const struct plant *plant = simulator->simulation.plant;
    struct shift shift = { .simulator = simulator, .frame = frame };

    frame_reset(frame, epoch->counter_count);
    frame->epoch = epoch->id;
    frame->sequence = ++simulator->sequence;
    frame->covered_ns = max_ns ? MIN(MAX(max_ns, NS_PER_MS), epoch->interval_ns) : epoch->interval_ns;
    frame->start_ns = start_ns + simulator->elapsed_ns;
    frame->end_ns = frame->start_ns + frame->covered_ns;
    frame->wall_start_ns = start_wall_ns + simulator->elapsed_ns;
    if (plant)
        plant_advance(plant, &simulator->population, ns_to_seconds(simulator->elapsed_ns));
    population_advance(&simulator->population, ns_to_seconds(simulator->elapsed_ns), frame->start_ns);
    simulator->elapsed_ns += frame->covered_ns;

    int r = add_nobody(frame, THREAD_IDLE, &shift.idle);
    if (r >= 0)
        r = add_nobody(frame, THREAD_QUOTA, &shift.quota);
    for (unsigned place = 0; r >= 0 && place < simulator->population.place_count; place++)
        r = run_cpu(shift, place);
    if (r >= 0)
        r = readings_add(frame, epoch->topology, simulator->busy, &simulator->random);
    if (r >= 0 && plant)
        r = plant_finish(plant, &simulator->population, epoch->topology, frame);
    return r >= 0 && simulator->simulation.on_trace ? tracing_flush(&simulator->tracing, frame) : r;
}
