#include "lib/frame/frame.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/frame/schema.h"

int frame_new(struct frame **ret) {
    struct frame *frame = calloc(1, sizeof(*frame));
    if (!frame)
        return -ENOMEM;
    frame->names = names_empty();
    for (enum part part = 0; part < PART_COUNT; part++)
        *frame_part(frame, part) = (struct table){
            .row_size = schemas[part].column_count * sizeof(uint64_t),
            .key_size = schemas[part].key_count * sizeof(uint64_t),
        };
    *ret = frame;
    return 0;
}

void frame_release(struct frame *frame) {
    names_release(&frame->names);
    for (enum part part = 0; part < PART_COUNT; part++)
        table_release(frame_part(frame, part));
    frame_reset(frame, frame->counter_count);
}

void frame_free(struct frame *frame) {
    if (frame)
        frame_release(frame);
    free(frame);
}

void frame_reset(struct frame *frame, size_t counter_count) {
    if (counter_count != frame->counter_count) {
        table_release(&frame->work);
        frame->work.row_size = sizeof(struct work_row) + counter_count * sizeof(struct count);
    }
    memset(frame, 0, offsetof(struct frame, counter_count));
    frame->counter_count = counter_count;
    names_clear(&frame->names);
    for (enum part part = 0; part < PART_COUNT; part++)
        table_truncate(frame_part(frame, part), 0);
}

int frame_copy(struct frame *into, const struct frame *from) {
    frame_reset(into, from->counter_count);
    memcpy(into, from, offsetof(struct frame, counter_count));
    int r = table_extend(&into->names.entries, from->names.entries.rows, from->names.entries.count);
    if (r >= 0)
        r = table_extend(&into->names.bytes, from->names.bytes.rows, from->names.bytes.count);
    for (enum part part = 0; r >= 0 && part < PART_COUNT; part++)
        r = table_extend(frame_part(into, part), frame_part(from, part)->rows, frame_part(from, part)->count);
    return r;
}

int frame_add_thread(struct frame *frame, const struct thread_row *thread, thread_ref *ret) {
    struct thread_row *row = table_upsert(&frame->threads, thread);
    if (!row)
        return -ENOMEM;
    row->seen_ns = MAX(row->seen_ns, thread->seen_ns);
    row->rank = MAX(row->rank, thread->rank);
    row->host = thread->host;
    thread_merge_affinity(row, &frame->names, thread->affinity_ns, thread->affinity);
    *ret = table_position(&frame->threads, row);
    return 0;
}

void thread_merge_affinity(struct thread_row *thread, const struct names *names, uint64_t read_ns,
                           name_ref affinity) {
    if (read_ns == 0 || read_ns < thread->affinity_ns)
        return;
    /* A tie goes by the text, so that the order of merging never matters. */
    if (read_ns == thread->affinity_ns &&
        strcmp(names_get(names, affinity), names_get(names, thread->affinity)) <= 0)
        return;
    thread->affinity_ns = read_ns;
    thread->affinity = affinity;
}

uint64_t frame_unattributed_ns(const struct frame *frame) {
    uint64_t ns = 0;

    TABLE_FOREACH(const struct work_row, row, &frame->work)
        ns += frame_thread(frame, row->thread)->kind == THREAD_UNATTRIBUTED ? row->run_ns : 0;
    return ns;
}

bool frame_is_much_unattributed(const struct frame *frame) {
    return frame_unattributed_ns(frame) > frame->covered_ns / 200 * frame->cpus.count;
}
