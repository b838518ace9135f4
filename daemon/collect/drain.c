#include "daemon/collect/drain.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/collect/regions.h"
#include "daemon/collect/rows.h"
#include "daemon/collect/unread.h"
#include "lib/base/time.h"

/* The key of a work row in the frame, which blame and moves share. */
struct subject {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
};

struct drain {
    const struct programs *programs;
    struct cgroups *cgroups;
    struct frame *frame;
    struct table known;    /* the threads that have work rows */
    struct table subjects; /* for every CPU's work rows in turn */
};

static void drain_release(struct drain *drain) {
    table_release(&drain->known);
    table_release(&drain->subjects);
}

static struct sched_side *resting_side(const struct drain *drain, const struct cpu_interval *interval) {
    return &((struct sched_cpu *)mapped_at(&drain->programs->cpus, interval->side / 2))
                ->sides[interval->side % 2];
}

static int add_task(struct drain *drain, const struct sched_identity *identity, uint32_t uid,
                    thread_ref *ret) {
    struct thread_row thread;

    if (thread_of_task(identity, uid, &drain->frame->names, &thread) < 0 ||
        frame_add_thread(drain->frame, &thread, ret) < 0)
        return -ENOMEM;
    struct known_thread *known = table_upsert(&drain->known, &(struct known_thread){ thread.serial, uid, 0 });
    if (!known)
        return -ENOMEM;
    known->thread = *ret;
    return 0;
}

static int add_without_task(struct drain *drain, const struct sched_key *key, thread_ref *ret) {
    struct thread_row thread = thread_without_task(key);
    return frame_add_thread(drain->frame, &thread, ret);
}

/* A culprit's work row can lie in the frame before; its slot still describes it, unless that was reused. */
static int add_culprit_task(struct drain *drain, const struct sched_key *key, thread_ref *ret) {
    const struct known_thread *known =
        table_find(&drain->known, &(struct known_thread){ key->who, key->uid, 0 });
    struct sched_identity identity;

    if (known) {
        *ret = known->thread;
        return 0;
    }
    return programs_identity(drain->programs, key->who, &identity) ? add_task(drain, &identity, key->uid, ret)
                                                                   : add_without_task(drain, key, ret);
}

static int add_who(struct drain *drain, const struct sched_key *key, const struct sched_identity *identity,
                   thread_ref *ret_thread, name_ref *ret_cgroup) {
    *ret_cgroup = 0;
    if (key->who > WHO_IDLE && cgroups_name(drain->cgroups, key->cgroup, drain->frame, ret_cgroup) < 0)
        return -ENOMEM;
    if (!is_serial(key->who))
        return add_without_task(drain, key, ret_thread);
    return identity ? add_task(drain, identity, key->uid, ret_thread)
                    : add_culprit_task(drain, key, ret_thread);
}

/* A thread's row without a region stays, for when it is a culprit. */
static int add_region(struct drain *drain, const struct region_row *region, thread_ref *thread) {
    struct thread_row row = *frame_thread(drain->frame, *thread);

    int r = region_add_name(region, &drain->frame->names, &row.region);
    return r < 0 ? r : frame_add_thread(drain->frame, &row, thread);
}

/* `region` may be NULL. */
static struct work_row *work_row_for(struct drain *drain, const struct sched_work *from,
                                     const struct region_row *region, struct subject *subject) {
    subject->cpu = SCHED_CPU_OF(from->link.key.detail);
    if (add_who(drain, &from->link.key, &from->identity, &subject->thread, &subject->cgroup) < 0 ||
        (region && region->depth && add_region(drain, region, &subject->thread) < 0))
        return NULL;
    return table_upsert(&drain->frame->work, subject);
}

static int drain_work_row(struct drain *drain, const struct sched_work *from, const struct region_row *region,
                          uint64_t flags) {
    struct subject *subject = table_append(&drain->subjects, 1);
    if (!subject)
        return -ENOMEM;
    if (from->link.key.who == WHO_UNATTRIBUTED && from->run_ns == 0)
        return 0;
    struct work_row *row = work_row_for(drain, from, region, subject);
    if (!row)
        return -ENOMEM;

    row->run_ns += from->run_ns;
    row->wait_ns += from->wait_ns;
    row->wait_max_ns = MAX(row->wait_max_ns, from->wait_max_ns);
    row->waits += from->waits;
    row->switches += from->switches;
    row->preemptions += from->preemptions;
    row->migrations += from->migrations;
    row->flags |= flags | (from->waits_unseen ? ROW_WAIT_ESTIMATED : 0U);
    row->flags |= from->wakes_lost ? ROW_WAKES_LOST : 0U;
    row->flags |= from->lost_region ? ROW_REGION_LOST : 0U;
    row->flags |= from->unread.count || from->counts_shared ? ROW_COUNTS_SHARED : 0U;
    drain->frame->health[HEALTH_UNREAD_SLICES] += from->unread.count;
    row->sleep_ns += region ? region->sleep_ns : 0;
    row->instances += region ? region->instances : 0;
    for (size_t i = 0; i < drain->frame->counter_count; i++) {
        row->counts[i].value += from->counts[i].value;
        row->counts[i].missed_ns += from->counts[i].missed_ns;
    }
    return 0;
}

/* The hooks will charge the open slice only from the end of this interval on. */
static int credit_open_slice(struct drain *drain, struct cpu_interval *interval, uint64_t *run_ns) {
    uint64_t since = MAX(resting_side(drain, interval)->open_since_ns, interval->start_ns);
    struct subject subject;

    interval->end_ns = MAX(interval->end_ns, since);
    interval->open.link.key.detail = (uint32_t)(interval->side / 2);
    struct work_row *row = work_row_for(drain, &interval->open, &interval->open_region, &subject);
    if (!row)
        return -ENOMEM;
    interval->credited_ns = interval->end_ns - since;
    row->run_ns += interval->credited_ns;
    row->flags |= ROW_ESTIMATED | ROW_STALE;
    *run_ns += interval->credited_ns;
    return 0;
}

static int add_cpu(struct frame *frame, const struct cpu_interval *interval, uint64_t run_ns) {
    struct cpu_row row = { .cpu = interval->side / 2,
                           .start_ns = interval->start_ns,
                           .end_ns = interval->end_ns };

    /* Of a CPU that came or went, all that is known is how long it was seen to run. */
    if (interval->restarted)
        row.start_ns = saturating_sub(row.end_ns, run_ns);
    else if (interval->ending == ENDED_OFFLINE)
        row.end_ns = row.start_ns + run_ns;
    else if (interval->hotplugged)
        row.flags |= ROW_ESTIMATED; /* some of its time offline can have passed for idle */
    if (interval->ending == ENDED_FROM_AFAR)
        row.flags |= ROW_ESTIMATED | ROW_STALE;
    row.covered_ns = row.end_ns - row.start_ns;
    if (interval->hotplugged)
        row.covered_ns = MIN(row.covered_ns, run_ns);
    return row.covered_ns > 0 ? table_extend(&frame->cpus, &row, 1) : 0;
}

static int drain_work(struct drain *drain, struct cpu_interval *interval) {
    const struct sched_side *side = resting_side(drain, interval);
    bool from_afar = interval->ending == ENDED_FROM_AFAR;
    uint64_t run_ns = 0;

    unread_share_out(drain->programs, interval->side, side);
    for (uint32_t i = 0; i < side->used[SCHED_WORK]; i++) {
        const struct sched_work *row = programs_work(drain->programs, interval->side, i);
        const struct region_row *region = region_of_work(drain->programs, interval->side, row);
        /* A waiter that this CPU pulled over has a row here, for its wait on the other. */
        bool is_stale = from_afar && SCHED_CPU_OF(row->link.key.detail) == interval->side / 2;
        if (drain_work_row(drain, row, region, is_stale ? ROW_STALE : 0) < 0)
            return -ENOMEM;
        run_ns += row->run_ns;
        if (side->open_since_ns && i == side->open_row) {
            memcpy(&interval->open, row, offsetof(struct sched_work, counts));
            interval->open_region = region ? *region : (struct region_row){ 0 };
        }
    }
    if (from_afar && credit_open_slice(drain, interval, &run_ns) < 0)
        return -ENOMEM;
    return add_cpu(drain->frame, interval, run_ns);
}

static int drain_blame(struct drain *drain, const struct subject *victim, const struct sched_tally *tally) {
    struct blame_row key = { .cpu = victim->cpu, .thread = victim->thread, .cgroup = victim->cgroup };

    if (add_who(drain, &tally->link.key, NULL, &key.culprit, &key.culprit_cgroup) < 0)
        return -ENOMEM;
    return frame_add_blame(&drain->frame->blame, &key, tally->amount,
                           tally->link.key.detail & SCHED_SAMPLED ? ROW_ESTIMATED : 0U);
}

static int drain_waits(struct drain *drain, const struct sched_tally *tally) {
    struct wait_row key = { .cpu = tally->link.key.detail % (1U << SCHED_BUCKET_SHIFT),
                            .bucket = tally->link.key.detail >> SCHED_BUCKET_SHIFT };

    if (add_who(drain, &tally->link.key, NULL, &key.thread, &key.cgroup) < 0)
        return -ENOMEM;
    struct wait_row *row = table_upsert(&drain->frame->waits, &key);
    if (row)
        row->count += tally->amount;
    return row ? 0 : -ENOMEM;
}

static int drain_moves(struct drain *drain, const struct subject *mover, const struct sched_tally *tally) {
    struct move_row key = { mover->cpu, mover->thread, mover->cgroup, .from_cpu = tally->link.key.who };

    struct move_row *row = table_upsert(&drain->frame->moves, &key);
    if (row)
        row->count += tally->amount;
    return row ? 0 : -ENOMEM;
}

static int drain_wakes(struct drain *drain, const struct subject *woken, const struct sched_tally *tally) {
    struct wake_row key = { woken->cpu, woken->thread, woken->cgroup,
                            .from_cpu = tally->link.key.detail >> SCHED_WAKER_CPU_SHIFT };

    if (add_who(drain, &tally->link.key, NULL, &key.waker, &key.waker_cgroup) < 0)
        return -ENOMEM;
    struct wake_row *row = table_upsert(&drain->frame->wakes, &key);
    if (row)
        row->count += tally->amount;
    return row ? 0 : -ENOMEM;
}

static int drain_tallies(struct drain *drain, const struct cpu_interval *interval, size_t first_subject) {
    const struct sched_side *side = resting_side(drain, interval);
    int r = 0;

    for (enum sched_table table = SCHED_BLAME; table < SCHED_TABLES; table++) {
        for (uint32_t i = 0; r >= 0 && i < side->used[table]; i++) {
            const struct sched_tally *tally = (void *)programs_row(drain->programs, table, interval->side, i);
            uint32_t row = tally->link.key.detail % (1U << SCHED_WAKER_CPU_SHIFT);
            if (table == SCHED_WAITS)
                r = drain_waits(drain, tally);
            else if (row < side->used[SCHED_WORK] && table == SCHED_BLAME)
                r = drain_blame(drain, table_at(&drain->subjects, first_subject + row), tally);
            else if (row < side->used[SCHED_WORK] && table == SCHED_WAKES)
                r = drain_wakes(drain, table_at(&drain->subjects, first_subject + row), tally);
            else if (row < side->used[SCHED_WORK])
                r = drain_moves(drain, table_at(&drain->subjects, first_subject + row), tally);
        }
    }
    return r;
}

static int drain_samples(struct drain *drain, struct code_sampler *sampler,
                         const struct cpu_interval *interval, size_t first_subject) {
    const struct sched_side *side = resting_side(drain, interval);

    for (uint32_t i = 0; i < side->sample_rows; i++) {
        const struct sched_tally *tally = code_sampler_row(sampler, interval->side, i);
        if (tally->link.key.detail >= side->used[SCHED_WORK])
            continue;
        const struct subject *subject = table_at(&drain->subjects, first_subject + tally->link.key.detail);
        struct sample_row row = { .cpu = subject->cpu, .thread = subject->thread, .cgroup = subject->cgroup };
        if (code_sampler_add(sampler, tally, &row, drain->frame) < 0)
            return -ENOMEM;
    }
    code_sampler_clear(sampler, interval->side, side->sample_rows);
    return 0;
}

/* The hooks tell threads apart, of which several can be one process's. */
static int choose_culprit(struct drain *drain, const struct region_instance *instance,
                          struct instance_row *row) {
    struct blame_row culprits[REGION_CULPRITS];

    for (size_t i = 0; i < REGION_CULPRITS; i++) {
        const struct region_culprit *seen = &instance->culprits[i];
        if (add_who(drain, seen->wait_ns ? &seen->key : &(struct sched_key){ .who = WHO_IDLE }, NULL,
                    &culprits[i].culprit, &culprits[i].culprit_cgroup) < 0)
            return -ENOMEM;
        uint64_t pid = frame_thread(drain->frame, culprits[i].culprit)->pid;
        uint64_t wait_ns = seen->wait_ns;
        for (size_t earlier = 0; pid && earlier < i; earlier++)
            if (frame_thread(drain->frame, culprits[earlier].culprit)->pid == pid)
                wait_ns += instance->culprits[earlier].wait_ns;
        if (i == 0 || wait_ns > row->culprit_ns) {
            row->culprit = culprits[i].culprit;
            row->culprit_cgroup = culprits[i].culprit_cgroup;
            row->culprit_ns = MIN(wait_ns, row->wait_ns);
        }
    }
    return 0;
}

static int drain_instances(struct drain *drain, const struct cpu_interval *interval, size_t first_subject) {
    const struct sched_side *side = resting_side(drain, interval);

    for (uint32_t i = 0; i < side->instances_used; i++) {
        const struct region_instance *instance = region_instance_at(drain->programs, interval->side, i);
        if (instance->work_row >= side->used[SCHED_WORK])
            continue;
        const struct subject *subject = table_at(&drain->subjects, first_subject + instance->work_row);
        struct instance_row row = region_measure(instance);
        row.cpu = subject->cpu;
        row.thread = subject->thread;
        row.cgroup = subject->cgroup;
        if (choose_culprit(drain, instance, &row) < 0 || table_extend(&drain->frame->instances, &row, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void clear_side(struct drain *drain, const struct cpu_interval *interval) {
    const struct programs *programs = drain->programs;
    struct sched_side *side = resting_side(drain, interval);
    uint64_t *health = drain->frame->health;

    for (enum sched_table table = 0; table < SCHED_TABLES; table++) {
        size_t size = table == SCHED_WORK ? programs->work.element_size : sizeof(struct sched_tally);
        /* Nothing else in this loop, so that the cache misses on the scattered heads overlap. */
        for (uint32_t i = 0; i < side->used[table]; i++) {
            const struct sched_link *row = programs_row(programs, table, interval->side, i);
            programs_row(programs, table, interval->side, sched_hash(&row->key, programs->table_rows[table]))
                ->head = 0;
        }
        memset(programs_row(programs, table, interval->side, 0), 0, side->used[table] * size);
    }
    regions_clear(programs, interval->side, side->regions_used);
    health[HEALTH_HOOKS_NS] += interval->hooks_ns;
    health[HEALTH_UNBALANCED_MARKERS] += side->unbalanced_markers;
    health[HEALTH_LOST_REGIONS] += side->lost_regions;
    health[HEALTH_MERGED_ROWS] += side->merged_rows;
    health[HEALTH_MERGED_DETAILS] += side->merged_details;
    health[HEALTH_UNTRACKED_SWITCHES] += side->untracked_switches;
    health[HEALTH_MISSED_SWITCHES] += side->missed_switches;
    health[HEALTH_COUNTER_ERRORS] += side->counter_errors;
    *side = (struct sched_side){ 0 };
}

int drain_tables(struct flusher *flusher, struct cgroups *cgroups, struct code_sampler *sampler,
                 struct frame *frame) {
    CLEANUP(drain_release)
    struct drain drain = {
        .programs = flusher->programs,
        .cgroups = cgroups,
        .frame = frame,
        .known = TABLE_OF(struct known_thread, thread),
        .subjects = ARRAY_OF(struct subject),
    };
    unsigned cpu_limit = flusher->programs->sizes.cpu_limit;
    size_t first_subject = 0;

    /* All work first: a waiter that moved away names culprits whose rows are another CPU's. */
    for (unsigned cpu = 0; cpu < cpu_limit; cpu++)
        if (drain_work(&drain, &flusher->cpus[cpu]) < 0)
            return -ENOMEM;
    for (unsigned cpu = 0; cpu < cpu_limit; cpu++) {
        const struct cpu_interval *interval = &flusher->cpus[cpu];
        if (drain_tallies(&drain, interval, first_subject) < 0 ||
            (sampler && drain_samples(&drain, sampler, interval, first_subject) < 0) ||
            drain_instances(&drain, interval, first_subject) < 0)
            return -ENOMEM;
        first_subject += resting_side(&drain, interval)->used[SCHED_WORK];
        clear_side(&drain, interval);
    }
    return 0;
}
