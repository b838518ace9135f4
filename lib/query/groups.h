/* The inside of a query: the sums that metrics are made of. Private to this directory. */
#pragma once

#include "lib/query/query.h"
#include "lib/query/value.h"

/* In a task's dimension, a key is a name, a uid or a representative thread; or one of these. */
#define GROUP_KEY_NONE UINT64_MAX
#define GROUP_KEY_IDLE (UINT64_MAX - 1)
#define GROUP_KEY_OTHER (UINT64_MAX - 2)
#define GROUP_KEY_UNATTRIBUTED (UINT64_MAX - 3)
#define GROUP_KEY_OTHER_USERS (UINT64_MAX - 4)
#define GROUP_KEY_NOT_SAMPLED (UINT64_MAX - 5)
#define GROUP_KEY_INTERRUPT (UINT64_MAX - 6)

#define NO_PLACE UINT32_MAX

/* The CPUs that agree in all of the grouping's levels and kind. */
struct place {
    uint64_t key[DIMENSIONS_MAX]; /* 0 in the other dimensions */
    uint64_t cpu_count;
    double speed; /* the sum of its CPUs' */
    uint64_t available_ns;
    uint64_t idle_ns;
    uint64_t unattributed_ns;
    uint64_t flags;
};

/* Who a row is about, and whom it waited behind or was woken by. */
struct subject {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    thread_ref culprit;
    name_ref culprit_cgroup;
    uint64_t sample; /* a position in frame.samples + 1, or 0 */
    uint64_t waker_cpu;
};

#define SUBJECT(row) ((struct subject){ .cpu = (row)->cpu, .thread = (row)->thread, .cgroup = (row)->cgroup })

static inline struct subject subject_of_wake(const struct wake_row *row) {
    return (struct subject){ .cpu = row->cpu,
                             .thread = row->thread,
                             .cgroup = row->cgroup,
                             .culprit = row->waker,
                             .culprit_cgroup = row->waker_cgroup,
                             .waker_cpu = row->from_cpu };
}

/* By what they crossed. */
struct wakeup_sums {
    uint64_t cpu;
    uint64_t core;
    uint64_t llc;
    uint64_t numa;
    uint64_t pair; /* the most of `llc` that one thread had from one other */
    bool pair_is_rough;
};

/* In place of a subject's CPU or thread. */
#define NO_MEMBER UINT64_MAX

/* What the samples say of a group's run time. See teams.h. */
struct spin {
    uint64_t sampled_ns;
    uint64_t mpi_ns;
    uint64_t openmp_ns;
    uint64_t team; /* a position in query.teams + 1, or 0 */
};

struct group {
    uint64_t key[DIMENSIONS_MAX];
    struct subject member; /* one of those in it, by which it is found in other queries */
    uint32_t place;
    uint32_t histogram; /* a position in query.histograms + 1, or 0 */
    uint64_t run_ns;
    uint64_t idle_ns;
    uint64_t unattributed_ns;
    uint64_t wait_ns;
    uint64_t wait_max_ns;
    uint64_t throttled_wait_ns;
    uint64_t own_wait_ns;
    uint64_t neighbour_wait_ns;
    uint64_t blame_flags;
    uint64_t waits;
    uint64_t switches;
    uint64_t preemptions;
    uint64_t migrations;
    uint64_t migrations_traced; /* those whose origin is known */
    uint64_t migrations_llc;
    uint64_t migrations_numa;
    struct wakeup_sums wakeups;
    struct spin spin;
    uint64_t sleep_ns;
    uint64_t instances;
    bool in_regions;      /* some of its work */
    bool outside_regions; /* likewise */
    uint64_t placed_ns;   /* run time of processes whose pages were sampled */
    uint64_t remote_ns;
    uint64_t page_node;    /* the one with the largest part of placed_ns, */
    uint64_t page_node_ns; /* and that part */
    uint64_t samples;
    uint64_t hottest_ns; /* by function: the run time at the address of member.sample */
    uint64_t flags;
    uint64_t unscaled;
    struct count counts[];
};

/* The readings of one series in one group. */
struct group_reading {
    uint64_t group;
    uint64_t series; /* a position in epoch.series */
    uint64_t objects;
    uint64_t missing;
    double sum;
    double max;
    uint64_t flags;
};

struct group_node {
    uint64_t group;
    uint64_t node;
    uint64_t placed_ns;
};

/* What a run works out once for each of the frame's threads. Small, since the sums read these in no order. */
struct thread_facts {
    bool taken;
    bool in_region;
    uint8_t kind;
    uint32_t thread;  /* the row that stands for its thread, */
    uint32_t process; /* and for its process */
    /* Most threads have one work row. Its group then serves all their other rows, without a look-up. */
    uint32_t group; /* a position in query.groups + 1, or 0 */
    uint32_t group_place;
    uint32_t group_cgroup;
};

/* A function's key is its position in `known`. */
struct functions {
    struct names labels;
    struct table known;
    struct table of_sample; /* of uint64_t: each sample row's key */
};

/* How much of what the filter selects is in a frame that may have been redacted. */
enum sight {
    SIGHT_ALL,
    SIGHT_OTHERS_RUN, /* of other users, the run time */
    SIGHT_OWN_PART,   /* the filter may select other users' tasks, and there is no telling which */
};

/* Tables of a frame that only a few metrics need. */
enum query_sums {
    SUMS_BLAME = 1 << 0,
    SUMS_MOVES = 1 << 1,
    SUMS_WAITS = 1 << 2,
    SUMS_WAKES = 1 << 3,
};

struct query {
    struct grouping grouping;
    bool by_places_only;
    bool by_culprit;
    bool by_function;
    bool by_waker;
    bool tells_wakers_apart;
    bool finds_pairs;
    bool splits_waits;
    bool splits_runs;
    unsigned skipped; /* of enum query_sums */

    const struct epoch *epoch;
    const struct frame *frame;
    bool tells_threads_apart;   /* by its grouping or its filter */
    bool takes_whole_cpus;      /* each group has all the work of its CPUs */
    bool takes_cgroup_readings; /* nothing splits a cgroup */
    bool incomplete;            /* merged rows may hide a part of any group */
    enum sight sight;
    name_ref other_users; /* their cgroup in a redacted frame, or 0 */

    struct table places;
    struct table groups;
    struct table quiet; /* one group, without anything in it */
    struct table histograms;
    struct table readings;
    struct table nodes;
    struct table teams;
    struct functions functions;
    uint64_t run_ns; /* of all groups */

    struct table place_of_cpu; /* of uint32_t */
    struct table cgroup_taken; /* of bool, by name */
    struct table threads;      /* of struct thread_facts */
    bool knows_threads;        /* thread_facts.thread is set */
    bool knows_processes;      /* and thread_facts.process */
    struct table identities;
    struct table hosts; /* their names */
};

static inline uint32_t query_place_of_cpu(const struct query *query, uint64_t cpu) {
    return cpu < query->place_of_cpu.count ? *(uint32_t *)table_at(&query->place_of_cpu, cpu) : NO_PLACE;
}

static inline bool query_takes(const struct query *query, struct subject subject) {
    return query_place_of_cpu(query, subject.cpu) != NO_PLACE &&
           ((struct thread_facts *)table_at(&query->threads, subject.thread))->taken &&
           *(bool *)table_at(&query->cgroup_taken, subject.cgroup);
}

/* The group that takes a subject at a place, or NULL. */
struct group *query_find_group(const struct query *query, uint32_t place, struct subject subject);
/* Finds or adds it; NULL when out of memory. */
struct group *query_group_at(struct query *query, uint32_t place, struct subject subject);
struct group *query_group_of(struct query *query, struct subject subject);
int query_sum_wakeups(struct query *query);
int query_sum_readings(struct query *query);
/* A group's histogram of waits, which it gets on first use. NULL when out of memory. */
uint64_t *query_histogram_of(struct query *query, struct group *group);

/* Whether the sums of a query by CPU can stand in for the frame's work, blame and waits. */
bool query_can_roll_up(const struct query *query, const struct query *cpus);
int query_roll_up(struct query *query, const struct query *cpus);

struct functions functions_empty(void);
void functions_release(struct functions *functions);
/* By function, this also gives the groups their run time. */
int query_sum_samples(struct query *query);
uint64_t query_function_key(const struct query *query, struct subject subject);
const char *query_function_label(const struct query *query, uint64_t key);

struct value attribute_cpu_count(const struct query *query, const struct group *group);
struct value attribute_cpu_speed(const struct query *query, const struct group *group);
struct value attribute_cache_size(const struct query *query, const struct group *group);
struct value attribute_memory_size(const struct query *query, const struct group *group);

/* Sets up query.places and query.place_of_cpu. */
int query_lay_out_places(struct query *query, const struct filter *filter);
/* The place that holds all of an object, or NO_PLACE. */
uint32_t query_place_of_object(struct query *query, const struct hwloc_obj *object);

/* Sets up query.cgroup_taken, query.threads and query.sight. `earlier` is as for query_run_after(). */
int query_identify_tasks(struct query *query, const struct filter *filter, const struct query *earlier);
/* The key of a task in a dimension that is no place. */
uint64_t query_task_key(const struct query *query, enum dimension_kind kind, thread_ref thread,
                        name_ref cgroup);
