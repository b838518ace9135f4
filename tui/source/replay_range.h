/* Which frames of a recording --since, --until and -d mean: those whose middle lies in the span. */
#pragma once

#include "lib/store/recording_reader.h"
#include "tui/options.h"

struct replay_range {
    uint64_t from_ns;  /* a time within the first frame */
    uint64_t until_ns; /* the end of the last */
};

/* Moves the recording's place. Logs only ERROR_USAGE. */
int replay_find_range(struct recording *recording, const struct span_options *span, struct replay_range *ret);
/* Skips other events. 1 with a frame, 0 at the end. */
int recording_next_frame(struct recording *recording, const struct frame **ret);
