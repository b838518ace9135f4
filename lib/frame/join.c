#include "lib/frame/join.h"

#include <errno.h>
#include <string.h>

#include "lib/frame/schema.h"

static bool is_own(const struct thread_row *thread, const struct share *share) {
    return share->job && (thread->job == share->job || thread->outer_job == share->job);
}

static struct job_process process_of(const struct thread_row *thread, const struct share *share) {
    return (struct job_process){ share->host, thread->pid, thread->process_start_ns };
}

int join_note_processes(struct table *processes, const struct frame *frame, const struct share *share) {
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads) {
        struct job_process process = process_of(thread, share);
        if (thread->pid && is_own(thread, share) && !table_upsert(processes, &process))
            return -ENOMEM;
    }
    return 0;
}

/* Whether its rows are this share's to give. Each daemon has its own serials, so those go by the tid. */
static bool adopt_thread(struct thread_row *thread, const struct share *share, struct table *processes) {
    struct job_process process = process_of(thread, share);
    bool own = is_own(thread, share);
    bool of_job = own || table_find(processes, &process);

    thread->job = of_job ? JOINED_JOB : 0;
    thread->outer_job = 0;
    thread->host = share->host;
    if (own && thread->kind == THREAD_TASK && !thread->rank)
        thread->rank = share->rank;
    if (thread->tid)
        thread->serial = share->host << 32 | thread->tid;
    else
        thread_forget_ids(thread);
    return own || (share->leads && !of_job);
}

/* A row belongs to the first thread in it. */
static void keep_rows(struct frame *frame, enum part part, const bool *given) {
    const struct schema *schema = &schemas[part];
    struct table *rows = frame_part(frame, part);
    size_t column = 0;
    size_t kept = 0;

    while (column < schema->key_count && schema->roles[column] != COLUMN_THREAD)
        column++;
    if (column == schema->key_count)
        return;
    TABLE_FOREACH(const uint64_t, row, rows)
        if (given[row[column]])
            memmove(table_at(rows, kept++), row, rows->row_size);
    table_truncate(rows, kept);
}

int join_add(struct frame *into, const struct frame *frame, const struct share *share,
             struct table *processes) {
    CLEANUP(frame_freep) struct frame *part = NULL;
    AUTO_FREE bool *given = calloc(frame->threads.count + 1, sizeof(*given));

    if (!given || frame_new(&part) < 0 || frame_copy(part, frame) < 0)
        return -ENOMEM;
    for (thread_ref i = 0; i < part->threads.count; i++)
        given[i] = adopt_thread(table_at(&part->threads, i), share, processes);
    for (enum part i = PART_THREADS + 1; i < PART_COUNT; i++)
        keep_rows(part, i, given);
    if (!share->leads) {
        table_truncate(&part->cpus, 0);
        table_truncate(&part->readings, 0);
        memset(part->health, 0, sizeof(part->health));
        part->health[HEALTH_DROPPED_FRAMES] = frame->health[HEALTH_DROPPED_FRAMES];
    }
    return frame_merge(into, part);
}
