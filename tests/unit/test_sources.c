/* The ledger with a made-up clock, and the built-in sources on made-up /proc and /sys trees. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/sources/ledger.h"
#include "daemon/sources/sources.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

static struct {
    char root[32];
    struct config *config;
    struct plugins *plugins;
    struct epoch *epoch;
    struct sources *sources;
    struct frame *frame;
    struct cpulist online;
    struct reason why;
    struct ledger ledger;
} t;

static int set_up(void **state) {
    (void)state;
    memset(&t, 0, sizeof(t));
    strcpy(t.root, "/tmp/topotop-XXXXXX");
    t.ledger.last = sample_empty();
    return mkdtemp(t.root) ? 0 : -1;
}

static void stop(void) {
    sources_free(TAKE(t.sources));
    frame_free(TAKE(t.frame));
    epoch_free(TAKE(t.epoch));
    plugins_free(TAKE(t.plugins));
    config_free(TAKE(t.config));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    stop();
    sample_release(&t.ledger.last);
    return nftw(t.root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void enter(enum topotop_kind kind, double value, uint64_t at_ms) {
    struct sample sample = sample_empty();
    assert_int_equal(sample_add(&sample, 0, kind, 0, NULL, value), 0);
    ledger_enter(&t.ledger, &sample, at_ms * NS_PER_MS);
    sample_release(&sample);
}

static struct reading_row close_frame(uint64_t at_ms, bool on_time) {
    struct closing closing = { t.ledger.frame_end_ns, at_ms * NS_PER_MS, on_time, false };
    struct reading_row row = { 0 };
    ledger_read(&t.ledger, table_first(&t.ledger.last.tracks), 0.01, closing, &row);
    ledger_next_frame(&t.ledger, closing);
    return row;
}

static struct reading_row count_to(double value, uint64_t at_ms) {
    enter(TOPOTOP_COUNTER, value, at_ms);
    return close_frame(at_ms, true);
}

static void assert_row(struct reading_row row, double sum, uint64_t flags) {
    assert_true(row.covered_ns > 0);
    assert_near(row.sum, sum);
    assert_int_equal(row.flags, flags);
}

static void counters_make_no_spike(void **state) {
    (void)state;
    assert_int_equal(count_to(1e9, 1000).covered_ns, 0);
    assert_row(count_to(1e9 + 10, 2000), 10, 0);
    assert_int_equal(count_to(3, 3000).covered_ns, 0);
    assert_row(count_to(8, 4000), 5, 0);
    /* Two frames pass without a sample; what comes then is spread over all three. */
    assert_row(close_frame(5000, false), 5, ROW_ESTIMATED);
    assert_row(close_frame(6000, false), 5, ROW_ESTIMATED);
    assert_row(count_to(38, 7000), 10, ROW_ESTIMATED);
    assert_row(count_to(40, 8000), 2, 0);
}

static void short_and_skewed_spans_are_marked(void **state) {
    (void)state;
    count_to(0, 1000);
    assert_row(count_to(1, 1200), 1, 0);
    assert_row(count_to(2, 1250), 1, ROW_ESTIMATED);
    enter(TOPOTOP_COUNTER, 5, 1470);
    assert_row(close_frame(1450, true), 3, ROW_ESTIMATED);
}

static void gauges_are_weighted_by_time(void **state) {
    (void)state;
    enter(TOPOTOP_GAUGE, 100, 1000);
    close_frame(1000, true);
    enter(TOPOTOP_GAUGE, -4, 1250);
    enter(TOPOTOP_GAUGE, -8, 2000);
    struct reading_row row = close_frame(2000, false);
    assert_row(row, -7, 0);
    assert_near(row.max, -4);
    assert_row(close_frame(4000, false), -16, 0);
}

PRINTF_LIKE(2, 3) static void put(const char *text, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;

    size_t length = (size_t)snprintf(path, sizeof(path), "%s/", t.root);
    va_start(arguments, path_format);
    vsnprintf(path + length, sizeof(path) - length, path_format, arguments);
    va_end(arguments);
    for (char *slash = path + length; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0);
}

/* Two packages, each a node, of two cores of two CPUs. */
static void configure(const char *text) {
    stop();
    assert_int_equal(config_new(&t.config, &t.why), 0);
    assert_int_equal(config_read_text(t.config, "test.conf", text, strlen(text), &t.why), 0);
    assert_int_equal(plugins_load(t.config, &t.plugins, &t.why), 0);
    t.epoch = sample_epoch("pack:2 [numa] core:2 pu:2");
    t.epoch->interval_ns = NS_PER_S;
    assert_int_equal(cpulist_parse(&t.online, "0-7"), 0);
}

static void collect(void) {
    frame_free(t.frame);
    t.frame = sample_empty_frame(t.epoch, 1);
    assert_int_equal(sources_collect(t.sources, &t.online, t.frame), 0);
}

/* The section's last value is completed with the tree's path and `ending`. */
static void start(const char *section, const char *ending) {
    char text[512];
    char sysfs[64];

    snprintf(text, sizeof(text), "%s%s%s\n", section, t.root, ending);
    snprintf(sysfs, sizeof(sysfs), "%s/sys", t.root);
    configure(text);
    assert_int_equal(sources_new(t.config, t.plugins, t.epoch, sysfs, false, &t.sources, &t.why), 0);
}

static struct value value_of(const char *metric, const char *by, const char *key) {
    struct query *query = sample_query(t.epoch, t.frame, by, NULL);
    struct value value = sample_value(t.epoch, query, sample_group(query, key), metric);
    query_free(query);
    return value;
}

/* A busy machine can make any one sample late. */
#define COLLECT_UNTIL(condition)                                                                             \
    for (int tries = 0; collect(), !(condition); usleep(1000))                                               \
    assert_true(++tries < 20000)

static bool reads(const char *metric, const char *by, const char *key, double number) {
    struct value value = value_of(metric, by, key);
    return value.quality < QUALITY_STALE && value.number > number - 1e-3 && value.number < number + 1e-3;
}

static void memory_is_per_node(void **state) {
    (void)state;
    put("Node 0 MemTotal:  1000 kB\nNode 0 MemFree:  10 kB\n", "sys/devices/system/node/node0/meminfo");
    put("Node 1 MemTotal:  3000 kB\nNode 1 FilePages: 7 kB\n", "sys/devices/system/node/node1/meminfo");
    start("[source memory]\nroot = ", "");
    COLLECT_UNTIL(reads("mem_total_bytes", "machine", "0", 4000 * 1024));
    assert_true(reads("mem_file_bytes", "numa", "1", 7 * 1024));
    assert_int_equal(value_of("mem_free_bytes", "numa", "1").quality, QUALITY_NOT_COUNTED);
    assert_int_equal(value_of("mem_free_bytes", "machine", "0").quality, QUALITY_ESTIMATED);
    assert_int_equal(value_of("mem_free_bytes", "core", "0").quality, QUALITY_UNDEFINED);
}

static void interrupt_times_come_from_their_columns(void **state) {
    char text[256];

    (void)state;
    start("[source interrupts]\nroot = ", "");
    for (int i = 1; i == 1 || !reads("steal_s", "pu", "5", 0.03); i++) {
        assert_true(i < 1000);
        snprintf(text, sizeof(text),
                 "cpu  9 9 9 9 9 9 9 9\ncpu5 9 9 9 9 9 %d %d %d 0 0\ncpu77 1 1 1 1 1 1 1 1\nintr 1\n", i,
                 2 * i, 3 * i);
        put(text, "proc/stat");
        collect();
    }
    assert_true(reads("irq_s", "pu", "5", 0.01) && reads("softirq_s", "pu", "5", 0.02));
    assert_int_equal(value_of("irq_s", "pu", "4").quality, QUALITY_NOT_COUNTED);
}

static void frequency_leaves_isolated_cpus_alone(void **state) {
    (void)state;
    for (int cpu = 0; cpu < 8; cpu++)
        put(cpu % 2 ? "3000000\n" : "1000000\n", "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
            cpu);
    put("2\n", "sys/devices/system/cpu/isolated");
    put("7\n", "sys/devices/system/cpu/nohz_full");
    start("[source frequency]\nroot = ", "");
    COLLECT_UNTIL(reads("freq_hz", "core", "0", 2e9));
    assert_int_equal(value_of("freq_hz", "pu", "2").quality, QUALITY_NOT_COUNTED);
    assert_int_equal(value_of("freq_hz", "pu", "7").quality, QUALITY_NOT_COUNTED);

    /* An offline CPU leaves no hole in its core. */
    cpulist_remove(&t.online, 2);
    COLLECT_UNTIL(reads("freq_hz", "core", "1", 3e9));
    assert_int_equal(value_of("freq_hz", "core", "1").quality, QUALITY_EXACT);
}

static void put_coretemp(int package, int number, const char *label, const char *value) {
    put(label, "sys/devices/platform/coretemp.%d/hwmon/hwmon%d/temp%d_label", package, 4 - package, number);
    put(value, "sys/devices/platform/coretemp.%d/hwmon/hwmon%d/temp%d_input", package, 4 - package, number);
}

static void intel_temperatures_find_their_cores(void **state) {
    (void)state;
    for (int cpu = 0; cpu < 8; cpu++)
        put(cpu < 4 ? "0\n" : "1\n", "sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
    put("3-4\n", "sys/devices/system/cpu/nohz_full");
    put_coretemp(0, 1, "Package id 0\n", "61000\n");
    put_coretemp(0, 2, "Core 0\n", "55500\n");
    put_coretemp(0, 3, "Core 1\n", "99000\n");
    put_coretemp(1, 1, "Package id 1\n", "99000\n");
    put_coretemp(1, 2, "Core 0\n", "99000\n"); /* which this package does not have */
    put_coretemp(1, 3, "Core 3\n", "42000\n");
    start("[source temperature]\nroot = ", "");
    COLLECT_UNTIL(reads("package_temp_c", "package", "0", 61));
    assert_true(reads("core_temp_c", "core", "3", 42) && reads("core_temp_c", "machine", "0", 55.5));
    assert_int_equal(value_of("core_temp_c", "core", "1").quality, QUALITY_NOT_COUNTED);
    assert_int_equal(value_of("package_temp_c", "package", "1").quality, QUALITY_NOT_COUNTED);
}

static void amd_temperatures_find_their_packages(void **state) {
    static const char *const values[] = { "50000", "40000", "60000", "70000" };

    (void)state;
    for (int i = 0; i < 4; i++)
        put(values[i], "sys/bus/pci/drivers/k10temp/0000:00:%x.3/hwmon/hwmon%d/temp1_input", 0x18 + i, 9 - i);
    start("[source temperature]\nroot = ", "");
    COLLECT_UNTIL(reads("package_temp_c", "package", "0", 50));
    assert_true(reads("package_temp_c", "package", "1", 70));
    assert_int_equal(value_of("core_temp_c", "core", "0").quality, QUALITY_UNSUPPORTED);
}

static void what_the_machine_lacks_is_unsupported(void **state) {
    (void)state;
    start("[source memory]\nenabled = No\n[source l3_thing]\ntype = file\non = L3\npath = /x{cpu}\n"
          "[source pressure]\nroot = ",
          "");
    uint64_t id = t.epoch->id;
    COLLECT_UNTIL(strstr(epoch_find_series(t.epoch, "pressure_io_s")->missing, "CONFIG_PSI"));
    assert_true(t.epoch->id > id && t.frame->epoch == t.epoch->id);
    assert_string_equal(epoch_find_series(t.epoch, "pressure_io_s")->source, "pressure");
    assert_string_equal(epoch_find_series(t.epoch, "numa_hits")->missing, "[source memory] is turned off");
    assert_string_equal(epoch_find_series(t.epoch, "numa_hits")->source, "");
    assert_string_equal(epoch_find_series(t.epoch, "l3_thing")->missing, "this machine has no l3");
}

static void a_file_for_each_object(void **state) {
    (void)state;
    put("\xef\xbb\xbf"
        "heat 1500\r\n",
        "0-0");
    put("preheat 1\nheater 2\nheat:\t-2.5e3 mC\n", "1-2");
    put("heat 1,5\n", "2-4");
    start("[source heat]\ntype = File\non = Core\nacross = MAX\nfield = heat\nscale = 0.001\npath = ",
          "/{number}-{CPU}");
    COLLECT_UNTIL(reads("heat", "package", "0", 1.5));
    assert_true(reads("heat", "core", "1", -2.5));
    assert_int_equal(value_of("heat", "package", "1").quality, QUALITY_NOT_COUNTED);

    /* A new topology brings new objects. */
    topology_free(t.epoch->topology);
    assert_int_equal(topology_load_description("pack:1 core:8 pu:1", &t.epoch->topology), 0);
    t.epoch->id++;
    put("heat 9000", "7-7");
    COLLECT_UNTIL(reads("heat", "core", "7", 9));
}

static void mistakes_name_their_line(void **state) {
    static const char *const cases[][2] = {
        { "[source memry]",
          "test.conf:1: unknown type of source 'memry', and no 'type =' names another; nearest: memory" },
        { "[source x]\ntype = fil", "test.conf:2: unknown type of source 'fil'; nearest: file" },
        { "[source memory]\n\nperoid = 1s",
          "test.conf:3: unknown key 'peroid' in [source memory]; nearest: period" },
        { "[source memory]\nperiod = 1ms", "test.conf:2: period takes" },
        { "[source memory]\nenabled = maybe", "test.conf:2: enabled takes" },
        { "[source again]\ntype = memory",
          "test.conf:1: [source again]: there already is a metric 'mem_total_bytes'" },
        { "[source run_s]\ntype = file\npath = /x",
          "test.conf:1: [source run_s]: there already is a metric" },
        { "[source 1x]\ntype = file\npath = /x", "test.conf:1: [source 1x]: '1x' is no name" },
        { "[source x]\ntype = file", "test.conf:1: [source x]: it needs a path" },
        { "[source x]\ntype = file\non = cor\npath = /x",
          "test.conf:3: [source x]: unknown level 'cor'; nearest: core" },
        { "[source x]\ntype = file\non = core\npath = /x",
          "test.conf:4: [source x]: the path needs {number}" },
        { "[source x]\ntype = file\npath = /{id}", "test.conf:3: [source x]: a path has" },
        { "[source x]\ntype = file\npath = /x\nscale = 0,5", "test.conf:4: [source x]: scale takes" },
        { "[source x]\ntype = file\npath = /x\nkind = delta",
          "test.conf:4: [source x]: kind takes gauge or counter" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        configure(cases[i][0]);
        topology_free(TAKE(t.epoch->topology));
        assert_int_equal(sources_describe(t.config, t.plugins, t.epoch, &t.why), -EINVAL);
        t.why.text[strlen(cases[i][1])] = '\0';
        assert_string_equal(t.why.text, cases[i][1]);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(counters_make_no_spike),
        TEST(short_and_skewed_spans_are_marked),
        TEST(gauges_are_weighted_by_time),
        TEST(memory_is_per_node),
        TEST(interrupt_times_come_from_their_columns),
        TEST(frequency_leaves_isolated_cpus_alone),
        TEST(intel_temperatures_find_their_cores),
        TEST(amd_temperatures_find_their_packages),
        TEST(what_the_machine_lacks_is_unsupported),
        TEST(a_file_for_each_object),
        TEST(mistakes_name_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
