/* In which function a finding's subject or culprit spent most of its sampled time. */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/query/code.h"

/* A party's samples so far, in bounded memory. All zeros is an empty one. */
struct profile {
    uint64_t party; /* stands for whose they are; a finding's culprit can change */
    struct names names;
    struct table spots;
    uint64_t run_ns;
    char *texts; /* those of the last conclusion */
};

void profile_release(struct profile *profile);

/* Adds the party's samples on these CPUs that `filter`, unless NULL, takes. */
int profile_add(struct profile *profile, const struct frame *frame, const struct party *party,
                const struct cpulist *cpus, const struct filter *filter);
/* Valid until the next conclusion. Without a function when there are too few samples. */
int profile_conclude(struct profile *profile, struct hot_code *ret);

/* Appends to a message on the heap what the finding's hot code is, if it has any. */
int hot_code_mention(const struct finding *finding, char **message);
