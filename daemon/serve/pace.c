#include "daemon/serve/pace.h"

#include <sys/param.h>

#include "lib/base/time.h"

/* However many clients ask for early frames, a shared daemon makes at most 50 a second. */
#define FRAME_GAP_NS (20 * NS_PER_MS)
/* Ordinary users together get 10 a second, after the first 20. */
#define RATION_NS (100 * NS_PER_MS)
#define RATION_BURST_NS (20 * RATION_NS)

void pace_set_interval(struct pace *pace, uint64_t interval_ns, uint64_t now_ns) {
    pace->interval_ns = interval_ns;
    pace->due_ns = now_ns + interval_ns;
}

void pace_want_cut(struct pace *pace, bool rationed) {
    *(rationed ? &pace->rationed_cut_wanted : &pace->cut_wanted) = true;
}

uint64_t pace_next_ns(const struct pace *pace) {
    uint64_t gap_ns = pace->is_private ? 0 : MIN(FRAME_GAP_NS, pace->interval_ns / 2);
    uint64_t wanted_ns = pace->cut_wanted ? 0 : pace->due_ns;

    if (pace->rationed_cut_wanted)
        wanted_ns = MIN(wanted_ns, saturating_sub(pace->rationed_ns, RATION_BURST_NS));
    return MAX(wanted_ns, pace->last_frame_ns + gap_ns);
}

void pace_note_frame(struct pace *pace, uint64_t now_ns) {
    uint64_t interval_ns = pace->interval_ns;

    /* A private daemon's client sets the pace, and a regular frame just before its cut would be a sliver. */
    if (pace->is_private && pace->cut_wanted)
        pace->due_ns = now_ns + interval_ns + interval_ns / 4;
    else if (now_ns >= pace->due_ns)
        pace->due_ns += ((now_ns - pace->due_ns) / interval_ns + 1) * interval_ns;
    else if (pace->rationed_cut_wanted && !pace->cut_wanted)
        pace->rationed_ns = MAX(pace->rationed_ns, now_ns) + RATION_NS;
    pace->last_frame_ns = now_ns;
    pace->cut_wanted = pace->rationed_cut_wanted = false;
}
