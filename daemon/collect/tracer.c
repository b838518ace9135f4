#include "daemon/collect/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>

#include "daemon/collect/rows.h"

enum {
    RING_BYTES_MIN = 1 << 20,
    RING_BYTES_MAX = 8 << 20,
    ALL_RINGS_BYTES = 128 << 20,
    EVENTS_PER_INTERVAL_MAX = 4 << 20,
    EVENTS_PER_TRACE = 1 << 16,
};

/* What a key is called in the trace that is being filled. */
struct named_key {
    struct sched_key key;
    thread_ref thread;
    name_ref cgroup;
};

struct tracer {
    const struct flusher *flusher;
    struct cgroups *cgroups;
    struct ring_buffer *rings;
    struct table arriving; /* of struct sched_event */
    struct table ended;    /* those of the interval that ended last */
    size_t taken;
    bool has_next;
    struct table known; /* the frame's tasks */
    struct table named;
    uint64_t lost_in_kernel; /* since the start */
    uint64_t overflow;       /* events that found `arriving` full */
    uint64_t lost[TRACE_LOSS_COUNT];
};

static int on_event(void *context, void *event, size_t size) {
    struct tracer *tracer = context;

    (void)size;
    if (tracer->arriving.count >= EVENTS_PER_INTERVAL_MAX || table_extend(&tracer->arriving, event, 1) < 0)
        tracer->overflow++;
    return 0;
}

/* One ring for all CPUs would make their schedulers queue for its lock. */
static int add_ring(struct tracer *tracer, uint32_t cpu, uint32_t bytes) {
    AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "trace_ring", 0, 0, bytes, NULL);
    if (fd < 0)
        return fd;
    if (tracer->rings ? ring_buffer__add(tracer->rings, fd, on_event, tracer) < 0
                      : !(tracer->rings = ring_buffer__new(fd, on_event, tracer, NULL)))
        return -errno;
    return bpf_map_update_elem(tracer->flusher->programs->trace_rings_fd, &cpu, &fd, BPF_ANY);
}

int tracer_new(const struct flusher *flusher, struct cgroups *cgroups, struct tracer **ret) {
    unsigned cpu_limit = flusher->programs->sizes.cpu_limit;
    struct tracer *tracer = malloc(sizeof(*tracer));
    if (!tracer)
        return -ENOMEM;
    *tracer = (struct tracer){
        .flusher = flusher,
        .cgroups = cgroups,
        .arriving = ARRAY_OF(struct sched_event),
        .ended = ARRAY_OF(struct sched_event),
        .known = TABLE_OF(struct known_thread, thread),
        .named = TABLE_OF(struct named_key, thread),
    };

    uint32_t bytes = RING_BYTES_MAX;
    while (bytes > RING_BYTES_MIN && (uint64_t)bytes * cpu_limit > ALL_RINGS_BYTES)
        bytes /= 2;
    for (uint32_t cpu = 0; cpu < cpu_limit; cpu++) {
        int r = add_ring(tracer, cpu, bytes);
        if (r < 0) {
            tracer_free(tracer);
            return r;
        }
    }
    *ret = tracer;
    return 0;
}

void tracer_free(struct tracer *tracer) {
    if (!tracer)
        return;
    ring_buffer__free(tracer->rings);
    table_release(&tracer->arriving);
    table_release(&tracer->ended);
    table_release(&tracer->known);
    table_release(&tracer->named);
    free(tracer);
}

int tracer_poll(struct tracer *tracer) {
    int r = ring_buffer__consume(tracer->rings);
    return MIN(r, 0);
}

/* The slices that the daemon credited itself, on CPUs that it does not interrupt. */
static void add_open_slices(struct tracer *tracer) {
    for (unsigned cpu = 0; cpu < tracer->flusher->programs->sizes.cpu_limit; cpu++) {
        const struct cpu_interval *interval = &tracer->flusher->cpus[cpu];
        struct sched_event event = { .time_ns = interval->end_ns,
                                     .subject = interval->open.link.key,
                                     .slice = { interval->credited_ns, (uint32_t)interval->side },
                                     .kind = SCHED_CONTINUED };
        if (interval->ending == ENDED_FROM_AFAR && interval->credited_ns > 0 && event.subject.who != WHO_IDLE)
            on_event(tracer, &event, sizeof(event));
    }
}

static bool is_of_ended_interval(const struct tracer *tracer, const struct sched_event *event,
                                 const struct frame *frame) {
    if (event->kind == SCHED_WOKEN)
        return event->time_ns < frame->end_ns;
    return event->slice.side == tracer->flusher->cpus[event->slice.side / 2].side;
}

static void count_losses(struct tracer *tracer) {
    const struct mapped_array *cpus = &tracer->flusher->programs->cpus;
    uint64_t lost = 0;

    for (size_t cpu = 0; cpu < cpus->count; cpu++)
        lost += ((const volatile struct sched_cpu *)mapped_at(cpus, cpu))->events_lost;
    tracer->lost[TRACE_LOST_IN_KERNEL] = lost - tracer->lost_in_kernel;
    tracer->lost_in_kernel = lost;
    tracer->lost[TRACE_LOST_IN_TRANSIT] = tracer->overflow;
    tracer->overflow = 0;
}

static int index_tasks(struct tracer *tracer, const struct frame *frame) {
    table_truncate(&tracer->known, 0);
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads) {
        size_t count = tracer->known.count;
        struct known_thread *known =
            table_upsert(&tracer->known, &(struct known_thread){ thread->serial, thread->uid, 0 });
        if (!known)
            return -ENOMEM;
        if (tracer->known.count > count || thread->seen_ns > frame_thread(frame, known->thread)->seen_ns)
            known->thread = table_position(&frame->threads, thread);
    }
    return 0;
}

int tracer_end_interval(struct tracer *tracer, const struct frame *frame) {
    int r = tracer_poll(tracer);
    if (r < 0)
        return r;
    add_open_slices(tracer);

    struct table events = tracer->arriving;
    size_t kept = 0;
    tracer->arriving = tracer->ended;
    table_truncate(&tracer->arriving, 0);
    TABLE_FOREACH(struct sched_event, event, &events) {
        if (is_of_ended_interval(tracer, event, frame))
            *(struct sched_event *)table_at(&events, kept++) = *event;
        else
            on_event(tracer, event, sizeof(*event));
    }
    table_truncate(&events, kept);
    tracer->ended = events;
    tracer->taken = 0;
    tracer->has_next = true;
    count_losses(tracer);
    return index_tasks(tracer, frame);
}

/* A thread that is woken as the interval ends has no row in the frame yet, but its slot describes it. */
static int describe(struct tracer *tracer, const struct frame *frame, const struct sched_key *key,
                    struct names *names, struct thread_row *ret) {
    struct sched_identity identity;

    *ret = thread_without_task(key);
    if (!is_serial(key->who))
        return 0;
    const struct known_thread *known =
        table_find(&tracer->known, &(struct known_thread){ key->who, key->uid, 0 });
    if (!known)
        return programs_identity(tracer->flusher->programs, key->who, &identity)
                   ? thread_of_task(&identity, key->uid, names, ret)
                   : 0;
    *ret = *frame_thread(frame, known->thread);
    ret->region = 0;
    int r = names_add(names, frame_name(frame, ret->name), &ret->name);
    return r < 0 ? r : names_add(names, frame_name(frame, ret->command), &ret->command);
}

static int name_key(struct tracer *tracer, const struct frame *frame, struct sched_key key,
                    struct trace *trace, thread_ref *ret_thread, name_ref *ret_cgroup) {
    size_t count = tracer->named.count;
    struct thread_row thread;

    key.detail = 0;
    struct named_key *named = table_upsert(&tracer->named, &key);
    if (!named)
        return -ENOMEM;
    if (tracer->named.count > count &&
        (describe(tracer, frame, &key, &trace->names, &thread) < 0 ||
         trace_add_thread(trace, &thread, &named->thread) < 0 ||
         names_add(&trace->names, key.who > WHO_IDLE ? cgroups_path(tracer->cgroups, key.cgroup) : "",
                   &named->cgroup) < 0))
        return -ENOMEM;
    *ret_thread = named->thread;
    *ret_cgroup = named->cgroup;
    return 0;
}

static int add_event(struct tracer *tracer, const struct frame *frame, const struct sched_event *event,
                     struct trace *trace) {
    static const enum slice_ending endings[] = { [SCHED_BLOCKED] = SLICE_BLOCKED,
                                                 [SCHED_PREEMPTED] = SLICE_PREEMPTED,
                                                 [SCHED_CONTINUED] = SLICE_CONTINUED,
                                                 [SCHED_UNSEEN] = SLICE_UNSEEN };
    thread_ref thread = 0;
    name_ref cgroup = 0;

    int r = name_key(tracer, frame, event->subject, trace, &thread, &cgroup);
    if (r < 0)
        return r;
    if (event->kind != SCHED_WOKEN) {
        struct slice_row slice = {
            event->subject.detail, thread, cgroup, event->time_ns - event->slice.length_ns, event->time_ns,
            endings[event->kind]
        };
        return table_extend(&trace->slices, &slice, 1);
    }
    struct wakeup_row wakeup = { event->subject.detail, thread, cgroup, event->time_ns,
                                 .waker_cpu = event->waker.detail };
    r = name_key(tracer, frame, event->waker, trace, &wakeup.waker, &wakeup.waker_cgroup);
    return r < 0 ? r : table_extend(&trace->wakeups, &wakeup, 1);
}

int tracer_next(struct tracer *tracer, const struct frame *frame, struct trace *trace) {
    if (!tracer->has_next)
        return 0;
    trace_reset(trace);
    trace->sequence = frame->sequence;
    trace->start_ns = frame->start_ns;
    trace->wall_start_ns = frame->wall_start_ns;
    for (size_t i = 0; tracer->taken == 0 && i < TRACE_LOSS_COUNT; i++)
        trace->lost[i] = tracer->lost[i];

    /* A long interval takes longer to convert than the rings take to fill. */
    int r = tracer_poll(tracer);
    table_truncate(&tracer->named, 0);
    while (r >= 0 && tracer->taken < tracer->ended.count && trace_event_count(trace) < EVENTS_PER_TRACE)
        r = add_event(tracer, frame, table_at(&tracer->ended, tracer->taken++), trace);
    tracer->has_next = tracer->taken < tracer->ended.count;
    return r < 0 ? r : 1;
}
