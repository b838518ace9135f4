/* Applies rules to frames, one at a time and in bounded memory, and keeps the findings. */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/analysis/rules.h"
#include "lib/query/filter.h"

enum {
    EXPLAINER_SUBJECTS_MAX = 64, /* of one rule in one frame; the costliest are taken */
    EXPLAINER_ENDED_MAX = 256,   /* findings kept after their end */
};

enum finding_event {
    FINDING_BEGAN,
    FINDING_ENDED
};

struct phases;

struct explainer_options {
    /* If set, called from within explainer_add() and explainer_finish(). The finding is borrowed. */
    void (*on_event)(enum finding_event event, const struct finding *finding, void *context);
    void *context;
    bool keeps_costliest; /* past the limit, forget the cheapest ended finding and not the oldest */
    /* For {change} and {drift}, which decline without. Borrowed; give it each frame first. */
    const struct phases *phases;
    bool is_one_of_hosts; /* of a job; the rules with across_hosts are left to the explainer of all */
};

struct explainer;

/* Borrows the rules. `options` may be NULL. */
int explainer_new(const struct rules *rules, const struct explainer_options *options, struct explainer **ret);
void explainer_free(struct explainer *explainer); /* accepts NULL */
DEFINE_CLEANUP(struct explainer *, explainer_free)

/* Before the first frame, and when the epoch changes. Borrows it until the next. Findings go on. */
int explainer_set_epoch(struct explainer *explainer, const struct epoch *epoch);
/* Frames come in the order of time; for another filter or to go back, make a new explainer. */
int explainer_add(struct explainer *explainer, const struct frame *frame, const struct filter *filter);
/* Ends the findings that still go on. */
void explainer_finish(struct explainer *explainer);
/* Finishes `host`, which had the same rules, and moves its findings to the explainer of all hosts. */
int explainer_absorb(struct explainer *explainer, struct explainer *host);

/* Those that go on and those that ended, the costliest first. Valid until the explainer next changes. */
size_t explainer_finding_count(const struct explainer *explainer);
const struct finding *explainer_finding(const struct explainer *explainer, size_t rank);
/* Whether a limit above has left findings out. */
bool explainer_left_some_out(const struct explainer *explainer);
/* Likewise, but only for those that never had their events. */
bool explainer_missed_some(const struct explainer *explainer);

/* Adds to an array of struct unchecked, which is valid as long as findings are. */
int explainer_list_unchecked(struct explainer *explainer, struct table *unchecked);
