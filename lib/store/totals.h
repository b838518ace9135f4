/* The sum of a recording's frames by CPU, cgroup, user, job and command, in bounded memory. */
#pragma once

#include "lib/frame/frame.h"

/* What has been given up for room, each step on top of those before. It then shows as (other). */
enum totals_detail {
    TOTALS_WHOLE,
    TOTALS_NO_CULPRIT_COMMANDS,
    TOTALS_NO_CULPRITS,
    TOTALS_NO_COMMANDS,
    TOTALS_NO_CGROUPS,
};

struct totals {
    struct frame *frame;
    enum totals_detail detail;
};

/* -EPROTO when the frame's counters differ from those before. */
int totals_add(struct totals *totals, const struct frame *frame);
void totals_release(struct totals *totals);
