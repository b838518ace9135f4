/* Completing a frame's blame. */
#pragma once

#include "lib/frame/frame.h"

enum {
    CULPRITS_PER_VICTIM = 8
};

/*
 * The kernel books throttling when it ends, so a short frame can be told of more than its waits explain. The
 * rest is made up for in the next frames.
 */
struct arrears {
    struct names cgroups;
    struct table ns; /* by the cgroup's number - 1 */
};

struct arrears arrears_empty(void);
void arrears_release(struct arrears *arrears);

/*
 * Makes each victim's blame add up to its wait, takes the time it was throttled off its neighbours, and
 * merges all but its largest culprits by cgroup and user. Needs the frame's throttling readings.
 * `arrears` may be NULL.
 */
int complete_blame(struct frame *frame, struct arrears *arrears);
