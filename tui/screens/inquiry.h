/*
 * The findings and phases of all the time on the timeline, under the screen's filter. It costs nothing until
 * a view wants it. From then on it reads each frame once, in slices, so that keys never wait long.
 */
#pragma once

#include "lib/analysis/explainer.h"
#include "lib/analysis/phases.h"
#include "tui/screens/timeline.h"

struct inquiry {
    const struct rules *rules;
    const struct filter *filter;
    struct timeline *timeline;
    bool is_wanted;

    struct explainer *explainer; /* NULL before the first frame */
    struct phases *phases;
    struct table findings;  /* of const struct finding *: the costliest first, but live those that go on */
    struct table unchecked; /* of struct unchecked */

    const struct epoch *epoch;
    uint64_t epoch_id;
    uint64_t restarts; /* of the reel's clock */
    uint64_t read_ns;
};

/* The caller sets the first three members, which are borrowed. -EINVAL with `why` on a wrong [signal]. */
int inquiry_open(struct inquiry *inquiry, const struct monitors *monitors, struct reason *why);
void inquiry_release(struct inquiry *inquiry);
/* Starts again from the oldest frame, as for another filter. */
void inquiry_forget(struct inquiry *inquiry);

/* Reads on until CLOCK_MONOTONIC is `until_ns`. 1 if there was anything to read. */
int inquiry_advance(struct inquiry *inquiry, uint64_t until_ns);
/* The share of the timeline that has been read. */
double inquiry_progress(const struct inquiry *inquiry);

size_t inquiry_phase_count(const struct inquiry *inquiry);
/* The phase of the step that is shown, or NULL. */
const struct phase *inquiry_shown_phase(const struct inquiry *inquiry);
