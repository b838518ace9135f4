/* Rows that several stages of collection add to a frame. */
#pragma once

#include <errno.h>

#include "lib/frame/frame.h"

/* The one thread of a kind that is no task. */
static inline int frame_add_nobody(struct frame *frame, enum thread_kind kind, thread_ref *ret) {
    return frame_add_thread(frame, &(struct thread_row){ .kind = kind, .uid = UID_UNKNOWN }, ret);
}

static inline int frame_add_blame(struct table *blame, const struct blame_row *key, uint64_t wait_ns,
                                  uint64_t flags) {
    if (wait_ns == 0)
        return 0;
    struct blame_row *row = table_upsert(blame, key);
    if (!row)
        return -ENOMEM;
    row->wait_ns += wait_ns;
    row->flags |= flags;
    return 0;
}
