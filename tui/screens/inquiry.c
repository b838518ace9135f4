#include "tui/screens/inquiry.h"

#include <errno.h>

#include "lib/base/time.h"
#include "tui/screens/reel.h"

int inquiry_open(struct inquiry *inquiry, const struct monitors *monitors, struct reason *why) {
    inquiry->findings = ARRAY_OF(const struct finding *);
    inquiry->unchecked = ARRAY_OF(struct unchecked);
    return phases_new(monitors, &inquiry->phases, why);
}

void inquiry_release(struct inquiry *inquiry) {
    explainer_free(TAKE(inquiry->explainer));
    phases_free(TAKE(inquiry->phases));
    table_release(&inquiry->findings);
    table_release(&inquiry->unchecked);
}

void inquiry_forget(struct inquiry *inquiry) {
    if (inquiry->explainer)
        phases_forget(inquiry->phases);
    explainer_free(TAKE(inquiry->explainer));
    table_truncate(&inquiry->findings, 0);
    table_truncate(&inquiry->unchecked, 0);
    inquiry->epoch = NULL;
    inquiry->read_ns = 0;
}

static int take_clip(struct inquiry *inquiry, struct reel *reel, const struct clip *clip) {
    struct explainer_options options = { .keeps_costliest = timeline_position(inquiry->timeline).replay,
                                         .phases = inquiry->phases };
    const struct frame *frame = NULL;

    int r = inquiry->explainer ? 0 : explainer_new(inquiry->rules, &options, &inquiry->explainer);
    if (r >= 0 && (clip->epoch->id != inquiry->epoch_id || clip->epoch != inquiry->epoch)) {
        inquiry->epoch = clip->epoch;
        inquiry->epoch_id = clip->epoch->id;
        r = explainer_set_epoch(inquiry->explainer, clip->epoch);
        if (r >= 0)
            r = phases_set_epoch(inquiry->phases, clip->epoch);
    }
    if (r >= 0)
        r = reel_frame(reel, &frame);
    if (r >= 0)
        r = phases_add(inquiry->phases, frame, inquiry->filter);
    return r < 0 ? r : explainer_add(inquiry->explainer, frame, inquiry->filter);
}

static int list_results(struct inquiry *inquiry) {
    bool replay = timeline_position(inquiry->timeline).replay;

    table_truncate(&inquiry->findings, 0);
    table_truncate(&inquiry->unchecked, 0);
    if (!inquiry->explainer)
        return 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t rank = 0; rank < explainer_finding_count(inquiry->explainer); rank++) {
            const struct finding *finding = explainer_finding(inquiry->explainer, rank);
            if ((finding->ended && !replay) == pass &&
                table_extend(&inquiry->findings, (const void *)&finding, 1) < 0)
                return -ENOMEM;
        }
    return explainer_list_unchecked(inquiry->explainer, &inquiry->unchecked);
}

int inquiry_advance(struct inquiry *inquiry, uint64_t until_ns) {
    struct reel *reel = timeline_reel(inquiry->timeline);
    uint64_t end_ns = reel_whole(reel).end_ns;
    struct clip clip;

    if (inquiry->restarts != reel_restarts(reel))
        inquiry_forget(inquiry);
    inquiry->restarts = reel_restarts(reel);
    if (!inquiry->is_wanted || inquiry->read_ns >= end_ns)
        return 0;
    int r = reel_seek(reel, inquiry->read_ns);
    while (r >= 0 && inquiry->read_ns < end_ns && (r = reel_next(reel, &clip)) >= 0) {
        if (r == 0) {
            inquiry->read_ns = end_ns;
        } else if (clip.end_ns > inquiry->read_ns) {
            inquiry->read_ns = clip.end_ns;
            r = take_clip(inquiry, reel, &clip);
            if (clock_ns(CLOCK_MONOTONIC) >= until_ns)
                break;
        }
    }
    int listed = list_results(inquiry);
    return r < 0 ? r : listed < 0 ? listed : 1;
}

double inquiry_progress(const struct inquiry *inquiry) {
    struct clip whole = reel_whole(timeline_reel(inquiry->timeline));

    if (inquiry->read_ns >= whole.end_ns)
        return 1;
    return (double)saturating_sub(inquiry->read_ns, whole.start_ns) / (double)(whole.end_ns - whole.start_ns);
}

size_t inquiry_phase_count(const struct inquiry *inquiry) {
    return inquiry->explainer ? phases_count(inquiry->phases) : 0;
}

const struct phase *inquiry_shown_phase(const struct inquiry *inquiry) {
    const struct moment *moment = timeline_moment(inquiry->timeline);
    uint64_t middle_ns = moment->start_ns + (moment->end_ns - moment->start_ns) / 2;

    for (size_t i = inquiry_phase_count(inquiry); i-- > 0;) {
        const struct phase *phase = phases_at(inquiry->phases, i);
        if (phase->start_ns <= middle_ns)
            return middle_ns < phase->end_ns ? phase : NULL;
    }
    return NULL;
}
