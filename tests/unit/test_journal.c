/* The changes, conditions and findings that made-up frames show, as the JSON lines that they become. */
#include <jansson.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/serve/journal.h"
#include "daemon/serve/journal_changes.h"
#include "daemon/serve/journal_log.h"
#include "daemon/serve/prometheus/findings.h"
#include "lib/base/time.h"
#include "tests/unit/sample.h"

static int log_fd = -1;
static off_t log_read;
static struct epoch *epoch;
static uint64_t sequence;

static int open_log(void **state) {
    (void)state;
    epoch = sample_epoch("pack:1 core:2 pu:2");
    epoch->id = 1;
    epoch->collector = COLLECTOR_BPF;
    log_fd = memfd_create("log", MFD_CLOEXEC);
    return journal_direct((struct journal_output){ JOURNAL_TO_FILE, dup(log_fd) }, 1000);
}

static int close_log(void **state) {
    (void)state;
    epoch_free(epoch);
    return close(log_fd);
}

/* Compares the entries since the last call, each as its state and one more field. */
static void assert_logged(const char *field, const char *expected) {
    static char text[1 << 16];
    char found[1024] = "";
    char *rest = text;

    journal_writer_drain(60 * NS_PER_S);
    ssize_t size = pread(log_fd, text, sizeof(text) - 1, log_read);
    assert_true(size >= 0);
    log_read += size;
    text[size] = '\0';
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        json_auto_t *entry = json_loads(line, 0, NULL);
        const json_t *json = json_object_get(entry, field);
        char value[64];
        if (json_is_number(json))
            (void)snprintf(value, sizeof(value), "%.9g", json_number_value(json));
        else
            (void)snprintf(value, sizeof(value), "%s", json ? json_string_value(json) : "-");
        const char *state = json_string_value(json_object_get(entry, "TOPOTOP_STATE"));
        size_t used = strlen(found);
        (void)snprintf(found + used, sizeof(found) - used, "%s %s;", state ? state : "-", value);
    }
    assert_string_equal(found, expected);
}

struct mishap {
    size_t cpus_offline;
    uint64_t merged_rows;
    bool cycles_stalled;
};

static void show(struct changes *changes, unsigned frames, struct mishap mishap) {
    for (unsigned i = 0; i < frames; i++) {
        CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, sequence++);
        struct work_row *row = sample_work(frame, 0, sample_task(frame, 7, "task"), "/a");

        row->run_ns = NS_PER_MS;
        row->counts[0].missed_ns = mishap.cycles_stalled ? row->run_ns : row->run_ns / 2;
        frame->health[HEALTH_MERGED_ROWS] = mishap.merged_rows;
        table_truncate(&frame->cpus, frame->cpus.count - mishap.cpus_offline);
        changes_follow(changes, epoch, frame);
    }
}

static void test_cpus_go_and_come(void **state) {
    struct changes changes = { 0 };

    (void)state;
    show(&changes, 2, (struct mishap){ 0 });
    show(&changes, 3, (struct mishap){ .cpus_offline = 2 });
    show(&changes, 3, (struct mishap){ .cpus_offline = 1 });
    assert_logged("TOPOTOP_PU", "begin 2;begin 3;end 2;");
}

static void test_a_table_that_fills_now_and_then_is_one_trouble(void **state) {
    struct changes changes = { 0 };

    (void)state;
    for (unsigned i = 0; i < 3; i++) {
        show(&changes, 1, (struct mishap){ .merged_rows = 10 });
        show(&changes, CHANGES_CALM_FRAMES - 1, (struct mishap){ 0 });
    }
    assert_logged("TOPOTOP_COUNT", "begin 10;");
    show(&changes, 5, (struct mishap){ 0 });
    assert_logged("TOPOTOP_COUNT", "end 30;");
}

static void test_a_counter_fails_only_by_missing_frames_in_a_row(void **state) {
    struct changes changes = { 0 };

    (void)state;
    for (unsigned i = 0; i < 3; i++) {
        show(&changes, 4, (struct mishap){ .cycles_stalled = true });
        show(&changes, 1, (struct mishap){ 0 });
    }
    assert_logged("TOPOTOP_SUBJECT", "");
    show(&changes, 20, (struct mishap){ .cycles_stalled = true });
    show(&changes, CHANGES_CALM_FRAMES, (struct mishap){ 0 });
    assert_logged("TOPOTOP_SUBJECT", "begin cycles;end cycles;");
}

static struct metric_log *new_log(const char *section) {
    CLEANUP(config_freep) struct config *config = NULL;
    struct metric_log *log = NULL;
    struct reason why;

    assert_int_equal(config_new(&config, &why), 0);
    assert_true(config_read_text(config, "test", section, strlen(section), &why) >= 0);
    assert_int_equal(
        metric_log_new(config_find(config, SECTION_LOG, "a"), sample_shipped_monitors(), &log, &why), 0);
    return log;
}

/* Each digit is a second, and the tenths of it that /a runs; at a 0 it has no row. /b always runs a little.
 */
static void run_log(const char *section, const char *tenths) {
    CLEANUP(metric_log_freep) struct metric_log *log = new_log(section);
    const struct monitors *monitors = sample_shipped_monitors();

    for (; *tenths; tenths++) {
        CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, sequence++);

        sample_work(frame, 1, sample_task(frame, 8, "small"), "/b")->run_ns = NS_PER_MS;
        if (*tenths != '0')
            sample_work(frame, 0, sample_task(frame, 7, "task"), "/a")->run_ns =
                (uint64_t)(*tenths - '0') * NS_PER_S / 10;
        metric_log_take(log, monitors, epoch, frame);
    }
}

static void test_a_condition_must_last_to_begin_and_to_end(void **state) {
    static const char section[] = "[log a]\nwhen = run_s > 500ms\nby = cgroup\nevery = 1s\nfor = 3s\n";

    (void)state;
    run_log(section, "9919919");
    assert_logged("TOPOTOP_CGROUP", "");
    run_log(section, "19991191111");
    assert_logged("TOPOTOP_DURATION", "begin -;end 6;");
    run_log(section, "999000999");
    assert_logged("TOPOTOP_REASON", "begin -;end gone;begin -;end unwatched;");
}

static void test_periods_add_frames_up_and_top_says_what_it_leaves_out(void **state) {
    static const char section[] = "[log a]\nmetrics = run_s\nby = cgroup\nevery = 4s\ntop = 1\n";

    (void)state;
    run_log(section, "551234555599");
    assert_logged("TOPOTOP_VALUE_RUN_S", "- 1;- 1;- 2;");
    run_log(section, "55");
    assert_logged("TOPOTOP_LEFT_OUT", "- 1;");
}

/* The log merges only what its metrics need, so it is held against a query of the whole frames. */
static void test_a_period_has_the_values_of_its_merged_frames(void **state) {
    const struct monitors *monitors = sample_shipped_monitors();
    const struct filter everything = filter_empty();
    uint64_t seed = 7;

    (void)state;
    for (size_t i = 0; i < metric_count(epoch); i++) {
        CLEANUP(frame_freep) struct frame *whole = NULL;
        const struct metric metric = metric_at(epoch, i);
        const char *name = metric.name;
        char section[128];
        char expected[64] = "- -;";
        char field[JOURNAL_NAME_MAX + 1];

        (void)snprintf(section, sizeof(section), "[log a]\nmetrics = %s\nevery = 2s\n", name);
        CLEANUP(metric_log_freep) struct metric_log *log = new_log(section);
        assert_int_equal(frame_new(&whole), 0);
        for (unsigned n = 0; n < 2; n++) {
            CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, sequence++, &seed);
            assert_int_equal(frame_merge(whole, frame), 0);
            metric_log_take(log, monitors, epoch, frame);
        }
        CLEANUP(query_freep) struct query *query = sample_query(epoch, whole, "machine", NULL);
        metric_prepare(&metric, query);
        assert_int_equal(query_run(query, epoch, whole, &everything), 0);
        struct value value = sample_value(epoch, query, 0, name);
        if (value_present(value))
            (void)snprintf(expected, sizeof(expected), "- %.9g;", value.number);
        (void)snprintf(section, sizeof(section), "VALUE_%s", name);
        assert_true(journal_field_name(section, field));
        assert_logged(field, expected);
    }
}

#define BUSY_RULE "[rule busy]\non = cgroup\nwhen = run_s > 0.01\nlost = run_s\nmessage = {subject} is busy\n"

/* As in the daemon, the settings before are dropped once the sink has been offered the next. */
static struct {
    struct sink *sink;
    struct settings *settings;
    struct registry registry;
} watch;

static void configure(const char *text) {
    struct settings *next = calloc(1, sizeof(*next));
    struct reason why;

    assert_int_equal(config_new(&next->config, &why), 0);
    assert_true(config_read_text(next->config, "test", text, strlen(text), &why) >= 0);
    assert_int_equal(rules_new(next->config, NULL, &next->rules, &why), 0);
    if (!watch.sink)
        watch.registry = registry_empty(1000);
    assert_int_equal(watch.sink ? watch.sink->follow(watch.sink, next, NULL, &why)
                                : findings_sink.open(next, NULL, &watch.sink, &why),
                     1);
    settings_drop(watch.settings);
    watch.settings = next;
}

static int stop_watching(void **state) {
    (void)state;
    watch.sink->free(watch.sink);
    settings_drop(watch.settings);
    registry_release(&watch.registry);
    memset(&watch, 0, sizeof(watch));
    journal_writer_drain(60 * NS_PER_S);
    log_read = lseek(log_fd, 0, SEEK_END);
    return 0;
}

/* In each second, the cgroup /N runs for 20 + N ms. */
static void run_cgroups(unsigned seconds, unsigned cgroups) {
    for (unsigned i = 0; i < seconds; i++) {
        CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, sequence++);
        char path[16];

        for (unsigned n = 0; n < cgroups; n++) {
            (void)snprintf(path, sizeof(path), "/%u", n);
            sample_work(frame, n % 4, sample_task(frame, 7 + n, "task"), path)->run_ns = (20 + n) * NS_PER_MS;
        }
        watch.sink->take(watch.sink, epoch, frame);
        registry_begin_round(&watch.registry, frame->end_ns);
        if (findings_now())
            assert_int_equal(
                exported_findings_add(&watch.registry, findings_now(), epoch, &(struct cgroup_scope){ 0 }),
                0);
    }
}

static unsigned count_exported(const char *start) {
    AUTO_FREE char *page = NULL;
    size_t size = 0;
    unsigned count = 0;

    FILE *out = open_memstream(&page, &size);
    registry_write(&watch.registry, out);
    assert_int_equal(fclose(out), 0);
    for (const char *at = page; (at = strstr(at, start)); at++)
        count++;
    return count;
}

static void test_a_finding_outlasts_reloads_that_leave_the_rules_alone(void **state) {
    (void)state;
    configure(BUSY_RULE);
    run_cgroups(3, 1);
    assert_logged("TOPOTOP_CGROUP", "begin /0;");
    configure("[findings]\nenabled = no\n");
    configure(BUSY_RULE "[journal]\nrate = 5\n");
    epoch->id++;
    run_cgroups(2, 1);
    assert_int_equal(count_exported("topotop_findings_active{rule=\"busy\"} 1\n"), 1);
    run_cgroups(10, 0);
    assert_logged("TOPOTOP_LOST_S", "end 0.1;");
    assert_int_equal(count_exported("topotop_findings_active{rule=\"busy\"} 0\n"), 1);
    assert_int_equal(count_exported("topotop_findings_total{rule=\"busy\"} 1\n"), 1);
    assert_int_equal(count_exported("topotop_findings_lost_seconds_total{rule=\"busy\"} 0.1\n"), 1);
    assert_int_equal(count_exported("topotop_finding_severity_ratio{"), 0);
}

static void test_other_rules_or_none_end_a_finding_as_unwatched(void **state) {
    (void)state;
    configure(BUSY_RULE);
    run_cgroups(2, 1);
    configure(BUSY_RULE "severity = 0.5\n");
    run_cgroups(3, 1);
    assert_logged("TOPOTOP_REASON", "begin -;end unwatched;begin -;");
    assert_int_equal(count_exported("topotop_finding_severity_ratio{rule=\"busy\",cgroup=\"/0\"} 0.5\n"), 1);
    assert_int_equal(count_exported("topotop_findings_lost_seconds_total{rule=\"busy\"} 0.1\n"), 1);
    configure(BUSY_RULE "severity = 0.5\n[Findings]\r\nEnabled = No\r\n");
    run_cgroups(2, 1);
    assert_logged("TOPOTOP_DURATION", "end 3;");
    assert_int_equal(count_exported("topotop_finding"), 0);
}

static void test_only_the_costliest_are_exported_and_no_zero_is_made_up(void **state) {
    (void)state;
    configure(BUSY_RULE);
    run_cgroups(2, 50);
    assert_int_equal(count_exported("topotop_findings_active{rule=\"busy\"} 50\n"), 1);
    assert_int_equal(count_exported("topotop_finding_severity_ratio{"), EXPORTED_FINDINGS_MAX);
    assert_int_equal(count_exported("cgroup=\"/18\""), 1);
    assert_int_equal(count_exported("cgroup=\"/17\""), 0);
    assert_int_equal(count_exported("{rule=\"steal\"}"), 0);
    assert_int_equal(count_exported("topotop_rule_unchecked_info{rule=\"steal\",reason="), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpus_go_and_come),
        cmocka_unit_test(test_a_table_that_fills_now_and_then_is_one_trouble),
        cmocka_unit_test(test_a_counter_fails_only_by_missing_frames_in_a_row),
        cmocka_unit_test(test_a_condition_must_last_to_begin_and_to_end),
        cmocka_unit_test(test_periods_add_frames_up_and_top_says_what_it_leaves_out),
        cmocka_unit_test(test_a_period_has_the_values_of_its_merged_frames),
        cmocka_unit_test_teardown(test_a_finding_outlasts_reloads_that_leave_the_rules_alone, stop_watching),
        cmocka_unit_test_teardown(test_other_rules_or_none_end_a_finding_as_unwatched, stop_watching),
        cmocka_unit_test_teardown(test_only_the_costliest_are_exported_and_no_zero_is_made_up, stop_watching),
    };
    return cmocka_run_group_tests(tests, open_log, close_log);
}
