/* The simulator's frames keep the promises of real ones, so that what is tested with them holds. */
#include <string.h>

#include "lib/base/time.h"
#include "lib/store/codec.h"
#include "tests/simulate/simulator.h"
#include "tests/unit/sample.h"

static const char *const machines[] = { "pu:1", "core:3 pu:1", "pack:2 [numa] l3:2 core:4 pu:2" };

struct run {
    struct simulator *simulator;
    struct frame *frame;
};

static struct run start(struct simulation simulation) {
    struct run run = { 0 };
    assert_int_equal(simulator_new(&simulation, &run.simulator), 0);
    assert_int_equal(frame_new(&run.frame), 0);
    return run;
}

static void finish(struct run *run) {
    simulator_free(run->simulator);
    frame_free(run->frame);
}

static void check_sums(const struct frame *frame) {
    uint64_t unbucketed = 0;

    TABLE_FOREACH(const struct cpu_row, cpu, &frame->cpus) {
        uint64_t ns = 0;
        TABLE_FOREACH(const struct work_row, row, &frame->work) {
            assert_true(row->run_ns + row->wait_ns <= frame->covered_ns);
            ns += row->cpu == cpu->cpu ? row->run_ns : 0;
        }
        assert_int_equal(ns, frame->covered_ns);
    }
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        uint64_t blamed_ns = 0;
        TABLE_FOREACH(const struct blame_row, blame, &frame->blame) {
            assert_int_not_equal(blame->thread, blame->culprit);
            blamed_ns += blame->cpu == row->cpu && blame->thread == row->thread ? blame->wait_ns : 0;
        }
        assert_int_equal(blamed_ns, row->wait_ns);
        unbucketed += row->waits;
    }
    TABLE_FOREACH(const struct wait_row, bucket, &frame->waits)
        unbucketed -= bucket->count;
    assert_int_equal(unbucketed, 0);
}

static void time_is_conserved_and_blame_adds_up(void **state) {
    static const unsigned threads[] = { 0, 1, 2, 3, 150 };
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(machines) * ARRAY_SIZE(threads); i++) {
        CLEANUP(finish)
        struct run run = start((struct simulation){
            .topology = machines[i % ARRAY_SIZE(machines)],
            .threads = threads[i / ARRAY_SIZE(machines)],
            .cgroups = (unsigned)sample_below(&seed, 8),
            .seed = i,
            .interval_ns = i % 2 ? 10 * NS_PER_MS : 7 * NS_PER_S + 1,
        });
        for (int frames = 0; frames < 12; frames++) {
            assert_int_equal(simulator_next(run.simulator, frames == 11 ? 1 : 0, run.frame), 0);
            check_sums(run.frame);
        }
    }
}

static void the_api_waits_behind_the_hog(void **state) {
    CLEANUP(finish) struct run run = start((struct simulation){ .topology = machines[2] });
    CLEANUP(filter_release) struct filter filter = filter_empty();
    const struct epoch *epoch = simulator_epoch(run.simulator);

    (void)state;
    assert_int_equal(simulator_next(run.simulator, 0, run.frame), 0);
    assert_int_equal(filter_add_unit(&filter, "api"), 0);
    CLEANUP(query_freep) struct query *query = sample_query(epoch, run.frame, "culprit-cgroup", &filter);
    assert_true(
        sample_value(epoch, query, sample_group(query, "/batch.slice/compress.service"), "wait_s").number >
        0.4);
}

struct traced {
    uint64_t run_ns[32];
    uint64_t end_ns[32];
    uint64_t slices;
};

static int add_up_trace(const struct trace *trace, void *context) {
    struct traced *traced = context;

    TABLE_FOREACH(const struct slice_row, slice, &trace->slices) {
        assert_true(traced->end_ns[slice->cpu] <= slice->start_ns && slice->start_ns < slice->end_ns);
        traced->end_ns[slice->cpu] = slice->end_ns;
        traced->run_ns[slice->cpu] += slice->end_ns - slice->start_ns;
        traced->slices++;
    }
    return 0;
}

static void the_trace_agrees_with_its_frame(void **state) {
    struct traced traced = { 0 };
    CLEANUP(finish)
    struct run run = start((struct simulation){
        .topology = machines[2], .threads = 700, .on_trace = add_up_trace, .context = &traced });

    (void)state;
    assert_int_equal(simulator_next(run.simulator, 0, run.frame), 0);
    assert_true(traced.slices > 0);
    TABLE_FOREACH(const struct work_row, row, &run.frame->work) {
        traced.run_ns[row->cpu] -=
            frame_thread(run.frame, row->thread)->kind == THREAD_TASK ? row->run_ns : 0;
        traced.slices -= row->switches;
    }
    assert_int_equal(traced.slices, 0);
    for (size_t cpu = 0; cpu < ARRAY_SIZE(traced.run_ns); cpu++) {
        assert_int_equal(traced.run_ns[cpu], 0);
        assert_true(traced.end_ns[cpu] <= run.frame->end_ns);
    }
}

static bool same_frames(struct simulation a, struct simulation b) {
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);
    size_t sizes[2];

    for (size_t i = 0; i < 2; i++) {
        CLEANUP(finish) struct run run = start(i ? b : a);
        for (int frames = 0; frames < 3; frames++) {
            assert_int_equal(simulator_next(run.simulator, 0, run.frame), 0);
            assert_int_equal(frame_encode(run.frame, &bytes), 0);
        }
        sizes[i] = bytes.count;
    }
    return sizes[1] == 2 * sizes[0] && memcmp(bytes.rows, bytes.rows + sizes[0], sizes[0]) == 0;
}

static void the_seed_alone_decides(void **state) {
    struct traced traced = { 0 };
    struct simulation plain = { .topology = machines[2], .seed = 1 };

    (void)state;
    assert_true(same_frames(
        plain, (struct simulation){
                   .topology = machines[2], .seed = 1, .on_trace = add_up_trace, .context = &traced }));
    assert_false(same_frames(plain, (struct simulation){ .topology = machines[2], .seed = 2 }));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_is_conserved_and_blame_adds_up),
        cmocka_unit_test(the_api_waits_behind_the_hog),
        cmocka_unit_test(the_trace_agrees_with_its_frame),
        cmocka_unit_test(the_seed_alone_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
