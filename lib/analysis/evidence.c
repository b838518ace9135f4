#include "lib/analysis/evidence.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/monitor/levels.h"

static const double share_of_place = 0.9;
static const double share_to_narrow = 0.8;

int evidence_init(struct evidence *evidence, const struct rule *rule, const struct party *subject) {
    struct party *own = &evidence->subject;

    *evidence = (struct evidence){ rule, *subject, .cpus = TABLE_OF(struct cpu_weight, weight) };
    own->name = subject->name ? strdup(subject->name) : NULL;
    own->cgroup = subject->cgroup ? strdup(subject->cgroup) : NULL;
    return (subject->name && !own->name) || (subject->cgroup && !own->cgroup) ? -ENOMEM : 0;
}

void evidence_release(struct evidence *evidence) {
    free((char *)evidence->subject.name);
    free((char *)evidence->subject.cgroup);
    table_release(&evidence->cpus);
    tally_release(&evidence->bearers);
    tally_release(&evidence->culprits);
}

int evidence_add_cpu(struct evidence *evidence, uint64_t cpu, double weight) {
    struct cpu_weight *row = table_upsert(&evidence->cpus, &cpu);
    if (row)
        row->weight += weight;
    return row ? 0 : -ENOMEM;
}

void figure_merge(struct figure *into, const struct figure *from) {
    if (into->weight <= 0) {
        *into = *from;
    } else if (from->weight > 0) {
        into->weight += from->weight;
        into->weighted += from->weighted;
        into->total += from->total;
        into->peak = fmax(into->peak, from->peak);
    }
}

int evidence_merge(struct evidence *into, const struct evidence *from) {
    into->lost_s += from->lost_s;
    into->run_s += from->run_s;
    into->weight += from->weight;
    into->severity += from->severity;
    into->confidence += from->confidence;
    for (size_t i = 0; i < FIGURES_MAX; i++)
        figure_merge(&into->figures[i], &from->figures[i]);
    TABLE_FOREACH(const struct cpu_weight, row, &from->cpus)
        if (evidence_add_cpu(into, row->cpu, row->weight) < 0)
            return -ENOMEM;
    int r = tally_merge(&into->bearers, &from->bearers);
    return r < 0 ? r : tally_merge(&into->culprits, &from->culprits);
}

static int heavier_first(const void *a, const void *b, void *context) {
    double first = ((const struct cpu_weight *)a)->weight;
    double second = ((const struct cpu_weight *)b)->weight;

    (void)context;
    return (first < second) - (first > second);
}

/* CPUs that bear nearly as much as the last one needed come along, so that equals are not told apart. */
static void choose_cpus(struct table *weights, struct cpulist *ret) {
    double total = 0;
    double taken = 0;
    double last = 0;

    *ret = (struct cpulist){ 0 };
    table_sort(weights, heavier_first, NULL);
    TABLE_FOREACH(const struct cpu_weight, row, weights)
        total += row->weight;
    TABLE_FOREACH(const struct cpu_weight, row, weights) {
        if (taken < share_of_place * total)
            last = row->weight;
        if (row->weight >= last / 2 && row->cpu < CPUS_MAX)
            cpulist_add(ret, (unsigned)row->cpu);
        taken += row->weight;
    }
}

static bool holds_all(const struct hwloc_obj *object, const struct cpulist *cpus) {
    CPULIST_FOREACH(cpu, cpus)
        if (!hwloc_bitmap_isset(object->cpuset, cpu))
            return false;
    return true;
}

static struct party place_around(const struct rule *rule, const struct topology *topology,
                                 const struct cpulist *cpus) {
    static const hwloc_obj_type_t levels[] = { HWLOC_OBJ_CORE,     HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE,
                                               HWLOC_OBJ_NUMANODE, HWLOC_OBJ_DIE,     HWLOC_OBJ_PACKAGE };
    struct dimension finest = dimension_equal(rule->where, LEVEL_MACHINE) ? rule->on : rule->where;
    bool is_given = dimension_is_place(finest) && finest.level != HWLOC_OBJ_MACHINE;
    unsigned first = cpulist_next(cpus, 0);
    const struct hwloc_obj *least =
        topology_object_of(topology, is_given ? finest.level : HWLOC_OBJ_PU, first);
    const struct hwloc_obj *best = hwloc_get_root_obj(topology_hwloc(topology));

    if (least && holds_all(least, cpus))
        best = least;
    for (size_t i = 0; least && best != least && i < ARRAY_SIZE(levels); i++) {
        const struct hwloc_obj *object = topology_object_of(topology, levels[i], first);
        if (object && holds_all(object, cpus) &&
            hwloc_bitmap_weight(object->cpuset) < hwloc_bitmap_weight(best->cpuset))
            best = object;
    }
    return (struct party){ true, { DIMENSION_LEVEL, best->type }, .number = topology_number(best) };
}

/* A cgroup's path says nothing when it is the root, or when both sides are in it. */
static bool says_nothing(const char *cgroup, const char *other) {
    return strcmp(cgroup, "/") == 0 || !*cgroup || (other && strcmp(cgroup, other) == 0);
}

/* Threads of one process that wake each other have no culprit. */
static struct leader choose_waker(const struct evidence *evidence) {
    struct leader waker = tally_top_process(&evidence->culprits, NULL);
    return waker.party.pid == tally_top_process(&evidence->bearers, NULL).party.pid ? (struct leader){ 0 }
                                                                                    : waker;
}

static struct leader choose_culprit(const struct evidence *evidence) {
    if (evidence->rule->blames_waker)
        return choose_waker(evidence);
    if (evidence->rule->culprit == TASK_PROCESS && tally_top_process(&evidence->culprits, NULL).party.known)
        return tally_top_process(&evidence->culprits, NULL);

    struct leader cgroup = tally_top_cgroup(&evidence->culprits);
    if (!cgroup.party.known ||
        !says_nothing(cgroup.party.cgroup, tally_top_cgroup(&evidence->bearers).party.cgroup))
        return cgroup;
    struct leader process = tally_top_process(&evidence->culprits, cgroup.party.cgroup);
    return process.party.known ? process : cgroup;
}

static struct party choose_subject(const struct evidence *evidence, const struct party *culprit) {
    struct leader cgroup = tally_top_cgroup(&evidence->bearers);
    struct leader process = tally_top_process(&evidence->bearers, NULL);
    enum task_level narrow = evidence->rule->narrow;
    struct party subject = evidence->subject;

    if (subject.name) {
        subject.cgroup = cgroup.party.cgroup;
        subject.pid = process.party.known ? process.party.pid : subject.pid;
        return subject;
    }
    if (subject.cgroup && says_nothing(subject.cgroup, culprit->cgroup))
        narrow = TASK_PROCESS;
    if (narrow == TASK_CGROUP && cgroup.party.known && says_nothing(cgroup.party.cgroup, NULL))
        narrow = TASK_PROCESS;
    if (narrow == TASK_PROCESS && process.share >= share_to_narrow)
        return process.party;
    return narrow && cgroup.share >= share_to_narrow && !says_nothing(cgroup.party.cgroup, NULL)
               ? cgroup.party
               : subject;
}

void evidence_conclude(struct evidence *evidence, const struct topology *topology, struct finding *finding) {
    struct leader culprit = choose_culprit(evidence);

    finding->rule = evidence->rule->name;
    finding->culprit = culprit.party;
    finding->culprit_share = culprit.share;
    finding->subject = choose_subject(evidence, &culprit.party);
    choose_cpus(&evidence->cpus, &finding->cpus);
    finding->where = place_around(evidence->rule, topology, &finding->cpus);
    finding->lost_s = evidence->lost_s;
    finding->severity = evidence->severity / evidence->weight;
    finding->confidence = evidence->confidence / evidence->weight * (culprit.party.known ? culprit.share : 1);
}
