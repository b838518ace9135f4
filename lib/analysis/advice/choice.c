#include "lib/analysis/advice/choice.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/text.h"
#include "lib/query/cgroup_label.h"

/* Shares of the frame's time. Time offline or unattributed is not idle. */
#define FREE_IDLE_MIN 0.85
/* A thread that is pinned there cannot get out of the way, so it takes much less to claim a CPU. */
#define FREE_PINNED_MAX 0.02

struct candidate {
    unsigned cpu;
    enum distance distance;
    bool shares_core;
    bool is_slower;
    uint64_t own_ns;
};

static bool is_free_but_for(const struct survey *survey, unsigned cpu, uint64_t run_ns, uint64_t pinned_ns) {
    const struct cpu_use *use = survey_cpu(survey, cpu);

    return use->covered_ns > 0 && survey_cpus_worth(survey, use->idle_ns + run_ns) >= FREE_IDLE_MIN &&
           survey_cpus_worth(survey, use->pinned_ns - pinned_ns) < FREE_PINNED_MAX;
}

bool choice_is_own(const struct survey *survey, enum side side, unsigned cpu) {
    const struct cpu_use *use = survey_cpu(survey, cpu);
    return is_free_but_for(survey, cpu, use->run_ns[side], use->own_pinned_ns[side]);
}

static bool is_free(const struct survey *survey, const struct wish *wish, unsigned cpu) {
    return wish->takes_own ? choice_is_own(survey, wish->side, cpu) : is_free_but_for(survey, cpu, 0, 0);
}

/* Kubernetes and Slurm hand out CPUs themselves, and what they have not given is not there to take. */
static bool is_managed(const char *cgroup) {
    char label[CGROUP_LABEL_SIZE];

    cgroup_label(cgroup ? cgroup : "", label);
    return text_starts_with(label, "pod:") || text_starts_with(label, "slurm:");
}

/* The CPUs that the crew has a right to, whether or not they are free. */
static struct cpulist open_cpus(const struct survey *survey, const struct crew *crew) {
    struct cpulist given = { 0 };
    struct cpulist open = { 0 };

    if (is_managed(crew->cgroup))
        return survey_reach(survey, crew->cgroup);
    if (crew->affinity)
        (void)cpulist_parse(&given, crew->affinity);
    /* That collector does not know which CPUs are isolated, but ordinary threads' affinities lack them. */
    bool by_affinity = survey->epoch->collector == COLLECTOR_PROC;
    struct cpulist ordinary = by_affinity ? survey_reach(survey, NULL) : given;

    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++)
        if (cpulist_has(&given, cpu) ||
            (by_affinity ? cpulist_has(&ordinary, cpu) : !survey_cpu(survey, cpu)->is_isolated))
            cpulist_add(&open, cpu);
    return open;
}

/* Whether another thread of its core is or will be busy. Of a free core, the first one listed is not. */
static bool shares_core(const struct survey *survey, const struct wish *wish, const struct cpulist *listed,
                        unsigned cpu) {
    const struct hwloc_obj *core = topology_object_of(survey->epoch->topology, HWLOC_OBJ_CORE, cpu);

    for (int next = core ? hwloc_bitmap_first(core->cpuset) : -1; next >= 0;
         next = hwloc_bitmap_next(core->cpuset, next)) {
        unsigned sibling = (unsigned)next;

        if (sibling == cpu || sibling >= survey->cpus.count || survey_cpu(survey, sibling)->covered_ns == 0)
            continue;
        if (cpulist_has(listed, sibling) || cpulist_has(&wish->kept, sibling) ||
            cpulist_has(&wish->barred, sibling) || !is_free(survey, wish, sibling))
            return true;
    }
    return false;
}

static enum distance distance_between(const struct topology *topology, unsigned a, unsigned b) {
    if (!topology_same_node(topology, a, b))
        return DISTANCE_FAR;
    return topology_same_llc(topology, a, b) ? DISTANCE_CACHE : DISTANCE_NODE;
}

/* Remote memory costs for good, and so does a slower or a shared core. Another cache only has to warm up. */
static unsigned drawback(const struct candidate *candidate) {
    return (candidate->distance == DISTANCE_FAR ? 8U : 0) | (candidate->shares_core ? 4U : 0) |
           (candidate->is_slower ? 2U : 0) | (candidate->distance == DISTANCE_NODE ? 1U : 0);
}

static int best_first(const void *left, const void *right, void *context) {
    const struct candidate *a = left;
    const struct candidate *b = right;

    (void)context;
    if (drawback(a) != drawback(b))
        return drawback(a) < drawback(b) ? -1 : 1;
    if (a->own_ns != b->own_ns)
        return a->own_ns > b->own_ns ? -1 : 1;
    return a->cpu < b->cpu ? -1 : 1;
}

static int list_candidates(const struct survey *survey, const struct wish *wish, struct table *candidates) {
    const struct topology *topology = survey->epoch->topology;
    struct cpulist open = open_cpus(survey, &survey->crews[wish->side]);
    struct cpulist listed = { 0 };
    int home_kind = topology_kind_of(topology, wish->home);

    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++) {
        if (!cpulist_has(&open, cpu) || cpulist_has(&wish->kept, cpu) || cpulist_has(&wish->barred, cpu) ||
            !is_free(survey, wish, cpu))
            continue;
        int kind = topology_kind_of(topology, cpu);
        struct candidate candidate = {
            .cpu = cpu,
            .distance = distance_between(topology, wish->home, cpu),
            .shares_core = shares_core(survey, wish, &listed, cpu),
            .is_slower = kind >= 0 && kind < home_kind,
            .own_ns = wish->takes_own ? survey_cpu(survey, cpu)->run_ns[wish->side] : 0,
        };
        if ((wish->needs_whole_cores && candidate.shares_core) ||
            (wish->needs_home_cache && candidate.distance != DISTANCE_CACHE) ||
            (wish->needs_faster && (home_kind < 0 || kind <= home_kind)))
            continue;
        cpulist_add(&listed, cpu);
        if (table_extend(candidates, &candidate, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

int choice_make(const struct survey *survey, const struct wish *wish, struct choice *ret) {
    CLEANUP(table_release) struct table candidates = ARRAY_OF(struct candidate);

    if (list_candidates(survey, wish, &candidates) < 0)
        return -ENOMEM;
    table_sort(&candidates, best_first, NULL);
    *ret = (struct choice){ .count = (unsigned)MIN(wish->count, candidates.count) };
    for (size_t i = 0; i < ret->count; i++) {
        const struct candidate *candidate = table_at(&candidates, i);

        cpulist_add(&ret->cpus, candidate->cpu);
        ret->distance = MAX(ret->distance, candidate->distance);
        ret->shares_cores |= candidate->shares_core;
        ret->is_slower |= candidate->is_slower;
    }
    return 0;
}
