/* topotop diff on recordings with seeded noise and planted changes, and the conditions of topotop runs. */
#include "tests/unit/sample.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/store/recording_writer.h"
#include "tui/commands/diff.h"
#include "tui/commands/runs_condition.h"

enum {
    TASKS = 4,
    WORDS_MAX = 16,
    TRIALS = 20
};

/* Each task has a CPU and a cgroup of its own, and runs for half of the time. */
struct plan {
    uint64_t seed;
    unsigned intervals;
    double noise;  /* an interval's run time is off by up to this share */
    double factor; /* on the first task's run time; with 0 it is absent */
    bool is_job;
};

struct file {
    int fd;
    char path[32];
};

static void add_work(struct frame *frame, struct plan *plan) {
    static const char *const cgroups[TASKS] = { "/web", "/db", "/cache", "/batch" };

    for (uint64_t task = plan->factor == 0; task < TASKS; task++) {
        thread_ref thread = sample_task(frame, 100 + 2 * task, cgroups[task] + 1);
        struct work_row *row = sample_work(frame, task, thread, cgroups[task]);
        double luck = 1 + plan->noise * ((double)sample_below(&plan->seed, 2001) / 1000 - 1);
        ((struct thread_row *)table_at(&frame->threads, thread))->job = plan->is_job;
        row->run_ns = (uint64_t)(0.5 * SAMPLE_INTERVAL_NS * luck * (task == 0 ? plan->factor : 1));
        row->counts[0].value = row->counts[1].value = row->run_ns;
    }
}

static struct file record(struct plan plan) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("core:4 pu:1");
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;
    CLEANUP(recording_writer_freep) struct recording_writer *writer = NULL;
    struct file file = { .fd = memfd_create("run", 0) };

    (void)snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    metadata.job = plan.is_job;
    assert_int_equal(metadata_describe_epoch(&metadata, epoch), 0);
    assert_int_equal(recording_writer_new(file.fd, &metadata, epoch, &writer), 0);
    for (unsigned i = 1; i <= plan.intervals; i++) {
        CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, i);
        add_work(frame, &plan);
        assert_int_equal(recording_write_frame(writer, frame), 0);
    }
    assert_int_equal(recording_finish(writer, NULL), 0);
    return file;
}

static json_t *compare_paths(const char *a, const char *b, const char *arguments, int status) {
    AUTO_CLOSE int result = memfd_create("result", 0);
    CLEANUP(options_release) struct options options = options_empty();
    char line[256];
    char *words[WORDS_MAX] = { 0 };
    int count = 0;

    (void)snprintf(line, sizeof(line), "diff %s %s --format json -o /proc/self/fd/%d %s", a, b, result,
                   arguments);
    for (char *rest = line; (words[count] = strtok_r(rest, " ", &rest));)
        count++;
    unsigned groups = OPTIONS_DIFF | OPTIONS_GROUPING | OPTIONS_METRICS | OPTIONS_OUTPUT | OPTIONS_OPERANDS;
    assert_int_equal(options_parse(&options, groups, count, words), 0);
    assert_int_equal(definitions_load(&options), 0);
    assert_int_equal(diff_run(&options), status);
    return json_loadfd(result, 0, NULL);
}

static json_t *compare(struct plan a, struct plan b, const char *arguments, int status) {
    struct file files[] = { record(a), record(b) };
    json_t *result = compare_paths(files[0].path, files[1].path, arguments, status);

    close(files[0].fd);
    close(files[1].fd);
    return result;
}

enum {
    REPEATS = 6
};

struct folder {
    char path[32];
    struct file files[REPEATS];
};

static const char *link_path(const struct folder *folder, int run, char out[48]) {
    (void)snprintf(out, 48, "%s/%d", folder->path, run);
    return out;
}

/* Jobs whose first task is steady within a run, and off by up to `spread` from one run to the next. */
static struct folder repeat(uint64_t *seed, double factor, double spread) {
    struct folder folder = { .path = "/tmp/topotop-diff-XXXXXX" };
    char path[48];

    assert_non_null(mkdtemp(folder.path));
    for (int run = 0; run < REPEATS; run++) {
        double luck = 1 + spread * ((double)sample_below(seed, 2001) / 1000 - 1);
        folder.files[run] = record((struct plan){ 0, 2, 0, factor * luck, true });
        assert_int_equal(symlink(folder.files[run].path, link_path(&folder, run, path)), 0);
    }
    return folder;
}

static void folder_remove(struct folder *folder) {
    char path[48];

    for (int run = 0; run < REPEATS; run++) {
        unlink(link_path(folder, run, path));
        close(folder->files[run].fd);
    }
    rmdir(folder->path);
}

static size_t change_count(const json_t *result) {
    assert_true(json_is_array(json_object_get(result, "changes")));
    return json_array_size(json_object_get(result, "changes"));
}

static const json_t *first_of(const json_t *result, const char *list) {
    const json_t *first = json_array_get(json_object_get(result, list), 0);
    assert_non_null(first);
    return first;
}

static const char *text_of(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

static void test_repeated_runs_tell_a_slowdown_from_their_spread(void **state) {
    unsigned false_alarms = 0;
    unsigned found = 0;
    uint64_t seed = 1;

    (void)state;
    for (int trial = 0; trial < 20; trial++) {
        CLEANUP(folder_remove) struct folder base = repeat(&seed, 1, 0.1);
        CLEANUP(folder_remove) struct folder rerun = repeat(&seed, 1, 0.1);
        CLEANUP(folder_remove) struct folder slower = repeat(&seed, 1.2, 0.1);
        json_auto_t *same = compare_paths(base.path, rerun.path, "-m run_s --threshold 1%", 0);
        json_auto_t *worse = compare_paths(base.path, slower.path, "-m run_s --threshold 1%", 0);
        false_alarms += change_count(same) > 0;
        found +=
            change_count(worse) > 0 && strcmp(text_of(first_of(worse, "changes"), "verdict"), "changed") == 0;
    }
    assert_in_range(false_alarms, 0, 2);
    assert_in_range(found, 18, 20);
}

static void test_one_run_is_held_against_the_spread_of_a_folder(void **state) {
    uint64_t seed = 1;
    CLEANUP(folder_remove) struct folder base = repeat(&seed, 1, 0.1);
    CLEANUP(folder_remove) struct folder usual = repeat(&seed, 1.09, 0);
    CLEANUP(folder_remove) struct folder slower = repeat(&seed, 1.5, 0);

    (void)state;
    json_auto_t *within = compare_paths(base.path, usual.files[0].path, "--fail-on run_s>0.1%", 0);
    json_auto_t *beyond = compare_paths(base.path, slower.files[0].path, "--fail-on run_s>0.1%", 1);
    assert_string_equal(text_of(first_of(within, "gates"), "result"), "noise");
    assert_true(number_of(first_of(beyond, "gates"), "p") < 0.01);
}

static void test_a_planted_slowdown_is_found_in_its_cgroup(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        json_auto_t *result =
            compare((struct plan){ seed, 60, 0.2, 1, false },
                    (struct plan){ seed + 100, 90, 0.2, 1.2, false }, "-m run_s --by cgroup", 0);
        const json_t *change = first_of(result, "changes");
        assert_int_equal(change_count(result), 1);
        assert_string_equal(text_of(json_object_get(change, "key"), "cgroup"), "/web");
        assert_string_equal(text_of(change, "verdict"), "changed");
        assert_true(fabs(number_of(change, "change") - 0.2) < 0.07);
    }
}

/* Most of these pairs have a cgroup whose means are more than 10% apart. */
static void test_noise_is_seldom_a_change(void **state) {
    unsigned alarms = 0;
    unsigned dismissed = 0;

    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        json_auto_t *result = compare((struct plan){ seed, 12, 0.9, 1, false },
                                      (struct plan){ seed + 100, 20, 0.9, 1, false }, "--all", 0);
        AUTO_FREE char *text = json_dumps(result, 0);
        alarms += strstr(text, "\"verdict\": \"changed\"") != NULL;
        dismissed += strstr(text, "\"verdict\": \"noise\"") != NULL;
    }
    assert_in_range(alarms, 0, 2);
    assert_in_range(dismissed, TRIALS - 3, TRIALS);
}

static void test_a_longer_span_is_the_same_and_a_longer_job_is_slower(void **state) {
    const char *arguments = "-m run_s,twice=2*run_s,load=run_s/seconds";
    json_auto_t *spans =
        compare((struct plan){ 1, 10, 0, 1, false }, (struct plan){ 2, 12, 0, 1, false }, arguments, 0);
    json_auto_t *jobs = compare((struct plan){ 1, 10, 0, 1, true }, (struct plan){ 2, 12, 0, 1, true },
                                "-m seconds --fail-on run_s>10%", 1);
    json_auto_t *rates = compare((struct plan){ 1, 10, 0, 1, true }, (struct plan){ 2, 12, 0, 1, true },
                                 "--rates --fail-on run_s>10%", 0);

    (void)state;
    assert_int_equal(change_count(spans), 0);
    assert_int_equal(change_count(rates), 0);
    assert_int_equal(change_count(jobs), 1);
    assert_near(number_of(first_of(jobs, "changes"), "change"), 0.2);
    assert_near(number_of(first_of(jobs, "gates"), "a"), 20);
    assert_near(number_of(first_of(jobs, "gates"), "b"), 24);
}

static void test_too_few_intervals_are_untested_and_still_fail_a_gate(void **state) {
    json_auto_t *result = compare((struct plan){ 1, 4, 0.01, 1, false },
                                  (struct plan){ 2, 30, 0.01, 1.8, false }, "--fail-on run_s>10%", 1);

    (void)state;
    assert_string_equal(text_of(first_of(result, "changes"), "verdict"), "untested");
    assert_true(json_is_null(json_object_get(first_of(result, "changes"), "p")));
}

static void test_a_cgroup_that_has_gone_did_nothing(void **state) {
    json_auto_t *result =
        compare((struct plan){ 1, 20, 0.1, 1, false }, (struct plan){ 2, 20, 0.1, 0, false },
                "-m run_s --fail-on run_s<-20%,run_s>0.1", 1);

    (void)state;
    assert_int_equal(change_count(result), 3);
    assert_string_equal(text_of(first_of(result, "gates"), "result"), "failed");
    assert_string_equal(text_of(json_array_get(json_object_get(result, "gates"), 1), "result"), "passed");
}

static void test_a_gate_passes_noise_but_not_a_missing_metric(void **state) {
    struct plan noisy = { 1, 8, 0.9, 1, false };
    struct plan higher = { 1, 8, 0.9, 1.2, false };
    json_auto_t *noise = compare(noisy, higher, "--fail-on run_s>1%", 0);
    json_auto_t *missing = compare(noisy, higher, "--fail-on branch-misses>1%", 1);

    (void)state;
    assert_string_equal(text_of(first_of(noise, "gates"), "result"), "noise");
    assert_string_equal(text_of(first_of(missing, "gates"), "result"), "missing");
}

static void test_conditions(void **state) {
    static const struct {
        const char *condition;
        const char *value;
        bool holds;
    } cases[] = {
        { "n>=8", "16", true },
        { " n >= 8 ", "4", false },
        { "n=1e3", "1000.0", true },
        { "n>=8", "auto", false },
        { "n<8", NULL, false },
        { "n!=8", NULL, true },
        { "n", "", true },
        { "n", NULL, false },
        { "n=", "", true },
        { "host=Node*", "node17", true },
        { "host!=node*", "node17", false },
        { "c=a[0] x=1", "a[0] x=1", true },
        { "kernel>=6.9", "6.12.1-amd64", true },
        { "start>=2026-03-09", "2026-03-10 08:00:00", true },
        { "start<2026-03-01", "2026-02-28 23:59:59", true },
        { "seed=18446744073709551615", "18446744073709551614", false },
    };
    struct condition condition;
    struct reason why;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(condition_parse(cases[i].condition, &condition, &why), 0);
        if (condition_holds(&condition, cases[i].value) != cases[i].holds)
            fail_msg("%s", cases[i].condition);
        free(condition.text);
    }
    for (const char *const *wrong = (const char *[]){ "=8", "n>", "n=>8", "n!8", NULL }; *wrong; wrong++) {
        assert_int_equal(condition_parse(*wrong, &condition, &why), -EINVAL);
        free(condition.text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_planted_slowdown_is_found_in_its_cgroup),
        cmocka_unit_test(test_repeated_runs_tell_a_slowdown_from_their_spread),
        cmocka_unit_test(test_one_run_is_held_against_the_spread_of_a_folder),
        cmocka_unit_test(test_noise_is_seldom_a_change),
        cmocka_unit_test(test_a_longer_span_is_the_same_and_a_longer_job_is_slower),
        cmocka_unit_test(test_too_few_intervals_are_untested_and_still_fail_a_gate),
        cmocka_unit_test(test_a_cgroup_that_has_gone_did_nothing),
        cmocka_unit_test(test_a_gate_passes_noise_but_not_a_missing_metric),
        cmocka_unit_test(test_conditions),
    };

    setenv("TOPOTOP_CONFIG_DIR", "/nonexistent", 1);
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
