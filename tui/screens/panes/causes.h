/*
 * Each victim's wait, split by culprit. A query by both would do, but a busy machine has a pair for nearly
 * every row of blame, and hashing those takes longer than all the rest of a frame.
 */
#pragma once

#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/survey.h"

/* The metrics of causes.of_victims. */
enum {
    VICTIM_WAIT,
    VICTIM_RUN,
    VICTIM_LONGEST_WAIT,
};

/* A query counts a victim's quota with its waits behind nobody. Here the two are causes of their own. */
struct cause {
    uint32_t victim, culprit; /* groups of their queries */
    uint64_t wait_ns;
    bool is_quota, is_estimated;
};

struct victim {
    uint32_t first_cause, cause_count;
    uint32_t worst; /* of those causes, if it has any */
};

struct causes {
    struct survey of_victims;
    struct query *culprits;
    struct table victims; /* one for each group */
    struct table all;     /* of struct cause, victim by victim */
    struct footprints by_victim, by_cause;
    struct table latest; /* of uint32_t, two for each culprit: its last cause's position + 1 */
};

struct causes causes_empty(void);
void causes_release(struct causes *causes);

int causes_plan(struct causes *causes, const struct pane_scene *scene, bool by_process);
/* Borrows the scene's frame until the next time. */
int causes_find(struct causes *causes, const struct pane_scene *scene);

/* As a share of the step. */
struct value cause_wait(const struct causes *causes, const struct cause *cause);
/* The same from frame to frame. */
uint64_t cause_identity(const struct causes *causes, const struct cause *cause);

static inline struct victim *victim_at(const struct causes *causes, size_t group) {
    return table_at(&causes->victims, group);
}

static inline struct cause *cause_at(const struct causes *causes, size_t position) {
    return table_at(&causes->all, position);
}
