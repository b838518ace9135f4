/* When the next frame is made: each interval, and earlier when a client asks for a cut. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Times are CLOCK_MONOTONIC. */
struct pace {
    bool is_private;
    uint64_t interval_ns;
    uint64_t last_frame_ns;
    uint64_t due_ns;      /* of the next regular frame */
    uint64_t rationed_ns; /* how far ahead ordinary users' cuts have used up their share */
    bool cut_wanted;
    bool rationed_cut_wanted;
};

/* The next regular frame is one interval from now. */
void pace_set_interval(struct pace *pace, uint64_t interval_ns, uint64_t now_ns);
void pace_want_cut(struct pace *pace, bool rationed);
uint64_t pace_next_ns(const struct pace *pace);
void pace_note_frame(struct pace *pace, uint64_t now_ns);
