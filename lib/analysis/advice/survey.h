/* What one finding's frame says of the CPUs, and of the threads of its subject and its culprit. */
#pragma once

#include "lib/analysis/advice.h"

enum side {
    SIDE_SUBJECT,
    SIDE_CULPRIT,
    SIDE_COUNT
};

struct member {
    thread_ref thread;
    uint64_t run_ns;
    uint64_t wait_ns;
    uint64_t cpu;       /* where it wanted to run the longest */
    uint64_t on_cpu_ns; /* for how long */
};

/* The threads of one party. */
struct crew {
    struct advice_party party;
    struct table members; /* the busiest first */
    uint64_t run_ns;
    uint64_t wait_ns;
    const char *cgroup;   /* that of all members, or NULL */
    struct cpulist used;  /* where it spent more than a trace of its time */
    const char *affinity; /* that of all members that have one, or NULL */
    bool is_job;          /* it was started by `-- COMMAND`, and has probably ended */
    bool is_bound;        /* it has one of the kernel's per-CPU threads, or is not this viewer's */
    bool has_unknown;     /* it has merged threads, or some that ended before their affinity was read */
    bool holds_other;     /* its process or cgroup holds the other party too */
};

struct cpu_use {
    uint64_t covered_ns;
    uint64_t idle_ns;
    uint64_t pinned_ns; /* run time of threads that may run nowhere else */
    uint64_t run_ns[SIDE_COUNT];
    uint64_t own_pinned_ns[SIDE_COUNT];
    uint64_t demand_ns[SIDE_COUNT]; /* running or waiting */
    bool is_isolated;
};

struct survey {
    const struct epoch *epoch;
    const struct frame *frame;
    const struct cpulist *where; /* or NULL */
    struct table cpus;           /* of struct cpu_use, by number */
    struct crew crews[SIDE_COUNT];
};

/* A zeroed survey can be taken, again and again. It borrows what the case does. */
int survey_take(struct survey *survey, const struct advice_case *finding);
void survey_discard(struct survey *survey);

static inline const struct cpu_use *survey_cpu(const struct survey *survey, uint64_t cpu) {
    return table_at(&survey->cpus, cpu);
}

/* A time as a number of CPUs that are busy throughout. */
static inline double survey_cpus_worth(const struct survey *survey, uint64_t ns) {
    return (double)ns / (double)survey->frame->covered_ns;
}

/* Whether the thread is worth a CPU of its own. */
static inline bool survey_is_busy(const struct survey *survey, const struct member *member) {
    return survey_cpus_worth(survey, member->run_ns + member->wait_ns) >= 0.25;
}

/* The thread's affinity as in "0-3,8", or NULL if that is not known. */
const char *survey_affinity(const struct survey *survey, thread_ref thread);
/* The CPUs that any thread of the cgroup may use, which its cpuset must allow. NULL is any cgroup. */
struct cpulist survey_reach(const struct survey *survey, const char *cgroup);
/* The node that has most of the subject's pages, or -1 if they are spread or were not sampled. */
int survey_memory_node(const struct survey *survey);
/* Whether `path` is that cgroup or a descendant. Unlike a filter's, these names are never globs. */
bool cgroup_lies_under(const char *path, const char *cgroup);
/* The run time of a cgroup and its descendants. */
uint64_t survey_subtree_run_ns(const struct survey *survey, const char *cgroup);
