/*
 * The made-up threads: where each lives and how much it wants. In the order of the topology, the first half
 * of the CPUs runs a parallel solver, the last eighth is nearly idle, and those between run services. Of
 * these, one in sixteen has an API server that a hog starves for the first 40 seconds of every minute.
 */
#pragma once

#include "lib/frame/frame.h"
#include "tests/simulate/simulator.h"

/* Accesses to the last-level cache per instruction. */
#define USUAL_REFERENCES 0.02

enum role {
    ROLE_STARVED,
    ROLE_HOG,
    ROLE_THROTTLED,
    ROLE_SOLVER,
    ROLE_SERVICE, /* moves between CPUs */
    ROLE_SCRIPT,  /* a new process in every interval */
    ROLE_PLANTED,
};

struct task {
    enum role role;
    struct thread_row identity; /* without its names */
    char name[16];
    char command[16];
    unsigned cgroup;
    const char *cgroup_path;
    unsigned place; /* its CPU's logical index */
    unsigned last_place;
    double appetite; /* the share of a CPU that it wants on average */
    double demand;   /* and in this interval; 0 while it sleeps */
    double ipc;
    double miss_ratio;
    double references;
    double delay;        /* the share of the time that it waits beyond the usual */
    double extra_faults; /* for each second that it runs */
    size_t row;          /* its place in the work of the frame being made */
    struct task *next;   /* among those that want its CPU */
};

struct population {
    struct task *tasks;
    unsigned task_count;
    struct task **queues; /* by place */
    unsigned place_count;
    unsigned cgroup_count;
    struct cgroup_path *paths;
    uint64_t next_tid;
    uint64_t *random;
    bool calm;
    struct task *victim; /* of a plant, or NULL */
    struct task *suspect;
    double suspect_turns_s; /* when it next starts or stops */
};

/* Borrows `random`. Release the population after a failure too. */
int population_create(struct population *population, const struct simulation *simulation,
                      unsigned place_count, uint64_t *random);
void population_release(struct population *population);
/* One of at most two more processes, pinned and as yet asleep. Borrows `cgroup_path`. */
struct task *population_add(struct population *population, const char *command, const char *cgroup_path,
                            unsigned place);
/* Fills the queues for the interval that starts then. */
void population_advance(struct population *population, double elapsed_s, uint64_t now_ns);

/* Adds the task's name, command and cgroup to `names`. */
int task_describe(const struct task *task, struct names *names, struct thread_row *ret, name_ref *ret_cgroup);
