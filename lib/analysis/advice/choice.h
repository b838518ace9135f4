/* Chooses the CPUs to offer: those that are really free, the nearest first. */
#pragma once

#include "lib/analysis/advice/survey.h"

struct wish {
    enum side side; /* who is to run there */
    unsigned count;
    unsigned home;          /* the CPU that distances are taken from */
    struct cpulist kept;    /* CPUs that it has anyway, which are not chosen again */
    struct cpulist barred;  /* such as those promised to another finding */
    bool takes_own;         /* a CPU that is busy only with this crew will do */
    bool needs_whole_cores; /* one thread of each */
    bool needs_home_cache;
    bool needs_faster;
};

enum distance {
    DISTANCE_CACHE,
    DISTANCE_NODE,
    DISTANCE_FAR
};

struct choice {
    struct cpulist cpus;
    unsigned count; /* at most the wish's */
    /* The rest is true of the worst of them. */
    enum distance distance;
    bool shares_cores;
    bool is_slower;
};

/* Whether the CPU would be free without that crew. */
bool choice_is_own(const struct survey *survey, enum side side, unsigned cpu);
int choice_make(const struct survey *survey, const struct wish *wish, struct choice *ret);
