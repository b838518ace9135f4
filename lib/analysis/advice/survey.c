#include "lib/analysis/advice/survey.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/frame/pages.h"

/* Less than one part in this many of a crew's time is a trace. */
enum {
    TRACE_PARTS = 50
};

bool cgroup_lies_under(const char *path, const char *cgroup) {
    size_t length = strlen(cgroup);
    return strncmp(path, cgroup, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

static bool is_task(const struct thread_row *thread) {
    return thread->kind == THREAD_TASK || thread->kind == THREAD_OTHER;
}

static bool party_takes(const struct advice_party *party, const struct thread_row *thread,
                        const char *cgroup) {
    return (party->cgroup || party->pid || party->tid) && (!party->pid || party->pid == thread->pid) &&
           (!party->tid || party->tid == thread->tid) &&
           (!party->cgroup || strcmp(party->cgroup, cgroup) == 0);
}

const char *survey_affinity(const struct survey *survey, thread_ref thread) {
    const struct thread_row *row = frame_thread(survey->frame, thread);
    return row->affinity_ns && row->affinity ? frame_name(survey->frame, row->affinity) : NULL;
}

static bool is_pinned(const struct survey *survey, thread_ref thread) {
    const char *affinity = survey_affinity(survey, thread);
    return affinity && !strpbrk(affinity, ",-");
}

/* So that a thread counts once, however many regions it was in. */
static thread_ref outside_regions(const struct frame *frame, thread_ref thread) {
    struct thread_row key = *frame_thread(frame, thread);

    if (!key.region)
        return thread;
    key.region = 0;
    const struct thread_row *row = table_find((struct table *)&frame->threads, &key);
    return row ? table_position(&frame->threads, row) : thread;
}

static int enlist(struct survey *survey, enum side side, const struct work_row *row) {
    struct crew *crew = &survey->crews[side];
    struct cpu_use *cpu = table_at(&survey->cpus, row->cpu);
    const char *cgroup = frame_name(survey->frame, row->cgroup);
    uint64_t demand_ns = row->run_ns + row->wait_ns;

    if (crew->members.count == 0)
        crew->cgroup = cgroup;
    else if (crew->cgroup != cgroup)
        crew->cgroup = NULL;
    thread_ref thread = outside_regions(survey->frame, row->thread);
    struct member *member = table_upsert(&crew->members, &thread);
    if (!member)
        return -ENOMEM;
    member->run_ns += row->run_ns;
    member->wait_ns += row->wait_ns;
    if (demand_ns >= member->on_cpu_ns) {
        member->on_cpu_ns = demand_ns;
        member->cpu = row->cpu;
    }
    crew->run_ns += row->run_ns;
    crew->wait_ns += row->wait_ns;
    cpu->run_ns[side] += row->run_ns;
    cpu->demand_ns[side] += demand_ns;
    if (is_pinned(survey, row->thread))
        cpu->own_pinned_ns[side] += row->run_ns;
    return 0;
}

static int add_work(struct survey *survey, const struct work_row *row) {
    const struct thread_row *thread = frame_thread(survey->frame, row->thread);
    const char *cgroup = frame_name(survey->frame, row->cgroup);
    struct cpu_use *cpu = table_at(&survey->cpus, row->cpu);

    if (thread->kind == THREAD_IDLE)
        cpu->idle_ns += row->run_ns;
    if (!is_task(thread))
        return 0;
    if (is_pinned(survey, row->thread))
        cpu->pinned_ns += row->run_ns;

    struct crew *subject = &survey->crews[SIDE_SUBJECT];
    struct crew *culprit = &survey->crews[SIDE_CULPRIT];
    bool is_subject = party_takes(&subject->party, thread, cgroup);
    bool is_culprit = party_takes(&culprit->party, thread, cgroup);

    /* A thread that both name belongs to the one that names it more closely. */
    if (is_subject && is_culprit) {
        is_subject =
            subject->party.tid || (!culprit->party.tid && (subject->party.pid || !culprit->party.pid));
        (is_subject ? culprit : subject)->holds_other = true;
    }
    if (!is_subject && !is_culprit)
        return 0;
    return enlist(survey, is_subject ? SIDE_SUBJECT : SIDE_CULPRIT, row);
}

static int busiest_first(const void *left, const void *right, void *context) {
    const struct member *a = left;
    const struct member *b = right;
    uint64_t of_a = a->run_ns + a->wait_ns;
    uint64_t of_b = b->run_ns + b->wait_ns;

    (void)context;
    if (of_a != of_b)
        return of_a > of_b ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

/* Such as ksoftirqd/3 and kworker/3:1. */
static bool is_kernel_thread(const struct survey *survey, const struct crew *crew, thread_ref thread) {
    return crew->cgroup && strcmp(crew->cgroup, "/") == 0 &&
           strchr(frame_name(survey->frame, frame_thread(survey->frame, thread)->name), '/');
}

static void describe(struct survey *survey, enum side side) {
    struct crew *crew = &survey->crews[side];
    uint64_t trace_ns = (crew->run_ns + crew->wait_ns) / TRACE_PARTS;
    uint64_t unknown_ns = 0;
    uint64_t job_ns = 0;
    bool differ = false;

    table_sort(&crew->members, busiest_first, NULL);
    TABLE_FOREACH(const struct member, member, &crew->members) {
        const struct thread_row *thread = frame_thread(survey->frame, member->thread);
        const char *affinity = survey_affinity(survey, member->thread);
        uint64_t demand_ns = member->run_ns + member->wait_ns;

        job_ns += thread->job ? demand_ns : 0;
        unknown_ns += affinity ? 0 : demand_ns;
        crew->is_bound |= is_kernel_thread(survey, crew, member->thread);
        differ |= affinity && crew->affinity && affinity != crew->affinity;
        crew->affinity = affinity ? affinity : crew->affinity;
    }
    crew->affinity = differ ? NULL : crew->affinity;
    crew->has_unknown = unknown_ns > trace_ns;
    crew->is_job = job_ns > (crew->run_ns + crew->wait_ns) / 2;
    crew->is_bound |= crew->cgroup && !text_starts_with(crew->cgroup, "/");

    for (unsigned cpu = 0; cpu < survey->cpus.count; cpu++) {
        uint64_t demand_ns = survey_cpu(survey, cpu)->demand_ns[side];
        if (demand_ns > trace_ns || demand_ns > survey->frame->covered_ns / TRACE_PARTS)
            cpulist_add(&crew->used, cpu);
    }
}

int survey_take(struct survey *survey, const struct advice_case *finding) {
    const struct frame *frame = finding->frame;
    unsigned limit = topology_cpu_limit(finding->epoch->topology);

    survey_discard(survey);
    *survey = (struct survey){
        .epoch = finding->epoch,
        .frame = frame,
        .where = finding->where,
        .cpus = ARRAY_OF(struct cpu_use),
        .crews = { { .party = finding->subject, .members = TABLE_OF(struct member, run_ns) },
                   { .party = finding->culprit, .members = TABLE_OF(struct member, run_ns) } },
    };
    if (!table_append(&survey->cpus, limit < CPUS_MAX ? limit : CPUS_MAX))
        return -ENOMEM;
    if (frame->covered_ns == 0)
        return 0;

    TABLE_FOREACH(const struct cpu_row, row, &frame->cpus) {
        if (row->cpu >= survey->cpus.count || !topology_has_cpu(finding->epoch->topology, row->cpu))
            continue;
        struct cpu_use *cpu = table_at(&survey->cpus, row->cpu);
        cpu->covered_ns = row->covered_ns;
        /* Only a CPU that the daemon leaves undisturbed has stale counters. */
        cpu->is_isolated = row->flags & ROW_STALE;
    }
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (row->cpu < survey->cpus.count && add_work(survey, row) < 0)
            return -ENOMEM;
    describe(survey, SIDE_SUBJECT);
    describe(survey, SIDE_CULPRIT);
    return 0;
}

void survey_discard(struct survey *survey) {
    table_release(&survey->cpus);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        table_release(&survey->crews[side].members);
}

struct cpulist survey_reach(const struct survey *survey, const char *cgroup) {
    struct cpulist reach = { 0 };
    const char *last = NULL;

    TABLE_FOREACH(const struct work_row, row, &survey->frame->work) {
        const char *affinity = survey_affinity(survey, row->thread);

        if (!affinity || affinity == last)
            continue;
        /* Every CPU has kernel threads of its own, whoever else may use it. */
        if (cgroup ? strcmp(cgroup, frame_name(survey->frame, row->cgroup)) != 0
                   : is_pinned(survey, row->thread))
            continue;
        (void)cpulist_parse(&reach, affinity);
        last = affinity;
    }
    return reach;
}

int survey_memory_node(const struct survey *survey) {
    const struct frame *frame = survey->frame;
    uint64_t shares_ns[PLACEMENT_NODES_MAX] = { 0 };
    uint64_t total_ns = 0;

    TABLE_FOREACH(const struct page_row, row, &frame->pages) {
        if (row->node < PLACEMENT_NODES_MAX &&
            party_takes(&survey->crews[SIDE_SUBJECT].party, frame_thread(frame, row->thread),
                        frame_name(frame, row->cgroup))) {
            shares_ns[row->node] += row->run_ns;
            total_ns += row->run_ns;
        }
    }
    for (int node = 0; node < PLACEMENT_NODES_MAX; node++)
        if (shares_ns[node] > total_ns / 3 * 2)
            return node;
    return -1;
}

uint64_t survey_subtree_run_ns(const struct survey *survey, const char *cgroup) {
    uint64_t run_ns = 0;

    TABLE_FOREACH(const struct work_row, row, &survey->frame->work)
        if (cgroup_lies_under(frame_name(survey->frame, row->cgroup), cgroup))
            run_ns += row->run_ns;
    return run_ns;
}
