#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/analysis/hot_code.h"
#include "lib/base/time.h"
#include "lib/frame/redact.h"
#include "lib/history/thin.h"
#include "tests/unit/sample.h"
#include "tui/symbols/reader.h"

static const char *function_by_page(const struct address *address) {
    return address->offset < 0x1000 ? "first" : address->offset < 0x2000 ? "second" : NULL;
}

static const char *line_by_offset(const struct address *address, unsigned *ret_line) {
    *ret_line = (unsigned)address->offset;
    return "/src/a.c";
}

static const struct code_reader made_up_reader = { function_by_page, line_by_offset };

static void add_samples(struct frame *frame, const struct work_row *work, const char *binary, uint64_t offset,
                        uint64_t count) {
    struct sample_row key = { .cpu = work->cpu, .thread = work->thread, .cgroup = work->cgroup };

    assert_int_equal(sample_set_address(frame, &key, &(struct address){ binary, "ab", .offset = offset }), 0);
    ((struct sample_row *)table_upsert(&frame->samples, &key))->count += count;
}

static struct epoch *sampling_epoch(void) {
    struct epoch *epoch = sample_epoch("core:4 pu:1");

    assert_int_equal(samples_declare(epoch, "cycles", 251), 0);
    code_use_reader(&made_up_reader);
    return epoch;
}

static double sum_of(const struct epoch *epoch, const struct frame *frame, const char *by,
                     const char *metric) {
    CLEANUP(query_freep) struct query *query = sample_query(epoch, frame, by, NULL);
    double sum = 0;

    for (size_t group = 0; group < query_group_count(query); group++)
        sum += sample_value(epoch, query, group, metric).number;
    return sum;
}

static void functions_add_up_also_after_thinning(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sampling_epoch();
    CLEANUP(frame_freep) struct frame *thinned = NULL;
    uint64_t seed = 9;
    double samples = 0;

    (void)state;
    assert_int_equal(frame_new(&thinned), 0);
    for (uint64_t sequence = 0; sequence < 20; sequence++) {
        CLEANUP(frame_freep) struct frame *frame = sample_frame(epoch, sequence, &seed);
        TABLE_FOREACH(const struct work_row, work, &frame->work)
            for (uint64_t n = sample_below(&seed, 5);
                 frame_thread(frame, work->thread)->kind == THREAD_TASK && n--;) {
                add_samples(frame, work, n % 2 ? "/a" : "/b", sample_below(&seed, 0x3000), 1);
                samples++;
            }
        assert_int_equal(samples_finish(frame), 0);
        assert_near(sum_of(epoch, frame, "pu,function", "run_s"), sum_of(epoch, frame, "pu", "run_s"));
        assert_int_equal(frame_merge_thinned(thinned, frame, 4), 0);
    }
    assert_true(samples > 100);
    assert_near(sum_of(epoch, thinned, "function", "run_s"), sum_of(epoch, thinned, "pu", "run_s"));
    assert_near(sum_of(epoch, thinned, "function", "run_share"), 1);
    assert_near(sum_of(epoch, thinned, "function,cgroup", "samples"), samples);
}

/* Task 1 runs for a second in three functions; task 2 runs as long, unsampled. */
static struct frame *known_frame(const struct epoch *epoch) {
    struct frame *frame = sample_empty_frame(epoch, 0);

    sample_work(frame, 1, sample_task(frame, 2, "other"), "/")->run_ns = NS_PER_S;
    struct work_row *work = sample_work(frame, 0, sample_task(frame, 1, "solver"), "/");
    work->run_ns = NS_PER_S;
    add_samples(frame, work, "/bin/solver", 10, 25);
    add_samples(frame, work, "/bin/solver", 20, 35);
    add_samples(frame, work, "/bin/solver", 0x1000, 36);
    add_samples(frame, work, "/lib/libm.so", 0x2abc, 4);
    assert_int_equal(samples_finish(frame), 0);
    return frame;
}

static void only_run_time_splits_by_function(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sampling_epoch();
    CLEANUP(frame_freep) struct frame *frame = known_frame(epoch);
    CLEANUP(query_freep) struct query *query = sample_query(epoch, frame, "function", NULL);
    size_t first = sample_group(query, "first");
    struct address address;

    (void)state;
    assert_near(sample_value(epoch, query, first, "run_s").number, 0.6);
    assert_near(sample_value(epoch, query, sample_group(query, "libm.so+0x2abc"), "run_s").number, 0.04);
    assert_near(sample_value(epoch, query, sample_group(query, "(not sampled)"), "run_s").number, 1);
    assert_int_equal(sample_value(epoch, query, first, "wait_s").quality, QUALITY_UNDEFINED);
    assert_int_equal(sample_value(epoch, query, first, "cycles").quality, QUALITY_UNDEFINED);
    assert_true(query_hottest_address(query, first, &address));
    assert_int_equal(address.offset, 20);
}

static void other_users_get_no_samples(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sampling_epoch();
    CLEANUP(frame_freep) struct frame *frame = known_frame(epoch);
    CLEANUP(frame_freep) struct frame *redacted = NULL;
    uint64_t id = 0;

    (void)state;
    assert_int_equal(frame_new(&redacted), 0);
    assert_int_equal(frame_redact(frame, 4242, redacted), 0);
    assert_int_equal(redacted->samples.count, 0);
    assert_false(names_find(&redacted->names, "/bin/solver", &id));
}

static void a_profile_follows_its_party_in_bounded_memory(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sampling_epoch();
    CLEANUP(frame_freep) struct frame *frame = known_frame(epoch);
    CLEANUP(profile_release) struct profile profile = { 0 };
    struct party party = { true, { .kind = DIMENSION_THREAD }, .number = 1 };
    struct cpulist cpus = { 0 };
    struct hot_code code;

    (void)state;
    for (uint64_t offset = 0x2000; offset < 0x8000; offset++)
        add_samples(frame, table_at(&frame->work, 1), "/lib/wide.so", offset, 1);
    assert_int_equal(cpulist_parse(&cpus, "0-3"), 0);
    assert_int_equal(profile_add(&profile, frame, &party, &cpus, NULL), 0);
    assert_int_equal(profile_conclude(&profile, &code), 0);
    assert_true(profile.spots.count < frame->samples.count / 4);
    assert_string_equal(code.function, "first");
    assert_int_equal(code.line, 20);
    assert_near(code.share, 0.6);

    party.number = 2;
    assert_int_equal(profile_add(&profile, frame, &party, &cpus, NULL), 0);
    assert_int_equal(profile_conclude(&profile, &code), 0);
    assert_null(code.function);
}

/* The loader is the witness: it says which file and offset a function has. */
static struct address address_of(const void *function) {
    struct stat status;
    Dl_info loaded;

    assert_true(dladdr(function, &loaded));
    assert_int_equal(stat(loaded.dli_fname, &status), 0);
    return (struct address){ loaded.dli_fname, "",
                             (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec,
                             .offset = (uintptr_t)function - (uintptr_t)loaded.dli_fbase };
}

static void libraries_have_their_public_and_readable_names(void **state) {
    struct address call = address_of(dlsym(RTLD_NEXT, "sched_yield"));
    struct address terminate = address_of(dlsym(RTLD_NEXT, "_ZSt9terminatev"));
    char label[CODE_LABEL_SIZE];

    (void)state;
    code_use_reader(&symbol_reader);
    call.in_kernel = true;
    assert_string_equal(code_label(&call, label), "(kernel, from sched_yield)");
    assert_string_equal(code_label(&terminate, label), "std::terminate()");
    terminate.build_id = "00";
    assert_null(code_function(&terminate));
    symbol_reader_forget();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_add_up_also_after_thinning),
        cmocka_unit_test(only_run_time_splits_by_function),
        cmocka_unit_test(other_users_get_no_samples),
        cmocka_unit_test(a_profile_follows_its_party_in_bounded_memory),
        cmocka_unit_test(libraries_have_their_public_and_readable_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
