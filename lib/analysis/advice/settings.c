/* The steps that leave a party on its CPUs, and the options that measure it. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/analysis/advice/commands.h"
#include "lib/analysis/advice/steps.h"
#include "lib/base/shell.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/frame/pages.h"
#include "lib/query/cgroup_label.h"

#define QUOTA_HEADROOM 1.25
#define ON_ONE_NODE_MIN 0.9

/* NAN without a reading. */
static double node_gauge(const struct frame *frame, const char *series, int node) {
    double value = NAN;

    TABLE_FOREACH(const struct reading_row, row, &frame->readings)
        if (!row->cgroup && row->anchor == (uint64_t)node && row->covered_ns &&
            strcmp(frame_name(frame, row->series), series) == 0)
            value = row->sum / ns_to_seconds(row->covered_ns);
    return value;
}

/* The node where the subject does nearly all of its running, if it has memory. Otherwise -1. */
static int running_node(const struct survey *survey) {
    const int32_t *nodes = topology_cpu_nodes(survey->epoch->topology);
    uint64_t with_memory = pages_home_nodes(survey->epoch->topology);
    uint64_t run_ns[PLACEMENT_NODES_MAX] = { 0 };

    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++)
        if (nodes[cpu] >= 0 && nodes[cpu] < PLACEMENT_NODES_MAX)
            run_ns[nodes[cpu]] += survey_cpu(survey, cpu)->run_ns[SIDE_SUBJECT];
    for (int node = 0; node < PLACEMENT_NODES_MAX; node++)
        if ((double)run_ns[node] > ON_ONE_NODE_MIN * (double)survey->crews[SIDE_SUBJECT].run_ns)
            return with_memory >> node & 1 ? node : -1;
    return -1;
}

int step_bind_memory(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    int from = survey_memory_node(survey);
    int to = running_node(survey);

    if (to < 0 || to == from || crew->is_bound || !pages_can_be_remote(survey->epoch->topology))
        return 0;
    /* Frames lack the size of a process, so there has to be room for all that the other node holds. */
    if (from >= 0 && crew->party.pid && !crew->is_job &&
        node_gauge(survey->frame, "mem_free_bytes", to) > node_gauge(survey->frame, "mem_anon_bytes", from)) {
        fprintf(step->reason, "It runs on node %d, which has room for its pages", to);
        fprintf(step->command, "migratepages %" PRIu64 " %d %d", crew->party.pid, from, to);
        return 1;
    }
    /* Unlike --membind, this does not end in the OOM killer when the node is full. */
    fprintf(step->reason, "It runs on node %d; start it under", to);
    fprintf(step->command, "numactl --cpunodebind=%d --preferred=%d", to, to);
    return 1;
}

int step_omp_threads(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    unsigned got = (unsigned)fmax(1, fmin(round(survey_cpus_worth(survey, crew->run_ns)), CPUS_MAX));
    unsigned busy = 0;
    uint64_t pid = 0;

    TABLE_FOREACH(const struct member, member, &crew->members) {
        const struct thread_row *thread = frame_thread(survey->frame, member->thread);

        if (!survey_is_busy(survey, member))
            break;
        if (busy++ > 0 && thread->pid != pid)
            return 0;
        pid = thread->pid;
    }
    if (busy <= got || crew->is_bound)
        return 0;
    fprintf(step->reason, "Its %u busy threads get %u CPU%s; if it uses OpenMP, start it with", busy, got,
            got == 1 ? "" : "s");
    fprintf(step->command, "OMP_NUM_THREADS=%u", got);
    return 1;
}

static size_t parent_length(const char *cgroup) {
    return (size_t)(strrchr(cgroup, '/') - cgroup);
}

static int renice(struct step *step, const struct crew *culprit) {
    if (culprit->has_unknown || culprit->members.count > COMMAND_TASKS_MAX)
        return 0;
    fputs("The culprit can give way", step->reason);
    fputs("renice --priority 19 -p", step->command);
    TABLE_FOREACH(const struct member, member, &culprit->members) {
        uint64_t tid = frame_thread(step->survey->frame, member->thread)->tid;
        if (tid)
            fprintf(step->command, " %" PRIu64, tid);
    }
    return 1;
}

/* A nice value counts within one cgroup, and a weight among siblings. */
int step_lower_culprit(struct step *step) {
    const struct crew *subject = &step->survey->crews[SIDE_SUBJECT];
    const struct crew *culprit = &step->survey->crews[SIDE_CULPRIT];
    struct unit unit;

    if (!subject->cgroup || !culprit->cgroup || culprit->is_bound || culprit->is_job)
        return 0;
    if (subject->cgroup == culprit->cgroup)
        return renice(step, culprit);
    if (!command_find_unit(culprit->cgroup, &unit))
        return 0;
    if (cgroup_lies_under(subject->cgroup, unit.cgroup) ||
        strncmp(subject->cgroup, unit.cgroup, parent_length(unit.cgroup) + 1) != 0)
        return 0;
    fputs("The culprit can give way", step->reason);
    command_start_set_property(&unit, "CPUWeight", step->command);
    fputs("10 --runtime", step->command);
    return 1;
}

/* Of the cgroup and its ancestors, the one whose own quota held it back the longest. */
static const struct reading_row *find_throttling(const struct frame *frame, const char *cgroup) {
    const struct reading_row *most = NULL;

    TABLE_FOREACH(const struct reading_row, row, &frame->readings)
        if (row->cgroup && row->sum > (most ? most->sum : 0) &&
            strcmp(frame_name(frame, row->series), "throttled_s") == 0 &&
            cgroup_lies_under(cgroup, frame_name(frame, row->cgroup)))
            most = row;
    return most;
}

/*
 * Frames do not hold the quota, and bursts can hit one that is far above the mean use. But each throttled
 * period used all of it and held back `width` CPUs at most, so it is below run * width / throttled.
 */
static double quota_to_suggest(const struct survey *survey, const char *cgroup, double throttled_s) {
    struct cpulist cpus = { 0 };
    uint64_t run_ns = 0;

    TABLE_FOREACH(const struct work_row, row, &survey->frame->work) {
        if (row->cpu < CPUS_MAX && cgroup_lies_under(frame_name(survey->frame, row->cgroup), cgroup)) {
            cpulist_add(&cpus, (unsigned)row->cpu);
            run_ns += row->run_ns;
        }
    }
    double width = cpulist_count(&cpus);
    double run_s = ns_to_seconds(run_ns);
    double demand = (run_s + throttled_s) / ns_to_seconds(survey->frame->covered_ns);
    return fmin(width, QUOTA_HEADROOM * fmax(demand, run_s * width / throttled_s));
}

int step_raise_quota(struct step *step) {
    const struct survey *survey = step->survey;
    const struct crew *crew = &survey->crews[SIDE_SUBJECT];
    const char *subject = crew->cgroup ? crew->cgroup : crew->party.cgroup;
    const struct reading_row *throttling = subject ? find_throttling(survey->frame, subject) : NULL;
    char label[CGROUP_LABEL_SIZE];
    uint64_t idle_ns = 0;
    struct unit unit;

    if (!throttling || survey->frame->covered_ns == 0)
        return 0;
    const char *cgroup = frame_name(survey->frame, throttling->cgroup);
    unsigned percent = 10 * (unsigned)ceil(10 * quota_to_suggest(survey, cgroup, throttling->sum));
    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++)
        idle_ns += survey_cpu(survey, cpu)->is_isolated ? 0 : survey_cpu(survey, cpu)->idle_ns;
    /* On a full machine it would only wait behind others instead. */
    if (percent == 0 || *cgroup != '/' || ns_to_seconds(idle_ns) < throttling->sum / 2)
        return 0;

    fputs("The machine has idle time for a higher quota", step->reason);
    if (text_starts_with(cgroup_label(cgroup, label), "pod:")) {
        fprintf(step->reason, "; raise the CPU limit in its pod's specification to %um", 10 * percent);
    } else if (command_find_unit(cgroup, &unit) && strcmp(unit.cgroup, cgroup) == 0) {
        command_start_set_property(&unit, "CPUQuota", step->command);
        fprintf(step->command, "%u%% --runtime", percent);
    } else {
        fprintf(step->command, "echo %u 100000 > ", 1000 * percent);
        command_write_cgroup_file(cgroup, "cpu.max", step->command);
    }
    return 1;
}

static int write_filter(const struct advice_party *party, FILE *out) {
    if (party->tid || party->pid) {
        fprintf(out, "--pid %" PRIu64, party->tid ? party->tid : party->pid);
        return 1;
    }
    if (!party->cgroup || *party->cgroup != '/')
        return 0;
    fputs("--cgroup ", out);
    shell_write_word(party->cgroup, out);
    return 1;
}

int step_subject_filter(struct step *step) {
    return write_filter(&step->survey->crews[SIDE_SUBJECT].party, step->reason);
}

int step_culprit_filter(struct step *step) {
    return write_filter(&step->survey->crews[SIDE_CULPRIT].party, step->reason);
}
