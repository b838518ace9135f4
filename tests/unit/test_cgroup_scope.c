/* Scopes and readable names of cgroups. */
#include <errno.h>
#include <string.h>

#include "lib/query/cgroup_label.h"
#include "lib/query/cgroup_scope.h"
#include "tests/unit/sample.h"

#define ID "34dc0b5e626f2c5c4c5170e34b10e7654ce36f0fcd532739f4445baabea03376"
#define POD "pod74c13223-5a00-11e9-b385-42010a80018d"
#define POD_SLICE "pod74c13223_5a00_11e9_b385_42010a80018d.slice"
#define STEPD "/system.slice/slurmstepd.scope"

static int parse(struct cgroup_scope *scope, const char *keys, struct reason *why) {
    CLEANUP(config_freep) struct config *config = NULL;
    char text[1024];

    snprintf(text, sizeof(text), "[collect]\n%s\n", keys);
    assert_int_equal(config_new(&config, why), 0);
    assert_true(config_read_text(config, "test.conf", text, strlen(text), why) >= 0);
    return cgroup_scope_parse(scope, config_find(config, SECTION_COLLECT, ""), why);
}

static struct frame *apply(const char *keys, const struct epoch *epoch, const struct frame *frame) {
    CLEANUP(cgroup_scope_release) struct cgroup_scope scope = { 0 };
    struct frame *scoped = NULL;
    struct reason why;

    assert_int_equal(parse(&scope, keys, &why), 0);
    assert_int_equal(frame_new(&scoped), 0);
    assert_int_equal(cgroup_scope_apply(&scope, epoch, frame, scoped), 0);
    return scoped;
}

static void test_paths_are_mapped(void **state) {
    static const char *const cases[][3] = {
        { "", "/a/b", "/a/b" },
        { "depth = ALL", "/a/b", "/a/b" },
        { "depth = 0", "/a/b", "/" },
        { "depth = 1", "/", "/" },
        { "depth = 2", "/a/b", "/a/b" },
        { "depth = 2", "/a/b/c/d", "/a/b" },
        { "include = a/b/", "/a/b/c", "/a/b/c" },
        { "include = /a/b", "/a/bc", CGROUP_EXCLUDED },
        { "include = /a/b", "/", CGROUP_EXCLUDED },
        { "include = /a/b", CGROUP_UNKNOWN, CGROUP_UNKNOWN },
        { "include = /a,  nginx", "/system.slice/nginx.service", "/system.slice/nginx.service" },
        { "include = /a nginx", "/a/x", "/a/x" },
        { "include = /a\nexclude = /a/*/tmp", "/a/b/tmp/c", CGROUP_EXCLUDED },
        { "exclude = session-*.scope\ndepth = 1", "/user.slice/session-3.scope", CGROUP_EXCLUDED },
        { "exclude = a\\x2db.scope", "/x/a\\x2db.scope", CGROUP_EXCLUDED },
        { "include = nginx\ndepth = 1", "/system.slice/nginx.service/w", "/system.slice/nginx.service" },
        { "include = /s/job_*\ndepth = 0", "/s/job_4/step_0", "/s/job_4" },
    };
    char buffer[PATH_MAX];
    struct reason why;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(cgroup_scope_release) struct cgroup_scope scope = { 0 };
        assert_int_equal(parse(&scope, cases[i][0], &why), 0);
        assert_string_equal(cgroup_scope_map(&scope, cases[i][1], buffer), cases[i][2]);
    }
}

static void test_mistakes_have_their_line(void **state) {
    static const char *const cases[] = { "depth = -1", "depth = two", "depth = 65", "include = /a # web",
                                         "exclude = \"/a\" \"/b\"" };
    struct reason why;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(cgroup_scope_release) struct cgroup_scope scope = { 0 };
        assert_int_equal(parse(&scope, cases[i], &why), -EINVAL);
        assert_non_null(strstr(why.text, "test.conf:2: "));
    }
}

static void test_every_cpu_keeps_its_totals(void **state) {
    static const char *const scopes[] = { "depth = 0", "depth = 1", "exclude = /", "include = /*/*" };
    static const char *const metrics[] = { "run_s", "idle_s", "wait_s", "wait_p99_s", "switches", "cycles" };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("core:2 pu:2");

    (void)state;
    for (uint64_t round = 0, seed = 7; round < 40; round++) {
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, round, &seed);
        CLEANUP(frame_freep) struct frame *scoped = apply(scopes[round % ARRAY_SIZE(scopes)], epoch, frame);
        CLEANUP(query_freep) struct query *before = sample_query(epoch, frame, "pu", NULL);
        CLEANUP(query_freep) struct query *after = sample_query(epoch, scoped, "pu", NULL);
        for (size_t cpu = 0; cpu < 4; cpu++)
            for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
                assert_near(sample_value(epoch, after, cpu, metrics[i]).number,
                            sample_value(epoch, before, cpu, metrics[i]).number);
    }
}

static void test_excluded_tasks_leave_no_name_but_keep_their_user(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:1");
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 1);
    struct thread_row task = { .serial = 1, .tid = 5, .uid = 1234, .name = sample_name(frame, "secret") };
    thread_ref thread = 0;
    uint64_t id = 0;

    (void)state;
    assert_int_equal(frame_add_thread(frame, &task, &thread), 0);
    sample_work(frame, 0, thread, "/private")->run_ns = 7;
    CLEANUP(frame_freep) struct frame *scoped = apply("exclude = /private", epoch, frame);
    const struct work_row *row = table_first(&scoped->work);
    assert_false(names_find(&scoped->names, "secret", &id) || names_find(&scoped->names, "/private", &id));
    assert_string_equal(frame_name(scoped, row->cgroup), CGROUP_EXCLUDED);
    assert_int_equal(frame_thread(scoped, row->thread)->uid, 1234);
    assert_int_equal(row->run_ns, 7);
}

static void add_reading(struct frame *frame, const char *series, const char *cgroup, double value) {
    struct reading_row row = { .series = sample_name(frame, series),
                               .cgroup = sample_name(frame, cgroup),
                               .sum = value,
                               .max = value,
                               .covered_ns = SAMPLE_INTERVAL_NS };
    assert_int_equal(table_extend(&frame->readings, &row, 1), 0);
}

static void test_nested_readings_count_once(void **state) {
    static const struct {
        const char *series, *cgroup;
        double value;
    } readings[] = {
        { "throttled_s", "/both/x", 0.3 },    { "throttled_s", "/both", 0.4 },  { "throttled_s", "/calm", 0 },
        { "throttled_s", "/calm/x", 0.1 },    { "throttled_s", "/calm/x-y", 0.2 },
        { "throttled_s", "/calm/x/z", 0 },    { "throttled_s", "/out/a", 0.5 }, { "throttled_s", "/out/b", 0.25 },
        { "memory", "/both", 100 },           { "memory", "/both/x", 60 },      { "memory", "/calm/x", 10 },
        { "memory", "/calm/x-y", 20 },        { "memory", "/calm/x/z", 9 },     { "memory", "/out/a", 5 },
    }, expected[] = {
        { "throttled_s", "/both", 0.4 }, { "throttled_s", "/calm", 0.3 }, { "throttled_s", CGROUP_EXCLUDED, 0.75 },
        { "memory", "/both", 100 },      { "memory", "/calm", 30 },
    };
    static const bool estimated[] = { true, false, false, false, true };
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("pu:1");
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 1);

    (void)state;
    assert_int_equal(epoch_add_series(epoch, &(struct series){ .name = "memory", .kind = SERIES_GAUGE }), 0);
    for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
        add_reading(frame, readings[i].series, readings[i].cgroup, readings[i].value);
    CLEANUP(frame_freep) struct frame *scoped = apply("depth = 1\nexclude = /out", epoch, frame);
    CLEANUP(query_freep) struct query *query = sample_query(epoch, scoped, "cgroup", NULL);
    assert_int_equal(scoped->readings.count, ARRAY_SIZE(expected));
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        struct value value =
            sample_value(epoch, query, sample_group(query, expected[i].cgroup), expected[i].series);
        assert_near(value.number, expected[i].value);
        assert_int_equal(value.quality, estimated[i] ? QUALITY_ESTIMATED : QUALITY_EXACT);
    }
}

static void test_labels(void **state) {
    static const char *const cases[][2] = {
        { "/system.slice/docker-" ID ".scope", "docker:34dc0b5e626f" },
        { "/docker/" ID "/init.scope", "docker:34dc0b5e626f" },
        { "/machine.slice/libpod-" ID ".scope/container", "podman:34dc0b5e626f" },
        { "/libpod_parent/libpod-" ID, "podman:34dc0b5e626f" },
        { "/machine.slice/libpod-conmon-" ID ".scope", "conmon:34dc0b5e626f" },
        { "/machine.slice/machine-libpod_pod_" ID ".slice/libpod-" ID ".scope/container",
          "podman-pod:34dc0b5e626f/podman:34dc0b5e626f" },
        { "/user.slice/user-1000.slice/user@1000.service/user.slice/user-libpod_pod_" ID ".slice",
          "podman-pod:34dc0b5e626f" },
        { "/libpod_parent/" ID, "podman-pod:34dc0b5e626f" },
        { "/system.slice/nerdctl-" ID ".scope", "containerd:34dc0b5e626f" },
        { "/default/" ID, "containerd:34dc0b5e626f" },
        { "/system.slice/crio-" ID ".scope", "crio:34dc0b5e626f" },
        { "/kubepods/besteffort/" POD, "pod:74c13223" },
        { "/kubepods/besteffort/" POD "/" ID, "pod:74c13223/34dc0b5e626f" },
        { "/kubepods/pod0123456789abcdef0123456789abcdef", "pod:01234567" },
        { "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-" POD_SLICE "/cri-containerd-" ID
          ".scope",
          "pod:74c13223/34dc0b5e626f" },
        { "/kubepods.slice/kubepods-" POD_SLICE "/crio-conmon-" ID ".scope",
          "pod:74c13223/conmon:34dc0b5e626f" },
        { "/system.slice/containerd.service/kubepods-besteffort-" POD_SLICE ":cri-containerd:" ID,
          "pod:74c13223/34dc0b5e626f" },
        { "/lxc.payload.web1/system.slice/docker-" ID ".scope", "lxc:web1/docker:34dc0b5e626f" },
        { "/lxc/101/ns", "lxc:101" },
        { "/machine.slice/systemd-nspawn@my\\x2dbox.service/payload", "nspawn:my-box" },
        { "/machine.slice/machine-my\\x2dbox.scope", "machine:my-box" },
        { "/machine.slice/machine-qemu\\x2d1\\x2dWin\\x2d11.scope/libvirt/vcpu0", "qemu:Win-11" },
        { "/machine.slice/machine-a\\x00\\x2.scope", "machine:a\\x00\\x2" },
        { STEPD "/job_42/step_batch/user/task_0", "slurm:42.batch" },
        { STEPD "/sEKNKTV3WPV500/step_0/user", "slurm:sEKNKTV3WPV500.0" },
        { "/system.slice/node1_slurmstepd.scope/job_42", "slurm:42" },
        { "/slurm/uid_1000/job_42/step_3", "slurm:42.3" },
        { STEPD "/system", "" },
        { "/ci/job_42/step_0", "" },
        { "/system.slice/docker.service", "" },
        { "/" POD, "" },
        { "/", "" },
        { CGROUP_EXCLUDED, "" },
    };
    char out[CGROUP_LABEL_SIZE];

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(cgroup_label(cases[i][0], out), cases[i][1]);
    assert_string_equal(cgroup_label_of_leaf("/kubepods/" POD "/" ID, out), "34dc0b5e626f");
    assert_string_equal(cgroup_label_of_leaf(STEPD "/job_42/step_0", out), "slurm:42.0");
    assert_string_equal(cgroup_label_of_leaf(STEPD "/job_42/step_0/user", out), "");
    assert_string_equal(cgroup_short_path(STEPD "/job_42/step_0/user/task_3", out, sizeof(out)),
                        "slurm:42.0/user/task_3");
    assert_string_equal(cgroup_short_path(STEPD, out, sizeof(out)), STEPD);
}

static void test_any_path_has_a_label_that_fits(void **state) {
    static const char *const pieces[] = {
        "/",      "/",        "kubepods", POD,     ID,       "\\x",    "2d",
        ".scope", "machine-", "/lxc/",    "slurm", "/job_7", "/step_", ":"
    };
    char out[CGROUP_LABEL_SIZE];

    (void)state;
    for (uint64_t round = 0, seed = 3; round < 2000; round++) {
        char path[2 * PATH_MAX] = "/";
        char *end = path + 1;
        for (uint64_t left = sample_below(&seed, round % 100 ? 20 : 120); left > 0; left--)
            end = stpcpy(end, pieces[sample_below(&seed, ARRAY_SIZE(pieces))]);
        size_t length = strlen(cgroup_label(path, out));
        assert_true(length < CGROUP_LABEL_SIZE && strlen(cgroup_label_of_leaf(path, out)) <= length);
        assert_true((cgroup_short_path(path, out, sizeof(out)) == path) == (length == 0));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_paths_are_mapped),
        cmocka_unit_test(test_mistakes_have_their_line),
        cmocka_unit_test(test_every_cpu_keeps_its_totals),
        cmocka_unit_test(test_excluded_tasks_leave_no_name_but_keep_their_user),
        cmocka_unit_test(test_nested_readings_count_once),
        cmocka_unit_test(test_labels),
        cmocka_unit_test(test_any_path_has_a_label_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
