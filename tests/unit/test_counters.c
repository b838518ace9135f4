/* Opening and reading events, against a stand-in for the kernel's perf_event_open(). */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "daemon/collect/counters.h"
#include "daemon/collect/uncore.h"
#include "lib/base/time.h"
#include "tests/unit/sysfs.h"

#define TWO_PACKAGES "pack:2 [numa] l3:2 core:2 pu:2"
#define EPOCH(machine) CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch(machine)
#define AUTO_FRAME CLEANUP(frame_freep) struct frame
#define AUTO_QUERY CLEANUP(query_freep) struct query
#define EVERY_CONFIG UINT64_MAX

DEFINE_CLEANUP(struct counters *, counters_free)

/* A descriptor is a pipe, and what read() is to give is written into its other end. */
struct opened {
    struct perf_event_attr attr;
    int cpu;
    int leader;
    int feed;
    struct event_reading total;
};

static struct {
    struct opened opened[512];
    size_t count;
    uint64_t refused_config;
    uint64_t silent_config;
    int crowded_cpu; /* where no group gets a turn */
} kernel;

static void feed(const struct opened *opened, struct event_reading reading, unsigned times) {
    while (times-- > 0)
        assert_int_equal(write(opened->feed, &reading, sizeof(reading)), sizeof(reading));
}

static int open_event(const struct perf_event_attr *attr, int cpu, int leader) {
    struct opened opened = { *attr, cpu, leader, .feed = -1 };
    int ends[2];

    if (attr->config == kernel.refused_config) {
        errno = ENOENT;
        return -1;
    }
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    opened.feed = ends[1];
    if (cpu < 0) {
        bool silent = kernel.silent_config == EVERY_CONFIG || kernel.silent_config == attr->config;
        feed(&opened, (struct event_reading){ !silent, 1, 1 }, 1);
    }
    if (leader >= 0)
        feed(&opened, (struct event_reading){ .enabled_ns = 1, .running_ns = cpu != kernel.crowded_cpu },
             100);
    if (cpu < 0 || attr->disabled) {
        close(opened.feed);
        return ends[0];
    }
    assert_true(kernel.count < ARRAY_SIZE(kernel.opened));
    kernel.opened[kernel.count++] = opened;
    return ends[0];
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): takes the place of the C library's */
long syscall(long number, ...) {
    va_list arguments;

    errno = ENOSYS;
    if (number != SYS_perf_event_open)
        return -1;
    va_start(arguments, number);
    const struct perf_event_attr *attr = va_arg(arguments, const struct perf_event_attr *);
    (void)va_arg(arguments, int);
    int cpu = va_arg(arguments, int);
    int leader = va_arg(arguments, int);
    va_end(arguments);
    return open_event(attr, cpu, leader);
}

static void forget_opened(void) {
    while (kernel.count > 0)
        close(kernel.opened[--kernel.count].feed);
}

static int reset_kernel(void **state) {
    (void)state;
    forget_opened();
    kernel.refused_config = kernel.silent_config = 0xdead;
    kernel.crowded_cpu = -1;
    return 0;
}

static const struct cpulist *cpus(const char *text) {
    static struct cpulist list;
    list = (struct cpulist){ 0 };
    assert_int_equal(cpulist_parse(&list, text), 0);
    return &list;
}

static uint64_t winner(struct sysfs *sysfs) {
    assert_int_equal(sysfs_load(sysfs, "[event mine]\nnames = absent/x/ r11 r12 r13\n", "", cpus("0-15")), 0);
    const struct event *event = sysfs_event(sysfs, "mine");
    return *event->missing.text ? 0 : event_attr(event, 0)->config;
}

static void the_first_name_that_really_counts_wins(void **state) {
    SYSFS(SYSFS_SERVER);

    (void)state;
    assert_int_equal(winner(sysfs), 0x11);
    kernel.refused_config = 0x11;
    assert_int_equal(winner(sysfs), 0x12);
    kernel.silent_config = 0x12;
    assert_int_equal(winner(sysfs), 0x13);
    kernel.silent_config = EVERY_CONFIG;
    assert_int_equal(winner(sysfs), 0);
    assert_non_null(strstr(sysfs_event(sysfs, "cycles")->missing.text, "does not count it"));
    assert_string_equal(sysfs_event(sysfs, "page-faults")->missing.text, "");
}

static void a_rare_event_is_kept_and_a_silent_default_is_not(void **state) {
    SYSFS(SYSFS_SERVER);

    (void)state;
    kernel.silent_config = PERF_COUNT_HW_CACHE_MISSES;
    assert_int_equal(sysfs_load(sysfs, "", "r3", cpus("0-15")), 0);
    assert_string_equal(sysfs_event(sysfs, "r3")->missing.text, "");
    assert_string_not_equal(sysfs_event(sysfs, "cache-misses")->missing.text, "");

    kernel.refused_config = 3;
    assert_string_equal(sysfs_load(sysfs, "", "r3", cpus("0")) < 0 ? ""
                                                                   : sysfs_event(sysfs, "r3")->missing.text,
                        "this machine's PMU has no event for r3");
}

/* The latest opening of an event on a CPU. */
static const struct opened *opened_on(int cpu, uint32_t type, uint64_t config) {
    for (size_t i = kernel.count; i-- > 0;)
        if (kernel.opened[i].cpu == cpu && kernel.opened[i].attr.type == type &&
            kernel.opened[i].attr.config == config)
            return &kernel.opened[i];
    return NULL;
}

static bool is_grouped(int cpu) {
    return opened_on(cpu, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS)->leader >= 0;
}

static struct counters *open_counters(struct sysfs *sysfs, const char *request, const char *online) {
    struct counters *counters = NULL;

    assert_int_equal(sysfs_load(sysfs, "", request, cpus(online)), 0);
    assert_int_equal(counters_new(&sysfs->list, 20, &counters), 0);
    counters_open(counters, cpus(online), -1);
    return counters;
}

static void each_kind_of_core_opens_its_own_encoding(void **state) {
    SYSFS(SYSFS_HYBRID);
    CLEANUP(counters_freep) struct counters *counters = open_counters(sysfs, "mem-stores,slots", "11-12");

    (void)state;
    assert_int_equal(counters_count(counters), 7);
    assert_int_equal(kernel.count, 7 + 6);
    assert_true(opened_on(11, 4, 0x2cd) && opened_on(11, 4, 0x400) && opened_on(12, 10, 0x6d0));
    assert_true(opened_on(12, PERF_TYPE_HARDWARE, 0xa00000001)->leader >= 0);
}

static void a_group_that_never_runs_is_split_there(void **state) {
    SYSFS(SYSFS_SERVER);

    (void)state;
    kernel.crowded_cpu = 1;
    CLEANUP(counters_freep) struct counters *counters = open_counters(sysfs, "package_energy", "0-1");
    assert_int_equal(counters_count(counters), 5);
    assert_true(is_grouped(0));
    assert_false(is_grouped(1));
    for (size_t i = 0; i < kernel.count; i++)
        assert_false(kernel.opened[i].attr.pinned);
}

static void a_group_that_stops_running_is_split_later(void **state) {
    SYSFS(SYSFS_SERVER);
    EPOCH("pu:3");
    CLEANUP(counters_freep) struct counters *counters = open_counters(sysfs, "", "0-2");
    struct cpulist split;

    (void)state;
    epoch->counter_count = counters_count(counters);
    AUTO_FRAME *frame = sample_empty_frame(epoch, 0);
    for (uint64_t cpu = 0; cpu < 3; cpu++) {
        struct work_row *row = sample_work(frame, cpu, sample_task(frame, 2, "task"), "/");
        row->run_ns = NS_PER_S;
        row->counts[0].missed_ns = row->counts[1].missed_ns = cpu == 0 ? NS_PER_S / 2 : NS_PER_S;
    }
    ((struct cpu_row *)table_at(&frame->cpus, 2))->flags = ROW_STALE;
    counters_split_stalled(counters, frame, &split);
    assert_memory_equal(&split, cpus("1"), sizeof(split));
    counters_open_cpu(counters, 1, -1);
    assert_false(is_grouped(1));
    assert_true(opened_on(1, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES)->leader >= 0);
}

/* Lets every open event of a CPU count for longer than the test takes, on the hardware for `share` of that.
 */
static void count_on(int cpu, uint64_t value, double share) {
    for (struct opened *opened = kernel.opened; opened < kernel.opened + kernel.count; opened++) {
        if (opened->cpu != cpu)
            continue;
        opened->total.value += value;
        opened->total.enabled_ns += 100 * NS_PER_S;
        opened->total.running_ns += (uint64_t)(share * 100 * NS_PER_S);
        feed(opened, opened->total, 1);
    }
}

struct rig {
    struct epoch *epoch;
    struct uncore *uncore;
    struct frame *frame;
    const char *metric;
};

static void rig_release(struct rig *rig) {
    frame_free(rig->frame);
    uncore_free(rig->uncore);
    epoch_free(rig->epoch);
}

/* Afterwards, only what is still open is left in `kernel`. */
static void collect(struct rig *rig, const char *online) {
    size_t before = kernel.count;

    frame_free(rig->frame);
    rig->frame = sample_empty_frame(rig->epoch, 0);
    assert_int_equal(uncore_collect(rig->uncore, rig->epoch->topology, cpus(online), rig->frame), 0);
    for (size_t i = 0; kernel.count > before && i < before; i++)
        kernel.opened[i].cpu = -1;
}

static struct rig rig_start(struct sysfs *sysfs, const char *topology, const char *metric) {
    struct rig rig = { sample_epoch(topology), .metric = metric };

    assert_int_equal(sysfs_load(sysfs, "", metric, cpus("0-15")), 0);
    assert_int_equal(event_add_series(sysfs_event(sysfs, metric), NULL, rig.epoch), 0);
    assert_int_equal(uncore_new(&sysfs->list, &rig.uncore), 0);
    collect(&rig, "0-15");
    return rig;
}

static void assert_reads(const struct rig *rig, const char *by, const char *key, double number,
                         enum quality quality) {
    AUTO_QUERY *query = sample_query(rig->epoch, rig->frame, by, NULL);
    struct value value = sample_value(rig->epoch, query, sample_group(query, key), rig->metric);

    assert_int_equal(value.quality, quality);
    if (value_present(value))
        assert_near(value.number, number);
}

static void instances_add_up_in_their_package(void **state) {
    SYSFS(SYSFS_SERVER);
    CLEANUP(rig_release) struct rig rig = rig_start(sysfs, TWO_PACKAGES, "memory_read_bytes");

    (void)state;
    assert_int_equal(kernel.count, 4);
    count_on(0, 1000, 1);
    count_on(8, 50, 0.25);
    collect(&rig, "0-15");
    sample_work(rig.frame, 0, sample_task(rig.frame, 2, "task"), "/")->run_ns = 1;
    assert_reads(&rig, "package", "0", 2 * 1000 * 64, QUALITY_EXACT);
    assert_reads(&rig, "package", "1", 2 * 200 * 64, QUALITY_SCALED);
    assert_reads(&rig, "machine", "0", 2 * 1200 * 64, QUALITY_SCALED);
    assert_reads(&rig, "core", "0", 0, QUALITY_UNDEFINED);
    assert_reads(&rig, "thread", "2", 0, QUALITY_UNDEFINED);
    assert_int_equal(kernel.count, 4);
}

static void the_cpumask_tells_the_level(void **state) {
    static const char *const cases[][2] = {
        { "0,8", "package" }, { "1,4,8,12", "die" }, { "0,2,4,6,8,10,12,14", "l3" }, { "0", "machine" }
    };
    SYSFS(SYSFS_SERVER);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        sysfs_write(sysfs, "power/cpumask", cases[i][0]);
        forget_opened();
        CLEANUP(rig_release)
        struct rig rig = rig_start(sysfs, "pack:2 die:2 l3:2 core:1 pu:2", "package_energy");
        for (int cpu = 0; cpu < 16; cpu++)
            count_on(cpu, UINT64_C(3) << 32, 1);
        collect(&rig, "0-15");
        const struct reading_row *row = table_first(&rig.frame->readings);
        assert_string_equal(frame_name(rig.frame, row->level), cases[i][1]);
        assert_reads(&rig, cases[i][1], "0", 3, QUALITY_EXACT);
    }
}

static void readings_outlive_the_hotplug_of_their_cpu(void **state) {
    const uint64_t joule = UINT64_C(1) << 32;
    SYSFS(SYSFS_SERVER);
    CLEANUP(rig_release) struct rig rig = rig_start(sysfs, TWO_PACKAGES, "package_energy");

    (void)state;
    count_on(0, joule, 1);
    count_on(8, 70 * joule, 1);
    sysfs_write(sysfs, "power/cpumask", "0,9");
    collect(&rig, "0-7,9-15");
    assert_reads(&rig, "package", "1", 70, QUALITY_EXACT);

    count_on(0, joule, 1);
    count_on(9, 5 * joule, 1);
    sysfs_write(sysfs, "power/cpumask", "0");
    collect(&rig, "0-7");
    assert_reads(&rig, "package", "1", 5, QUALITY_EXACT);

    count_on(0, joule, 1);
    sysfs_write(sysfs, "power/cpumask", "0,8");
    collect(&rig, "0-15");
    assert_reads(&rig, "package", "1", 0, QUALITY_NOT_COUNTED);
    assert_reads(&rig, "machine", "0", 1, QUALITY_ESTIMATED);

    /* Off and on again between two frames: the event stands still, and the list of CPUs is the same. */
    count_on(0, joule, 1);
    feed(opened_on(8, 30, 2), (struct event_reading){ 0 }, 1);
    collect(&rig, "0-15");
    assert_reads(&rig, "package", "1", 0, QUALITY_NOT_COUNTED);

    count_on(0, joule, 1);
    count_on(8, 6 * joule, 1);
    collect(&rig, "0-15");
    assert_reads(&rig, "machine", "0", 7, QUALITY_EXACT);
}

/* Six cores of two threads on CPUs 0-11, and eight small ones on 12-19, which here lack the first event. */
static void counts_are_told_apart_by_kind_of_core(void **state) {
    const char *shared = getenv("TOPOTOP_SHARED");
    char path[PATH_MAX];

    (void)state;
    (void)snprintf(path, sizeof(path), "%s/topologies/20em64t-hybrid-1p6c2t+2ca4co1t.xml",
                   shared ? shared : SOURCE_DIR "/../shared");
    if (access(path, R_OK) < 0) {
        print_message("no %s\n", path);
        skip();
    }
    CLEANUP(rig_release) struct rig rig = { sample_epoch(path), .metric = "instructions" };
    rig.frame = sample_empty_frame(rig.epoch, 0);
    for (uint64_t cpu = 0; cpu < 20; cpu++) {
        struct work_row *row = sample_work(rig.frame, cpu, sample_task(rig.frame, 2, "task"), "/");
        row->run_ns = NS_PER_S;
        row->counts[0] = cpu < 12 ? (struct count){ .value = 10 } : (struct count){ .missed_ns = NS_PER_S };
        row->counts[1].value = cpu < 12 ? 100 : 1;
        row->unscaled = cpu >= 12;
    }
    assert_reads(&rig, "kind", "0", 8, QUALITY_EXACT);
    assert_reads(&rig, "kind", "1", 1200, QUALITY_EXACT);
    rig.metric = "cycles";
    assert_reads(&rig, "kind", "0", 0, QUALITY_NOT_COUNTED);
    assert_reads(&rig, "kind", "1", 120, QUALITY_EXACT);
    assert_reads(&rig, "machine", "0", 120, QUALITY_ESTIMATED);
}

#define TEST(test) cmocka_unit_test_setup(test, reset_kernel)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_first_name_that_really_counts_wins),
        TEST(a_rare_event_is_kept_and_a_silent_default_is_not),
        TEST(each_kind_of_core_opens_its_own_encoding),
        TEST(a_group_that_never_runs_is_split_there),
        TEST(a_group_that_stops_running_is_split_later),
        TEST(instances_add_up_in_their_package),
        TEST(the_cpumask_tells_the_level),
        TEST(readings_outlive_the_hotplug_of_their_cpu),
        TEST(counts_are_told_apart_by_kind_of_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
