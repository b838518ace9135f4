#include "tests/simulate/round.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "tests/simulate/random.h"

/* How long before its turn the thread is woken, if the round is that old. */
static double latency_ns(const struct task *task, uint64_t length_ns, double roughness, uint64_t *random) {
    switch (task->role) {
    case ROLE_THROTTLED:
        return (double)length_ns * 0.3;
    case ROLE_HOG:
        return 0;
    default:
        return roughness * random_between(random, 4e3, 30e3) + task->delay * (double)length_ns;
    }
}

/* The hog runs first, so that the others wait behind it. */
static int line_up(struct task *queue, struct table *turns) {
    table_truncate(turns, 0);
    for (int hogs = 1; hogs >= 0; hogs--)
        for (struct task *task = queue; task; task = task->next)
            if ((task->role == ROLE_HOG) == hogs &&
                table_extend(turns, &(struct turn){ .task = task }, 1) < 0)
                return -ENOMEM;
    return 0;
}

int round_plan(struct task *queue, uint64_t length_ns, double roughness, uint64_t *random,
               struct table *turns) {
    double demand = 0;
    uint64_t now_ns = 0;

    if (line_up(queue, turns) < 0)
        return -ENOMEM;
    if (turns->count == 0)
        return 0;
    TABLE_FOREACH(const struct turn, turn, turns)
        demand += turn->task->demand;

    struct turn *first = table_first(turns);
    bool hogged = first->task->role == ROLE_HOG;
    /* Every turn gets a nanosecond on top of its share, so that none is empty. */
    double shared_ns = (double)(length_ns - turns->count);
    double ns_per_demand = shared_ns / (hogged ? demand : fmax(demand / 0.995, 1));
    double gap_ns = hogged ? 0 : (shared_ns - demand * ns_per_demand) / (double)turns->count;

    TABLE_FOREACH(struct turn, turn, turns) {
        turn->start_ns = now_ns + (uint64_t)(gap_ns * random_between(random, 0.6, 1));
        turn->end_ns = now_ns = turn->start_ns + 1 + (uint64_t)(turn->task->demand * ns_per_demand);

        double wait_ns = latency_ns(turn->task, length_ns, roughness, random);
        if (hogged && turn->task->role == ROLE_STARVED)
            wait_ns = (double)turn->start_ns * fmin(1, 0.7 + 0.1 * roughness);
        turn->ready_ns = turn->start_ns - MIN((uint64_t)wait_ns, turn->start_ns);
    }
    /* A CPU with a hog is never idle, so what rounding left goes to the last turn. */
    if (hogged)
        first[turns->count - 1].end_ns = length_ns;
    return 0;
}
