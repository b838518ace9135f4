#include "daemon/sources/sampler.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "lib/base/time.h"

#define NEVER (INT32_MAX * NS_PER_S)

/* False once the deadline has passed. */
static bool wait_until(struct sampler *sampler, uint64_t deadline_ns) {
    struct timespec deadline = { (time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S) };
    return pthread_cond_clockwait(&sampler->changed, &sampler->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

/* In this order, or the other thread would wake only to block on the lock. */
static void unlock_and_tell(struct sampler *sampler) {
    pthread_mutex_unlock(&sampler->lock);
    pthread_cond_broadcast(&sampler->changed);
}

static void destroy(struct sampler *sampler) {
    instance_free(sampler->instance);
    objects_free(sampler->new_objects);
    sample_release(&sampler->ledger.last);
    free(sampler);
}

/* False when it is time to stop instead. */
static bool await_turn(struct sampler *sampler, uint64_t due_ns) {
    pthread_mutex_lock(&sampler->lock);
    while (!sampler->stopping && !sampler->busy)
        if (!wait_until(sampler, due_ns))
            sampler->busy = true;
    bool go_on = !sampler->stopping;
    struct objects *objects = go_on ? TAKE(sampler->new_objects) : NULL;
    pthread_mutex_unlock(&sampler->lock);

    if (objects)
        instance_set_objects(sampler->instance, objects);
    return go_on;
}

/* Returns when the next one is due. */
static uint64_t take_sample(struct sampler *sampler) {
    struct instance *instance = sampler->instance;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

    instance_sample(instance);
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC);

    pthread_mutex_lock(&sampler->lock);
    ledger_enter(&sampler->ledger, &instance->sample, end_ns);
    sampler->failure = instance->failure;
    sampler->settled = instance->phase == PHASE_RUN;
    sampler->prompt = end_ns - start_ns < sampler->patience_ns;
    sampler->busy = false;
    unlock_and_tell(sampler);
    if (!instance->period_ns || !instance_has_work(instance))
        return NEVER;
    return start_ns + ((end_ns - start_ns) / instance->period_ns + 1) * instance->period_ns;
}

static void *run(void *context) {
    struct sampler *sampler = context;
    char name[16];

    snprintf(name, sizeof(name), "src:%s", sampler->instance->host.name);
    pthread_setname_np(pthread_self(), name);
    for (uint64_t due_ns = NEVER; await_turn(sampler, due_ns);)
        due_ns = take_sample(sampler);
    instance_set_objects(sampler->instance, NULL);

    pthread_mutex_lock(&sampler->lock);
    sampler->finished = true;
    bool abandoned = sampler->abandoned;
    unlock_and_tell(sampler);
    if (abandoned)
        destroy(sampler);
    return NULL;
}

/* Where only isolated CPUs are allowed, the kernel refuses the empty set and the thread stays. */
static void keep_off(pthread_t thread, const struct cpulist *isolated) {
    cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];

    if (cpulist_next(isolated, 0) == CPUS_MAX ||
        pthread_getaffinity_np(thread, sizeof(allowed), allowed) != 0)
        return;
    CPULIST_FOREACH(cpu, isolated)
        CPU_CLR_S(cpu, sizeof(allowed), allowed);
    pthread_setaffinity_np(thread, sizeof(allowed), allowed);
}

int sampler_new(struct instance *instance, uint64_t patience_ns, const struct cpulist *isolated,
                struct sampler **ret) {
    struct sampler *sampler = malloc(sizeof(*sampler));
    sigset_t all;
    sigset_t before;

    if (!sampler) {
        instance_free(instance);
        return -ENOMEM;
    }
    *sampler = (struct sampler){
        .instance = instance,
        .patience_ns = patience_ns,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .ledger.last = sample_empty(),
        .prompt = true,
    };
    /* Signals are for the event loop. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int r = -pthread_create(&sampler->thread, NULL, run, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (r < 0) {
        destroy(sampler);
        return r;
    }
    keep_off(sampler->thread, isolated);
    *ret = sampler;
    return 0;
}

void sampler_set_objects(struct sampler *sampler, struct objects *objects) {
    pthread_mutex_lock(&sampler->lock);
    objects_free(sampler->new_objects);
    sampler->new_objects = objects;
    pthread_mutex_unlock(&sampler->lock);
}

void sampler_ask(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    bool asked = !sampler->busy && !(sampler->started && sampler->instance->period_ns);
    sampler->asked = asked;
    sampler->busy |= asked;
    sampler->started = true;
    pthread_mutex_unlock(&sampler->lock);
    if (asked)
        pthread_cond_broadcast(&sampler->changed);
}

struct closing sampler_lock(struct sampler *sampler, const struct frame *frame, uint64_t deadline_ns) {
    struct closing closing = { .start_ns = frame->start_ns, .end_ns = frame->end_ns };
    uint64_t period_ns = sampler->instance->period_ns;

    pthread_mutex_lock(&sampler->lock);
    while (sampler->asked && sampler->busy && sampler->prompt && wait_until(sampler, deadline_ns))
        ;
    closing.on_time = sampler->asked && !sampler->busy;
    closing.stale = !closing.on_time;
    if (period_ns)
        closing.stale =
            frame->end_ns > sampler->ledger.sampled_ns + period_ns + period_ns / 2 + sampler->patience_ns;
    return closing;
}

void sampler_unlock(struct sampler *sampler) {
    pthread_mutex_unlock(&sampler->lock);
}

void sampler_stop(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    unlock_and_tell(sampler);
}

void sampler_free(struct sampler *sampler, uint64_t deadline_ns) {
    pthread_t thread = sampler->thread;

    pthread_mutex_lock(&sampler->lock);
    while (!sampler->finished && !sampler->busy && wait_until(sampler, deadline_ns))
        ;
    bool finished = sampler->finished;
    sampler->abandoned = !finished;
    pthread_mutex_unlock(&sampler->lock);
    if (!finished) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(sampler);
}
