/* The steps that give a party other CPUs. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/analysis/advice/choice.h"
#include "lib/analysis/advice/commands.h"
#include "lib/analysis/advice/steps.h"

/* What a load may exceed a whole number of CPUs by. */
#define LOAD_SLACK 0.1

static unsigned cpus_for(const struct survey *survey, const struct crew *crew, uint64_t ns) {
    double cpus = fmin(ceil(survey_cpus_worth(survey, ns) - LOAD_SLACK), (double)survey->cpus.count);
    /* A merged row stands for any number of threads. */
    return (unsigned)fmax(1, crew->has_unknown ? cpus : fmin(cpus, (double)crew->members.count));
}

/* Fewer would leave it worse off than it is. */
static unsigned cpus_needed(const struct survey *survey, const struct crew *crew) {
    return cpus_for(survey, crew, crew->run_ns);
}

static unsigned cpus_wanted(const struct survey *survey, const struct crew *crew) {
    return cpus_for(survey, crew, crew->run_ns + crew->wait_ns);
}

static bool can_move(const struct crew *crew) {
    return crew->members.count > 0 && !crew->is_bound;
}

static void add_all(struct cpulist *to, const struct cpulist *from) {
    CPULIST_FOREACH(cpu, from)
        cpulist_add(to, cpu);
}

/* Where the crew spent the most time, among the finding's CPUs if it was there at all. */
static unsigned home_of(const struct survey *survey, enum side side) {
    unsigned home = 0;
    uint64_t most = 0;
    bool is_in_place = false;

    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++) {
        uint64_t demand_ns = survey_cpu(survey, cpu)->demand_ns[side];
        bool in_place = demand_ns > 0 && survey->where && cpulist_has(survey->where, cpu);

        if (in_place > is_in_place || (in_place == is_in_place && demand_ns > most)) {
            home = cpu;
            most = demand_ns;
            is_in_place = in_place;
        }
    }
    return home;
}

static struct wish wish_of(const struct step *step, enum side side) {
    return (struct wish){ .side = side, .home = home_of(step->survey, side), .barred = *step->promised };
}

/* Keeps the CPUs that the crew has to itself. */
static void keep_own(const struct survey *survey, struct wish *wish) {
    CPULIST_FOREACH(cpu, &survey->crews[wish->side].used)
        if (!cpulist_has(&wish->barred, cpu) && choice_is_own(survey, wish->side, cpu))
            cpulist_add(&wish->kept, cpu);
}

static void write_cpus_named(const struct cpulist *cpus, FILE *out) {
    fputs(cpulist_count(cpus) == 1 ? "CPU " : "CPUs ", out);
    command_write_cpus(cpus, out);
}

static void write_why_these(const struct choice *choice, FILE *out) {
    static const char *const texts[][2] = {
        [DISTANCE_CACHE] = { " shares its cache and is idle", " share its cache and are idle" },
        [DISTANCE_NODE] = { " is on its node and idle", " are on its node and idle" },
        [DISTANCE_FAR] = { " is idle, but on another node", " are idle, but not all on its node" },
    };

    write_cpus_named(&choice->cpus, out);
    fputs(texts[choice->distance][choice->count > 1], out);
    if (choice->is_slower)
        fputs(" (slower cores)", out);
    if (choice->shares_cores)
        fputs(" (on shared cores)", out);
}

static int confine(struct step *step, enum side side, const struct cpulist *cpus) {
    const struct crew *crew = &step->survey->crews[side];

    step->offered = *cpus;
    if (!crew->is_job)
        return command_confine(step->survey, side, cpus, step->command);
    /* A program that pins its threads itself would undo it, and so would a job that is both parties. */
    if ((!crew->affinity && !crew->has_unknown) || (crew->party.tid && step->survey->crews[!side].is_job))
        return 0;
    fputs("; start it under", step->reason);
    fputs("taskset -c ", step->command);
    command_write_cpus(cpus, step->command);
    return 1;
}

/* To what the wish keeps, and as many free CPUs as it takes. */
static int relocate(struct step *step, struct wish *wish, const char *whom) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[wish->side];
    unsigned kept = cpulist_count(&wish->kept);
    unsigned wanted = cpus_wanted(survey, crew);
    struct choice choice;

    /* A culprit is moved, not given more. */
    if (wish->side == SIDE_CULPRIT)
        wanted = MAX(MIN(wanted, cpulist_count(&crew->used)), cpus_needed(survey, crew));
    wish->count = wanted > kept ? wanted - kept : 0;
    if (choice_make(survey, wish, &choice) < 0)
        return -ENOMEM;
    if (kept + choice.count < cpus_needed(survey, crew))
        return 0;

    if (choice.count > 0) {
        write_why_these(&choice, step->reason);
    } else {
        write_cpus_named(&wish->kept, step->reason);
        fprintf(step->reason, " %s enough for %s", kept == 1 ? "is" : "are", whom);
    }
    add_all(&choice.cpus, &wish->kept);
    return confine(step, wish->side, &choice.cpus);
}

static bool meets(const struct crew *crew, const struct cpulist *cpus) {
    CPULIST_FOREACH(cpu, &crew->used)
        if (cpulist_has(cpus, cpu))
            return true;
    return false;
}

static int move_apart(struct step *step, enum side side, const char *whom) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[side];
    struct wish wish = wish_of(step, side);
    struct cpulist contested = survey->crews[!side].used;

    if (survey->crews[!side].members.count == 0)
        cpulist_add(&contested, wish.home);
    if (!can_move(crew) || !meets(crew, &contested))
        return 0;
    add_all(&wish.barred, &contested);
    keep_own(survey, &wish);
    return relocate(step, &wish, whom);
}

int step_move_culprit(struct step *step) {
    return move_apart(step, SIDE_CULPRIT, "the culprit");
}

int step_move_subject(struct step *step) {
    return move_apart(step, SIDE_SUBJECT, "it");
}

static void bar_caches_of(const struct survey *survey, const struct cpulist *cpus, struct wish *wish) {
    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++) {
        CPULIST_FOREACH(other, cpus) {
            if (topology_same_llc(survey->epoch->topology, cpu, other)) {
                cpulist_add(&wish->barred, cpu);
                break;
            }
        }
    }
}

int step_own_cache(struct step *step) {
    const struct survey *survey = step->survey;
    struct wish wish = wish_of(step, SIDE_CULPRIT);

    if (!can_move(&survey->crews[SIDE_CULPRIT]) || survey->crews[SIDE_SUBJECT].members.count == 0)
        return 0;
    bar_caches_of(survey, &survey->crews[SIDE_SUBJECT].used, &wish);
    keep_own(survey, &wish);
    return relocate(step, &wish, "the culprit");
}

int step_own_core(struct step *step) {
    struct wish wish = wish_of(step, SIDE_SUBJECT);

    wish.needs_whole_cores = true;
    return can_move(&step->survey->crews[SIDE_SUBJECT]) ? relocate(step, &wish, "it") : 0;
}

int step_faster_core(struct step *step) {
    struct wish wish = wish_of(step, SIDE_SUBJECT);

    wish.needs_faster = true;
    return can_move(&step->survey->crews[SIDE_SUBJECT]) ? relocate(step, &wish, "it") : 0;
}

int step_move_to_memory(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    const int32_t *nodes = topology_cpu_nodes(survey->epoch->topology);
    struct wish wish = wish_of(step, SIDE_SUBJECT);
    int node = survey_memory_node(survey);
    struct choice choice;

    if (!can_move(crew) || node < 0)
        return 0;
    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++)
        if (nodes[cpu] != node)
            cpulist_add(&wish.barred, cpu);
    wish.count = cpus_wanted(survey, crew);
    wish.takes_own = true;
    if (!meets(crew, &wish.barred))
        return 0;
    if (choice_make(survey, &wish, &choice) < 0)
        return -ENOMEM;
    /* The next start allocates anew, so that is for bind_memory. */
    if (choice.count < cpus_needed(survey, crew) || crew->is_job)
        return 0;
    write_cpus_named(&choice.cpus, step->reason);
    fprintf(step->reason, " %s idle, on node %d with its memory", choice.count == 1 ? "is" : "are", node);
    return confine(step, SIDE_SUBJECT, &choice.cpus);
}

int step_pin_subject(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    struct wish wish = wish_of(step, SIDE_SUBJECT);
    struct choice choice;

    wish.count = cpus_wanted(survey, crew);
    wish.takes_own = wish.needs_home_cache = true;
    if (!can_move(crew) || cpulist_count(&crew->used) <= wish.count)
        return 0;
    if (choice_make(survey, &wish, &choice) < 0)
        return -ENOMEM;
    if (choice.count < wish.count)
        return 0;
    fputs("Nothing else needs ", step->reason);
    write_cpus_named(&choice.cpus, step->reason);
    fputs(choice.count > 1 ? ", which share a cache" : "", step->reason);
    return confine(step, SIDE_SUBJECT, &choice.cpus);
}

/* Only if all that the wish asks for is to be had in its home's cache. */
static int gather(struct step *step, struct wish *wish) {
    struct choice choice;

    wish->takes_own = wish->needs_home_cache = true;
    if (!can_move(&step->survey->crews[wish->side]))
        return 0;
    if (choice_make(step->survey, wish, &choice) < 0)
        return -ENOMEM;
    if (choice.count < wish->count)
        return 0;
    /* Whatever follows the reason may yet decline, and then another cache is tried. */
    rewind(step->reason);
    rewind(step->command);
    fputs("Nothing else needs ", step->reason);
    write_cpus_named(&choice.cpus, step->reason);
    if (step->survey->crews[!wish->side].members.count)
        fprintf(step->reason, ", under one cache with CPU %u", wish->home);
    else
        fputs(", which share a cache", step->reason);
    return confine(step, wish->side, &choice.cpus);
}

/* A partner that is spread over several caches has none to join it in. */
static int join_partner(struct step *step, enum side side) {
    const struct survey *survey = step->survey;
    const struct crew *partner = &survey->crews[!side];
    struct wish wish = wish_of(step, side);

    wish.home = home_of(survey, !side);
    wish.count = cpus_wanted(survey, &survey->crews[side]);
    CPULIST_FOREACH(cpu, &partner->used)
        if (!topology_same_llc(survey->epoch->topology, cpu, wish.home))
            return 0;
    add_all(&wish.barred, &partner->used);
    /* Started under other CPUs, a job would take the partner along. */
    return partner->is_job && survey->crews[side].is_job ? 0 : gather(step, &wish);
}

int step_share_cache(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    int r = 0;

    if (survey->crews[SIDE_CULPRIT].members.count) {
        r = join_partner(step, SIDE_SUBJECT);
        return r == 0 ? join_partner(step, SIDE_CULPRIT) : r;
    }
    /* The partner may also be one that this viewer cannot see. */
    if (survey->crews[SIDE_CULPRIT].party.pid || crew->members.count < 2)
        return 0;
    CPULIST_FOREACH(cpu, &crew->used) {
        struct wish wish = { .side = SIDE_SUBJECT,
                             .count = MAX(cpus_wanted(survey, crew), 2U),
                             .home = cpu,
                             .barred = *step->promised };
        r = r == 0 ? gather(step, &wish) : r;
    }
    return r;
}

/* One busy thread stays on each CPU that it is on. Returns how many others there are. */
static unsigned find_surplus(const struct survey *survey, struct cpulist *held,
                             uint64_t tids[COMMAND_TASKS_MAX]) {
    unsigned count = 0;

    TABLE_FOREACH(const struct member, member, &survey->crews[SIDE_SUBJECT].members) {
        if (!survey_is_busy(survey, member))
            break;
        if (!cpulist_has(held, member->cpu))
            cpulist_add(held, (unsigned)member->cpu);
        else if (survey_affinity(survey, member->thread) && count++ < COMMAND_TASKS_MAX)
            tids[count - 1] = frame_thread(survey->frame, member->thread)->tid;
    }
    return count;
}

/* For threads with masks of their own, and for those that the scheduler leaves where they are. */
static int spread_each(struct step *step) {
    struct wish wish = wish_of(step, SIDE_SUBJECT);
    uint64_t tids[COMMAND_TASKS_MAX] = { 0 };
    struct choice choice;
    size_t next = 0;

    unsigned surplus = find_surplus(step->survey, &wish.kept, tids);
    wish.count = MIN(surplus, COMMAND_TASKS_MAX);
    if (choice_make(step->survey, &wish, &choice) < 0)
        return -ENOMEM;
    if (choice.count == 0 || step->survey->crews[SIDE_SUBJECT].is_job)
        return 0;
    write_why_these(&choice, step->reason);
    CPULIST_FOREACH(cpu, &choice.cpus) {
        fprintf(step->command, "%staskset -c -p %u %" PRIu64, next ? "; " : "", cpu, tids[next]);
        next++;
    }
    step->offered = choice.cpus;
    return 1;
}

int step_spread_subject(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    struct wish wish = wish_of(step, SIDE_SUBJECT);
    unsigned wanted = cpus_wanted(survey, crew);
    struct choice choice;

    if (!can_move(crew))
        return 0;
    if (crew->affinity)
        (void)cpulist_parse(&wish.kept, crew->affinity);
    else if (crew->has_unknown)
        wish.kept = crew->used;
    unsigned kept = cpulist_count(&wish.kept);
    /* Nothing balances load over isolated CPUs, so a wider mask is of no use there. */
    if (kept == 0 || kept >= wanted || survey_cpu(survey, wish.home)->is_isolated)
        return spread_each(step);

    wish.count = wanted - kept;
    if (choice_make(survey, &wish, &choice) < 0)
        return -ENOMEM;
    if (choice.count == 0)
        return 0;
    write_why_these(&choice, step->reason);
    if (choice.count < wish.count)
        fprintf(step->reason, ", though it could use %u more", wish.count - choice.count);
    add_all(&choice.cpus, &wish.kept);
    return confine(step, SIDE_SUBJECT, &choice.cpus);
}

int step_omp_places(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    struct wish wish = wish_of(step, SIDE_SUBJECT);
    struct choice choice;

    wish.takes_own = true;
    TABLE_FOREACH(const struct member, member, &crew->members)
        wish.count += survey_is_busy(survey, member);
    if (!can_move(crew) || !crew->party.pid || wish.count < 2)
        return 0;
    if (choice_make(survey, &wish, &choice) < 0)
        return -ENOMEM;
    if (choice.count < wish.count)
        return 0;

    fputs("Nothing else needs ", step->reason);
    write_cpus_named(&choice.cpus, step->reason);
    fputs("; if it uses OpenMP, start it with", step->reason);
    fputs("OMP_PROC_BIND=true OMP_PLACES='", step->command);
    CPULIST_FOREACH(cpu, &choice.cpus)
        fprintf(step->command, "%s{%u}", cpu == cpulist_next(&choice.cpus, 0) ? "" : ",", cpu);
    fputc('\'', step->command);
    step->offered = choice.cpus;
    return 1;
}
