/* Finds the slow instances of repeated regions, and what their extra time went to. Memory is bounded. */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/query/filter.h"

enum {
    INSTANCES_MIN = 5,       /* of a region in a thread, to know what is usual */
    INSTANCES_SLOW_MAX = 32, /* listed of each */
    INSTANCES_SERIES_MAX = 4096,
};

enum excess {
    EXCESS_RUNNING, /* the sum of the next two, which need counters */
    EXCESS_MORE_WORK,
    EXCESS_SLOWER_WORK,
    EXCESS_WAITING,
    EXCESS_THROTTLING,
    EXCESS_BLOCKING,
    EXCESS_COUNT,
};

struct slow_instance {
    uint64_t number;   /* from 1; 0 if unknown */
    uint64_t start_ns; /* CLOCK_REALTIME */
    double length_s;
    double excess_s;              /* over the usual length */
    double parts_s[EXCESS_COUNT]; /* they add up to it, so some can be negative; NAN if not measured */
    enum excess cause;            /* the largest of the finest parts */
    double ipc;                   /* or NAN */
    struct party culprit;         /* may be unknown */
    double culprit_s;             /* at least this much of the wait was behind it */
};

/* One thread's passes through one region. The strings are untrusted bytes. */
struct repeated_region {
    const char *region;
    struct party thread;
    uint64_t instances;
    uint64_t compared; /* those that the frames describe one by one */
    double usual_s;
    double usual_ipc; /* or NAN */
    double excess_s;  /* of the slow ones together */
    size_t slow_count;
    struct slow_instance slow[INSTANCES_SLOW_MAX]; /* the slowest first */
};

struct instances;

int instances_new(struct instances **ret);
void instances_free(struct instances *instances); /* accepts NULL */
DEFINE_CLEANUP(struct instances *, instances_free)

/* Frames come in the order of time. */
int instances_add(struct instances *instances, const struct frame *frame, const struct filter *filter);
/* Adds to an array of struct repeated_region, the largest excess first. It is valid until the next frame. */
int instances_conclude(struct instances *instances, struct table *regions);
/* Whether there were too many pairs of thread and region to follow them all. */
bool instances_left_some_out(const struct instances *instances);
