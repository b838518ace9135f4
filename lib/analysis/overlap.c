/* One cause gives one finding. */
#include "lib/analysis/sighting.h"

/* What a finding must cost, of one about its culprit or about something larger, to stand for that as well. */
static const double share_to_hide_culprit = 0.1;
static const double share_to_hide_larger = 0.25;
/* So that two equals do not take turns as the victim. */
static const double head_start = 1.5;

static bool share_a_cpu(const struct finding *a, const struct finding *b) {
    for (size_t i = 0; i < ARRAY_SIZE(a->cpus.words); i++)
        if (a->cpus.words[i] & b->cpus.words[i])
            return true;
    return false;
}

/* Two that wake each other from afar have no CPU in common. */
static bool may_have_one_cause(const struct sighting *a, const struct sighting *b) {
    return (a->evidence.rule == b->evidence.rule && a->evidence.rule->blames_waker) ||
           share_a_cpu(&a->finding, &b->finding);
}

static bool overlap(const struct party *a, const struct party *b) {
    return party_lies_within(a, b) || party_lies_within(b, a);
}

static double claim_to_be_culprit(const struct sighting *sighting) {
    return sighting->evidence.run_s / (sighting->goes_on ? head_start : 1);
}

static void settle_mutual_blame(struct sighting *a, struct sighting *b) {
    if (a->evidence.rule == b->evidence.rule && overlap(&a->finding.culprit, &b->finding.subject) &&
        overlap(&b->finding.culprit, &a->finding.subject))
        (claim_to_be_culprit(a) > claim_to_be_culprit(b) ? a : b)->hidden = true;
}

static void settle_hiding(struct sighting *specific, struct sighting *general) {
    const struct finding *own = &specific->finding;
    const struct finding *other = &general->finding;

    if (!rule_hides(specific->evidence.rule, general->evidence.rule))
        return;
    if (party_lies_within(&other->subject, &own->subject))
        general->hidden = true;
    else if (party_lies_within(&own->subject, &general->evidence.subject))
        (own->lost_s >= share_to_hide_larger * other->lost_s ? general : specific)->hidden = true;
    else if (overlap(&other->subject, &own->culprit))
        general->hidden = own->lost_s >= share_to_hide_culprit * other->lost_s;
}

static void settle_pairs(struct table *sightings, void (*settle)(struct sighting *a, struct sighting *b)) {
    TABLE_FOREACH(struct sighting, a, sightings)
        TABLE_FOREACH(struct sighting, b, sightings)
            if (a != b && !a->hidden && !b->hidden && may_have_one_cause(a, b))
                settle(a, b);
}

/* Once a larger finding has given way to its costliest part, the other parts stand by themselves. */
static int costlier_first(const void *a, const void *b, void *context) {
    double first = ((const struct sighting *)a)->evidence.weight;
    double second = ((const struct sighting *)b)->evidence.weight;

    (void)context;
    return (first < second) - (first > second);
}

void sightings_hide_overlaps(struct table *sightings) {
    table_sort(sightings, costlier_first, NULL);
    settle_pairs(sightings, settle_mutual_blame);
    settle_pairs(sightings, settle_hiding);
}
