#include "tests/unit/sample.h"

#include <math.h>
#include <string.h>

#include "daemon/serve/prometheus/monitors.h"
#include "daemon/serve/prometheus/totals.h"
#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "tests/simulate/simulator.h"

struct fixture {
    struct registry registry;
    struct exported_totals *totals;
    char *page;
};

static void start(struct fixture *f, size_t cap) {
    *f = (struct fixture){ .registry = registry_empty(cap) };
    assert_int_equal(exported_totals_new(&f->registry, HWLOC_OBJ_NUMANODE, &f->totals), 0);
}

static void finish(struct fixture *f) {
    exported_totals_free(f->totals);
    registry_release(&f->registry);
    free(f->page);
}

static const char *page(struct fixture *f) {
    size_t size = 0;

    free(f->page);
    FILE *out = open_memstream(&f->page, &size);
    registry_write(&f->registry, out);
    assert_int_equal(fclose(out), 0);
    return f->page;
}

static void add(struct fixture *f, const struct epoch *epoch, const struct frame *frame) {
    registry_begin_round(&f->registry, frame->end_ns);
    assert_int_equal(exported_totals_add(f->totals, epoch, frame), 0);
}

/* Over the lines that start with `start`. NAN when there is none. */
static double sum(struct fixture *f, const char *start) {
    double total = NAN;

    for (const char *line = page(f); *line; line = strchr(line, '\n') + 1)
        if (strncmp(line, start, strlen(start)) == 0)
            total = (isnan(total) ? 0 : total) + strtod(memrchr(line, ' ', strcspn(line, "\n")), NULL);
    return total;
}

static void totals_survive_every_cap(void **state) {
    static const size_t caps[] = { 0, 1, 14, 300, 100000 };
    (void)state;

    for (size_t i = 0; i < ARRAY_SIZE(caps); i++) {
        const struct simulation simulation = { "pack:2 [numa] l3:2 core:4 pu:2", .cgroups = 30, .seed = i };
        CLEANUP(simulator_freep) struct simulator *simulator = NULL;
        CLEANUP(frame_freep) struct frame *frame = NULL;
        CLEANUP(finish) struct fixture f;
        uint64_t run_ns = 0;
        uint64_t wait_ns = 0;
        uint64_t waits = 0;

        start(&f, caps[i]);
        assert_int_equal(simulator_new(&simulation, &simulator), 0);
        assert_int_equal(frame_new(&frame), 0);
        for (int n = 0; n < 5; n++) {
            assert_int_equal(simulator_next(simulator, 0, frame), 0);
            add(&f, simulator_epoch(simulator), frame);
            TABLE_FOREACH(const struct work_row, row, &frame->work) {
                run_ns += frame_thread(frame, row->thread)->kind <= THREAD_OTHER ? row->run_ns : 0;
                wait_ns += row->wait_ns;
            }
            TABLE_FOREACH(const struct wait_row, row, &frame->waits)
                waits += row->count;
        }
        assert_near(sum(&f, "topotop_cpu_seconds_total{"), 32 * 5);
        assert_near(
            sum(&f, "topotop_cpu_seconds_total{cpu=\"29\",core=\"14\",l3=\"3\",numa=\"1\",package=\"1\""), 5);
        assert_near(sum(&f, "topotop_cgroup_run_seconds_total{"), ns_to_seconds(run_ns));
        assert_near(sum(&f, "topotop_cgroup_blame_seconds_total{"), ns_to_seconds(wait_ns));
        assert_near(sum(&f, "topotop_cgroup_wait_duration_seconds_count{"), (double)waits);
        assert_near(sum(&f, "topotop_wait_duration_seconds_count{"), (double)waits);
        assert_true(f.registry.capped <= caps[i] && f.registry.pairs <= caps[i] / 2);
        assert_int_equal(strstr(f.page, "(overflow)") != NULL, f.registry.refused > 0);
        assert_int_equal(f.registry.refused == 0, caps[i] == 100000);
    }
}

static struct frame *frame_with_work(const struct epoch *epoch, uint64_t sequence, const char *cgroup) {
    struct frame *frame = sample_empty_frame(epoch, sequence);
    struct work_row *row = sample_work(frame, 0, sample_task(frame, 1, "x"), cgroup);

    row->run_ns = NS_PER_S / 2;
    row->counts[0].value = 100;
    return frame;
}

static void waits_fall_on_the_right_side_of_each_end(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:2");
    CLEANUP(frame_freep) struct frame *frame = frame_with_work(epoch, 1, "/a");
    CLEANUP(finish) struct fixture f;
    static const uint64_t lengths_ns[] = { 1, 4095, 4097, 1048575, 1048577, 1073741823, 900 * NS_PER_S };
    (void)state;

    start(&f, 100);
    for (size_t i = 0; i < ARRAY_SIZE(lengths_ns); i++) {
        struct wait_row row = { 0, 0, sample_name(frame, "/a"), histogram_bucket(lengths_ns[i]), 1 };
        assert_int_equal(table_extend(&frame->waits, &row, 1), 0);
    }
    add(&f, epoch, frame);
#define UP_TO(end) sum(&f, "topotop_cgroup_wait_duration_seconds_bucket{cgroup=\"/a\",le=\"" end "\"}")
    assert_near(UP_TO("4.096e-06"), 2);
    assert_near(UP_TO("0.000262144"), 3);
    assert_near(UP_TO("0.001048576"), 4);
    assert_near(UP_TO("1.073741824"), 6);
    assert_near(UP_TO("+Inf"), 7);
}

static void unmeasured_counters_vanish_and_go_on_later(void **state) {
    static const char cycles[] = "topotop_cgroup_events_total{cgroup=\"/a\",numa=\"0\",event=\"cycles\"}";
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:2");
    CLEANUP(finish) struct fixture f;
    (void)state;

    start(&f, 100);
    for (uint64_t n = 1; n <= 3; n++) {
        CLEANUP(frame_freep) struct frame *frame = frame_with_work(epoch, n, "/a");
        if (n == 2) {
            ((struct work_row *)table_first(&frame->work))->counts[0] = (struct count){ 0, NS_PER_S / 2 };
            table_truncate(&frame->cpus, 1);
        }
        add(&f, epoch, frame);
        assert_int_equal(!!isnan(sum(&f, cycles)), n == 2);
        assert_int_equal(!!isnan(sum(&f, "topotop_cpu_seconds_total{cpu=\"1\"")), n == 2);
    }
    assert_near(sum(&f, cycles), 200);
}

static bool only_idle_exists(const char *cgroup, void *context) {
    (void)context;
    return strcmp(cgroup, "/idle") == 0;
}

static void churn_leaves_memory_flat_and_idle_cgroups_alone(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:2");
    CLEANUP(finish) struct fixture f;
    size_t settled = 0;
    (void)state;

    start(&f, 1000);
    for (unsigned n = 0; n < 200; n++) {
        char path[32];
        snprintf(path, sizeof(path), "/job-%u", n);
        CLEANUP(frame_freep) struct frame *frame = frame_with_work(epoch, n, n ? path : "/idle");
        add(&f, epoch, frame);
        registry_expire(&f.registry, 5 * NS_PER_S, only_idle_exists, NULL);
        if (n == 20)
            settled = names_count(&f.registry.texts) + f.registry.series.count + f.registry.capped;
    }
    assert_int_equal(names_count(&f.registry.texts) + f.registry.series.count + f.registry.capped, settled);
    assert_int_equal(f.registry.refused, 0);
    assert_near(sum(&f, "topotop_cgroup_run_seconds_total{cgroup=\"/idle\""), 0.5);
    assert_near(sum(&f, "topotop_cgroup_run_seconds_total{cgroup=\"/job-"), 5 * 0.5);
}

static void monitors_are_of_whole_intervals(void **state) {
    static const uint64_t waits_ms[] = { 500, 0, 250 };
    static const double shares[] = { 0.5, 0.5, 0.2 };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:2");
    CLEANUP(exported_monitors_freep) struct exported_monitors *monitors = NULL;
    CLEANUP(finish) struct fixture f;
    struct reason why;
    (void)state;

    start(&f, 100);
    assert_int_equal(exported_monitors_new(&(struct prometheus_options){ 0 }, sample_shipped_monitors(),
                                           epoch, &monitors, &why),
                     0);
    for (size_t n = 0; n < ARRAY_SIZE(shares); n++) {
        CLEANUP(frame_freep) struct frame *frame = frame_with_work(epoch, n, "/a");
        ((struct work_row *)table_first(&frame->work))->wait_ns = waits_ms[n] * NS_PER_MS;
        frame->covered_ns /= n ? 2 : 1;
        registry_begin_round(&f.registry, frame->end_ns);
        assert_int_equal(exported_monitors_add(monitors, frame, &f.registry), 0);
        assert_near(sum(&f, "topotop_monitor_wait_share_ratio{"), shares[n]);
        assert_null(strstr(f.page, "watts"));
    }
}

static void names_follow_the_conventions(void **state) {
    static const struct {
        const char *name, *unit;
        bool counter;
        const char *expected;
    } cases[] = {
        { "irq_s", "s", true, "t_irq_seconds_total" },
        { "package_energy", "J", true, "t_package_energy_joules_total" },
        { "core_temp_c", "°C", false, "t_core_temp_celsius" },
        { "freq_hz", "Hz", false, "t_freq_hertz" },
        { "watts", "W", false, "t_watts" },
        { "uncore_imc/CAS,count=1/", "", true, "t_uncore_imc_cas_count_1_total" },
        { "x_total", "", true, "t_x_total" },
        { "x_total", "", false, "t_x_total_value" },
        { "\xff\"{", "", false, "t" },
    };
    char name[METRIC_NAME_MAX];
    (void)state;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        metric_name_make(name, "t_", cases[i].name, cases[i].unit, cases[i].counter);
        assert_string_equal(name, cases[i].expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_survive_every_cap),
        cmocka_unit_test(waits_fall_on_the_right_side_of_each_end),
        cmocka_unit_test(unmeasured_counters_vanish_and_go_on_later),
        cmocka_unit_test(churn_leaves_memory_flat_and_idle_cgroups_alone),
        cmocka_unit_test(monitors_are_of_whole_intervals),
        cmocka_unit_test(names_follow_the_conventions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
