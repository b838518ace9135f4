/* What evaluating monitors costs on a machine of 1,024 CPUs, and whether it allocates. The load is simulated.
 */

#include "lib/base/time.h"
#include "lib/monitor/evaluator.h"

enum {
    THREADS_PER_CPU = 4,
    WARM_UP = 35,
    ROUNDS = 21,
};

static size_t allocations;

/* The linker sends our calls here. */
#define COUNTED(name, parameters, arguments)                                                                 \
    void *__real_##name parameters;                                                                          \
    void *__wrap_##name parameters;                                                                          \
    void *__wrap_##name parameters {                                                                         \
        allocations++;                                                                                       \
        return __real_##name arguments; /* NOLINT(bugprone-macro-parentheses) */                             \
    }
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(reallocarray, (void *old, size_t count, size_t size), (old, count, size))

struct trial {
    struct config *config;
    struct monitors *monitors;
    struct evaluator *evaluator;
    double ms[ROUNDS];
};

static void require(bool holds) {
    if (!holds)
        exit(log_error(EXIT_FAILURE, "the benchmark failed"));
}

/* Five monitors a set. The set's number is in every operand, so that no two share their work. */
static void set_up(struct trial *trial, const struct epoch *epoch, unsigned count) {
    struct reason why;

    require(config_new(&trial->config, &why) >= 0);
    for (unsigned n = 1; n <= count / 5; n++) {
        char text[1024];
        int size = snprintf(text, sizeof(text),
                            "[monitor a%1$u]\non = pu\nvalue = (cycles + %1$u) / (run_s + wait_s * %1$u)\n"
                            "[monitor b%1$u]\non = core\nvalue = mean(a%1$u) / parent(sum(a%1$u), l3)\n"
                            "[monitor c%1$u]\non = l3\nvalue = quantile(b%1$u, 0.9)\n"
                            "[monitor d%1$u]\non = machine\nvalue = cv(c%1$u)\n"
                            "[monitor e%1$u]\non = pu\nvalue = zscore(a%1$u, 30s)\n",
                            n);
        require(config_read_text(trial->config, "benchmark", text, (size_t)size, &why) >= 0);
    }
    require(monitors_new(trial->config, NULL, &trial->monitors, &why) >= 0 &&
            evaluator_new(trial->monitors, epoch, NS_PER_S, &trial->evaluator) >= 0);
    TABLE_FOREACH(const struct monitor, monitor, &trial->monitors->all) {
        struct measure measure;
        require(monitor->section->shipped ||
                (evaluator_measure(trial->evaluator, &(struct grouping){ 1, { monitor->level } },
                                   monitor->name, &measure, &why) >= 0 &&
                 !measure.metric.missing && !measure.mismatch));
    }
}

static void fill(struct frame *frame, const struct epoch *epoch, uint64_t second) {
    frame_reset(frame, epoch->counter_count);
    frame->start_ns = second * NS_PER_S;
    frame->end_ns = frame->start_ns + NS_PER_S;
    frame->covered_ns = NS_PER_S;
    for (uint64_t cpu = 0; cpu < topology_cpu_limit(epoch->topology); cpu++) {
        require(table_extend(&frame->cpus,
                             &(struct cpu_row){ cpu, frame->start_ns, frame->end_ns, NS_PER_S, 0 }, 1) >= 0);
        for (uint64_t tid = cpu * THREADS_PER_CPU; tid < (cpu + 1) * THREADS_PER_CPU; tid++) {
            struct work_row *row = table_append(&frame->work, 1);
            require(row && frame_add_thread(frame, &(struct thread_row){ .serial = tid, .tid = tid },
                                            &row->thread) >= 0);
            row->cpu = cpu;
            row->counts[0].value = (tid + 1) * (second + 1) * 2654435761U % 100000000;
            row->run_ns = row->wait_ns = NS_PER_S / THREADS_PER_CPU;
        }
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    static struct trial trials[2];
    struct filter filter = filter_empty();
    struct epoch *epoch = NULL;
    struct frame *frame = NULL;

    require(epoch_new(&epoch) >= 0 && frame_new(&frame) >= 0 &&
            topology_load_description("pack:8 [numa] l3:8 core:8 pu:2", &epoch->topology) >= 0 &&
            epoch_add_series(epoch, &(struct series){ .name = "cycles" }) >= 0);
    set_up(&trials[0], epoch, 100);
    set_up(&trials[1], epoch, 1000);
    for (uint64_t second = 0; second < WARM_UP + ROUNDS; second++) {
        fill(frame, epoch, second);
        allocations = second == WARM_UP ? 0 : allocations;
        for (struct trial *trial = trials; trial < trials + ARRAY_SIZE(trials); trial++) {
            uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            require(evaluator_sample(trial->evaluator, frame, &filter) >= 0);
            trial->ms[second % ROUNDS] = 1e3 * ns_to_seconds(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
        }
    }
    for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
        qsort(trials[i].ms, ROUNDS, sizeof(double), compare);
    double few = trials[0].ms[ROUNDS / 2];
    double many = trials[1].ms[ROUNDS / 2];
    printf("Simulated load on 1,024 CPUs; medians of %d frames, with %zu allocations in all of them.\n"
           "100 monitors: %.1f ms, %.2f%% of a 1 s interval. 1,000 monitors: %.1f ms, %.1f times as much.\n",
           ROUNDS, allocations, few, few / 10, many, many / few);
    return EXIT_SUCCESS;
}
