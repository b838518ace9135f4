/* From the rows in which a rule holds in one frame to the evidence about each subject. */
#pragma once

#include "lib/analysis/evidence.h"
#include "lib/monitor/evaluator.h"

struct sighting {
    struct evidence evidence;
    struct finding finding; /* its conclusion */
    bool goes_on;           /* it continues what was seen before */
    bool hidden;
};

/* A rule, planned for one epoch. */
struct probe {
    const struct rule *rule;
    struct measure measures[RULE_EXPRESSIONS_MAX]; /* without a query where the rule has no expression */
    struct table verdicts;                         /* of enum verdict, for each row in this frame */
    bool blames_suspect;
    bool is_open; /* it holds or may hold somewhere */
};

enum verdict {
    VERDICT_FALSE,
    VERDICT_TRUE,
    VERDICT_UNKNOWN
};

struct scene {
    const struct epoch *epoch;
    const struct frame *frame;
    const struct filter *filter;
};

/* Adds to an array of struct sighting. The measures must be computed. 1 when there were too many subjects. */
int sightings_gather(struct table *sightings, const struct probe *probe, const struct scene *scene);
/* Marks those that another one explains, as docs/rules.md says. Sorts them, the costliest first. */
void sightings_hide_overlaps(struct table *sightings);
void sightings_clear(struct table *sightings);
