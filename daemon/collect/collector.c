#include "daemon/collect/collector.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "bpf/shared.h"
#include "daemon/collect/backend.h"
#include "daemon/collect/page_sampler.h"
#include "daemon/collect/rank_reader.h"
#include "daemon/collect/tracer.h"
#include "daemon/collect/uncore.h"
#include "daemon/sources/sources.h"
#include "lib/base/file.h"
#include "lib/base/time.h"
#include "lib/frame/samples.h"

static_assert(RANK_UNREAD == SCHED_RANK_UNREAD, "ranks go from the hooks into frames as they are");

struct collector {
    const struct settings *settings;
    struct event_list events;
    struct epoch *epoch;
    struct backend *backend;
    struct uncore *uncore;
    struct sources *sources;
    struct page_sampler *pages; /* NULL unless pages are sampled */
    struct rank_reader *ranks;
    bool foreign_pids;
    struct frame *whole;   /* the last one, before a scope was applied; NULL without a scope */
    size_t backend_series; /* how many of the epoch's, from its start, are not of sources */
    struct reason backend_notice;
    struct cpulist online;
    uint64_t sequence;
    uint64_t end_ns;
    uint64_t own_cpu_ns;
    uint32_t last_job;
};

static int read_online_cpus(struct cpulist *online) {
    *online = (struct cpulist){ 0 };
    return cpulist_read(online, "/sys/devices/system/cpu/online");
}

static int begin_epoch(struct collector *collector, enum collector_kind kind, struct reason *why) {
    char host[HOST_NAME_MAX + 1] = "";
    char boot_id[64] = "";

    epoch_free(TAKE(collector->epoch));
    (void)gethostname(host, sizeof(host) - 1);
    (void)file_read(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id");
    if (epoch_new(&collector->epoch) < 0 || epoch_set_text(&collector->epoch->host, host) < 0 ||
        epoch_set_text(&collector->epoch->boot_id, boot_id) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    /* Unique beyond this daemon's life, so that frames stored by different runs cannot be mixed up. */
    collector->epoch->id = clock_ns(CLOCK_REALTIME);
    collector->epoch->collector = kind;
    collector->epoch->interval_ns = collector->settings->interval_ns;

    int r = topology_load_host(&collector->epoch->topology);
    if (r == -EREMOTE)
        return reason_set(why, -EINVAL,
                          "hwloc is set to describe another machine; unset its HWLOC_ variables");
    return r < 0 ? reason_set(why, -EIO, "cannot read this machine's topology: %s", strerror(-r)) : 0;
}

static int start_proc(struct collector *collector, const char *cause, struct reason *why) {
    struct reason notice;

    int r = begin_epoch(collector, COLLECTOR_PROC, why);
    if (r < 0)
        return r;
    reason_set(&notice, 0, "estimated from /proc, without culprits, counters or short-lived tasks: %s",
               cause);
    r = epoch_set_text(&collector->epoch->notice, notice.text);
    if (r >= 0)
        r = proc_backend_new(&collector->events, collector->epoch, &collector->backend);
    return r < 0 ? reason_set(why, -EIO, "cannot collect from /proc: %s", strerror(-r)) : 0;
}

static int start_backend(struct collector *collector, struct reason *why) {
    const struct settings *settings = collector->settings;

    if (settings->trace && settings->private_fd < 0)
        return reason_set(why, -EINVAL, "only a private daemon traces; run topotop record --trace");
    if (settings->trace && settings->collector == CHOOSE_PROC)
        return reason_set(why, -EINVAL, "--trace needs BPF; leave out --collector proc");
    if (settings->sample && settings->collector == CHOOSE_PROC)
        return reason_set(why, -EINVAL, "sampling needs BPF; leave out --collector proc");
    if (settings->collector == CHOOSE_PROC)
        return start_proc(collector, "leave out --collector proc", why);
    int r = begin_epoch(collector, COLLECTOR_BPF, why);
    if (r < 0)
        return r;
    r = bpf_backend_new(settings, &collector->events, &collector->online, collector->epoch,
                        &collector->backend, why);
    if (r >= 0 || r == -EINVAL || settings->collector == CHOOSE_BPF)
        return r;
    struct reason cause = *why;
    if (settings->trace)
        return reason_set(why, r, "cannot trace: %s", cause.text);
    if (settings->sample)
        return reason_set(why, r, "cannot sample: %s%s", cause.text,
                          r == -EPERM ? ", or ask the administrator for " SAMPLE_SETTING : "");
    return start_proc(collector, cause.text, why);
}

/* Otherwise a filter on a cgroup that was folded away would pass for an idle one. */
static int announce_scope(struct epoch *epoch, struct reason *why) {
    struct reason notice;

    reason_set(&notice, 0, "%s%s[collect] folds some cgroups into others, where no filter finds them",
               epoch->notice, *epoch->notice ? "; " : "");
    return epoch_set_text(&epoch->notice, notice.text) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

static int start_pages(struct collector *collector, struct reason *why) {
    const char *missing = !collector->settings->sample_pages ? "sample_pages is off in [collect]"
                          : collector->foreign_pids          ? "the daemon runs in a pid namespace"
                                                             : "";

    if (!pages_can_be_remote(collector->epoch->topology))
        return 0;
    if (pages_declare(collector->epoch, missing) < 0 ||
        (!*missing && page_sampler_new(&collector->pages) < 0))
        return reason_set(why, -ENOMEM, "out of memory");
    return 0;
}

static int start_sources(struct collector *collector, struct reason *why) {
    const struct settings *settings = collector->settings;

    collector->backend_series = collector->epoch->series.count;
    reason_set(&collector->backend_notice, 0, "%s", collector->epoch->notice);
    int r = start_pages(collector, why);
    if (r >= 0)
        r = sources_new(settings->config, settings->plugins, collector->epoch, "/sys",
                        settings->private_fd < 0, &collector->sources, why);
    return r < 0 || !collector->whole ? r : announce_scope(collector->epoch, why);
}

int collector_new(const struct settings *settings, struct collector **ret, struct reason *why) {
    CLEANUP(collector_freep) struct collector *collector = calloc(1, sizeof(*collector));
    CLEANUP(frame_freep) struct frame *baseline = NULL;

    if (!collector || frame_new(&baseline) < 0 || rank_reader_new(&collector->ranks) < 0 ||
        (!cgroup_scope_is_whole(&settings->scope) && frame_new(&collector->whole) < 0))
        return reason_set(why, -ENOMEM, "out of memory");
    collector->settings = settings;
    int r = read_online_cpus(&collector->online);
    if (r < 0)
        return reason_set(why, -EIO, "cannot list the CPUs (%s); is /sys mounted?", strerror(-r));
    r = event_list_init(&collector->events, settings, "/sys", &collector->online, why);
    if (r >= 0)
        r = start_backend(collector, why);
    if (r < 0)
        return r;
    collector->foreign_pids = collector->backend->foreign_pids;
    r = start_sources(collector, why);
    if (r < 0)
        return r;
    r = uncore_new(&collector->events, &collector->uncore);
    if (r >= 0)
        r = collector_collect(collector, baseline);
    if (r < 0)
        return reason_set(why, -EIO, "cannot collect: %s", strerror(-r));
    *ret = TAKE(collector);
    return 0;
}

void collector_free(struct collector *collector) {
    if (!collector)
        return;
    if (collector->backend)
        collector->backend->free(collector->backend);
    sources_free(collector->sources);
    page_sampler_free(collector->pages);
    rank_reader_free(collector->ranks);
    uncore_free(collector->uncore);
    event_list_release(&collector->events);
    epoch_free(collector->epoch);
    frame_free(collector->whole);
    free(collector);
}

static int new_without_backend(const struct collector *running, const struct settings *settings,
                               struct collector **ret, struct reason *why) {
    CLEANUP(collector_freep) struct collector *next = calloc(1, sizeof(*next));

    if (!next || (!cgroup_scope_is_whole(&settings->scope) && frame_new(&next->whole) < 0))
        return reason_set(why, -ENOMEM, "out of memory");
    next->settings = settings;
    next->foreign_pids = running->foreign_pids;
    int r = begin_epoch(next, running->epoch->collector, why);
    if (r < 0)
        return r;
    next->epoch->has_regions = running->epoch->has_regions;
    next->epoch->has_wakeups = running->epoch->has_wakeups;
    r = epoch_set_text(&next->epoch->notice, running->backend_notice.text);
    for (size_t i = 0; r >= 0 && i < running->backend_series; i++)
        r = epoch_add_series(next->epoch, table_at(&running->epoch->series, i));
    r = r < 0 ? reason_set(why, r, "out of memory") : start_sources(next, why);
    if (r >= 0)
        *ret = TAKE(next);
    return r;
}

int collector_new_successor(const struct collector *running, const struct settings *settings,
                            struct collector **ret, struct reason *why) {
    CLEANUP(collector_freep) struct collector *next = NULL;

    if (settings_count_alike(running->settings, settings))
        return new_without_backend(running, settings, ret, why);
    int r = collector_new(settings, &next, why);
    if (!next)
        return r;
    if (running->epoch->collector == COLLECTOR_BPF && next->epoch->collector != COLLECTOR_BPF &&
        settings->collector == CHOOSE_AUTO)
        return reason_set(why, -EIO, "everything would be %s", next->epoch->notice);
    *ret = TAKE(next);
    return 0;
}

bool collector_hand_over(struct collector **running, struct collector *successor) {
    CLEANUP(frame_freep) struct frame *baseline = NULL;
    struct collector *old = *running;

    /* A failure here shows again in the next frame, whose caller can deal with it. */
    (void)frame_new(&baseline);
    if (successor->backend) {
        /* What it has seen so far was in the old one's last frame. */
        if (baseline)
            (void)collector_collect(successor, baseline);
        successor->sequence = old->sequence;
        successor->last_job = old->last_job;
        *running = successor;
        collector_free(old);
        return true;
    }
    struct collector retired = *old;
    old->settings = successor->settings;
    old->epoch = successor->epoch;
    old->sources = successor->sources;
    /* What has been sampled stays, unless sampling was turned on or off. */
    if (!old->pages || !successor->pages) {
        old->pages = successor->pages;
        successor->pages = retired.pages;
    }
    old->whole = successor->whole;
    successor->whole = retired.whole;
    successor->epoch = retired.epoch;
    successor->sources = retired.sources;
    collector_free(successor);
    if (baseline) {
        baseline->end_ns = baseline->covered_ns = clock_ns(CLOCK_MONOTONIC);
        (void)sources_collect(old->sources, &old->online, baseline);
    }
    return false;
}

/* A CPU is listed as online some steps before its caches and siblings appear in sysfs. */
static bool has_settled(unsigned cpu) {
    char state[16] = "";
    char target[16] = "";

    (void)file_read(state, sizeof(state), "/sys/devices/system/cpu/cpu%u/hotplug/state", cpu);
    (void)file_read(target, sizeof(target), "/sys/devices/system/cpu/cpu%u/hotplug/target", cpu);
    return strcmp(state, target) == 0;
}

/* hwloc leaves out offline CPUs. Keeping the old tree until a stranger appears keeps them in their places. */
static void follow_topology(struct collector *collector) {
    CLEANUP(topology_freep) struct topology *topology = NULL;
    struct cpulist online_after;
    bool stranger = false;

    CPULIST_FOREACH(cpu, &collector->online) {
        if (topology_has_cpu(collector->epoch->topology, cpu))
            continue;
        if (!has_settled(cpu))
            return;
        stranger = true;
    }
    /* A tree from midway through hotplug would be wrong for good; the next interval tries again. */
    if (!stranger || topology_load_host(&topology) < 0 || read_online_cpus(&online_after) < 0 ||
        memcmp(&online_after, &collector->online, sizeof(online_after)) != 0)
        return;
    topology_free(collector->epoch->topology);
    collector->epoch->topology = TAKE(topology);
    collector->epoch->id++;
}

static int collect_whole(struct collector *collector, struct frame *frame) {
    struct cpulist online;

    if (read_online_cpus(&online) >= 0)
        collector->online = online;
    frame_reset(frame, collector->epoch->counter_count);
    frame->sequence = collector->sequence++;
    frame->start_ns = collector->end_ns;
    int r = collector->backend->collect(collector->backend, &collector->online, frame);
    if (r >= 0)
        r = rank_reader_complete(collector->ranks, frame, collector->foreign_pids);
    if (r < 0)
        return r;
    follow_topology(collector);

    uint64_t own_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    frame->epoch = collector->epoch->id;
    frame->covered_ns = saturating_sub(frame->end_ns, frame->start_ns);
    frame->wall_start_ns =
        saturating_sub(clock_ns(CLOCK_REALTIME), clock_ns(CLOCK_MONOTONIC) - frame->start_ns);
    frame->health[HEALTH_DAEMON_CPU_NS] = own_cpu_ns - collector->own_cpu_ns;
    collector->own_cpu_ns = own_cpu_ns;
    collector->end_ns = frame->end_ns;
    r = uncore_collect(collector->uncore, collector->epoch->topology, &collector->online, frame);
    if (r >= 0 && collector->pages)
        r = page_sampler_collect(collector->pages, collector->epoch->topology, frame);
    return r < 0 ? r : sources_collect(collector->sources, &collector->online, frame);
}

/* Afterwards, because blame needs to know which cgroup's quota held whom back. */
int collector_collect(struct collector *collector, struct frame *frame) {
    int r = collect_whole(collector, collector->whole ? collector->whole : frame);
    if (r < 0 || !collector->whole)
        return r;
    return cgroup_scope_apply(&collector->settings->scope, collector->epoch, collector->whole, frame);
}

int collector_next_trace(struct collector *collector, const struct frame *frame, struct trace *trace) {
    struct tracer *tracer = collector->backend->tracer;

    int r = tracer ? tracer_next(tracer, collector->whole ? collector->whole : frame, trace) : 0;
    if (r <= 0 || !collector->whole)
        return r;
    r = cgroup_scope_apply_to_trace(&collector->settings->scope, trace);
    return r < 0 ? r : 1;
}

const struct epoch *collector_epoch(const struct collector *collector) {
    return collector->epoch;
}

int collector_fd(const struct collector *collector) {
    return collector->backend->fd;
}

int collector_attend(struct collector *collector) {
    return collector->backend->attend(collector->backend);
}

int collector_start_job(struct collector *collector, pid_t pid, uint32_t *ret_job) {
    collector->last_job = collector->last_job % SCHED_JOB_MAX + 1;
    *ret_job = collector->last_job;
    return collector->backend->start_job(collector->backend, pid, collector->last_job);
}

void collector_forget_job(struct collector *collector, pid_t pid, uint32_t job) {
    collector->backend->forget_job(collector->backend, pid, job);
}
