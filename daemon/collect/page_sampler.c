#include "daemon/collect/page_sampler.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/collect/page_probe.h"
#include "lib/base/time.h"

#define RESAMPLE_NS (2 * NS_PER_S)
#define SAMPLE_LIFE_NS (120 * NS_PER_S)
/* The CPU time that may be spent at once after a rest. */
#define BURST_NS (100 * NS_PER_MS)

enum {
    TIME_PER_COST = 200, /* so half a percent of one CPU */
    BUSY_DIVISOR = 10,   /* a busy process ran for a tenth of the interval */
    PROCESSES_MAX = 4096,
};

struct process {
    struct placement placement;
    uint64_t tid;
    uint64_t busy_ns;  /* when it was last seen busy */
    uint64_t run_ns;   /* in that frame */
    uint64_t tried_ns; /* 0 until its first turn */
    bool known;
};

struct usage {
    uint64_t pid;
    uint64_t process_start_ns;
    uint64_t tid;
    uint64_t run_ns;
};

struct page_sampler {
    struct table usages;
    struct table placements;
    bool started;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* Under the lock, which is not held during a look-up. */
    struct table processes;
    uint64_t frame_end_ns;
    uint64_t probes; /* since the last frame */
    bool probing;
    bool stopping;
    bool abandoned; /* the thread frees all */
};

int page_sampler_new(struct page_sampler **ret) {
    *ret = malloc(sizeof(**ret));
    if (!*ret)
        return -ENOMEM;
    **ret = (struct page_sampler){
        .usages = TABLE_OF(struct usage, tid),
        .placements = PLACEMENTS,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .processes = TABLE_OF(struct process, placement.pages),
    };
    return 0;
}

static void destroy(struct page_sampler *sampler) {
    table_release(&sampler->usages);
    table_release(&sampler->placements);
    table_release(&sampler->processes);
    free(sampler);
}

void page_sampler_free(struct page_sampler *sampler) {
    if (!sampler)
        return;
    pthread_t thread = sampler->thread;

    pthread_mutex_lock(&sampler->lock);
    bool abandoned = sampler->abandoned = sampler->probing;
    sampler->stopping = true;
    pthread_cond_signal(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    if (sampler->started)
        pthread_join(thread, NULL);
    destroy(sampler);
}

/* The budget may last for only one sample, so of the new ones the busiest comes first. */
static bool comes_before(const struct process *a, const struct process *b) {
    return a->tried_ns != b->tried_ns ? a->tried_ns < b->tried_ns : a->run_ns > b->run_ns;
}

/* Of those that were busy in the last frame, the one that has waited longest. */
static const struct process *next_due(const struct page_sampler *sampler, uint64_t now_ns) {
    const struct process *next = NULL;

    TABLE_FOREACH(const struct process, process, &sampler->processes)
        if (process->busy_ns == sampler->frame_end_ns && (!next || comes_before(process, next)))
            next = process;
    return next && next->tried_ns + RESAMPLE_NS <= now_ns ? next : NULL;
}

static void take_sample(struct page_sampler *sampler, struct process copy) {
    uint64_t probes = 0;

    sampler->probing = true;
    pthread_mutex_unlock(&sampler->lock);
    int r = page_probe(&copy.placement, copy.tid, &probes);
    pthread_mutex_lock(&sampler->lock);
    sampler->probing = false;
    sampler->probes += probes;

    struct process *process = table_find(&sampler->processes, &copy);
    if (!process)
        return;
    process->tried_ns = clock_ns(CLOCK_MONOTONIC);
    process->known = r >= 0;
    process->placement = copy.placement;
}

static void *run(void *context) {
    struct page_sampler *sampler = context;
    uint64_t paid_ns = 0; /* the time by which the budget covers all that was spent */

    pthread_setname_np(pthread_self(), "pages");
    pthread_mutex_lock(&sampler->lock);
    while (!sampler->stopping) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        const struct process *process =
            paid_ns <= now_ns + BURST_NS * TIME_PER_COST ? next_due(sampler, now_ns) : NULL;
        if (!process) {
            pthread_cond_wait(&sampler->changed, &sampler->lock);
            continue;
        }
        /* Waking for each frame is not charged: at short intervals it could use up the budget for good. */
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        take_sample(sampler, *process);
        paid_ns = MAX(paid_ns, now_ns) + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * TIME_PER_COST;
    }
    bool abandoned = sampler->abandoned;
    pthread_mutex_unlock(&sampler->lock);
    if (abandoned)
        destroy(sampler);
    return NULL;
}

/* Late, so that the thread inherits a mask without the undisturbed CPUs. Signals are for the event loop. */
static void start(struct page_sampler *sampler) {
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* After a failure the next frame tries again, and until then no process counts as sampled. */
    sampler->started = pthread_create(&sampler->thread, NULL, run, sampler) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int sum_usages(struct table *usages, const struct frame *frame) {
    uint64_t own_pid = (uint64_t)getpid();

    table_truncate(usages, 0);
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct thread_row *thread = frame_thread(frame, row->thread);
        if (thread->kind != THREAD_TASK || thread->pid == 0 || thread->pid == own_pid || row->run_ns == 0)
            continue;
        struct usage *usage = table_upsert(
            usages, &(struct usage){ thread->pid, .process_start_ns = thread->process_start_ns });
        if (!usage)
            return -ENOMEM;
        usage->run_ns += row->run_ns;
        /* The main thread is the likeliest to be still there. */
        if (usage->tid != thread->pid)
            usage->tid = thread->tid;
    }
    return 0;
}

/* One without a sample is only worth remembering for as long as that spares another try. */
static void forget_the_quiet(struct table *processes, uint64_t now_ns) {
    size_t count = processes->count;

    for (size_t i = count; i-- > 0;) {
        struct process *process = table_at(processes, i);
        process->known &= process->tried_ns + SAMPLE_LIFE_NS >= now_ns;
        if (!process->known && process->busy_ns + RESAMPLE_NS < now_ns)
            *process = *(struct process *)table_at(processes, --count);
    }
    if (count < processes->count)
        table_truncate(processes, count);
}

/* Under the lock. 1 if a process is busy. */
static int exchange(struct page_sampler *sampler, const struct frame *frame) {
    bool any = false;

    sampler->frame_end_ns = frame->end_ns;
    table_truncate(&sampler->placements, 0);
    TABLE_FOREACH(const struct usage, usage, &sampler->usages) {
        bool busy = usage->run_ns >= frame->covered_ns / BUSY_DIVISOR;
        struct process *process = table_find(&sampler->processes, usage);
        if (!process && busy && sampler->processes.count < PROCESSES_MAX) {
            process = table_upsert(&sampler->processes, usage);
            if (!process)
                return -ENOMEM;
        }
        if (process && busy) {
            process->busy_ns = frame->end_ns;
            process->run_ns = usage->run_ns;
            process->tid = usage->tid;
            any = true;
        }
        if (process && process->known && table_extend(&sampler->placements, &process->placement, 1) < 0)
            return -ENOMEM;
    }
    forget_the_quiet(&sampler->processes, frame->end_ns);
    return any;
}

int page_sampler_collect(struct page_sampler *sampler, const struct topology *topology, struct frame *frame) {
    int r = sum_usages(&sampler->usages, frame);
    if (r < 0)
        return r;

    pthread_mutex_lock(&sampler->lock);
    r = exchange(sampler, frame);
    uint64_t probes = sampler->probes;
    sampler->probes = 0;
    pthread_mutex_unlock(&sampler->lock);
    if (r > 0 && !sampler->started)
        start(sampler);
    else if (r > 0)
        pthread_cond_signal(&sampler->changed);
    return r < 0 ? r : pages_add(frame, topology, &sampler->placements, probes);
}
