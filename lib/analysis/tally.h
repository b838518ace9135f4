/*
 * The heaviest cgroups and processes of a stream, in fixed memory, by the Space-Saving algorithm (Metwally,
 * Agrawal and El Abbadi, 2005).
 */
#pragma once

#include "lib/analysis/finding.h"

enum {
    TALLY_SLOTS = 24
};

struct tally_slot {
    char *cgroup; /* NULL while the slot is free */
    char *name;
    uint64_t pid;
    double weight;
    double inherited; /* the part of it that came with the slot */
};

/* All zero when empty. */
struct tally {
    double total;
    struct tally_slot cgroups[TALLY_SLOTS];
    struct tally_slot processes[TALLY_SLOTS];
};

/* With a `pid` of 0 it counts for the cgroup alone. */
int tally_add(struct tally *tally, const char *cgroup, uint64_t pid, const char *name, double weight);
int tally_merge(struct tally *into, const struct tally *from);
void tally_release(struct tally *tally);

struct leader {
    struct party party; /* borrows from the tally; unknown if there is nobody */
    double share;       /* of the total, at least */
};

struct leader tally_top_cgroup(const struct tally *tally);
/* Of one cgroup, or with NULL of any. */
struct leader tally_top_process(const struct tally *tally, const char *cgroup);
