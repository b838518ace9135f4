/* The views below the map: made-up frames with known answers, and random keys at random sizes. */
#include <locale.h>
#include <math.h>
#include <regex.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "lib/query/members.h"
#include "tests/simulate/simulator.h"
#include "tests/unit/sample.h"
#include "tui/screens/panes/bands.h"
#include "tui/screens/panes/causes.h"
#include "tui/screens/paragraph.h"
#include "tui/screens/screen.h"

/* CPUs 0 and 1 share a core, 0-3 a cache and 0-7 a node. */
#define MACHINE "pack:2 numa:1 l3:2 core:2 pu:2"
#define PROCESSES "2"
#define CGROUPS "3"
#define CONTENTION "4"
#define HEAT "5"
#define MIGRATIONS "6"
#define FINDINGS "7"
#define WAKEUPS "8"

static struct {
    struct options options;
    struct epoch *epoch;
    struct timeline *timeline;
    struct screen *screen;
    struct canvas canvas;
    uint64_t sequence;
} stage;

static void catch_up(void) {
    if (timeline_update(stage.timeline, 1) > 0 && stage.screen)
        assert_int_equal(screen_refresh(stage.screen), 0);
    assert_true(timeline_fill_past(stage.timeline, UINT64_MAX) >= 0);
    /* It starts again with each filter, which is slow on the largest machine. */
    if (stage.screen && stage.screen->model.places.leaves.count < 100)
        assert_true(screen_inquire(stage.screen, UINT64_MAX) >= 0);
}

static void open_stage(const struct epoch *epoch, bool unicode) {
    struct filter none = filter_empty();
    struct reason why;

    stage.canvas = canvas_empty(unicode);
    assert_int_equal(timeline_new(&stage.options, NULL, &stage.timeline), 0);
    assert_int_equal(timeline_add_epoch(stage.timeline, epoch), 0);
    catch_up();
    struct screen_setup setup = { sample_shipped_monitors(), stage.timeline, &none, NULL, NULL,
                                  sample_shipped_rules() };
    assert_int_equal(screen_open(&setup, &stage.screen, &why), 0);
}

static int close_stage(void **state) {
    (void)state;
    screen_free(stage.screen);
    timeline_free(stage.timeline);
    epoch_free(stage.epoch);
    canvas_release(&stage.canvas);
    memset(&stage, 0, sizeof stage);
    return 0;
}

static void give(struct input input) {
    assert_true(screen_input(stage.screen, input) >= 0);
    catch_up();
}

static void keys(const char *typed) {
    while (*typed)
        give((struct input){ .key = *typed++ });
}

/* The pane is painted inside a margin, which must stay blank. */
static struct rect paint_pane(int width, int height) {
    struct rect area = { 1, 1, width, height };

    assert_int_equal(canvas_reset(&stage.canvas, width + 2, height + 2), 0);
    pane_types[stage.screen->view]->paint(stage.screen->panes[stage.screen->view], &stage.canvas, area);
    stage.screen->targets = (struct targets){ .pane = area };
    assert_int_equal(stage.canvas.misplaced, 0);
    for (int y = 0; y < height + 2; y++)
        for (int x = 0; x < width + 2; x++) {
            wchar_t character = canvas_at(&stage.canvas, x, y)->character;
            assert_true(character == 0 || rect_holds(area, x, y));
            assert_true(character <= CELL_COVERED || (character >= ' ' && character < 0x7f) ||
                        (stage.canvas.unicode && wcwidth(character) > 0));
        }
    return area;
}

/* The pane's lines with single spaces between words, and then its sentence. */
static const char *pane_text(int width, int height) {
    static char text[1 << 14];
    struct reason sentence = { "" };
    char *end = stpcpy(text, "\n");

    paint_pane(width, height);
    for (int y = 1; y <= height; y++) {
        for (int x = 1; x <= width; x++) {
            char character = (char)MAX(' ', canvas_at(&stage.canvas, x, y)->character);
            if (character != ' ' || (end[-1] != ' ' && end[-1] != '\n'))
                *end++ = character;
        }
        end = stpcpy(end - (end[-1] == ' '), "\n");
    }
    pane_types[stage.screen->view]->explain(stage.screen->panes[stage.screen->view], &sentence);
    stpcpy(end, sentence.text);
    return text;
}

static void check_text(const char *text, const char *pattern, bool wanted) {
    regex_t regex;

    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    if (found != wanted)
        fail_msg("/%s/ is %s:%s", pattern, wanted ? "missing" : "there", text);
}

#define assert_pane(pattern) check_text(pane_text(200, 20), pattern, true)
#define assert_pane_lacks(pattern) check_text(pane_text(200, 20), pattern, false)

static void assert_lit(const char *expected) {
    char list[CPULIST_TEXT_SIZE];

    assert_true(*stage.screen->footprint_of.text);
    cpulist_format(&stage.screen->footprint, list, sizeof list);
    assert_string_equal(list, expected);
}

/* A made-up second */

struct task {
    uint64_t tid, pid;
    const char *name, *command, *cgroup, *affinity;
    uint64_t cpu, run_ms, wait_ms;
};

enum {
    HOG,
    API,
    WORKER,
    BACKUP,
    TASK_COUNT
};

static const struct task tasks[TASK_COUNT] = {
    [HOG] = { 10, 10, "hog", "hog", "/batch/job", "1", 1, 800, 100 },
    [API] = { 20, 20, "api", "api", "/web/api", "0-3", 1, 200, 600 },
    [WORKER] = { 21, 20, "worker", "api", "/web/api", "8-9", 8, 300, 200 },
    [BACKUP] = { 30, 30, "backup", "backup", "/web/backup", NULL, 15, 50, 0 },
};

static struct work_row add_task(struct frame *frame, const struct task *task) {
    struct thread_row row = { .serial = task->tid, .tid = task->tid, .pid = task->pid };
    thread_ref thread = 0;

    row.name = sample_name(frame, task->name);
    row.command = sample_name(frame, task->command);
    row.affinity = task->affinity ? sample_name(frame, task->affinity) : 0;
    row.affinity_ns = task->affinity ? frame->end_ns : 0;
    assert_int_equal(frame_add_thread(frame, &row, &thread), 0);
    struct work_row *work = sample_work(frame, task->cpu, thread, task->cgroup);
    work->run_ns = task->run_ms * NS_PER_MS;
    work->wait_ns = task->wait_ms * NS_PER_MS;
    work->wait_max_ns = work->wait_ns / 10;
    work->migrations = task == &tasks[API] ? 15 : 0;
    return *work;
}

static void add_blame(struct frame *frame, const struct work_row *victim, thread_ref culprit, name_ref cgroup,
                      uint64_t ms) {
    struct blame_row row = {
        victim->cpu, victim->thread, victim->cgroup, culprit, cgroup, ms * NS_PER_MS, 0
    };
    *(struct blame_row *)table_upsert(&frame->blame, &row) = row;
}

static void add_waits(struct frame *frame, const struct work_row *victim, uint64_t ns, uint64_t count) {
    struct wait_row row = { victim->cpu, sample_nobody(frame, THREAD_OTHER), victim->cgroup,
                            histogram_bucket(ns), count };
    *(struct wait_row *)table_upsert(&frame->waits, &row) = row;
}

static void add_second(bool busy) {
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(stage.epoch, ++stage.sequence);
    static const uint64_t origins[] = { 0, 2, 4, 8 };
    struct work_row work[TASK_COUNT];

    for (size_t i = busy ? 0 : BACKUP; i < TASK_COUNT; i++)
        work[i] = add_task(frame, &tasks[i]);
    if (busy) {
        add_blame(frame, &work[API], work[HOG].thread, work[HOG].cgroup, 600);
        add_blame(frame, &work[HOG], work[API].thread, work[API].cgroup, 100);
        add_blame(frame, &work[WORKER], sample_nobody(frame, THREAD_QUOTA), 0, 160);
        add_blame(frame, &work[WORKER], sample_nobody(frame, THREAD_IDLE), 0, 40);
        add_waits(frame, &work[API], 60 * NS_PER_MS, 5);
        add_waits(frame, &work[HOG], 100 * NS_PER_US, 995);
    }
    for (size_t i = 0; busy && i < ARRAY_SIZE(origins); i++) {
        struct move_row row = { 1, work[API].thread, work[API].cgroup, origins[i], UINT64_C(1) << i };
        *(struct move_row *)table_upsert(&frame->moves, &row) = row;
        struct wake_row wake = { 1,          row.thread,   row.cgroup, work[WORKER].thread,
                                 row.cgroup, row.from_cpu, row.count };
        *(struct wake_row *)table_upsert(&frame->wakes, &wake) = wake;
    }
    assert_int_equal(timeline_add_frame(stage.timeline, frame, NULL), 0);
    catch_up();
}

static int open_busy_stage(void **state) {
    (void)state;
    stage.epoch = sample_epoch(MACHINE);
    open_stage(stage.epoch, false);
    add_second(true);
    return 0;
}

static void processes_sum_their_threads_and_unfold(void **state) {
    (void)state;
    keys(PROCESSES);
    assert_pane("^10 hog 80.0% 10.0% 10.0ms 1 1 .*/batch/job\n20 \\+ api 50.0% 80.0% 60.0ms 1,8 0-3,8-9 "
                ".*\n30 backup");
    keys("jo");
    assert_lit("1,8");
    assert_pane("^20 - api .*\n21 worker 30.0% 20.0% 20.0ms 8 8-9 .*\n20 api 20.0% 60.0% 60.0ms 1 0-3 ");
    keys("j");
    assert_lit("8");
    keys("o");
    assert_pane_lacks("worker");
    keys("b");
    assert_pane("^TID THREAD .*\n10 hog .*\n21 worker .*\n20 api .*\n30 backup");
}

static void a_main_thread_stands_for_itself(void **state) {
    (void)state;
    keys(PROCESSES "bjj");
    assert_lit("1");
    keys("f");
    assert_pane("^TID THREAD .*\n20 api .*\n$");
    keys("p20\n");
    assert_pane("^21 worker ");
}

static void the_selection_stays_on_its_row_through_sorts_and_gaps(void **state) {
    (void)state;
    keys(PROCESSES "js");
    assert_pane("WAITv .*\n20 .*\n10 .*\n30 ");
    keys("r");
    assert_pane("WAIT\\^ .*\n30 .*\n10 .*\n20 ");
    assert_lit("1,8");
    add_second(false);
    assert_pane("^api is selected, but has no row");
    keys("f");
    assert_false(filter_selects_tasks(&stage.screen->filter));
    add_second(true);
    assert_lit("1,8");
}

static void a_search_finds_folded_threads_and_numbers(void **state) {
    (void)state;
    keys(PROCESSES "/ WORK ");
    assert_pane("^20 - api .*\n21 worker .*\n$");
    assert_lit("8");
    keys("\x15"
         "30");
    assert_pane("PROCESS .*\n30 backup .*\n$");
    keys("x");
    assert_pane("No name holds '30x'");
}

static void a_dash_explains_itself(void **state) {
    (void)state;
    keys(PROCESSES "Glllll");
    assert_pane("^30 backup 5.0% 0.0% [^ ]+ 15 - ");
    assert_pane("^No ALLOWED: its affinity was not read");
}

static void a_cgroup_includes_all_below_it(void **state) {
    (void)state;
    keys(CGROUPS);
    assert_pane("^- / 135% 90.0% 16.0%~ 1..us~ 1,8,15 60.0ms .*\n- batch 80.0% .*\njob 80.0% .*\n"
                "- web 55.0% 80.0% 16.0%~ [56].\\..ms~ 1,8,15 .*\napi 50.0% .*\nbackup 5.0% 0.0% 0.0% - 15 ");
    keys("jjj");
    assert_lit("1,8,15");
    assert_pane("^/web and all below it: a CPU quota caused about 20%");
    keys("f");
    assert_pane("^- / 55.0% 80.0% ");
    assert_pane_lacks("batch");
    keys(PROCESSES);
    assert_pane_lacks("hog");
}

static void one_key_names_who_delays_the_starved(void **state) {
    (void)state;
    keys(CONTENTION);
    check_text(pane_text(80, 4),
               "^\\+ /web/api 80.0% /batch/job 75.0% 1\n\\+ /batch/job 10.0% /web/api 100% 1$", true);
    assert_lit("1,8");
    keys("\nj");
    assert_pane("60.0% /batch/job 75.0% 1 .*\n.* 16.0%~ \\(its CPU quota\\) 20.0%~ 8 .*\n.* 4.0% \\(nobody.* "
                "5.0% 8 ");
    assert_lit("1");
    keys("b");
    assert_pane("^20 \\+ api 80.0% hog \\(10\\) 75.0% 1 61.5% 60.0ms$");
}

static void a_culprit_outside_the_filter_is_lit(void **state) {
    (void)state;
    keys("c/web\n" CONTENTION "\nj");
    assert_pane("behind /batch/job");
    assert_lit("1");
}

/* The truth is the query by victim and culprit, which `topotop stat` makes. */
static void check_causes(const struct pane_scene *scene, bool by_process) {
    struct grouping both = { 2,
                             { { .kind = by_process ? DIMENSION_PROCESS : DIMENSION_CGROUP },
                               { .kind =
                                     by_process ? DIMENSION_CULPRIT_PROCESS : DIMENSION_CULPRIT_CGROUP } } };
    CLEANUP(causes_release) struct causes causes = causes_empty();
    CLEANUP(survey_release) struct survey pairs = { 0 };
    size_t pair = 0;

    assert_int_equal(causes_plan(&causes, scene, by_process), 0);
    assert_int_equal(causes_find(&causes, scene), 0);
    assert_int_equal(survey_begin(&pairs, scene->monitors, scene->moment->epoch, both), 0);
    assert_int_equal(survey_add(&pairs, "wait_s"), 0);
    assert_int_equal(survey_run(&pairs, scene->moment->frame, scene->filter), 0);
    assert_true(query_group_count(pairs.query) > causes.victims.count);

    AUTO_FREE double *waits = calloc(query_group_count(pairs.query), sizeof *waits);
    TABLE_FOREACH(const struct cause, cause, &causes.all) {
        const struct blame_row *row =
            footprints_first(&causes.by_cause, table_position(&causes.all, cause))->row;
        assert_true(query_find_blame(pairs.query, row, &pair));
        waits[pair] += cause_wait(&causes, cause).number;
        assert_true(cause->wait_ns <= cause_at(&causes, victim_at(&causes, cause->victim)->worst)->wait_ns);
    }
    for (pair = 0; pair < query_group_count(pairs.query); pair++)
        assert_true(fabs(waits[pair] - survey_value(&pairs, 0, pair).number) < 1e-9);
}

static void causes_add_up_to_what_a_query_finds(void **state) {
    CLEANUP(simulator_freep) struct simulator *simulator = NULL;
    CLEANUP(frame_freep) struct frame *frame = NULL;

    (void)state;
    assert_int_equal(simulator_new(&(struct simulation){ .topology = MACHINE, .threads = 300 }, &simulator),
                     0);
    assert_int_equal(frame_new(&frame), 0);
    assert_int_equal(simulator_next(simulator, 0, frame), 0);
    open_stage(simulator_epoch(simulator), false);
    assert_int_equal(timeline_add_frame(stage.timeline, frame, NULL), 0);
    catch_up();
    check_causes(&stage.screen->scene, false);
    check_causes(&stage.screen->scene, true);
    keys("c/system.slice\n");
    check_causes(&stage.screen->scene, true);
    close_stage(state);
}

static void a_filter_that_takes_nothing_says_so(void **state) {
    (void)state;
    keys("c/absent\n");
    for (const char *view = PROCESSES CGROUPS CONTENTION MIGRATIONS; *view; view++) {
        give((struct input){ .key = *view });
        keys("jsob\n");
        assert_pane("^No.* that the filter takes ");
    }
}

static void without_bpf_no_culprit_is_made_up(void **state) {
    (void)state;
    stage.epoch = sample_epoch(MACHINE);
    stage.epoch->collector = COLLECTOR_PROC;
    open_stage(stage.epoch, false);
    add_second(true);
    keys(CONTENTION);
    assert_pane("^/web/api 80.0%~? - - - ");
    assert_pane("known only with BPF");
    keys(MIGRATIONS);
    assert_pane("known only with BPF");
    keys(WAKEUPS);
    assert_pane("known only with BPF");
}

static void wakeups_name_both_ends_and_their_distance(void **state) {
    (void)state;
    keys(WAKEUPS);
    assert_pane("^20 api 15.0 api \\(20\\) 1.00 2.00 4.00 8.00 0,2,4,8 1$");
    keys("b");
    assert_pane("^20 api 15.0 worker \\(21\\) 1.00 ");
    assert_lit("1,8");
}

static void migrations_are_told_apart_by_distance(void **state) {
    (void)state;
    keys(MIGRATIONS);
    assert_pane("^20 api 15.0 1.00 2.00 4.00 8.00 0 1$");
    keys("b");
    assert_pane("^/web/api 15.0 1.00 2.00 4.00 8.00 0 1$");
}

static void the_heat_map_shows_each_step_and_gaps(void **state) {
    (void)state;
    add_second(false);
    stage.sequence++;
    add_second(true);
    keys(HEAT);
    assert_pane("^CPU 0 __-_ 0.0%\nCPU 1 @_-@ 100%$");
    assert_pane("^CPU 8 =_-= 30.0%$");
    check_text(pane_text(80, 3), "^MAX OF .*\nPackage 0 @_-@ 100%\nPackage 1 =\\.-= 30.0%$", true);
    keys("jj");
    assert_lit("8-15");
    give((struct input){ INPUT_CLICK, 70, 2 });
    assert_lit("0-7");
    check_text(pane_text(80, 3), "^Package 0 @_ 0.0%$", true);
    keys("l");
    assert_null(timeline_moment(stage.timeline)->frame);
    keys("np30\n");
    assert_pane("^CPU 1 __-_ 0.0%$");
}

static void assert_bands_cover(const struct place *root, size_t lines) {
    CLEANUP(table_release) struct table bands = ARRAY_OF(struct band);
    unsigned next = root->first_leaf;

    assert_int_equal(bands_cut(&bands, root, lines), 0);
    assert_in_range(bands.count, lines < root->leaf_count ? 1 : root->leaf_count, lines);
    TABLE_FOREACH(const struct band, band, &bands) {
        assert_int_equal(band->first->first_leaf, next);
        next += band->leaf_count;
    }
    assert_int_equal(next, root->first_leaf + root->leaf_count);
}

static void add_seconds(unsigned count, bool busy) {
    while (count-- > 0)
        add_second(busy);
}

/* The API waits 0.6 s behind the hog in the steps 10 to 19. */
static int open_troubled_stage(void **state) {
    (void)state;
    stage.epoch = sample_epoch(MACHINE);
    open_stage(stage.epoch, false);
    add_seconds(10, false);
    add_seconds(10, true);
    add_seconds(10, false);
    return 0;
}

static void a_past_finding_is_told_and_leads_to_its_place_and_time(void **state) {
    (void)state;
    assert_null(stage.screen->inquiry.explainer);
    keys(FINDINGS);
    assert_pane(
        "^LOST RULE SUBJECT WHERE BEGAN A-+B-+A-+\n6 s noisy-neighbour /web/api CPU 1 [0-9:]{8} =+ \\|$");
    assert_pane("^/web/api waited 6 s .* behind /batch/job.*\n.+\n(.+\n)?Lasted 10 s\\. Severity 75%");
    assert_lit("1");
    keys("G");
    assert_pane("^[0-9]+ not checked: .*steal");
    assert_pane("^steal: .+");
    keys("g\n");
    assert_int_equal(stage.screen->view, 0);
    assert_int_equal(screen_selected(stage.screen)->cpu, 1);
    assert_int_equal(timeline_position(stage.timeline).step, 10);
    assert_true(timeline_position(stage.timeline).paused);
}

static void findings_follow_the_filter_and_new_frames(void **state) {
    (void)state;
    keys(FINDINGS "c/web/backup\n");
    assert_pane("^No findings so far");
    keys("xf");
    assert_string_equal(names_get(&stage.screen->filter.cgroups, 1), "/web/api");
    add_seconds(2, true);
    assert_pane("^1.2 s noisy-neighbour /web/api .*\n(.*\n)*6 s noisy-neighbour /web/api ");
    assert_pane("^Going on for 2 s");
    stage.sequence = 0;
    add_seconds(2, false);
    assert_pane("^No findings so far");
}

static void phases_stand_on_the_time_axes_and_can_be_visited(void **state) {
    (void)state;
    keys(HEAT);
    assert_pane("^Phase A-{9}B-{9}A-{9}$");
    keys(FINDINGS "bj");
    assert_pane("^10 s A: .*\n10 s B: .*\n10 s A: .*\n\n.*hog appeared");
    keys("\n");
    assert_int_equal(timeline_position(stage.timeline).step, 10);
    assert_pane("The map is in phase B: ");
}

static void a_paragraph_loses_nothing_at_any_width(void **state) {
    static const char text[] = "ab /a/very/long/path/without/a/space 計算\x1b[2J\xff  end";
    const int cells = canvas_text_width(&(struct canvas){ .unicode = true }, text) - 4;

    (void)state;
    stage.canvas = canvas_empty(true);
    for (int width = 4; width < 70; width++) {
        struct rect area = { 0, 0, width, 30 };
        int painted = 0;
        assert_int_equal(canvas_reset(&stage.canvas, area.width, area.height), 0);
        assert_int_equal(
            paragraph_paint(&stage.canvas, area, 0, STYLE_PLAIN, text),
            paragraph_paint(&stage.canvas, (struct rect){ .width = width }, 0, STYLE_PLAIN, text));
        TABLE_FOREACH(const struct cell, cell, &stage.canvas.cells)
            painted += cell->character && cell->character != ' ';
        assert_int_equal(painted, cells);
        assert_int_equal(stage.canvas.shortened + stage.canvas.misplaced, 0);
    }
}

static void use_at_random(struct simulator *simulator, uint64_t *seed, unsigned rounds) {
    static const char choices[] = "234567jjjjkhllgGoobsrfx[]-+n\t\n\n/e\x1b";
    CLEANUP(frame_freep) struct frame *frame = NULL;

    assert_int_equal(frame_new(&frame), 0);
    for (unsigned round = 0; round < rounds; round++) {
        if (round % 40 == 10) {
            assert_int_equal(simulator_next(simulator, 0, frame), 0);
            assert_int_equal(timeline_add_frame(stage.timeline, frame, NULL), 0);
            catch_up();
        }
        if (stage.screen->view == 0)
            give((struct input){ .key = '2' + (int)sample_below(seed, pane_type_count - 1) });
        bool is_tiny = sample_below(seed, 3) == 0;
        struct rect area = paint_pane((int)sample_below(seed, is_tiny ? 12 : 450),
                                      (int)sample_below(seed, is_tiny ? 4 : 40));
        struct reason sentence = { "" };
        pane_types[stage.screen->view]->explain(stage.screen->panes[stage.screen->view], &sentence);
        assert_bands_cover(screen_zoomed(stage.screen), 1 + sample_below(seed, 70));
        if (sample_below(seed, 5) == 0)
            give((struct input){ INPUT_CLICK, (int)sample_below(seed, (uint64_t)area.width + 1),
                                 (int)sample_below(seed, (uint64_t)area.height + 1) });
        else
            give((struct input){ .key = choices[sample_below(seed, sizeof choices - 1)] });
    }
}

static void any_keys_at_any_size_stay_inside_the_pane(void **state) {
    static const char *const machines[] = { "pu:1", "core:3 pu:1", MACHINE, "pack:3 l3:3 core:5 pu:2",
                                            "pack:8 numa:1 l3:8 core:8 pu:2" };
    static const char *const names[] = { "計算スレッド計算", "\x1b[2J\x07\xff\xe2\x80\xae\xe2\x80\xac%n" };

    for (uint64_t i = 0; i < 2 * ARRAY_SIZE(machines); i++) {
        CLEANUP(simulator_freep) struct simulator *simulator = NULL;
        struct simulation simulation = {
            .topology = machines[i / 2], .threads = 200, .name = names[i / 2 % 2], .seed = i
        };
        uint64_t seed = i + 1;
        assert_int_equal(simulator_new(&simulation, &simulator), 0);
        open_stage(simulator_epoch(simulator), i % 2 == 0);
        use_at_random(simulator, &seed, 120);
        close_stage(state);
    }
}

#define BUSY_TEST(test) cmocka_unit_test_setup_teardown(test, open_busy_stage, close_stage)
#define TROUBLED_TEST(test) cmocka_unit_test_setup_teardown(test, open_troubled_stage, close_stage)

int main(void) {
    const struct CMUnitTest tests[] = {
        BUSY_TEST(processes_sum_their_threads_and_unfold),
        BUSY_TEST(the_selection_stays_on_its_row_through_sorts_and_gaps),
        BUSY_TEST(a_search_finds_folded_threads_and_numbers),
        BUSY_TEST(a_main_thread_stands_for_itself),
        BUSY_TEST(a_culprit_outside_the_filter_is_lit),
        cmocka_unit_test(causes_add_up_to_what_a_query_finds),
        BUSY_TEST(a_dash_explains_itself),
        BUSY_TEST(a_cgroup_includes_all_below_it),
        BUSY_TEST(one_key_names_who_delays_the_starved),
        BUSY_TEST(a_filter_that_takes_nothing_says_so),
        BUSY_TEST(migrations_are_told_apart_by_distance),
        BUSY_TEST(wakeups_name_both_ends_and_their_distance),
        BUSY_TEST(the_heat_map_shows_each_step_and_gaps),
        TROUBLED_TEST(a_past_finding_is_told_and_leads_to_its_place_and_time),
        TROUBLED_TEST(findings_follow_the_filter_and_new_frames),
        TROUBLED_TEST(phases_stand_on_the_time_axes_and_can_be_visited),
        cmocka_unit_test_teardown(a_paragraph_loses_nothing_at_any_width, close_stage),
        cmocka_unit_test_teardown(without_bpf_no_culprit_is_made_up, close_stage),
        cmocka_unit_test_teardown(any_keys_at_any_size_stay_inside_the_pane, close_stage),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
