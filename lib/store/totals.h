/* The sum of a recording's frames by CPU, cgroup, user, job and command, in bounded memory. */
#pragma once

#include "lib/frame/frame.h"

struct totals {
    struct frame *frame;
};

/* -EPROTO when the frame's counters differ from those before. */
int totals_add(struct totals *totals, const struct frame *frame);
void totals_release(struct totals *totals);
