#include "tui/commands/record_edit.h"

#include <errno.h>
#include <string.h>

/* Not a THREAD_OTHER, which would have queries take the tasks that are kept for incomplete. */
static const struct owner the_rest = {
    .thread = { .kind = THREAD_TASK, .uid = UID_UNKNOWN },
    .name = NOT_RECORDED,
    .command = NOT_RECORDED,
    .cgroup = NOT_RECORDED,
};

bool record_edit_changes(const struct record_edit *edit) {
    return edit->anonymizer || edit->filter.has_cpus || filter_selects_tasks(&edit->filter);
}

static bool is_selected(const struct filter *filter, uint64_t cpu, const struct owner *owner) {
    return filter_takes_cpu(filter, cpu) && filter_takes_thread(filter, &owner->thread) &&
           filter_takes_cgroup(filter, owner->cgroup);
}

/* Rows merged for lack of room may hide selected tasks, and queries must go on knowing that. */
static bool may_hide_tasks(const struct booking *booking) {
    return booking->part == PART_WORK && booking->owner.thread.kind == THREAD_OTHER;
}

static int edit_pair(struct record_edit *edit, uint64_t cpu, struct owner *owner, struct owner *other) {
    if (owner_is_task(owner) && !is_selected(&edit->filter, cpu, owner)) {
        *owner = the_rest;
        if (owner_is_task(other) && !is_selected(&edit->filter, cpu, other))
            *other = the_rest;
    }
    int r = edit->anonymizer ? anonymize_owner(edit->anonymizer, owner) : 0;
    return r >= 0 && edit->anonymizer ? anonymize_owner(edit->anonymizer, other) : r;
}

static int edit_booking(struct booking *booking, void *context) {
    struct record_edit *edit = context;
    struct owner *owner = &booking->owner;

    if (booking->part == PART_SAMPLES && !is_selected(&edit->filter, booking->cpu, owner))
        booking->address = (struct address){ NOT_RECORDED, "", .offset = OFFSET_UNKNOWN };
    if (booking->part == PART_SAMPLES && edit->anonymizer &&
        anonymize_address(edit->anonymizer, &booking->address) < 0)
        return -ENOMEM;
    if (!booking->reading && !may_hide_tasks(booking))
        return edit_pair(edit, booking->cpu, owner, &booking->culprit);
    if (!filter_takes_cgroup(&edit->filter, owner->cgroup)) {
        owner->cgroup = NOT_RECORDED;
        /* Readings of different cgroups need not add up, so theirs count as not measured. */
        if (booking->reading)
            *booking->reading = (struct reading_row){ .series = booking->reading->series };
    }
    return edit->anonymizer ? anonymize_owner(edit->anonymizer, owner) : 0;
}

int record_edit_frame(struct record_edit *edit, const struct frame *from, struct frame *into) {
    frame_reset(into, from->counter_count);
    return frame_merge_rewritten(into, from, edit_booking, edit);
}

static int edit_slice(struct record_edit *edit, const struct trace *from, struct slice_row row,
                      struct trace *into) {
    struct owner owner = owner_of(&from->names, trace_thread(from, row.thread), row.cgroup);
    struct owner unused = the_rest;

    int r = edit_pair(edit, row.cpu, &owner, &unused);
    if (r >= 0)
        r = owner_add(&owner, &into->names, &into->threads, &row.thread, &row.cgroup);
    return r < 0 ? r : table_extend(&into->slices, &row, 1);
}

static int edit_wakeup(struct record_edit *edit, const struct trace *from, struct wakeup_row row,
                       struct trace *into) {
    struct owner woken = owner_of(&from->names, trace_thread(from, row.thread), row.cgroup);
    struct owner waker = owner_of(&from->names, trace_thread(from, row.waker), row.waker_cgroup);

    /* Among the rest, a wakeup could not be matched with the slice that it led to. */
    if (!is_selected(&edit->filter, row.cpu, &woken))
        return 0;
    int r = edit_pair(edit, row.cpu, &woken, &waker);
    if (r >= 0)
        r = owner_add(&woken, &into->names, &into->threads, &row.thread, &row.cgroup);
    if (r >= 0)
        r = owner_add(&waker, &into->names, &into->threads, &row.waker, &row.waker_cgroup);
    return r < 0 ? r : table_extend(&into->wakeups, &row, 1);
}

int record_edit_trace(struct record_edit *edit, const struct trace *from, struct trace *into) {
    int r = 0;

    trace_reset(into);
    memcpy(into, from, offsetof(struct trace, names));
    TABLE_FOREACH(const struct slice_row, row, &from->slices)
        if (r >= 0)
            r = edit_slice(edit, from, *row, into);
    TABLE_FOREACH(const struct wakeup_row, row, &from->wakeups)
        if (r >= 0)
            r = edit_wakeup(edit, from, *row, into);
    return r;
}
