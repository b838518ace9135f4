#include "daemon/collect/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "bpf/sampled.h"
#include "daemon/collect/regions.h"
#include "lib/base/file.h"
#include "lib/frame/histogram.h"
#include "sched.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU

enum {
    FLUSH_ATTEMPTS = 1000
};

DEFINE_CLEANUP(struct btf *, btf__free)
DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

static uint32_t clamp(uint32_t value, uint32_t low, uint32_t high) {
    return MIN(MAX(value, low), high);
}

static void choose_sizes(struct programs *programs) {
    struct program_sizes *sizes = &programs->sizes;

    if (sizes->rows == 0)
        sizes->rows = clamp(65536 / sizes->cpu_limit, 512, 4096);
    if (sizes->threads == 0)
        sizes->threads = clamp(1024 * sizes->cpu_limit, 1 << 15, 1 << 18);
    /* A quarter of the work rows is kept for merging into. */
    programs->table_rows[SCHED_WORK] = sizes->rows + sizes->rows / 3 + SCHED_SPARE_ROWS;
    programs->region_limit = sizes->marking ? clamp(sizes->rows / 8, 128, 4096) : 0;
    programs->table_rows[SCHED_WORK] += programs->region_limit;
    programs->table_rows[SCHED_BLAME] = 4 * sizes->rows;
    programs->table_rows[SCHED_WAITS] = MAX(2 * sizes->rows, (uint32_t)HISTOGRAM_BUCKETS);
    programs->table_rows[SCHED_MOVES] = 2 * sizes->rows;
    programs->table_rows[SCHED_WAKES] = 2 * sizes->rows;
    for (enum sched_table table = SCHED_BLAME; table < SCHED_TABLES; table++) {
        programs->tally_start[table] = programs->tallies_per_side;
        programs->tallies_per_side += programs->table_rows[table];
    }
}

static void set_constants(struct programs *programs) {
    struct sched_bpf__rodata *constants = programs->skeleton->rodata;
    struct stat namespace;

    constants->cpu_limit = programs->sizes.cpu_limit;
    constants->slot_limit = programs->sizes.cpu_limit + programs->sizes.threads;
    constants->counter_count = programs->sizes.counter_count;
    constants->timed_counters = programs->sizes.timed_counters;
    constants->clocked_counters = programs->sizes.clocked_counters;
    constants->switch_counters = programs->sizes.switch_counters;
    constants->budget_divisor = programs->sizes.budget_divisor;
    constants->tracing = programs->sizes.tracing;
    constants->sample_rows = programs->sizes.sample_rows;
    constants->page_size = (uint32_t)getpagesize();
    constants->tallies_per_side = programs->tallies_per_side;
    for (enum sched_table table = 0; table < SCHED_TABLES; table++) {
        constants->table_rows[table] = programs->table_rows[table];
        constants->tally_start[table] = programs->tally_start[table];
    }
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE_INODE) {
        programs->in_pid_namespace = true;
        constants->pid_namespace_device = namespace.st_dev;
        constants->pid_namespace_inode = namespace.st_ino;
    }
}

static void size_maps(struct programs *programs) {
    const struct program_sizes *sizes = &programs->sizes;
    struct sched_bpf *skeleton = programs->skeleton;
    size_t row_size = offsetof(struct sched_work, counts) + sizes->counter_count * sizeof(struct sched_count);

    bpf_map__set_value_size(skeleton->maps.work, (uint32_t)row_size);
    bpf_map__set_max_entries(skeleton->maps.work, 2 * sizes->cpu_limit * programs->table_rows[SCHED_WORK]);
    bpf_map__set_max_entries(skeleton->maps.tallies, 2 * sizes->cpu_limit * programs->tallies_per_side);
    bpf_map__set_max_entries(skeleton->maps.cpus, sizes->cpu_limit);
    bpf_map__set_max_entries(skeleton->maps.threads, sizes->cpu_limit + sizes->threads);
    bpf_map__set_max_entries(skeleton->maps.slot_of_task, sizes->threads);
    bpf_map__set_max_entries(skeleton->maps.free_slots, sizes->threads);
    bpf_map__set_max_entries(skeleton->maps.trace_rings, sizes->tracing ? sizes->cpu_limit : 1);
    bpf_map__set_max_entries(skeleton->maps.wakers, sizes->cpu_limit + sizes->threads);
    bpf_map__set_max_entries(skeleton->maps.samples, MAX(2 * sizes->cpu_limit * sizes->sample_rows, 1U));
    bpf_map__set_max_entries(skeleton->maps.sample_notes, sizes->sample_rows ? sizes->cpu_limit : 1);
    bpf_map__set_max_entries(skeleton->maps.sampled_files, sizes->sample_rows ? SAMPLED_FILES_MAX : 1);
    bpf_map__set_max_entries(skeleton->maps.counters,
                             (SCHED_FREE_CLOCK_ROW(sizes->counter_count) + 1) * sizes->cpu_limit);
}

struct abilities {
    bool disables_preemption;
    bool traces_handovers;
};

static int load(struct programs *programs, struct abilities kernel) {
    sched_bpf__destroy(programs->skeleton);
    programs->skeleton = sched_bpf__open();
    if (!programs->skeleton)
        return -errno;
    set_constants(programs);
    size_maps(programs);
    regions_configure(programs, kernel.disables_preemption);
    bpf_program__set_autoload(programs->skeleton->progs.on_exec, !kernel.disables_preemption);
    bpf_program__set_autoload(programs->skeleton->progs.on_exec_unpreempted, kernel.disables_preemption);
    bpf_program__set_autoload(programs->skeleton->progs.on_waking, !kernel.traces_handovers);
    bpf_program__set_autoload(programs->skeleton->progs.on_woken, !kernel.traces_handovers);
    bpf_program__set_autoload(programs->skeleton->progs.on_handover, kernel.traces_handovers);
    bpf_program__set_autoload(programs->skeleton->progs.on_wakeup, kernel.traces_handovers);
    bpf_program__set_autoload(programs->skeleton->progs.on_sample, programs->sizes.sample_rows > 0);
    bpf_program__set_autoattach(programs->skeleton->progs.adopt_waiters, false);
    return sched_bpf__load(programs->skeleton);
}

/* Some kernels refuse bpf_perf_event_read_value(), and no version number tells which. */
static int load_with_times(struct programs *programs, struct abilities kernel) {
    struct program_sizes *sizes = &programs->sizes;

    sizes->timed_counters |= sizes->clocked_counters;
    sizes->clocked_counters = 0;
    int r = load(programs, kernel);
    if (r >= 0 || r == -EPERM || !sizes->timed_counters)
        return r;
    sizes->clocked_counters = sizes->timed_counters;
    sizes->timed_counters = 0;
    return load(programs, kernel);
}

enum {
    DESCRIPTORS_TO_LOAD = 64
};

static int explain(int error, const char *step, struct reason *why) {
    char lockdown[128] = "";

    (void)file_read(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown");
    if (strstr(lockdown, "[confidentiality]"))
        return reason_set(why, -EPERM, "kernel lockdown forbids BPF tracing; boot with lockdown=integrity");
    if (error == -EPERM && geteuid() != 0)
        return reason_set(why, error, "BPF takes root; run with sudo");
    if (error == -EPERM)
        return reason_set(why, error,
                          "BPF is denied; grant CAP_BPF and CAP_PERFMON, and allow bpf() in seccomp");
    if (error == -ENOMEM)
        return reason_set(why, error, "the BPF tables do not fit in memory; lower --rows or --threads");
    /* libbpf takes a probe that found no descriptor for a feature that the kernel lacks. */
    struct rlimit files;
    if (error == -EMFILE || (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < DESCRIPTORS_TO_LOAD))
        return reason_set(why, -EMFILE, "the BPF programs did not %s (%s); raise ulimit -n", step,
                          strerror(EMFILE));
    return reason_set(
        why, -EOPNOTSUPP,
        "the kernel refused to %s the BPF programs (%s); they need Linux 5.15 (5.17 to sample), and "
        "LIBBPF_LOG_LEVEL=warn shows the details",
        step, strerror(-error));
}

static int map_array(const struct bpf_map *map, struct mapped_array *array) {
    array->element_size = bpf_map__value_size(map);
    array->count = bpf_map__max_entries(map);
    void *memory = mmap(NULL, array->count * array->element_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(map), 0);
    if (memory == MAP_FAILED)
        return -errno;
    array->memory = memory;
    return 0;
}

static int prepare_maps(struct programs *programs) {
    struct sched_bpf *skeleton = programs->skeleton;

    if (map_array(skeleton->maps.cpus, &programs->cpus) < 0 ||
        map_array(skeleton->maps.threads, &programs->threads) < 0 ||
        map_array(skeleton->maps.samples, &programs->samples) < 0 ||
        map_array(skeleton->maps.work, &programs->work) < 0 ||
        map_array(skeleton->maps.tallies, &programs->tallies) < 0 ||
        map_array(skeleton->maps.region_threads, &programs->region_threads) < 0 ||
        map_array(skeleton->maps.region_rows, &programs->region_rows) < 0 ||
        map_array(skeleton->maps.region_instances, &programs->region_instances) < 0)
        return -errno;
    programs->counters_fd = bpf_map__fd(skeleton->maps.counters);
    programs->sample_program_fd = bpf_program__fd(skeleton->progs.on_sample);
    programs->sampled_files_fd = bpf_map__fd(skeleton->maps.sampled_files);
    programs->pending_jobs_fd = bpf_map__fd(skeleton->maps.pending_jobs);
    programs->trace_rings_fd = bpf_map__fd(skeleton->maps.trace_rings);
    programs->cgroup_events_fd = bpf_map__fd(skeleton->maps.cgroup_events);
    programs->cgroup_events_lost = &skeleton->bss->cgroup_events_lost;

    for (unsigned cpu = 0; cpu < programs->sizes.cpu_limit; cpu++)
        ((struct sched_cpu *)mapped_at(&programs->cpus, cpu))->boundary = SCHED_BOUNDARY_RESTART;
    for (uint32_t seeded = 0; seeded < programs->sizes.threads; seeded += SCHED_SLOTS_PER_SEEDING) {
        LIBBPF_OPTS(bpf_test_run_opts, options);
        int r = bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.seed_slots), &options);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Linux 6.10 to 6.14 can disable preemption, but then refuse global functions, not knowing which sleep. */
static bool can_call_unpreempted(const struct btf *kernel) {
    int id = btf__find_by_name_kind(kernel, "bpf_subprog_info", BTF_KIND_STRUCT);
    if (id <= 0 || btf__find_by_name_kind(kernel, "bpf_preempt_disable", BTF_KIND_FUNC) <= 0)
        return false;
    const struct btf_type *type = btf__type_by_id(kernel, (uint32_t)id);
    for (unsigned i = 0; i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(kernel, btf_members(type)[i].name_off), "might_sleep") == 0)
            return true;
    return false;
}

int programs_new(const struct program_sizes *sizes, struct programs **ret, struct reason *why) {
    CLEANUP(programs_freep) struct programs *programs = calloc(1, sizeof(*programs));
    if (!programs)
        return explain(-ENOMEM, "load", why);
    programs->sizes = *sizes;
    choose_sizes(programs);

    if (!getenv("LIBBPF_LOG_LEVEL"))
        libbpf_set_print(NULL);
    CLEANUP(btf__freep) struct btf *kernel = btf__parse_raw(KERNEL_BTF);
    if (!kernel)
        return reason_set(why, -EOPNOTSUPP,
                          "BPF needs " KERNEL_BTF " (%s); use a kernel with CONFIG_DEBUG_INFO_BTF",
                          strerror(errno));
    struct abilities abilities = {
        .disables_preemption = can_call_unpreempted(kernel),
        .traces_handovers = btf__find_by_name_kind(kernel, "btf_trace_csd_queue_cpu", BTF_KIND_TYPEDEF) > 0 &&
                            btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0,
    };
    btf__free(TAKE(kernel));

    int r = load_with_times(programs, abilities);
    /* Those hooks call a kernel function, which is refused with the JIT compiler off. */
    if (r < 0 && r != -EPERM && abilities.traces_handovers) {
        abilities.traces_handovers = false;
        r = load_with_times(programs, abilities);
    }
    if (r >= 0)
        r = prepare_maps(programs);
    if (r < 0)
        return explain(r, "load", why);
    *ret = TAKE(programs);
    return 0;
}

void programs_free(struct programs *programs) {
    if (!programs)
        return;
    struct mapped_array *arrays[] = { &programs->cpus,        &programs->threads,
                                      &programs->work,        &programs->tallies,
                                      &programs->samples,     &programs->region_threads,
                                      &programs->region_rows, &programs->region_instances };
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        if (arrays[i]->memory)
            munmap(arrays[i]->memory, arrays[i]->count * arrays[i]->element_size);
    sched_bpf__destroy(programs->skeleton);
    free(programs);
}

int programs_attach(struct programs *programs, struct reason *why) {
    int r = sched_bpf__attach(programs->skeleton);
    return r < 0 ? explain(r, "attach", why) : 0;
}

int programs_flush(const struct programs *programs, unsigned cpu) {
    for (int attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++) {
        LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        int r = bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.flush), &options);
        if (r < 0 || options.retval == 0)
            return r;
    }
    return -EBUSY;
}

bool programs_identity(const struct programs *programs, uint64_t serial, struct sched_identity *ret) {
    size_t slot = serial % (1U << SCHED_SLOT_BITS) % programs->threads.count;

    *ret = ((const struct sched_thread *)mapped_at(&programs->threads, slot))->identity;
    return ret->serial == serial;
}

int programs_adopt_waiters(const struct programs *programs) {
    CLEANUP(bpf_link__destroyp)
    struct bpf_link *link = bpf_program__attach_iter(programs->skeleton->progs.adopt_waiters, NULL);
    if (!link)
        return -errno;
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
    if (fd < 0)
        return fd;

    /* Reading drives the iteration, which pauses after each million tasks. */
    char nothing;
    while (read(fd, &nothing, 1) < 0)
        if (errno != EAGAIN)
            return -errno;
    return 0;
}
