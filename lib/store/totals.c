#include "lib/store/totals.h"

static bool tells_none_apart(const struct thread_row *thread, const void *context) {
    (void)thread;
    (void)context;
    return false;
}

int totals_add(struct totals *totals, const struct frame *frame) {
    int r = totals->frame ? 0 : frame_new(&totals->frame);
    return r < 0 ? r : frame_merge_coarsely(totals->frame, frame, tells_none_apart, NULL);
}

void totals_release(struct totals *totals) {
    frame_free(totals->frame);
    *totals = (struct totals){ 0 };
}
