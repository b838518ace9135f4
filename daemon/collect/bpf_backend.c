/* The BPF collector: the stages from the hooks' tables to a finished frame. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/collect/affinity.h"
#include "daemon/collect/backend.h"
#include "daemon/collect/blame.h"
#include "daemon/collect/counters.h"
#include "daemon/collect/drain.h"
#include "daemon/collect/isolation.h"
#include "daemon/collect/regions.h"
#include "daemon/collect/scaling.h"
#include "daemon/collect/tracer.h"

struct bpf_backend {
    struct backend backend;
    struct counters *counters;
    struct programs *programs;
    struct flusher flusher;
    struct cgroups *cgroups;
    struct ring_buffer *cgroup_events;
    struct isolation isolation;
    struct arrears arrears;
    struct code_sampler *sampler; /* NULL unless it samples */
    struct region_watch *regions;
};

static int on_cgroup_event(void *cgroups, void *data, size_t size) {
    const struct sched_cgroup_event *event = data;

    (void)size;
    if (event->parent)
        return cgroups_created(cgroups, event->id, event->parent, event->name);
    cgroups_removed(cgroups, event->id);
    return 0;
}

static int follow_cgroups(struct backend *backend) {
    struct bpf_backend *bpf = (struct bpf_backend *)backend;

    int r = ring_buffer__consume(bpf->cgroup_events);
    if (r < 0 || !*bpf->programs->cgroup_events_lost)
        return r;
    *bpf->programs->cgroup_events_lost = 0;
    /* Short of descriptors, say: names can wait for the next interval, and the rest must go on. */
    if (cgroups_scan(bpf->cgroups) < 0)
        *bpf->programs->cgroup_events_lost = 1;
    return 0;
}

static int attend(struct backend *backend) {
    int r = follow_cgroups(backend);
    return r < 0 || !backend->tracer ? r : tracer_poll(backend->tracer);
}

static void revive_counters(struct bpf_backend *bpf, const struct frame *frame) {
    struct cpulist split;

    counters_split_stalled(bpf->counters, frame, &split);
    for (unsigned cpu = 0; cpu < bpf->programs->sizes.cpu_limit; cpu++) {
        struct sched_cpu *shared = mapped_at(&bpf->programs->cpus, cpu);
        uint32_t reopening = SCHED_REOPENING;
        if (!bpf->flusher.cpus[cpu].hotplugged && !cpulist_has(&split, cpu))
            continue;
        __atomic_store_n(&shared->hotplugged, reopening, __ATOMIC_SEQ_CST);
        counters_open_cpu(bpf->counters, cpu, bpf->programs->counters_fd);
        /* Fails when hotplug went on meanwhile, and then the next interval does this again. */
        __atomic_compare_exchange_n(&shared->hotplugged, &reopening, 0, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
        /* A flush sets the baselines, without which the first slice would go uncounted. */
        shared->waiter_count = 0;
        shared->end_interval = false;
        (void)programs_flush(bpf->programs, cpu);
    }
}

/* The CPUs end their intervals one after the other. The mean is closest to them all. */
static uint64_t mean_end_ns(const struct flusher *flusher) {
    uint64_t first = flusher->cpus[0].end_ns;
    int64_t offsets = 0;

    for (unsigned cpu = 0; cpu < flusher->programs->sizes.cpu_limit; cpu++)
        offsets += (int64_t)(flusher->cpus[cpu].end_ns - first);
    return first + (uint64_t)(offsets / MAX(flusher->programs->sizes.cpu_limit, 1U));
}

static int collect(struct backend *backend, const struct cpulist *online, struct frame *frame) {
    struct bpf_backend *bpf = (struct bpf_backend *)backend;
    struct cpulist undisturbed = isolation_cpus(&bpf->isolation);

    int r = flusher_end_interval(&bpf->flusher, online, &undisturbed);
    if (r < 0)
        return r;
    frame->end_ns = mean_end_ns(&bpf->flusher);
    r = follow_cgroups(backend);
    if (r >= 0)
        r = drain_tables(&bpf->flusher, bpf->cgroups, bpf->sampler, frame);
    revive_counters(bpf, frame);
    if (r >= 0 && bpf->sampler)
        r = code_sampler_end_interval(bpf->sampler, online, &undisturbed, frame);
    if (r >= 0 && backend->tracer)
        r = tracer_end_interval(backend->tracer, frame);
    if (r >= 0)
        r = scale_counts(frame);
    if (r >= 0)
        r = cgroups_finish_frame(bpf->cgroups, frame);
    /* The hooks report the host's tids, which name other threads in a pid namespace. */
    if (r >= 0 && !bpf->programs->in_pid_namespace)
        r = affinity_collect(frame);
    return r < 0 ? r : complete_blame(frame, &bpf->arrears);
}

static int start_job(struct backend *backend, pid_t pid, uint32_t job) {
    return bpf_map_update_elem(((struct bpf_backend *)backend)->programs->pending_jobs_fd, &pid, &job,
                               BPF_ANY);
}

static void forget_job(struct backend *backend, pid_t pid, uint32_t job) {
    int fd = ((struct bpf_backend *)backend)->programs->pending_jobs_fd;
    uint32_t pending = 0;

    if (bpf_map_lookup_elem(fd, &pid, &pending) == 0 && pending == job)
        bpf_map_delete_elem(fd, &pid);
}

static void bpf_backend_free(struct backend *backend) {
    struct bpf_backend *bpf = (struct bpf_backend *)backend;

    code_sampler_free(bpf->sampler);
    region_watch_free(bpf->regions);
    tracer_free(backend->tracer);
    ring_buffer__free(bpf->cgroup_events);
    cgroups_free(bpf->cgroups);
    arrears_release(&bpf->arrears);
    flusher_release(&bpf->flusher);
    programs_free(bpf->programs);
    counters_free(bpf->counters);
    free(bpf);
}

DEFINE_CLEANUP(struct backend *, bpf_backend_free)

static uint32_t counter_named(const struct epoch *epoch, const char *name) {
    const struct series *series = epoch_find_series(epoch, name);
    return series && series->kind == SERIES_COUNTER && !*series->missing ? series->column : REGION_NO_COUNTER;
}

static int describe(const struct bpf_backend *bpf, const struct event_list *events, struct epoch *epoch) {
    epoch->has_wakeups = true;
    TABLE_FOREACH(const struct event, event, &events->events)
        if (event_add_series(event, NULL, epoch) < 0)
            return -ENOMEM;
    epoch->has_regions = bpf->programs->sizes.marking;
    regions_choose_counters(bpf->programs, counter_named(epoch, "instructions"),
                            counter_named(epoch, "cycles"));
    if (throttling_add_series(cgroups_why_no_throttling(bpf->cgroups), epoch) < 0)
        return -ENOMEM;
    if (!cgroups_mounted(bpf->cgroups))
        return epoch_set_text(&epoch->notice, "cgroups have no names: cgroup v2 is not mounted");
    if (bpf->programs->in_pid_namespace)
        return epoch_set_text(&epoch->notice,
                              "pids are the host's, not this container's; share its pid namespace");
    return 0;
}

/* Every CPU is interrupted this once, isolated ones too, to learn what it is running. */
static int start_collecting(struct bpf_backend *bpf, const struct cpulist *online) {
    CLEANUP(frame_freep) struct frame *discarded = NULL;

    bpf->arrears = arrears_empty();
    if (flusher_init(&bpf->flusher, bpf->programs) < 0 || cgroups_new(&bpf->cgroups) < 0 ||
        frame_new(&discarded) < 0)
        return -ENOMEM;
    bpf->cgroup_events =
        ring_buffer__new(bpf->programs->cgroup_events_fd, on_cgroup_event, bpf->cgroups, NULL);
    if (!bpf->cgroup_events)
        return -errno;
    bpf->backend.fd = bpf->programs->cgroup_events_fd;
    bpf->backend.foreign_pids = bpf->programs->in_pid_namespace;
    counters_add_clocks(bpf->counters, bpf->programs->sizes.clocked_counters);
    counters_open(bpf->counters, online, bpf->programs->counters_fd);

    frame_reset(discarded, counters_count(bpf->counters));
    int r = cgroups_scan(bpf->cgroups);
    if (r >= 0 && bpf->programs->sizes.tracing)
        r = tracer_new(&bpf->flusher, bpf->cgroups, &bpf->backend.tracer);
    if (r >= 0)
        r = collect(&bpf->backend, online, discarded);
    return r < 0 ? r : programs_adopt_waiters(bpf->programs);
}

int bpf_backend_new(const struct settings *settings, struct event_list *events, const struct cpulist *online,
                    struct epoch *epoch, struct backend **ret, struct reason *why) {
    int cpu_limit = libbpf_num_possible_cpus();
    if (cpu_limit <= 0)
        return reason_set(why, -EIO, "cannot count the CPUs; is /sys mounted?");
    struct bpf_backend *bpf = calloc(1, sizeof(*bpf));
    CLEANUP(bpf_backend_freep) struct backend *backend = (struct backend *)bpf;
    if (!bpf || counters_new(events, (unsigned)cpu_limit, &bpf->counters) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    *backend = (struct backend){ collect, start_job, forget_job, attend, bpf_backend_free, .fd = -1 };

    struct program_sizes sizes = {
        .cpu_limit = (unsigned)cpu_limit,
        .rows = settings->rows,
        .threads = settings->threads,
        .counter_count = (uint32_t)counters_count(bpf->counters),
        .timed_counters = counters_where(bpf->counters, event_uses_hardware),
        .discrete_counters = counters_where(bpf->counters, event_is_discrete),
        .switch_counters = counters_where(bpf->counters, event_counts_switches),
        .budget_divisor = settings->budget_divisor,
        .sample_rows = settings->sample ? code_sampler_rows(settings->sample_hz, settings->interval_ns) : 0,
        .tracing = settings->trace,
        .marking = settings->markers,
        .probing = settings->functions.count > 0,
    };
    int r = programs_new(&sizes, &bpf->programs, why);
    if (r >= 0)
        r = programs_attach(bpf->programs, why);
    if (r < 0)
        return r;
    r = start_collecting(bpf, online);
    if (r >= 0)
        r = describe(bpf, events, epoch);
    if (r < 0)
        return reason_set(why, -EIO, "the BPF programs do not run: %s", strerror(-r));
    r = settings->markers ? region_watch_new(bpf->programs, settings, &bpf->regions, why) : 0;
    if (r < 0)
        return r;
    isolation_init(&bpf->isolation, settings);
    if (settings->sample) {
        r = code_sampler_new(&bpf->flusher, settings->sample_hz, epoch, &bpf->sampler, why);
        if (r < 0)
            return r;
    }
    /* Loading read all the kernel's types, several times the memory that collecting needs. */
    malloc_trim(0);
    *ret = TAKE(backend);
    return 0;
}
