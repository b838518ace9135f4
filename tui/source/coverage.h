/* Tells the user how much of a span the history had, and in what detail. */
#pragma once

#include "lib/store/protocol.h"
#include "lib/store/recording.h"

enum {
    GAPS_NAMED_MAX = 5
};

struct gap {
    uint64_t wall_start_ns;
    uint64_t wall_end_ns;
    uint64_t length_ns; /* 0 where only the wall clock jumped */
};

/* Starts as zeros. */
struct coverage {
    struct extent extent;
    uint64_t wall_end_ns; /* of the last frame */
    uint64_t step_min_ns;
    uint64_t step_max_ns;
    uint64_t epoch_id;
    uint64_t layout;
    uint64_t wall_changed_ns; /* when the layout last changed, or 0 */
    size_t gap_count;
    struct gap gaps[GAPS_NAMED_MAX];
};

void coverage_add(struct coverage *coverage, const struct epoch *epoch, const struct frame *frame);
/* Logs it. ERROR_USAGE if there was no frame. `interval_ns` is -i, or 0. */
int coverage_report(const struct coverage *coverage, const struct history_answer *answer,
                    uint64_t interval_ns);
