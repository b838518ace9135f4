/*
 * One turn for each thread on a CPU. An interval repeats a few such rounds many times, so it costs little to
 * make, and yet its sums, its blame and its trace all tell of one schedule.
 */
#pragma once

#include "tests/simulate/population.h"

/* Times count from the round's start. The CPU is idle between turns. */
struct turn {
    struct task *task;
    uint64_t ready_ns; /* when it was woken; a hog is always ready */
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Replaces `turns`, in the order of time. Waits grow with `roughness`, which is 1 in a usual round. */
int round_plan(struct task *queue, uint64_t length_ns, double roughness, uint64_t *random,
               struct table *turns);

/* Whether the thread is preempted at the end of its turn, and waits for all the rest of the round. */
static inline bool turn_is_preempted(const struct table *turns, const struct turn *turn) {
    return turn->task->role == ROLE_HOG && turns->count > 1;
}
