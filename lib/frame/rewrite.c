#include "lib/frame/rewrite.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

/* How the rows of work, waits, blame, moves and pages begin. */
struct task_key {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
};

static_assert(offsetof(struct work_row, run_ns) == sizeof(struct task_key) &&
                  offsetof(struct wait_row, bucket) == sizeof(struct task_key) &&
                  offsetof(struct blame_row, culprit) == sizeof(struct task_key) &&
                  offsetof(struct move_row, from_cpu) == sizeof(struct task_key) &&
                  offsetof(struct page_row, node) == sizeof(struct task_key),
              "one key in front of each");
static_assert(offsetof(struct instance_row, culprit) == offsetof(struct blame_row, culprit) &&
                  offsetof(struct instance_row, start_ns) == offsetof(struct blame_row, wait_ns),
              "an instance begins as blame does");

static_assert(offsetof(struct wake_row, waker) == offsetof(struct blame_row, culprit) &&
                  offsetof(struct wake_row, waker_cgroup) == offsetof(struct blame_row, culprit_cgroup),
              "a waker is rewritten as a culprit is");

struct rewrite {
    const struct frame *from;
    struct frame *staged; /* several of its rows may have one key */
    int (*edit)(struct booking *booking, void *context);
    void *context;
};

static const struct thread_row nobody = { .kind = THREAD_IDLE, .uid = UID_UNKNOWN };

struct owner owner_of(const struct names *names, const struct thread_row *thread, name_ref cgroup) {
    return (struct owner){ *thread,
                           names_get(names, thread->name),
                           names_get(names, thread->command),
                           names_get(names, cgroup),
                           names_get(names, thread->affinity),
                           names_get(names, thread->region) };
}

int owner_add(const struct owner *owner, struct names *names, struct table *threads, thread_ref *ret_thread,
              name_ref *ret_cgroup) {
    struct thread_row key = owner->thread;
    bool has_affinity = key.tid && key.affinity_ns && owner->affinity;

    if (has_affinity && names_add(names, owner->affinity, &key.affinity) < 0)
        return -ENOMEM;
    if (key.region && names_add(names, owner->region, &key.region) < 0)
        return -ENOMEM;
    if (names_add(names, owner->name, &key.name) < 0 || names_add(names, owner->command, &key.command) < 0 ||
        names_add(names, owner->cgroup, ret_cgroup) < 0)
        return -ENOMEM;
    struct thread_row *row = table_upsert(threads, &key);
    if (!row)
        return -ENOMEM;
    row->seen_ns = MAX(row->seen_ns, key.seen_ns);
    row->rank = MAX(row->rank, key.rank);
    row->host = key.host;
    thread_merge_affinity(row, names, has_affinity ? key.affinity_ns : 0, key.affinity);
    *ret_thread = table_position(threads, row);
    return 0;
}

static int rewrite_task_row(const struct rewrite *rewrite, enum part part, void *row) {
    const struct frame *from = rewrite->from;
    struct frame *staged = rewrite->staged;
    struct blame_row *blame = part_has_pairs(part) ? row : NULL;
    struct sample_row *sample = part == PART_SAMPLES ? row : NULL;
    struct task_key key;

    memcpy(&key, row, sizeof(key));
    struct booking booking = {
        .part = part,
        .cpu = key.cpu,
        .owner = owner_of(&from->names, frame_thread(from, key.thread), key.cgroup),
        .culprit = blame ? owner_of(&from->names, frame_thread(from, blame->culprit), blame->culprit_cgroup)
                         : owner_of(&from->names, &nobody, 0),
    };
    if (sample)
        booking.address = sample_address(from, sample);
    int r = rewrite->edit(&booking, rewrite->context);
    if (r >= 0 && sample)
        r = sample_set_address(staged, sample, &booking.address);
    if (r >= 0)
        r = owner_add(&booking.owner, &staged->names, &staged->threads, &key.thread, &key.cgroup);
    memcpy(row, &key, sizeof(key));
    if (r >= 0 && blame)
        r = owner_add(&booking.culprit, &staged->names, &staged->threads, &blame->culprit,
                      &blame->culprit_cgroup);
    return r;
}

static int rewrite_reading(const struct rewrite *rewrite, struct reading_row *row) {
    const struct names *old = &rewrite->from->names;
    struct names *names = &rewrite->staged->names;
    struct booking booking = {
        .part = PART_READINGS,
        .owner = owner_of(old, &nobody, row->cgroup),
        .culprit = owner_of(old, &nobody, 0),
        .reading = row,
    };

    int r = row->cgroup ? rewrite->edit(&booking, rewrite->context) : 0;
    if (r >= 0)
        r = names_add(names, booking.owner.cgroup, &row->cgroup);
    if (r >= 0)
        r = names_add(names, names_get(old, row->series), &row->series);
    return r < 0 ? r : names_add(names, names_get(old, row->level), &row->level);
}

static int stage_part(const struct rewrite *rewrite, enum part part) {
    const struct table *from = frame_part(rewrite->from, part);
    struct table *rows = frame_part(rewrite->staged, part);

    int r = from->count ? table_extend(rows, from->rows, from->count) : 0;
    for (size_t i = 0; r >= 0 && part != PART_CPUS && i < rows->count; i++)
        r = part == PART_READINGS ? rewrite_reading(rewrite, table_at(rows, i))
                                  : rewrite_task_row(rewrite, part, table_at(rows, i));
    return r;
}

int frame_merge_rewritten(struct frame *into, const struct frame *from,
                          int (*edit)(struct booking *booking, void *context), void *context) {
    CLEANUP(frame_freep) struct frame *staged = NULL;

    int r = frame_new(&staged);
    if (r < 0)
        return r;
    frame_reset(staged, from->counter_count);
    memcpy(staged, from, offsetof(struct frame, counter_count));
    for (enum part part = PART_CPUS; r >= 0 && part < PART_COUNT; part++)
        r = stage_part(&(struct rewrite){ from, staged, edit, context }, part);
    return r < 0 ? r : frame_merge(into, staged);
}
