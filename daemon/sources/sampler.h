/* The thread that calls one source. Its lock is never held during such a call. */
#pragma once

#include <pthread.h>

#include "daemon/sources/instance.h"

struct sampler {
    struct instance *instance;
    uint64_t patience_ns; /* a sample that takes longer is not waited for the next time */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* Under the lock. */
    struct ledger ledger;
    struct reason failure; /* of the last sample, or "" */
    bool settled;          /* the metrics' `missing` is final, and may be read */
    struct objects *new_objects;
    bool started;
    bool busy;
    bool asked; /* the sample under way, or the last one, is for the frame that is being closed */
    bool prompt;
    bool stopping;
    bool finished;
    bool abandoned; /* the thread frees all */
};

/* Takes the instance over, also when it fails. The thread keeps off isolated CPUs. */
int sampler_new(struct instance *instance, uint64_t patience_ns, const struct cpulist *isolated,
                struct sampler **ret);
/* Takes the objects over. The first sample needs some. */
void sampler_set_objects(struct sampler *sampler, struct objects *objects);

/* Asks for a sample now, unless one is under way or the source keeps its own time. */
void sampler_ask(struct sampler *sampler);
/* Takes the lock, once that sample is in or the deadline has passed. Tells how it stands to the frame. */
struct closing sampler_lock(struct sampler *sampler, const struct frame *frame, uint64_t deadline_ns);
void sampler_unlock(struct sampler *sampler);

/* Stop all before freeing any, so that they share one deadline. */
void sampler_stop(struct sampler *sampler);
void sampler_free(struct sampler *sampler, uint64_t deadline_ns);
