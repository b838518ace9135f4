/* Completing a frame's blame. */
#pragma once

#include "lib/frame/frame.h"

enum {
    CULPRITS_PER_VICTIM = 8
};

/*
 * Makes each victim's blame add up to its wait, takes the time it was throttled off its neighbours, and
 * merges all but its largest culprits by cgroup and user. Needs the frame's throttling readings.
 */
int complete_blame(struct frame *frame);
