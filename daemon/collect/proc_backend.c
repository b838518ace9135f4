/* The collector without privileges: it compares what /proc says of every thread with the time before. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/collect/affinity.h"
#include "daemon/collect/backend.h"
#include "daemon/collect/blame.h"
#include "daemon/collect/cgroups.h"
#include "daemon/collect/procfs.h"
#include "daemon/collect/rank_reader.h"
#include "daemon/collect/rows.h"
#include "lib/base/time.h"

#define NEEDS_BPF "it takes BPF, which takes root"
/* /proc rounds a start time down to a tick, and a task appears there a moment after it. */
#define START_GRAIN_NS (20 * NS_PER_MS)

enum {
    ANCESTORS_MAX = 256
};

struct task {
    uint64_t tid;
    uint64_t start_ns;
    struct task_times times;
    uint64_t faults;
    uint64_t switches;
    uint64_t preemptions;
    uint32_t job;
};

struct job {
    uint64_t pid;
    uint32_t id; /* 0 once it has ended */
    uint64_t seen_run_ns;
};

struct proc_backend {
    struct backend backend;
    struct table before; /* of struct task */
    struct table tasks;
    struct table jobs;
    uint64_t last_scan_ns; /* when it began, on CLOCK_BOOTTIME like the tasks' starts */
    uint64_t idle_ns[CPUS_MAX];
    uint64_t room_ns[CPUS_MAX]; /* what is left of each CPU's interval */

    /* The scan in progress. */
    const struct cpulist *online;
    struct frame *frame;
    uint64_t pid;
};

static struct job *job_with_id(struct proc_backend *proc, uint32_t id) {
    TABLE_FOREACH(struct job, job, &proc->jobs)
        if (id != 0 && job->id == id)
            return job;
    return NULL;
}

/* That of the nearest ancestor known to be in one. A process orphaned before we saw it is lost to its job. */
static uint32_t job_of(struct proc_backend *proc, uint64_t pid) {
    for (int depth = 0; proc->jobs.count > 0 && pid > 1 && depth < ANCESTORS_MAX; depth++) {
        const struct job *job = table_find(&proc->jobs, &pid);
        const struct task *known = table_find(&proc->before, &pid);
        char directory[32];
        struct task_stat stat;

        if (job && job->id)
            return job->id;
        if (known && known->job)
            return known->job;
        (void)snprintf(directory, sizeof(directory), "/proc/%d", (int)pid);
        pid = procfs_read_stat(directory, &stat) < 0 ? 0 : stat.parent;
    }
    return 0;
}

/* /proc names only the CPU a thread ran on last. What cannot have run there goes to CPUs that had time. */
static int add_run(struct proc_backend *proc, struct work_row *key, uint64_t run_ns) {
    for (unsigned next = cpulist_next(proc->online, 0); run_ns > 0;
         next = cpulist_next(proc->online, next + 1)) {
        uint64_t fits = MIN(run_ns, proc->room_ns[key->cpu]);
        struct work_row *row = fits ? table_upsert(&proc->frame->work, key) : NULL;
        if (fits && !row)
            return -ENOMEM;
        if (row) {
            row->run_ns += fits;
            row->flags |= key->flags;
            for (size_t i = 0; key->flags & ROW_RUN_ONLY && i < proc->frame->counter_count; i++)
                row->counts[i].missed_ns += fits;
        }
        proc->room_ns[key->cpu] -= fits;
        run_ns -= fits;
        if (next == CPUS_MAX)
            break;
        key->cpu = next;
    }
    return 0;
}

static int add_thread(struct proc_backend *proc, const struct task *task, const struct task_stat *stat,
                      const struct task_status *status, struct work_row *key) {
    struct task_stat process = *stat;
    char directory[32];

    (void)snprintf(directory, sizeof(directory), "/proc/%1$d/task/%1$d", (int)proc->pid);
    if (task->tid != proc->pid)
        (void)procfs_read_stat(directory, &process);
    struct thread_row thread = {
        .rank = RANK_UNREAD,
        .kind = THREAD_TASK,
        .serial = task->start_ns / NS_PER_MS << 22 | task->tid,
        .tid = task->tid,
        .pid = proc->pid,
        .process_start_ns = process.start_ns,
        .uid = status->uid,
        .job = task->job,
        .seen_ns = proc->frame->end_ns,
    };
    key->cpu = cpulist_has(proc->online, stat->cpu) ? stat->cpu : cpulist_next(proc->online, 0);
    if (names_add(&proc->frame->names, stat->name, &thread.name) < 0 ||
        names_add(&proc->frame->names, process.name, &thread.command) < 0 ||
        names_add(&proc->frame->names, status->cgroup, &key->cgroup) < 0)
        return -ENOMEM;
    return frame_add_thread(proc->frame, &thread, &key->thread);
}

static int add_progress(struct proc_backend *proc, const struct task *before, const struct task *task,
                        struct work_row *key) {
    struct work_row *row = table_upsert(&proc->frame->work, key);
    if (!row)
        return -ENOMEM;
    row->wait_ns = saturating_sub(task->times.wait_ns, before->times.wait_ns);
    row->waits = saturating_sub(task->times.waits, before->times.waits);
    row->switches = saturating_sub(task->switches, before->switches);
    row->preemptions = saturating_sub(task->preemptions, before->preemptions);
    for (size_t i = 0; i < proc->frame->counter_count; i++)
        row->counts[i].value = saturating_sub(task->faults, before->faults);

    uint64_t run_ns = saturating_sub(task->times.run_ns, before->times.run_ns);
    struct job *job = job_with_id(proc, task->job);
    if (job)
        job->seen_run_ns += run_ns;
    return add_run(proc, key, run_ns);
}

static int visit_thread(uint64_t tid, void *context) {
    struct proc_backend *proc = context;
    const struct task *before = table_find(&proc->before, &tid);
    struct task task = { .tid = tid };
    struct task_stat stat;
    struct task_status status;
    struct work_row key = { 0 };
    char directory[64];

    (void)snprintf(directory, sizeof(directory), "/proc/%d/task/%d", (int)proc->pid, (int)tid);
    if (procfs_read_times(directory, &task.times) < 0)
        return 0;
    if (before && memcmp(&before->times, &task.times, sizeof(task.times)) == 0)
        return table_extend(&proc->tasks, before, 1);
    if (procfs_read_stat(directory, &stat) < 0 || procfs_read_status(directory, &status) < 0)
        return 0;

    const struct task newborn = { 0 };
    if (!before || before->start_ns != stat.start_ns)
        before = &newborn;
    task.start_ns = stat.start_ns;
    task.faults = stat.faults;
    task.switches = status.switches;
    task.preemptions = status.preemptions;
    task.job = before->job ? before->job : job_of(proc, proc->pid);
    if (table_extend(&proc->tasks, &task, 1) < 0)
        return -ENOMEM;
    /* A scan can miss a thread, as when its siblings exit or /proc hides it. Its past is not this interval's.
     */
    if (before == &newborn && stat.start_ns + START_GRAIN_NS < proc->last_scan_ns)
        return 0;
    int r = add_thread(proc, &task, &stat, &status, &key);
    return r < 0 ? r : add_progress(proc, before, &task, &key);
}

static int visit_process(uint64_t pid, void *context) {
    struct proc_backend *proc = context;
    char directory[32];

    proc->pid = pid;
    (void)snprintf(directory, sizeof(directory), "/proc/%d/task", (int)pid);
    return procfs_each_id(directory, visit_thread, proc);
}

/* A command that has exited knows what all its children used, also those that no scan saw. */
static int settle_job(struct proc_backend *proc, struct job *job) {
    struct task_stat stat;
    struct task_status status;
    struct work_row key = { .cpu = cpulist_next(proc->online, 0), .flags = ROW_RUN_ONLY };
    char directory[32];

    (void)snprintf(directory, sizeof(directory), "/proc/%d", (int)job->pid);
    if (!job->id || procfs_read_stat(directory, &stat) < 0 || !stat.exited ||
        procfs_read_status(directory, &status) < 0)
        return 0;
    struct thread_row unseen = { .kind = THREAD_OTHER, .uid = status.uid, .job = job->id };
    if (frame_add_thread(proc->frame, &unseen, &key.thread) < 0 ||
        names_add(&proc->frame->names, status.cgroup, &key.cgroup) < 0)
        return -ENOMEM;
    job->id = 0;
    return add_run(proc, &key, saturating_sub(stat.family_run_ns, job->seen_run_ns));
}

static int add_nobody(struct frame *frame, unsigned cpu, enum thread_kind kind, uint64_t ns) {
    struct work_row key = { .cpu = cpu };
    if (ns == 0)
        return 0;
    struct work_row *row =
        frame_add_nobody(frame, kind, &key.thread) < 0 ? NULL : table_upsert(&frame->work, &key);
    if (row)
        row->run_ns = ns;
    return row ? 0 : -ENOMEM;
}

static int add_cpus(struct proc_backend *proc, const uint64_t *idle_ns) {
    struct frame *frame = proc->frame;

    CPULIST_FOREACH(cpu, proc->online) {
        struct cpu_row row = { cpu, frame->start_ns, frame->end_ns, frame->end_ns - frame->start_ns,
                               ROW_ESTIMATED };
        uint64_t idle = MIN(saturating_sub(idle_ns[cpu], proc->idle_ns[cpu]), proc->room_ns[cpu]);
        proc->idle_ns[cpu] = idle_ns[cpu];
        if (table_extend(&frame->cpus, &row, 1) < 0 || add_nobody(frame, cpu, THREAD_IDLE, idle) < 0 ||
            add_nobody(frame, cpu, THREAD_UNATTRIBUTED, proc->room_ns[cpu] - idle) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int collect(struct backend *backend, const struct cpulist *online, struct frame *frame) {
    struct proc_backend *proc = (struct proc_backend *)backend;
    AUTO_FREE uint64_t *idle_ns = calloc(CPUS_MAX, sizeof(*idle_ns));
    if (!idle_ns)
        return -ENOMEM;

    struct table spare = proc->before;
    proc->before = proc->tasks;
    proc->tasks = spare;
    table_truncate(&proc->tasks, 0);
    proc->online = online;
    proc->frame = frame;
    frame->end_ns = clock_ns(CLOCK_MONOTONIC);
    CPULIST_FOREACH(cpu, online)
        proc->room_ns[cpu] = frame->end_ns - frame->start_ns;

    uint64_t scan_ns = clock_ns(CLOCK_BOOTTIME);
    int r = procfs_read_idle_ns(idle_ns, CPUS_MAX);
    if (r >= 0)
        r = procfs_each_id("/proc", visit_process, proc);
    proc->last_scan_ns = scan_ns;
    TABLE_FOREACH(struct job, job, &proc->jobs)
        r = r < 0 ? r : settle_job(proc, job);
    if (r >= 0)
        r = add_cpus(proc, idle_ns);
    if (r >= 0)
        r = affinity_collect(frame);
    return r < 0 ? r : complete_blame(frame, NULL);
}

static int start_job(struct backend *backend, pid_t pid, uint32_t id) {
    struct job *job = table_upsert(&((struct proc_backend *)backend)->jobs, &(uint64_t){ (uint64_t)pid });
    if (job)
        *job = (struct job){ .pid = (uint64_t)pid, .id = id };
    return job ? 0 : -ENOMEM;
}

static void forget_job(struct backend *backend, pid_t pid, uint32_t id) {
    struct table *jobs = &((struct proc_backend *)backend)->jobs;
    struct job *job = table_find(jobs, &(uint64_t){ (uint64_t)pid });

    if (job && (job->id == id || job->id == 0)) {
        *job = *(struct job *)table_at(jobs, jobs->count - 1);
        table_truncate(jobs, jobs->count - 1);
    }
}

static void proc_backend_free(struct backend *backend) {
    struct proc_backend *proc = (struct proc_backend *)backend;

    table_release(&proc->before);
    table_release(&proc->tasks);
    table_release(&proc->jobs);
    free(proc);
}

static bool counts_all_faults(const struct event *event) {
    const struct perf_event_attr *attr = event_attr(event, 0);
    return attr && attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_PAGE_FAULTS &&
           !attr->exclude_user && !attr->exclude_kernel;
}

int proc_backend_new(const struct event_list *events, struct epoch *epoch, struct backend **ret) {
    struct task_times own;

    int r = procfs_read_times("/proc/self", &own);
    TABLE_FOREACH(const struct event, event, &events->events)
        r = r < 0 ? r : event_add_series(event, counts_all_faults(event) ? "" : NEEDS_BPF, epoch);
    if (r >= 0)
        r = throttling_add_series(NEEDS_BPF, epoch);
    if (r < 0)
        return r;

    struct proc_backend *proc = calloc(1, sizeof(*proc));
    if (!proc)
        return -ENOMEM;
    proc->backend = (struct backend){ collect, start_job, forget_job, .free = proc_backend_free, .fd = -1 };
    proc->before = TABLE_OF(struct task, start_ns);
    proc->tasks = proc->before;
    proc->jobs = TABLE_OF(struct job, id);
    *ret = &proc->backend;
    return 0;
}
