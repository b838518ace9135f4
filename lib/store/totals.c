#include "lib/store/totals.h"

#include "lib/frame/rewrite.h"

enum {
    ROWS_BASE = 32768,
    ROWS_PER_CPU = 512,
};

static bool tells_none_apart(const struct thread_row *thread, const void *context) {
    (void)thread;
    (void)context;
    return false;
}

static void drop_command(struct owner *owner) {
    if (!owner_is_task(owner))
        return;
    owner->thread = (struct thread_row){ .kind = THREAD_OTHER,
                                         .uid = owner->thread.uid,
                                         .job = owner->thread.job,
                                         .outer_job = owner->thread.outer_job };
    owner->name = owner->command = "";
}

static void drop_all(struct owner *owner) {
    drop_command(owner);
    if (owner_is_task(owner))
        owner->thread.uid = UID_UNKNOWN;
    if (*owner->cgroup)
        owner->cgroup = CGROUP_UNKNOWN;
}

static int coarsen(struct booking *booking, void *context) {
    const struct totals *totals = context;
    struct thread_row *thread = &booking->owner.thread;

    thread_forget_ids(thread);
    booking->owner.name = booking->owner.command;
    drop_command(&booking->culprit);
    if (totals->detail >= TOTALS_NO_CULPRITS)
        drop_all(&booking->culprit);
    if (totals->detail >= TOTALS_NO_COMMANDS)
        drop_command(&booking->owner);
    if (totals->detail >= TOTALS_NO_CGROUPS)
        drop_all(&booking->owner);
    return 0;
}

static size_t row_count(const struct frame *frame) {
    size_t rows = 0;
    for (enum part part = 0; part < PART_COUNT; part++)
        rows += frame_part(frame, part)->count;
    return rows;
}

static int give_up_detail(struct totals *totals) {
    CLEANUP(frame_freep) struct frame *coarser = NULL;

    totals->detail++;
    int r = frame_new(&coarser);
    if (r >= 0)
        r = frame_merge_rewritten(coarser, totals->frame, coarsen, totals);
    if (r < 0)
        return r;
    coarser->health[totals->detail < TOTALS_NO_COMMANDS ? HEALTH_MERGED_DETAILS : HEALTH_MERGED_ROWS] +=
        row_count(totals->frame) - row_count(coarser);
    frame_free(totals->frame);
    totals->frame = TAKE(coarser);
    return 0;
}

int totals_add(struct totals *totals, const struct frame *frame) {
    /* Samples would crowd out the detail that totals are read for. */
    struct frame unsampled = *frame;
    unsampled.samples.count = 0;
    frame = &unsampled;

    int r = totals->frame ? 0 : frame_new(&totals->frame);
    if (r >= 0)
        r = totals->detail == TOTALS_WHOLE
                ? frame_merge_coarsely(totals->frame, frame, tells_none_apart, NULL)
                : frame_merge_rewritten(totals->frame, frame, coarsen, totals);
    if (r >= 0)
        table_truncate(&totals->frame->instances, 0);
    while (r >= 0 && totals->detail < TOTALS_NO_CGROUPS &&
           row_count(totals->frame) > ROWS_BASE + ROWS_PER_CPU * totals->frame->cpus.count)
        r = give_up_detail(totals);
    return r;
}

void totals_release(struct totals *totals) {
    frame_free(totals->frame);
    *totals = (struct totals){ 0 };
}
