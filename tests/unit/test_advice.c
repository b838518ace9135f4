#include <errno.h>
#include <string.h>

#include "lib/analysis/advice.h"
#include "lib/base/shell.h"
#include "tests/unit/sample.h"

/* CPUs 2n and 2n + 1 are a core, 0-3 and 4-7 share a cache each, and 0-7 are node 0. */
#define MACHINE "pack:2 [numa(memory=8GB)] l3:2 core:2 pu:2"
#define SVC "/system.slice/svc.service"
#define BATCH "/system.slice/batch.service"

struct scene {
    struct epoch *epoch;
    struct frame *frame;
    struct adviser *adviser;
    struct advice_case finding;
    char *text;
};

/* `run` and `wait` are shares of the interval. */
struct load {
    uint64_t pid;
    uint64_t tid; /* or 0 for the pid */
    const char *cgroup;
    const char *affinity; /* or NULL if it was not read */
    unsigned cpu;
    double run;
    double wait;
    uint64_t job;
    const char *name;
};

static void scene_release(struct scene *scene) {
    adviser_free(scene->adviser);
    frame_free(scene->frame);
    epoch_free(scene->epoch);
    free(scene->text);
}

#define SCENE(name, topology) CLEANUP(scene_release) struct scene name = scene_of(topology)

static struct work_row *idle_row(struct scene *scene, unsigned cpu) {
    return sample_work(scene->frame, cpu, sample_nobody(scene->frame, THREAD_IDLE), "");
}

static struct scene scene_of(const char *topology) {
    struct scene scene = { .epoch = sample_epoch(topology) };

    scene.frame = sample_empty_frame(scene.epoch, 1);
    for (unsigned cpu = 0; cpu < scene.frame->cpus.count; cpu++)
        idle_row(&scene, cpu)->run_ns = SAMPLE_INTERVAL_NS;
    assert_int_equal(adviser_new(&scene.adviser), 0);
    scene.finding = (struct advice_case){ scene.epoch, scene.frame, .subject.cgroup = SVC };
    return scene;
}

static struct work_row *add_load(struct scene *scene, struct load load) {
    struct frame *frame = scene->frame;
    uint64_t tid = load.tid ? load.tid : load.pid;
    struct thread_row row = { .serial = tid, .tid = tid, .pid = load.pid, .job = load.job };
    uint64_t run_ns = (uint64_t)(load.run * SAMPLE_INTERVAL_NS);
    thread_ref thread = 0;

    row.name = row.command = sample_name(frame, load.name ? load.name : "task");
    row.affinity = load.affinity ? sample_name(frame, load.affinity) : 0;
    row.affinity_ns = load.affinity ? frame->end_ns : 0;
    assert_int_equal(frame_add_thread(frame, &row, &thread), 0);
    idle_row(scene, load.cpu)->run_ns -= run_ns;
    struct work_row *work = sample_work(frame, load.cpu, thread, load.cgroup);
    work->run_ns = run_ns;
    work->wait_ns = (uint64_t)(load.wait * SAMPLE_INTERVAL_NS);
    return work;
}

#define ADD(scene, ...) add_load(&(scene), (struct load){ .pid = __VA_ARGS__ })

static void occupy(struct scene *scene, const char *list) {
    struct cpulist cpus = { 0 };

    assert_int_equal(cpulist_parse(&cpus, list), 0);
    CPULIST_FOREACH(cpu, &cpus)
        ADD(*scene, 9000 + cpu, 0, "/others", "0-15", cpu, 0.9);
}

static void add_neighbours(struct scene *scene, const char *culprit) {
    ADD(*scene, 10, 0, SVC, "1", 1, 0.2, 0.4);
    ADD(*scene, 20, 0, culprit, "1", 1, 0.8, 0.2);
    scene->finding.culprit.cgroup = culprit;
}

static void isolate(struct scene *scene, unsigned first, unsigned last) {
    for (unsigned cpu = first; cpu <= last; cpu++)
        ((struct cpu_row *)table_at(&scene->frame->cpus, cpu))->flags = ROW_ESTIMATED | ROW_STALE;
}

/* "" when it declines. */
static const char *ask(struct scene *scene, const char *placeholder) {
    size_t size = 0;

    free(TAKE(scene->text));
    FILE *out = open_memstream(&scene->text, &size);
    adviser_consider(scene->adviser, &scene->finding);
    int r = adviser_write(scene->adviser, placeholder, out);
    fclose(out);
    assert_int_equal(r, size > 0);
    return scene->text;
}

static const char *command_of(struct scene *scene, const char *placeholder) {
    const char *colon = strstr(ask(scene, placeholder), ": ");
    return colon ? colon + 2 : "";
}

static void test_the_nearest_free_cpu_is_offered(void **state) {
    static const char *const steps[][2] = {
        { "", "CPU 2 shares its cache and is idle:" },
        { "2", "CPU 4 is on its node and idle:" },
        { "4,6", "CPU 0 shares its cache and is idle (on shared cores):" },
        { "0,3", "CPU 5 is on its node and idle (on shared cores):" },
        { "5,7", "CPU 8 is idle, but on another node:" },
    };
    SCENE(scene, MACHINE);

    (void)state;
    add_neighbours(&scene, BATCH);
    assert_string_equal(command_of(&scene, "move_culprit"),
                        "systemctl set-property batch.service AllowedCPUs=2 --runtime");
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        occupy(&scene, steps[i][0]);
        assert_memory_equal(ask(&scene, "move_culprit"), steps[i][1], strlen(steps[i][1]));
    }
    occupy(&scene, "8-15");
    assert_string_equal(ask(&scene, "move_culprit"), "");
    assert_string_equal(command_of(&scene, "lower_culprit"),
                        "systemctl set-property batch.service CPUWeight=10 --runtime");
}

static void test_what_only_looks_free_is_not_offered(void **state) {
    SCENE(scene, "l3:1 core:7 pu:1");

    (void)state;
    add_neighbours(&scene, "/batch");
    isolate(&scene, 0, 0);
    ADD(scene, 30, 0, "/trading", "2", 2, 0.05);
    idle_row(&scene, 3)->run_ns /= 2; /* offline for the rest */
    ADD(scene, 40, 0, "/web", "0-6", 4, 0.3);
    ADD(scene, 50, 0, "/web", "0-6", 5, 0.05);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 5 20");
}

static void test_without_bpf_affinities_tell_what_is_isolated(void **state) {
    SCENE(scene, "l3:1 core:4 pu:1");

    (void)state;
    scene.epoch->collector = COLLECTOR_PROC;
    add_neighbours(&scene, "/batch");
    ADD(scene, 30, 0, "/", "1,3", 3, 0.01);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 3 20");
}

static void test_a_wide_culprit_keeps_its_other_cpus_and_loses_nothing(void **state) {
    SCENE(scene, "l3:1 core:5 pu:1");

    (void)state;
    ADD(scene, 10, 0, SVC, "1", 1, 0.2, 0.4);
    for (unsigned cpu = 0; cpu < 4; cpu++)
        ADD(scene, 20, 20 + cpu, "/batch", "0-3", cpu, cpu == 1 ? 0.8 : 1);
    scene.finding.culprit.cgroup = "/batch";
    assert_string_equal(ask(&scene, "move_culprit"),
                        "CPU 4 shares its cache and is idle: taskset -a -c -p 0,2-4 20");
    occupy(&scene, "4");
    assert_string_equal(ask(&scene, "move_culprit"), "");
}

static void test_a_cpu_is_promised_once(void **state) {
    SCENE(scene, "l3:1 core:4 pu:1");

    (void)state;
    add_neighbours(&scene, "/batch");
    occupy(&scene, "0");
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 2 20");
    adviser_drop(scene.adviser);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 2 20");
    adviser_keep(scene.adviser);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 3 20");
    adviser_keep(scene.adviser);
    assert_string_equal(ask(&scene, "move_culprit"), "");
    adviser_begin(scene.adviser);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 2 20");
}

static void test_only_the_machines_own_units_are_named(void **state) {
    static const char *const cases[][2] = {
        { "/a.slice/a-b.slice/my\\x2djob@1.service/worker",
          "systemctl set-property 'my\\x2djob@1.service' AllowedCPUs=2 --runtime" },
        { "/_cpu.service", "systemctl set-property cpu.service AllowedCPUs=2 --runtime" },
        { "/user.slice/user-7.slice/user@7.service/app.slice/ssh.service", "taskset -a -c -p 2 20" },
        { "/user.slice/user-7.slice/session-3.scope", "taskset -a -c -p 2 20" },
        { "/lxc.payload.web/system.slice/ssh.service", "taskset -a -c -p 2 20" },
        { "/system.slice/*.service", "taskset -a -c -p 2 20" },
        { "/system.slice/--host=x.service", "taskset -a -c -p 2 20" },
        { SVC "/sidecar", "taskset -a -c -p 2 20" },
        { OTHER_USERS, "" },
        { "/kubepods/burstable/pod74c13223-1111-2222-3333-444455556666", "" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCENE(scene, MACHINE);
        add_neighbours(&scene, cases[i][0]);
        assert_string_equal(command_of(&scene, "move_culprit"), cases[i][1]);
    }
}

static void test_short_lived_culprits_are_moved_by_their_cgroup(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    ADD(scene, 10, 0, SVC, "1", 1, 0.2, 0.4);
    ADD(scene, 20, 0, "/night shift", NULL, 1, 0.8);
    scene.finding.culprit.cgroup = "/night shift";
    assert_string_equal(command_of(&scene, "move_culprit"),
                        "xargs -rn1 taskset -a -c -p 2 < "
                        "\"$(findmnt -nfo TARGET -t cgroup2)\"'/night shift'/cgroup.procs");
    assert_string_equal(ask(&scene, "culprit_filter"), "--cgroup '/night shift'");
    scene.finding.culprit.pid = 20;
    assert_string_equal(ask(&scene, "move_culprit"), "");
}

static void test_a_kernel_thread_stays_and_its_victim_moves(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    ADD(scene, 10, 0, "/svc", "1", 1, 0.2, 0.4);
    ADD(scene, 20, 0, "/", "1", 1, 0.8, .name = "ksoftirqd/1");
    scene.finding.subject.cgroup = "/svc";
    scene.finding.culprit.pid = 20;
    assert_string_equal(ask(&scene, "move_culprit"), "");
    assert_string_equal(command_of(&scene, "move_subject"), "taskset -a -c -p 2 10");
}

static void stack(struct scene *scene, const char *cgroup, const char *affinity, uint64_t job) {
    for (unsigned i = 0; i < 3; i++)
        ADD(*scene, 10, 10 + i, cgroup, affinity, 0, 0.33, 0.66, job);
    scene->finding.subject = (struct advice_party){ .pid = 10 };
}

static void test_stacked_threads_get_whole_cores(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    stack(&scene, "/solver", "0", 0);
    assert_string_equal(ask(&scene, "spread_subject"),
                        "CPUs 2,4 are on its node and idle: taskset -a -c -p 0,2,4 10");
    assert_string_equal(command_of(&scene, "omp_places"), "OMP_PROC_BIND=true OMP_PLACES='{0},{2},{4}'");
    assert_string_equal(command_of(&scene, "omp_threads"), "OMP_NUM_THREADS=1");
    occupy(&scene, "1,3-15");
    assert_non_null(strstr(ask(&scene, "spread_subject"), "could use 1 more: taskset -a -c -p 0,2 10"));
    assert_string_equal(ask(&scene, "omp_places"), "");
    occupy(&scene, "2");
    assert_string_equal(ask(&scene, "spread_subject"), "");
}

static void test_a_unit_may_be_held_by_its_cpuset_or_by_its_mask(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    stack(&scene, SVC, "0", 0);
    assert_string_equal(command_of(&scene, "spread_subject"),
                        "systemctl set-property svc.service AllowedCPUs=0,2,4 --runtime; "
                        "taskset -a -c -p 0,2,4 10");
}

static void test_well_placed_threads_keep_their_places(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    stack(&scene, "/solver", "0", 0);
    ADD(scene, 10, 15, "/solver", "2", 2, 1);
    assert_string_equal(command_of(&scene, "spread_subject"), "taskset -c -p 4 11; taskset -c -p 6 12");
}

static void test_on_isolated_cpus_each_thread_is_pinned(void **state) {
    SCENE(scene, "l3:1 core:6 pu:1");

    (void)state;
    isolate(&scene, 0, 4);
    stack(&scene, "/solver", "0,3-4", 0);
    assert_string_equal(command_of(&scene, "spread_subject"), "taskset -c -p 3 11; taskset -c -p 4 12");
}

static void test_a_job_that_has_ended_gets_advice_for_its_next_start(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    stack(&scene, SVC, "0", 77);
    assert_string_equal(ask(&scene, "spread_subject"),
                        "CPUs 2,4 are on its node and idle; start it under: taskset -c 0,2,4");
}

static void test_cores_and_caches_of_ones_own(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    ADD(scene, 10, 0, "/svc", "0", 0, 1);
    ADD(scene, 20, 0, "/batch", "1", 1, 1);
    scene.finding.subject.cgroup = "/svc";
    scene.finding.culprit.cgroup = "/batch";
    assert_string_equal(command_of(&scene, "own_core"), "taskset -a -c -p 2 10");
    assert_string_equal(command_of(&scene, "own_cache"), "taskset -a -c -p 4 20");
    assert_string_equal(ask(&scene, "faster_core"), "");
    occupy(&scene, "2,4,6,8,10,12,14");
    assert_string_equal(ask(&scene, "own_core"), "");
}

static void make_hybrid(struct scene *scene, const char *fast_cpus) {
    hwloc_topology_t hwloc = NULL;
    hwloc_bitmap_t fast = hwloc_bitmap_alloc();
    hwloc_bitmap_t slow = hwloc_bitmap_alloc();
    char *xml = NULL;
    int length = 0;

    assert_int_equal(hwloc_topology_dup(&hwloc, topology_hwloc(scene->epoch->topology)), 0);
    hwloc_bitmap_list_sscanf(fast, fast_cpus);
    hwloc_bitmap_andnot(slow, hwloc_topology_get_topology_cpuset(hwloc), fast);
    assert_int_equal(hwloc_cpukinds_register(hwloc, slow, 0, 0, NULL, 0), 0);
    assert_int_equal(hwloc_cpukinds_register(hwloc, fast, 1, 0, NULL, 0), 0);
    assert_int_equal(hwloc_topology_export_xmlbuffer(hwloc, &xml, &length, 0), 0);
    topology_free(scene->epoch->topology);
    assert_int_equal(topology_load_xml(xml, NULL, 0, &scene->epoch->topology), 0);
    hwloc_free_xmlbuffer(hwloc, xml);
    hwloc_topology_destroy(hwloc);
    hwloc_bitmap_free(fast);
    hwloc_bitmap_free(slow);
}

static void test_kinds_of_cores(void **state) {
    SCENE(scene, "l3:1 core:6 pu:1");

    (void)state;
    make_hybrid(&scene, "1,5");
    add_neighbours(&scene, "/batch");
    ADD(scene, 30, 0, "/slow", "0-5", 0, 1);
    assert_string_equal(command_of(&scene, "move_culprit"), "taskset -a -c -p 5 20");
    scene.finding.subject = (struct advice_party){ .pid = 30, .tid = 30 };
    assert_string_equal(command_of(&scene, "faster_core"), "taskset -c -p 5 30");
    occupy(&scene, "5");
    assert_string_equal(ask(&scene, "faster_core"), "");
    scene.finding.subject = (struct advice_party){ .cgroup = SVC };
    assert_non_null(strstr(ask(&scene, "move_culprit"), "(slower cores): taskset -a -c -p 2 20"));
}

static void test_a_wanderer_is_pinned_where_it_ran_most(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    ADD(scene, 10, 0, "/svc", "0-15", 2, 0.3);
    ADD(scene, 10, 0, "/svc", "0-15", 12, 0.6);
    scene.finding.subject = (struct advice_party){ .pid = 10 };
    assert_string_equal(ask(&scene, "pin_subject"), "Nothing else needs CPU 12: taskset -a -c -p 12 10");
}

static void add_reading(struct scene *scene, const char *series, const char *cgroup, unsigned node,
                        double value) {
    struct reading_row row = { .series = sample_name(scene->frame, series),
                               .level = cgroup ? 0 : sample_name(scene->frame, "numa"),
                               .anchor = node,
                               .cgroup = cgroup ? sample_name(scene->frame, cgroup) : 0,
                               .sum = value,
                               .covered_ns = SAMPLE_INTERVAL_NS };
    struct reading_row *kept = table_upsert(&scene->frame->readings, &row);
    assert_non_null(kept);
    *kept = row;
}

static void test_a_quota_is_raised_where_it_is_set(void **state) {
    SCENE(scene, "l3:1 core:2 pu:1");

    (void)state;
    ADD(scene, 10, 0, SVC "/worker", "1", 1, 0.2, 0.8);
    scene.finding.subject.cgroup = SVC "/worker";
    assert_string_equal(ask(&scene, "raise_quota"), "");
    add_reading(&scene, "throttled_s", SVC, 0, 0.7);
    assert_string_equal(command_of(&scene, "raise_quota"),
                        "systemctl set-property svc.service CPUQuota=100% --runtime");
    add_reading(&scene, "throttled_s", SVC "/worker", 0, 0.8);
    assert_string_equal(command_of(&scene, "raise_quota"),
                        "echo 100000 100000 > \"$(findmnt -nfo TARGET -t cgroup2)\"" SVC "/worker/cpu.max");
    occupy(&scene, "0");
    ADD(scene, 20, 0, BATCH, "1", 1, 0.8);
    assert_string_equal(ask(&scene, "raise_quota"), "");
}

/* Four threads use a quota of 2 CPUs in one period out of ten. Their mean demand is 0.4. */
static void test_a_quota_for_bursts_is_not_lowered(void **state) {
    SCENE(scene, "l3:1 core:4 pu:1");

    (void)state;
    for (unsigned cpu = 0; cpu < 4; cpu++)
        ADD(scene, 10, 10 + cpu, SVC, "0-3", cpu, 0.05, 0.05);
    add_reading(&scene, "throttled_s", SVC, 0, 0.2);
    assert_non_null(strstr(ask(&scene, "raise_quota"), "CPUQuota=400%"));
}

static void test_a_process_and_its_memory_are_brought_together(void **state) {
    SCENE(scene, MACHINE);

    (void)state;
    const struct work_row *work = ADD(scene, 10, 0, "/solver", "0-7", 0, 1);
    struct page_row pages = { work->cpu, work->thread, work->cgroup, 1, work->run_ns, work->run_ns };
    scene.finding.subject = (struct advice_party){ .pid = 10 };
    assert_string_equal(ask(&scene, "move_to_memory"), "");
    assert_int_equal(table_extend(&scene.frame->pages, &pages, 1), 0);
    assert_string_equal(ask(&scene, "move_to_memory"),
                        "CPU 8 is idle, on node 1 with its memory: taskset -a -c -p 8 10");
    occupy(&scene, "8-15");
    assert_string_equal(ask(&scene, "move_to_memory"), "");

    assert_string_equal(command_of(&scene, "bind_memory"), "numactl --cpunodebind=0 --preferred=0");
    add_reading(&scene, "mem_free_bytes", NULL, 0, 3e9);
    add_reading(&scene, "mem_anon_bytes", NULL, 1, 2e9);
    assert_string_equal(command_of(&scene, "bind_memory"), "migratepages 10 1 0");
    add_reading(&scene, "mem_anon_bytes", NULL, 1, 4e9);
    assert_string_equal(command_of(&scene, "bind_memory"), "numactl --cpunodebind=0 --preferred=0");
}

static void test_any_frame_gives_plain_text(void **state) {
    SCENE(scene, MACHINE);
    uint64_t seed = 8;

    (void)state;
    for (uint64_t sequence = 1; sequence < 100; sequence++) {
        frame_free(scene.frame);
        scene.finding.frame = scene.frame = sample_frame(scene.epoch, sequence, &seed);
        for (size_t side = 0; side < 2; side++) {
            const struct work_row *row =
                table_at(&scene.frame->work, sample_below(&seed, scene.frame->work.count));
            struct advice_party *party = side ? &scene.finding.culprit : &scene.finding.subject;

            party->cgroup = sample_below(&seed, 3) ? frame_name(scene.frame, row->cgroup) : NULL;
            party->pid = sample_below(&seed, 2) ? frame_thread(scene.frame, row->thread)->pid : 0;
        }
        for (size_t i = 0; advice_placeholder_name(i); i++)
            for (const char *c = ask(&scene, advice_placeholder_name(i)); *c; c++)
                assert_in_range(*c, ' ', '~');
    }
    assert_int_equal(adviser_write(scene.adviser, "reboot", stdout), -ENOENT);
}

/* What a shell makes of `printf '[%s]' WORD` for each word. */
static void print_through(const char *shell, const char *script, char *out, size_t size) {
    char command[64];

    assert_int_equal(setenv("SCRIPT", script, 1), 0);
    snprintf(command, sizeof(command), "%s -c \"$SCRIPT\"", shell);
    FILE *pipe = popen(command, "re"); // NOLINT(cert-env33-c): a real shell is the truth here
    assert_non_null(pipe);
    out[fread(out, 1, size - 1, pipe)] = '\0';
    assert_int_equal(pclose(pipe), 0);
}

static void test_a_quoted_word_reaches_a_command_unchanged(void **state) {
    static const char bytes[] = "'\"\\$`(){};&|<>*?[!#~ \t\n\033\377\303\251a7=";
    enum {
        WORDS = 500,
        WORD_SIZE = 9
    };
    char expected[WORDS * (WORD_SIZE + 2)] = "";
    char printed[8 * sizeof(expected)];
    AUTO_FREE char *script = NULL;
    uint64_t seed = 8;
    size_t size = 0;

    (void)state;
    FILE *out = open_memstream(&script, &size);
    for (size_t i = 0, used = 0; i < WORDS; i++) {
        char word[WORD_SIZE] = "";
        for (size_t length = sample_below(&seed, WORD_SIZE); length-- > 0;)
            word[length] = bytes[sample_below(&seed, sizeof(bytes) - 1)];
        used += (size_t)snprintf(expected + used, sizeof(expected) - used, "[%s]", word);
        fputs("printf '[%s]' ", out);
        shell_write_word(word, out);
        fputc(';', out);
    }
    fclose(out);
    for (const char *c = script; *c; c++)
        assert_in_range(*c, ' ', '~');
    print_through("bash", script, printed, sizeof(printed));
    assert_string_equal(printed, expected);

    /* Debian's sh lacks $'...'. It must still see one word each time. */
    size_t ends = 0;
    print_through("sh", script, printed, sizeof(printed));
    for (const char *c = printed; (c = strchr(c, ']')); c++)
        ends++;
    assert_int_equal(ends, WORDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_nearest_free_cpu_is_offered),
        cmocka_unit_test(test_what_only_looks_free_is_not_offered),
        cmocka_unit_test(test_without_bpf_affinities_tell_what_is_isolated),
        cmocka_unit_test(test_a_wide_culprit_keeps_its_other_cpus_and_loses_nothing),
        cmocka_unit_test(test_a_cpu_is_promised_once),
        cmocka_unit_test(test_only_the_machines_own_units_are_named),
        cmocka_unit_test(test_short_lived_culprits_are_moved_by_their_cgroup),
        cmocka_unit_test(test_a_kernel_thread_stays_and_its_victim_moves),
        cmocka_unit_test(test_stacked_threads_get_whole_cores),
        cmocka_unit_test(test_a_unit_may_be_held_by_its_cpuset_or_by_its_mask),
        cmocka_unit_test(test_well_placed_threads_keep_their_places),
        cmocka_unit_test(test_on_isolated_cpus_each_thread_is_pinned),
        cmocka_unit_test(test_a_job_that_has_ended_gets_advice_for_its_next_start),
        cmocka_unit_test(test_cores_and_caches_of_ones_own),
        cmocka_unit_test(test_kinds_of_cores),
        cmocka_unit_test(test_a_wanderer_is_pinned_where_it_ran_most),
        cmocka_unit_test(test_a_quota_is_raised_where_it_is_set),
        cmocka_unit_test(test_a_quota_for_bursts_is_not_lowered),
        cmocka_unit_test(test_a_process_and_its_memory_are_brought_together),
        cmocka_unit_test(test_any_frame_gives_plain_text),
        cmocka_unit_test(test_a_quoted_word_reaches_a_command_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
