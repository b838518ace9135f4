#include "lib/frame/redact.h"

#include <errno.h>
#include <string.h>

#include "lib/frame/rewrite.h"

#define HOW_TO_GET_ACCESS                                                                                    \
    "readings and other users' threads are withheld: use sudo or join the group topotop; --user $USER "      \
    "picks your own"

static const struct owner other_users = {
    .thread = { .kind = THREAD_TASK, .uid = UID_UNKNOWN },
    .name = OTHER_USERS,
    .command = OTHER_USERS,
    .cgroup = OTHER_USERS,
};

struct redaction {
    const struct frame *from;
    struct frame *into;
    uint32_t uid;
};

int epoch_redact(const struct epoch *epoch, uint32_t uid, struct epoch **ret) {
    CLEANUP(epoch_freep) struct epoch *copy = NULL;

    /* The daemon's own notice, like its reasons for a missing reading, can quote a path. */
    if (epoch_new(&copy) < 0 || epoch_set_text(&copy->host, epoch->host) < 0 ||
        epoch_set_text(&copy->boot_id, epoch->boot_id) < 0 ||
        epoch_set_text(&copy->notice, epoch->collector == COLLECTOR_PROC
                                          ? "estimated from /proc; " HOW_TO_GET_ACCESS
                                          : HOW_TO_GET_ACCESS) < 0)
        return -ENOMEM;
    copy->id = epoch->id;
    copy->collector = epoch->collector;
    copy->interval_ns = epoch->interval_ns;
    copy->has_wakeups = epoch->has_wakeups;
    copy->has_regions = epoch->has_regions;
    copy->restricted = true;
    copy->viewer_uid = uid;

    int r = topology_copy_plain(epoch->topology, &copy->topology);
    TABLE_FOREACH(const struct series, original, &epoch->series) {
        struct series series = *original;
        if (*series.source)
            series.description = "A reading of a source";
        if (series.kind != SERIES_COUNTER && *series.missing)
            series.missing = "the daemon does not measure it";
        if (r >= 0)
            r = epoch_add_series(copy, &series);
    }
    if (r >= 0)
        *ret = TAKE(copy);
    return r;
}

static bool is_task(const struct thread_row *thread) {
    return thread->kind == THREAD_TASK || thread->kind == THREAD_OTHER;
}

static bool is_own(const struct redaction *redaction, thread_ref thread) {
    const struct thread_row *row = frame_thread(redaction->from, thread);
    return row->uid == redaction->uid && row->uid != UID_UNKNOWN && is_task(row);
}

/* Turns references into the original frame into references into the redacted one. */
static int carry_owner(const struct redaction *redaction, thread_ref *thread, name_ref *cgroup) {
    const struct thread_row *row = frame_thread(redaction->from, *thread);
    struct owner owner = other_users;

    if (is_own(redaction, *thread))
        owner = owner_of(&redaction->from->names, row, *cgroup);
    else if (!is_task(row))
        owner = (struct owner){ { .kind = row->kind, .uid = UID_UNKNOWN }, "", "", "", "", "" };
    return owner_add(&owner, &redaction->into->names, &redaction->into->threads, thread, cgroup);
}

/* A count that was extrapolated from another user's threads would give away their rate. */
static void drop_borrowed_counts(struct work_row *row, size_t counter_count) {
    for (size_t i = 0; row->flags & ROW_BORROWED && i < counter_count; i++) {
        if (row->counts[i].missed_ns == 0)
            continue;
        row->counts[i] = (struct count){ .missed_ns = row->run_ns };
        row->unscaled |= UINT64_C(1) << i;
    }
}

/* Threads merged beyond their user may include this user's. */
static bool has_rows_without_user(const struct frame *frame) {
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct thread_row *thread = frame_thread(frame, row->thread);
        if (thread->kind == THREAD_OTHER && thread->uid == UID_UNKNOWN)
            return true;
    }
    return false;
}

static int carry_own_work(const struct redaction *redaction) {
    struct table *work = &redaction->into->work;
    uint64_t doubt = has_rows_without_user(redaction->from) ? ROW_ESTIMATED : 0;

    TABLE_FOREACH(const struct work_row, original, &redaction->from->work) {
        if (!is_own(redaction, original->thread))
            continue;
        if (table_extend(work, original, 1) < 0)
            return -ENOMEM;
        struct work_row *row = table_at(work, work->count - 1);
        row->flags |= doubt;
        drop_borrowed_counts(row, redaction->from->counter_count);
        if (carry_owner(redaction, &row->thread, &row->cgroup) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Nearly every row passes through here, once for each user, so each kind's owner is looked up only once. */
static int sum_other_work(const struct redaction *redaction) {
    struct {
        bool known;
        thread_ref thread;
        name_ref cgroup;
    } owners[THREAD_KIND_COUNT] = { 0 };

    TABLE_FOREACH(const struct work_row, original, &redaction->from->work) {
        uint64_t kind = frame_thread(redaction->from, original->thread)->kind;
        if (is_own(redaction, original->thread) || original->run_ns == 0)
            continue;
        if (!owners[kind].known) {
            owners[kind].known = true;
            owners[kind].thread = original->thread;
            if (carry_owner(redaction, &owners[kind].thread, &owners[kind].cgroup) < 0)
                return -ENOMEM;
        }
        struct work_row key = { .cpu = original->cpu,
                                .thread = owners[kind].thread,
                                .cgroup = owners[kind].cgroup };
        struct work_row *row = table_upsert(&redaction->into->work, &key);
        if (!row)
            return -ENOMEM;
        row->run_ns += original->run_ns;
        row->flags |= ROW_WITHHELD | (original->flags & ROW_ESTIMATED);
    }
    return 0;
}

static int carry_blame(const struct redaction *redaction) {
    TABLE_FOREACH(const struct blame_row, original, &redaction->from->blame) {
        if (!is_own(redaction, original->thread))
            continue;
        struct blame_row key = *original;
        if (carry_owner(redaction, &key.thread, &key.cgroup) < 0 ||
            carry_owner(redaction, &key.culprit, &key.culprit_cgroup) < 0)
            return -ENOMEM;
        /* A row for each culprit would tell how many there were. */
        struct blame_row *row = table_upsert(&redaction->into->blame, &key);
        if (!row)
            return -ENOMEM;
        row->wait_ns += original->wait_ns;
        row->flags |= original->flags;
    }
    return 0;
}

static int carry_wakes(const struct redaction *redaction) {
    TABLE_FOREACH(const struct wake_row, original, &redaction->from->wakes) {
        if (!is_own(redaction, original->thread))
            continue;
        struct wake_row key = *original;
        if (carry_owner(redaction, &key.thread, &key.cgroup) < 0 ||
            carry_owner(redaction, &key.waker, &key.waker_cgroup) < 0)
            return -ENOMEM;
        struct wake_row *row = table_upsert(&redaction->into->wakes, &key);
        if (!row)
            return -ENOMEM;
        row->count += original->count;
    }
    return 0;
}

static int carry_waits_and_moves(const struct redaction *redaction) {
    TABLE_FOREACH(const struct wait_row, original, &redaction->from->waits) {
        struct wait_row row = *original;
        if (is_own(redaction, row.thread) && (carry_owner(redaction, &row.thread, &row.cgroup) < 0 ||
                                              table_extend(&redaction->into->waits, &row, 1) < 0))
            return -ENOMEM;
    }
    TABLE_FOREACH(const struct move_row, original, &redaction->from->moves) {
        struct move_row row = *original;
        if (is_own(redaction, row.thread) && (carry_owner(redaction, &row.thread, &row.cgroup) < 0 ||
                                              table_extend(&redaction->into->moves, &row, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int carry_pages(const struct redaction *redaction) {
    TABLE_FOREACH(const struct page_row, original, &redaction->from->pages) {
        struct page_row row = *original;
        if (is_own(redaction, row.thread) && (carry_owner(redaction, &row.thread, &row.cgroup) < 0 ||
                                              table_extend(&redaction->into->pages, &row, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int carry_samples(const struct redaction *redaction) {
    TABLE_FOREACH(const struct sample_row, original, &redaction->from->samples) {
        struct address address = sample_address(redaction->from, original);
        struct sample_row row = *original;
        if (is_own(redaction, row.thread) && (carry_owner(redaction, &row.thread, &row.cgroup) < 0 ||
                                              sample_set_address(redaction->into, &row, &address) < 0 ||
                                              table_extend(&redaction->into->samples, &row, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int carry_instances(const struct redaction *redaction) {
    TABLE_FOREACH(const struct instance_row, original, &redaction->from->instances) {
        struct instance_row row = *original;
        if (is_own(redaction, row.thread) && (carry_owner(redaction, &row.thread, &row.cgroup) < 0 ||
                                              carry_owner(redaction, &row.culprit, &row.culprit_cgroup) < 0 ||
                                              table_extend(&redaction->into->instances, &row, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

int frame_redact(const struct frame *from, uint32_t uid, struct frame *into) {
    const struct redaction redaction = { from, into, uid };

    frame_reset(into, from->counter_count);
    into->epoch = from->epoch;
    into->sequence = from->sequence;
    into->start_ns = from->start_ns;
    into->end_ns = from->end_ns;
    into->wall_start_ns = from->wall_start_ns;
    into->covered_ns = from->covered_ns;
    /* The other health figures count everybody's switches and rows. */
    into->health[HEALTH_DROPPED_FRAMES] = from->health[HEALTH_DROPPED_FRAMES];

    int r = from->cpus.count ? table_extend(&into->cpus, from->cpus.rows, from->cpus.count) : 0;
    if (r >= 0)
        r = carry_own_work(&redaction);
    if (r >= 0)
        r = sum_other_work(&redaction);
    if (r >= 0)
        r = carry_blame(&redaction);
    if (r >= 0)
        r = carry_wakes(&redaction);
    if (r >= 0)
        r = carry_pages(&redaction);
    if (r >= 0)
        r = carry_samples(&redaction);
    if (r >= 0)
        r = carry_instances(&redaction);
    return r < 0 ? r : carry_waits_and_moves(&redaction);
}
