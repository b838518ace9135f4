/* The commands and cgroups that ran most in a frame, and which of them came, went, grew or shrank. */
#pragma once

#include "lib/query/filter.h"

enum {
    ACTORS_MAX = 8,       /* in one list */
    ACTOR_NAME_SIZE = 96, /* a longer path keeps its end */
};

/* Around it is what the filter leaves out, on the filter's CPUs. */
enum actor_list {
    COMMANDS_WITHIN,
    COMMANDS_AROUND,
    CGROUPS_WITHIN,
    CGROUPS_AROUND,
    ACTOR_LIST_COUNT
};

struct actor {
    double run_s;
    char name[ACTOR_NAME_SIZE];
};

struct cast {
    double seconds;
    struct {
        struct actor actors[ACTORS_MAX]; /* the busiest first; unused ones have no run time */
        double omitted_s;                /* nobody that is missing here ran longer */
    } lists[ACTOR_LIST_COUNT];
};

/* `scratch` is an array of double, kept to save allocations. */
int cast_take(struct cast *cast, const struct frame *frame, const struct filter *filter,
              struct table *scratch);

struct casts {
    const struct cast *at;
    size_t count; /* at least 1 */
};

/* Writes the largest changes, as untrusted bytes, each after "; ". */
void casts_compare(struct casts before, struct casts after, FILE *out);
