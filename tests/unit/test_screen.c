/* The whole screen, from made-up frames and keys to the text on a canvas. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/time.h"
#include "tests/unit/sample.h"
#include "tui/screens/view.h"

#define HOSTILE_NAME "\x1b[2J\x07\xff\xe2\x80\xae\xe2\x80\xac"
#define WIDE_NAME "計算スレッド"

struct fixture {
    struct epoch *epoch;
    struct frame *frame;
    struct options options;
    struct timeline *timeline;
    struct screen *screen;
    struct canvas canvas;
    char text[1 << 17];
};

/* Shares are percent of the frame. */
struct load {
    const char *name;
    const char *cgroup;
    uint64_t pid, cpu, run_share, wait_share;
};

static const struct load loads[] = {
    { "solver", "/batch/job", 100, 1, 100, 0 }, { "server", "/web", 200, 2, 20, 50 },
    { "server", "/web", 200, 3, 10, 0 },        { HOSTILE_NAME, "/" HOSTILE_NAME, 300, 4, 2, 0 },
    { WIDE_NAME, "/" WIDE_NAME, 400, 5, 1, 0 },
};

static void add_load(struct frame *frame, const struct load *load, uint64_t flags) {
    struct thread_row thread = { .serial = load->pid, .tid = load->pid, .pid = load->pid };
    struct work_row key = { .cpu = load->cpu };

    assert_true(names_add(&frame->names, load->name, &thread.name) >= 0);
    assert_true(names_add(&frame->names, load->cgroup, &key.cgroup) >= 0);
    thread.command = thread.name;
    assert_true(frame_add_thread(frame, &thread, &key.thread) >= 0);
    struct work_row *row = table_upsert(&frame->work, &key);
    row->run_ns = frame->covered_ns * load->run_share / 100;
    row->wait_ns = frame->covered_ns * load->wait_share / 100;
    row->wait_max_ns = load->wait_share ? 4 * NS_PER_MS : 0;
    row->switches = frame->covered_ns / NS_PER_MS;
    row->flags = flags;
}

/* The next frame, with the first `load_count` loads. */
static struct frame *make_frame(struct fixture *f, uint64_t ms, size_t load_count, uint64_t flags) {
    struct frame *frame = f->frame;
    uint64_t start_ns = frame->end_ns + 1;

    frame_reset(frame, 0);
    frame->start_ns = start_ns;
    frame->covered_ns = ms * NS_PER_MS;
    frame->end_ns = start_ns + frame->covered_ns;
    for (uint64_t cpu = 0; cpu < topology_cpu_limit(f->epoch->topology); cpu++)
        *(struct cpu_row *)table_append(&frame->cpus, 1) =
            (struct cpu_row){ cpu, frame->start_ns, frame->end_ns, frame->covered_ns, 0 };
    for (size_t i = 0; i < load_count; i++)
        add_load(frame, &loads[i], flags);
    return frame;
}

/* What the main loop does after each input and frame. */
static void settle(struct fixture *f) {
    int r = timeline_update(f->timeline, 1);

    assert_true(r >= 0);
    if (r > 0)
        assert_int_equal(screen_refresh(f->screen), 0);
    assert_true(timeline_fill_past(f->timeline, UINT64_MAX) >= 0);
}

static void add_frame(struct fixture *f) {
    assert_int_equal(timeline_add_frame(f->timeline, f->frame), 0);
    settle(f);
}

static void feed(struct fixture *f, uint64_t ms, size_t load_count) {
    make_frame(f, ms, load_count, 0);
    add_frame(f);
}

static int give(struct fixture *f, struct input input) {
    int action = screen_input(f->screen, input);

    assert_true(action >= 0);
    settle(f);
    return action;
}

static int press(struct fixture *f, int key) {
    return give(f, (struct input){ .key = key });
}

static void type(struct fixture *f, const char *keys) {
    for (; *keys; keys++)
        press(f, *keys);
}

static const char *paint_at(struct fixture *f, int width, int height) {
    char *end = f->text;

    assert_int_equal(canvas_reset(&f->canvas, width, height), 0);
    assert_int_equal(view_paint(&f->canvas, f->screen), 0);
    assert_int_equal(f->canvas.misplaced, 0);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            wchar_t character = canvas_at(&f->canvas, x, y)->character;
            if (character != CELL_COVERED)
                end += wctomb(end, character ? character : L' ');
        }
        *end++ = '\n';
    }
    *end = '\0';
    return f->text;
}

static const char *paint(struct fixture *f) {
    return paint_at(f, 80, 32);
}

/* Whether the words follow each other on one line. */
static bool shows(const char *text, const char *const *words) {
    for (const char *start = text; (start = strstr(start, words[0])); start++) {
        const char *at = start;
        for (size_t i = 1; at && words[i]; i++)
            at = strstr(at + strlen(words[i - 1]), words[i]);
        if (at && at <= strchr(start, '\n'))
            return true;
    }
    return false;
}

static void expect(const char *text, bool wanted, const char *const *words) {
    if (shows(text, words) == wanted)
        return;
    fputs(text, stderr);
    fail_msg("the line with \"%s\" is %s", words[0], wanted ? "missing" : "there");
}

#define assert_shows(text, ...) expect(text, true, (const char *const[]){ __VA_ARGS__, NULL })
#define assert_lacks(text, ...) expect(text, false, (const char *const[]){ __VA_ARGS__, NULL })

static int set_up(void **state) {
    struct fixture *f = calloc(1, sizeof *f);
    CLEANUP(filter_release) struct filter filter = filter_empty();

    assert_int_equal(epoch_new(&f->epoch), 0);
    assert_int_equal(topology_load_description("pack:2 l3:1 core:2 pu:2", &f->epoch->topology), 0);
    assert_int_equal(epoch_set_text(&f->epoch->host, "node7"), 0);
    f->epoch->collector = COLLECTOR_SIMULATED;
    f->epoch->interval_ns = NS_PER_S;
    assert_int_equal(frame_new(&f->frame), 0);
    assert_int_equal(timeline_new(&f->options, NULL, &f->timeline), 0);
    assert_int_equal(timeline_add_epoch(f->timeline, f->epoch), 0);
    assert_true(timeline_update(f->timeline, 1) >= 0);
    struct screen_setup setup = { .monitors = sample_shipped_monitors(), .timeline = f->timeline, .filter = &filter };
    struct reason why;
    assert_int_equal(screen_open(&setup, &f->screen, &why), 0);
    f->canvas = canvas_empty(true);
    *state = f;
    return 0;
}

static int tear_down(void **state) {
    struct fixture *f = *state;

    canvas_release(&f->canvas);
    screen_free(f->screen);
    timeline_free(f->timeline);
    frame_free(f->frame);
    epoch_free(f->epoch);
    free(f);
    return 0;
}

static void every_box_has_its_own_value(void **state) {
    feed(*state, 1000, 3);
    const char *text = paint(*state);

    assert_shows(text, "SIMULATED", "node7", "8 CPUs");
    assert_shows(text, "every 1s", "live");
    assert_shows(text, "server waited 50% of the time. Press 4");
    assert_shows(text, "Scale", "▁ 0", "█ 90%+");
    assert_shows(text, "Machine", "16.2%");
    assert_shows(text, "Package 0 + L3 #0", "32.5%");
    assert_shows(text, "Core 0", "50.0%");
    assert_shows(text, "CPU 1", "■■■■", "100%");
    assert_shows(text, "server", "30.0%", "50.0%");
}

static void nothing_is_zero_before_the_first_frame(void **state) {
    assert_shows(paint(*state), "Measuring the first interval");
    assert_lacks(paint(*state), "0.0%");
}

static void inexact_values_and_bad_health_are_marked(void **state) {
    struct fixture *f = *state;

    make_frame(f, 1000, 1, ROW_ESTIMATED)->health[HEALTH_MERGED_ROWS] = 12;
    add_frame(f);
    assert_shows(paint(f), "CPU 1", "100%~");
    assert_shows(paint(f), "solver", "100%~");
    assert_shows(paint(f), "12 merged rows");
    type(f, "?");
    assert_shows(paint(f), "12 merged rows: a table was full");
}

static void short_frames_add_up_to_an_interval(void **state) {
    feed(*state, 250, 1);
    assert_shows(paint(*state), "solver", "100%");
    feed(*state, 750, 0);
    assert_shows(paint(*state), "solver", "25.0%");
}

static void a_pause_holds_the_frame_but_not_the_keys(void **state) {
    feed(*state, 1000, 3);
    type(*state, " ");
    feed(*state, 1000, 0);
    type(*state, "\t");
    assert_shows(paint(*state), "PAUSED");
    assert_shows(paint(*state), " wait_s ");
    assert_shows(paint(*state), "CPU 2", "50.0%");
    type(*state, " ");
    feed(*state, 1000, 0);
    assert_lacks(paint(*state), "solver");
}

static void filters_are_set_replaced_and_cleared(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 3);
    type(f, "c batch/ \n");
    assert_shows(paint(f), "Filter: cgroup /batch ");
    assert_shows(f->text, "solver");
    assert_lacks(f->text, "server");
    type(f, "c/wex\x7f"
            "b\n");
    assert_lacks(paint(f), "solver");
    assert_shows(f->text, "CPU 1", " 0.0%");
    type(f, "p100\n");
    assert_shows(paint(f), "Filter: cgroup /web pid 100");
    assert_shows(f->text, "Nothing that the filter takes");
    type(f, "c\n");
    assert_shows(paint(f), "Filter: pid 100");
    type(f, "pq\n");
    assert_shows(paint(f), "PID:", "q", "not a number");
    type(f, "\x1bx");
    assert_shows(paint(f), "Filter: none");
    assert_shows(f->text, "server");
    assert_int_equal(press(f, 'Q'), ACTION_QUIT);
}

static void help_lists_every_key(void **state) {
    type(*state, "?");
    for (size_t i = 0; i < binding_count; i++)
        if (bindings[i].action == ACTION_QUIT)
            assert_shows(paint_at(*state, 80, 24), bindings[i].key_name, bindings[i].help);
}

static void names_stay_text(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, ARRAY_SIZE(loads));
    assert_shows(paint_at(f, 132, 43), "top: \\x1b[2J\\x07\\xff\\xe2");
    assert_shows(f->text, WIDE_NAME, "1.0%");
    assert_null(strpbrk(f->text, "\x1b\x07\xff"));

    f->canvas.unicode = false;
    for (const char *at = paint_at(f, 132, 43); *at; at++)
        assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
    assert_shows(f->text, "| ########", "100%");
}

static void a_merged_cell_shows_its_worst_cpu(void **state) {
    feed(*state, 1000, 3);
    assert_string_equal(paint_at(*state, 1, 1), "█\n");
    assert_string_equal(paint_at(*state, 4, 1), "█▃▁▁\n");
    assert_string_equal(paint_at(*state, 8, 1), "▁█▃▂▁▁▁▁\n");
}

static void every_size_and_mode_paints_inside_the_lines(void **state) {
    static const char *const modes[] = { "", "?", " \t\t", "c/a/very/long/path/that/fills/a/narrow/line" };

    feed(*state, 1000, ARRAY_SIZE(loads));
    for (size_t mode = 0; mode < ARRAY_SIZE(modes); mode++) {
        type(*state, modes[mode]);
        for (int width = 1; width <= 200; width += 1 + width / 16)
            for (int height = 1; height <= 50; height += 1 + height / 8)
                paint_at(*state, width, height);
    }
}

#define SCREEN_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCREEN_TEST(every_box_has_its_own_value),
        SCREEN_TEST(nothing_is_zero_before_the_first_frame),
        SCREEN_TEST(inexact_values_and_bad_health_are_marked),
        SCREEN_TEST(short_frames_add_up_to_an_interval),
        SCREEN_TEST(a_pause_holds_the_frame_but_not_the_keys),
        SCREEN_TEST(filters_are_set_replaced_and_cleared),
        SCREEN_TEST(help_lists_every_key),
        SCREEN_TEST(names_stay_text),
        SCREEN_TEST(a_merged_cell_shows_its_worst_cpu),
        SCREEN_TEST(every_size_and_mode_paints_inside_the_lines),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
