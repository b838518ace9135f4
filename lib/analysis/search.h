/* The search through one epoch's frames, from coarse rules to fine ones. */
#pragma once

#include "lib/analysis/sighting.h"

/* How far a rule could be checked. All zero at first. */
struct coverage {
    bool had_value;       /* in some row, or the rule above ruled it out */
    bool was_withheld;    /* in some row */
    enum quality lacking; /* the worst of the rows that had no value */
    struct reason why;    /* it cannot be checked at all in some epoch, or "" */
};

enum rule_choice {
    RULES_ALL,
    RULES_ACROSS_HOSTS,
    RULES_OF_ONE_HOST
};

struct search;

/* Borrows all. `coverages` has one for each of rules.all, and is kept up to date. */
int search_new(const struct rules *rules, enum rule_choice choice, const struct epoch *epoch,
               struct coverage *coverages, struct search **ret);
void search_free(struct search *search); /* accepts NULL */
DEFINE_CLEANUP(struct search *, search_free)

/* Adds to an array of struct sighting. 1 when a rule had too many subjects. */
int search_frame(struct search *search, const struct frame *frame, const struct filter *filter,
                 struct table *sightings);
/* The longest window in the rule's condition, or 0. */
double search_window_s(const struct search *search, const struct rule *rule);
