/* What the dashboard spends on one live frame of a large simulated machine. See docs/benchmarks.md. */
#include <locale.h>

#include "lib/base/time.h"
#include "lib/store/codec.h"
#include "tests/simulate/simulator.h"
#include "tui/screens/view.h"

enum {
    WARM_UP = 100, /* until every shipped rule has enough of the past */
    ROUNDS = 21,
    COLUMNS = 240,
    LINES = 67,
};

enum stage {
    DECODE,
    ANALYSE,
    DRAW,
    WHOLE,
    STAGES
};

struct trial {
    struct simulation simulation;
    struct simulator *simulator;
    struct frame *frame;
    struct table bytes;
    struct stream_reader *reader;
    struct options options;
    struct timeline *timeline;
    struct screen *screen;
    struct canvas canvas;
    double ms[STAGES][ROUNDS];
};

static void require(bool holds) {
    if (!holds)
        exit(log_error(EXIT_FAILURE, "the benchmark failed"));
}

static void set_up(struct trial *trial, const struct monitors *monitors, const struct rules *rules) {
    struct filter everything = filter_empty();
    struct reason why;

    trial->bytes = ARRAY_OF(char);
    trial->canvas = canvas_empty(true);
    require(simulator_new(&trial->simulation, &trial->simulator) >= 0 && frame_new(&trial->frame) >= 0 &&
            stream_reader_new(RECORD_MAX, &trial->reader) >= 0 &&
            timeline_new(&trial->options, NULL, &trial->timeline) >= 0 &&
            timeline_add_epoch(trial->timeline, simulator_epoch(trial->simulator)) >= 0 &&
            timeline_update(trial->timeline, 1) >= 0);
    struct screen_setup setup = {
        .monitors = monitors, .rules = rules, .timeline = trial->timeline, .filter = &everything
    };
    require(screen_open(&setup, &trial->screen, &why) >= 0);
    /* As after a look at the findings: the rules are then checked in every view. */
    trial->screen->inquiry.is_wanted = true;
}

static void decode(struct trial *trial) {
    struct record record;

    require(stream_reader_load(trial->reader, trial->bytes.rows, trial->bytes.count) >= 0 &&
            stream_reader_next(trial->reader, &record) > 0 &&
            frame_decode(&record, simulator_epoch(trial->simulator), trial->frame) >= 0 &&
            timeline_add_frame(trial->timeline, trial->frame, &record) >= 0 &&
            timeline_update(trial->timeline, 1) > 0);
}

static void analyse(struct trial *trial) {
    require(screen_inquire(trial->screen, UINT64_MAX) > 0);
}

static void draw(struct trial *trial) {
    require(screen_refresh(trial->screen) >= 0 && timeline_fill_past(trial->timeline, UINT64_MAX) >= 0 &&
            canvas_reset(&trial->canvas, COLUMNS, LINES) >= 0 &&
            view_paint(&trial->canvas, trial->screen) >= 0);
}

static void take_frame(struct trial *trial, size_t round) {
    static void (*const steps[])(struct trial *) = { decode, analyse, draw };

    table_truncate(&trial->bytes, 0);
    require(simulator_next(trial->simulator, 0, trial->frame) >= 0 &&
            frame_encode(trial->frame, &trial->bytes) >= 0);
    trial->ms[WHOLE][round] = 0;
    for (enum stage stage = DECODE; stage < WHOLE; stage++) {
        uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        steps[stage](trial);
        trial->ms[stage][round] = 1e3 * ns_to_seconds(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
        trial->ms[WHOLE][round] += trial->ms[stage][round];
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ms(struct trial *trial, enum stage stage) {
    qsort(trial->ms[stage], ROUNDS, sizeof(double), compare);
    return trial->ms[stage][ROUNDS / 2];
}

int main(int argc, char **argv) {
    static struct trial trials[] = {
        { .simulation = { .topology = "pack:1 [numa] l3:3 core:17 pu:2", .threads = 2000, .cgroups = 200 } },
        { .simulation = { .topology = "pack:8 [numa] l3:8 core:8 pu:2", .threads = 20000, .cgroups = 2000 } },
    };
    size_t warm_up = argc > 1 ? strtoul(argv[1], NULL, 10) : WARM_UP;
    struct config *config = NULL;
    struct monitors *monitors = NULL;
    struct rules *rules = NULL;
    struct reason why;

    require(setlocale(LC_CTYPE, "C.UTF-8") && config_new(&config, &why) >= 0 &&
            monitors_new(config, NULL, &monitors, &why) >= 0 && rules_new(config, NULL, &rules, &why) >= 0);
    for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
        set_up(&trials[i], monitors, rules);
    for (size_t second = 0; second < warm_up + ROUNDS; second++)
        for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
            take_frame(&trials[i], second % ROUNDS);

    puts("| Simulated CPUs, threads, cgroups | Decode | Analyse | Draw | Whole |\n|---|---|---|---|---|");
    for (struct trial *trial = trials; trial < trials + ARRAY_SIZE(trials); trial++)
        printf("| %zu, %u, %u | %.1f ms | %.1f ms | %.1f ms | %.1f ms |\n", trial->frame->cpus.count,
               trial->simulation.threads, trial->simulation.cgroups, median_ms(trial, DECODE),
               median_ms(trial, ANALYSE), median_ms(trial, DRAW), median_ms(trial, WHOLE));
    printf("The larger takes %.1f times as long.\n",
           median_ms(&trials[1], WHOLE) / median_ms(&trials[0], WHOLE));
    return EXIT_SUCCESS;
}
