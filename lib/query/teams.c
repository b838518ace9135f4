#include "lib/query/teams.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/query/runtimes.h"

/* Shares of the interval. */
static const double least_to_take_part = 0.05;
static const double least_to_wait = 0.1;

struct team {
    uint64_t uid;
    uint64_t command;
    uint64_t process; /* 0 for ranks */
    uint64_t size;
    double longest_spin_s;
    uint64_t peers;       /* those that wait, */
    double peer_useful_s; /* and their sums */
    double peer_runtime_s;
    const struct group *straggler;
    bool is_mixed; /* it has a rank twice, so it is several jobs */
};

struct seat {
    uint64_t team;
    uint64_t rank;
    uint64_t process;
};

int query_sum_runtimes(struct query *query) {
    const struct frame *frame = query->frame;

    if (frame->samples.count == 0)
        return 0;
    AUTO_FREE uint8_t *runtimes = calloc(names_count(&frame->names), 1); /* + 1, once it is known */
    if (!runtimes)
        return -ENOMEM;
    TABLE_FOREACH(const struct sample_row, row, &frame->samples) {
        if (!query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = query_find_group(query, query_place_of_cpu(query, row->cpu), SUBJECT(row));
        if (!group)
            continue;
        if (!runtimes[row->binary])
            runtimes[row->binary] = (uint8_t)(runtime_of_binary(frame_name(frame, row->binary)) + 1);
        group->spin.sampled_ns += row->run_ns;
        group->spin.mpi_ns += runtimes[row->binary] == RUNTIME_MPI + 1 ? row->run_ns : 0;
        group->spin.openmp_ns += runtimes[row->binary] == RUNTIME_OPENMP + 1 ? row->run_ns : 0;
    }
    return 0;
}

/* Run time that no sample hit is shared out as the rest is. */
static double part_of_run_s(const struct group *group, uint64_t sampled_ns) {
    return ns_to_seconds(group->run_ns) * (double)sampled_ns / (double)MAX(group->spin.sampled_ns, 1U);
}

static double runtime_s(const struct group *group) {
    return part_of_run_s(group, group->spin.mpi_ns + group->spin.openmp_ns);
}

static double useful_s(const struct group *group) {
    return part_of_run_s(group, group->spin.sampled_ns - group->spin.mpi_ns - group->spin.openmp_ns);
}

static double needed_s(const struct group *group) {
    return useful_s(group) + ns_to_seconds(group->wait_ns);
}

static const struct thread_row *thread_of(const struct query *query, const struct group *group) {
    return frame_thread(query->frame, group->member.thread);
}

/* A thread that MPI keeps for its own progress always spins, and waits for nobody. */
static double spin_s(const struct query *query, const struct group *group) {
    const struct thread_row *thread = thread_of(query, group);
    return thread->tid == thread->pid ? runtime_s(group) : part_of_run_s(group, group->spin.openmp_ns);
}

static bool rows_are_threads(const struct query *query) {
    for (size_t i = 0; i < query->grouping.count; i++) {
        enum dimension_kind kind = query->grouping.dimensions[i].kind;
        if (kind != DIMENSION_THREAD && kind != DIMENSION_PROCESS && kind != DIMENSION_RANK &&
            kind != DIMENSION_HOST)
            return false;
    }
    return grouping_has(&query->grouping, (struct dimension){ .kind = DIMENSION_THREAD });
}

static bool takes_part(const struct query *query, const struct group *group) {
    return group->spin.sampled_ns && thread_of(query, group)->kind == THREAD_TASK &&
           (double)(group->run_ns + group->wait_ns) >= least_to_take_part * (double)query->frame->covered_ns;
}

static int seat_thread(struct query *query, struct group *group, bool is_one_job, struct table *seats) {
    const struct thread_row *thread = thread_of(query, group);
    uint64_t process = thread->host << 32 | thread->pid;
    struct team key = { .process = thread->rank ? 0 : process };

    if (thread->rank && !is_one_job) {
        key.uid = thread->uid;
        key.command = thread->command;
    }
    struct team *team = table_upsert(&query->teams, &key);
    if (!team)
        return -ENOMEM;
    group->spin.team = table_position(&query->teams, team) + 1;
    team->size++;
    team->longest_spin_s = MAX(team->longest_spin_s, spin_s(query, group));
    if (!thread->rank || runtime_s(group) == 0)
        return 0;

    struct seat *seat = table_upsert(seats, &(struct seat){ group->spin.team, thread->rank, 0 });
    if (!seat)
        return -ENOMEM;
    team->is_mixed |= seat->process && seat->process != process;
    seat->process = process;
    return 0;
}

static struct team *team_of(const struct query *query, const struct group *group) {
    return group->spin.team ? table_at(&query->teams, group->spin.team - 1) : NULL;
}

static bool waits_for_team(const struct query *query, const struct group *group) {
    return spin_s(query, group) >= MAX(team_of(query, group)->longest_spin_s / 2,
                                       least_to_wait * ns_to_seconds(query->frame->covered_ns));
}

/* One that hardly works is a helper beside the team, such as a thread that writes a log. */
static bool may_straggle(const struct query *query, const struct group *group) {
    const struct team *team = team_of(query, group);

    return team->peers && !waits_for_team(query, group) && useful_s(group) > 0 &&
           useful_s(group) >= team->peer_useful_s / (double)team->peers / 2;
}

int query_find_stragglers(struct query *query, const struct filter *filter) {
    CLEANUP(table_release) struct table seats = TABLE_OF(struct seat, process);

    if (query->frame->samples.count == 0 || !rows_are_threads(query))
        return 0;
    if (query->teams.row_size == 0)
        query->teams = TABLE_OF(struct team, size);
    table_truncate(&query->teams, 0);
    TABLE_FOREACH(struct group, group, &query->groups)
        if (takes_part(query, group) && seat_thread(query, group, filter->job != 0, &seats) < 0)
            return -ENOMEM;
    TABLE_FOREACH(const struct group, group, &query->groups) {
        struct team *team = team_of(query, group);
        if (!team || !waits_for_team(query, group))
            continue;
        team->peers++;
        team->peer_useful_s += useful_s(group);
        team->peer_runtime_s += runtime_s(group);
    }
    TABLE_FOREACH(const struct group, group, &query->groups) {
        struct team *team = team_of(query, group);
        if (team && may_straggle(query, group) &&
            (!team->straggler || needed_s(group) > needed_s(team->straggler)))
            team->straggler = group;
    }
    return 0;
}

static struct value from_samples(const struct group *group, double number) {
    return group->run_ns && !group->spin.sampled_ns ? value_missing(QUALITY_NOT_COUNTED)
                                                    : (struct value){ number, QUALITY_ESTIMATED };
}

struct value team_useful(const struct query *query, const struct group *group) {
    (void)query;
    return from_samples(group, useful_s(group));
}

struct value team_runtime(const struct query *query, const struct group *group) {
    (void)query;
    return from_samples(group, runtime_s(group));
}

static struct value estimate_if(bool is_defined, double number) {
    return is_defined ? (struct value){ number, QUALITY_ESTIMATED } : value_missing(QUALITY_UNDEFINED);
}

struct value team_size(const struct query *query, const struct group *group) {
    const struct team *team = team_of(query, group);
    return estimate_if(team && !team->is_mixed, team ? (double)team->size : 0);
}

struct value team_peers(const struct query *query, const struct group *group) {
    const struct team *team = team_of(query, group);
    return estimate_if(team && !team->is_mixed, team && team->straggler == group ? (double)team->peers : 0);
}

struct value team_peer_useful(const struct query *query, const struct group *group) {
    const struct team *team = team_of(query, group);
    return value_divide(estimate_if(team, team ? team->peer_useful_s : 0), team_peers(query, group));
}

struct value team_peer_runtime(const struct query *query, const struct group *group) {
    const struct team *team = team_of(query, group);
    return value_divide(estimate_if(team, team ? team->peer_runtime_s : 0), team_peers(query, group));
}
