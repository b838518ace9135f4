/* Frames of a made-up load on any topology. The same settings always give the same frames. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/trace.h"

enum {
    SIMULATED_THREADS_MAX = 1000000,
    SIMULATED_CGROUPS_MAX = 100000,
};

enum plant_kind {
    PLANT_NOTHING, /* a healthy victim */
    PLANT_CACHE,
    PLANT_SMT,
    PLANT_PHASE_CHANGE,
    PLANT_LOCKSTEP,
    PLANT_CONSTANT_SIBLING,
    PLANT_SLOW_CORE,
    PLANT_REMOTE_MEMORY,
    PLANT_STEAL,
    PLANT_WAIT_JUMP,
    PLANT_FAULT_JUMP,
    PLANT_WAIT_RAMP,
    PLANT_RUN_RAMP,
    PLANT_KIND_COUNT,
};

/* See plant.h. */
struct plant {
    enum plant_kind kind;
    double size; /* from 0 up to 1 */
};

struct simulation {
    const char *topology;      /* an hwloc XML file, or a synthetic description */
    unsigned threads;          /* 0 for four to each CPU, and 16 at least */
    unsigned cgroups;          /* 0 for 12; there are fewer when the threads do not fill them */
    const char *name;          /* NULL, or what the starved threads and their cgroup are called: any bytes */
    const struct plant *plant; /* borrowed, or NULL */
    bool calm;                 /* only the services run, and what is planted */
    uint64_t seed;
    uint64_t interval_ns; /* 0 for a second; 10 ms at least */
    /* If set, it gets each frame's traces before simulator_next() returns. An error ends that call. */
    int (*on_trace)(const struct trace *trace, void *context);
    void *context;
};

struct simulator;

/* -EINVAL or -ERANGE when the topology does not load, and -ENODEV when it cannot have the plant. */
int simulator_new(const struct simulation *simulation, struct simulator **ret);
void simulator_free(struct simulator *simulator); /* accepts NULL */
DEFINE_CLEANUP(struct simulator *, simulator_free)

const struct epoch *simulator_epoch(const struct simulator *simulator);
/* Replaces what `frame` holds with the next interval, cut to `max_ns` unless that is 0. Cut to 1 ms at least.
 */
int simulator_next(struct simulator *simulator, uint64_t max_ns, struct frame *frame);
