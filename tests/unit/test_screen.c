/* The whole screen, from made-up frames and keys to the text on a canvas. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/time.h"
#include "lib/frame/histogram.h"
#include "tests/simulate/simulator.h"
#include "tests/unit/sample.h"
#include "tui/screens/view.h"
#include "tui/screens/waits.h"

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
    assert_int_equal(timeline_add_frame(f->timeline, f->frame, NULL), 0);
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

static struct fixture *open_fixture(const struct epoch *epoch, const struct monitors *monitors) {
    struct fixture *f = calloc(1, sizeof *f);
    CLEANUP(filter_release) struct filter filter = filter_empty();
    struct reason why;

    assert_int_equal(frame_new(&f->frame), 0);
    assert_int_equal(timeline_new(&f->options, NULL, &f->timeline), 0);
    assert_int_equal(timeline_add_epoch(f->timeline, epoch), 0);
    assert_true(timeline_update(f->timeline, 1) >= 0);
    struct screen_setup setup = {
        .monitors = monitors, .timeline = f->timeline, .filter = &filter, .rules = sample_shipped_rules()
    };
    assert_int_equal(screen_open(&setup, &f->screen, &why), 0);
    f->canvas = canvas_empty(true);
    return f;
}

/* Two seconds of the simulator's load, whose starved threads have a hostile name. */
static struct fixture *simulate(const char *topology, const struct monitors *monitors) {
    CLEANUP(simulator_freep) struct simulator *simulator = NULL;

    assert_int_equal(
        simulator_new(&(struct simulation){ .topology = topology, .name = WIDE_NAME "\x1b[2J" }, &simulator),
        0);
    struct fixture *f = open_fixture(simulator_epoch(simulator), monitors);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(simulator_next(simulator, 0, f->frame), 0);
        add_frame(f);
    }
    return f;
}

static int set_up(void **state) {
    struct epoch *epoch = NULL;

    assert_int_equal(epoch_new(&epoch), 0);
    assert_int_equal(topology_load_description("pack:2 l3:1 core:2 pu:2", &epoch->topology), 0);
    assert_int_equal(epoch_set_text(&epoch->host, "node7"), 0);
    epoch->collector = COLLECTOR_SIMULATED;
    epoch->interval_ns = NS_PER_S;
    struct fixture *f = open_fixture(epoch, sample_shipped_monitors());
    f->epoch = epoch;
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

static void add_without_ids(struct frame *frame, enum thread_kind kind, const char *command,
                            uint64_t run_ms) {
    struct thread_row row = { .kind = kind, .seen_ns = frame->threads.count };
    thread_ref thread = 0;

    row.name = row.command = sample_name(frame, command);
    assert_int_equal(frame_add_thread(frame, &row, &thread), 0);
    sample_work(frame, 0, thread, "/")->run_ns = run_ms * NS_PER_MS;
}

static void threads_without_ids_are_not_one_top_thread(void **state) {
    struct fixture *f = *state;
    const struct model *model = &f->screen->model;
    struct frame *frame = make_frame(f, 1000, 0, 0);

    add_without_ids(frame, THREAD_TASK, "solver", 800);
    add_without_ids(frame, THREAD_TASK, "cron", 10);
    add_without_ids(frame, THREAD_OTHER, "", 10);
    add_frame(f);
    const char *top = model_gauge(model, places_leaf(&model->places, 0))->top_thread;
    assert_non_null(top);
    assert_string_equal(top, "solver");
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
    assert_shows(paint_at(f, 132, 43), "12 merged rows");
    type(f, "mipc\n");
    assert_shows(paint_at(f, 70, 24), "Machine has no ipc: instructions is not being collected", "! see ?");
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
    struct fixture *f = *state;

    type(f, "?");
    for (size_t i = 0; i < binding_count; i++) {
        assert_int_equal(action_of(bindings[i].keys[0]), bindings[i].action);
        assert_shows(paint_at(f, 80, 25), bindings[i].key_name, bindings[i].help);
    }
    assert_int_equal(binding_of(ACTION_VIEW)->keys[1], '0' + pane_type_count);
    press(f, INPUT_PAGE_DOWN);
    assert_shows(paint_at(f, 80, 24), "Mouse", "Click");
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

static void click_on(struct fixture *f, const char *word) {
    const char *at = strstr(paint(f), word);
    struct input input = { .key = INPUT_CLICK };

    assert_non_null(at);
    for (const char *before = f->text; before < at; before++) {
        input.x = *before == '\n' ? 0 : input.x + ((*before & 0xc0) != 0x80);
        input.y += *before == '\n';
    }
    give(f, input);
}

/* The text on the map that is marked as selected or lit. */
static const char *marked(struct fixture *f) {
    paint(f);
    struct rect map = f->screen->targets.map;
    char *end = f->text;

    for (int y = map.y; y < map.y + map.height; y++)
        for (int x = 0; x < map.width; x++)
            if (canvas_at(&f->canvas, x, y)->style == STYLE_SELECTED)
                end += wctomb(end, canvas_at(&f->canvas, x, y)->character);
    *end = '\0';
    return f->text;
}

static void the_detail_follows_selection_and_zoom(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 3);
    paint(f);
    type(f, "jjjj");
    assert_string_equal(marked(f), "CPU 1");
    assert_shows(paint(f), "Package 0 CPU 1", "1 active thread");
    assert_shows(f->text, "solver", "100%", "0.0%");
    assert_lacks(f->text, "server ", "50.0%");
    type(f, "j\n");
    assert_shows(paint(f), "Zoomed to Package 0 Core 1", "15.0%");
    assert_shows(f->text, "server", "30.0%", "50.0%");
    assert_lacks(f->text, "solver");
    type(f, "\x1b");
    assert_string_equal(marked(f), "Core 1");
    type(f, "f");
    assert_shows(paint(f), "Filter: cpu 2-3");
    type(f, "g");
    assert_shows(paint(f), "CPU 0 has no busy: it is outside the filter");
}

static void the_mouse_selects_zooms_and_presses_keys(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 1);
    feed(f, 1000, 3);
    click_on(f, "Package 1");
    assert_string_equal(marked(f), "Package 1 + L3 #1");
    click_on(f, "Package 1");
    assert_shows(paint(f), "Zoomed to Package 1");
    click_on(f, "back");
    assert_lacks(paint(f), "Zoomed");
    click_on(f, "━");
    assert_shows(paint(f), "1s ago");
    assert_lacks(f->text, "server");
    click_on(f, " busy ");
    click_on(f, "idle_s");
    assert_shows(paint(f), " idle_s  Time the CPUs were idle");
    click_on(f, pane_types[1]->name);
    assert_int_equal(f->screen->view, 1);
}

static void a_row_lights_its_cpus_and_becomes_the_filter(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 3);
    type(f, "2");
    assert_string_equal(marked(f), "CPU 1");
    type(f, "j");
    assert_string_equal(marked(f), "CPU 2CPU 3");
    assert_shows(paint(f), "Lit: CPUs 2-3, used by pid 200");
    type(f, "5j");
    assert_shows(paint(f), "Lit: CPU");
    assert_lacks(f->text, "used by");
    type(f, "2f");
    assert_shows(paint(f), "Filter: pid 200");
    assert_shows(f->text, "CPU 1 ", " 0.0%");
    type(f, "z");
    assert_lacks(paint(f), "Scale");
    type(f, "\n");
    assert_shows(paint(f), "Scale");
    assert_string_equal(marked(f), "Core 1");
}

static void the_picker_searches_names_and_meanings(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 3);
    type(f, "mLONGEST");
    assert_shows(paint(f), "wait_max_s", "4.00ms", "Longest wait");
    assert_shows(f->text, "values of Machine");
    assert_lacks(f->text, "switches");
    type(f, "\n");
    assert_shows(paint(f), "Scale", "10us", "1s+");
    assert_shows(f->text, "CPU 2", "4.00ms");
    assert_shows(paint_at(f, 40, 12), "Scale ▁ 0 ▂▃▄▅▆▇█ 1s+");
    type(f, "mnonsense\n");
    assert_shows(paint(f), "No metric has that");
    type(f, "\x15 IPC \n");
    assert_shows(paint(f), "Machine has no ipc: instructions is not being collected");
    assert_shows(f->text, "CPU 1 ", " - ");
}

static void the_past_shows_gaps_and_peaks(void **state) {
    struct fixture *f = *state;

    feed(f, 1000, 1);
    f->frame->end_ns += 2 * NS_PER_S;
    feed(f, 1000, 0);
    assert_shows(paint(f), "Past switches", "·▇--▁", " 0 ", "peak 1000");
    assert_shows(f->text, "No IPC: ");
    type(f, "[");
    assert_shows(paint(f), "Nothing was measured at this time");
    assert_lacks(f->text, "CPU 1", "%");
}

static void waits_stand_at_their_length(void **state) {
    CLEANUP(canvas_release) struct canvas canvas = canvas_empty(true);
    CLEANUP(filter_release) struct filter filter = filter_empty();
    struct fixture *f = *state;
    struct waits waits;

    struct wait_row key = { .cpu = 1, .bucket = histogram_bucket(1500 * NS_PER_US) };
    key.thread = ((struct work_row *)table_first(&make_frame(f, 1000, 1, 0)->work))->thread;
    ((struct wait_row *)table_upsert(&f->frame->waits, &key))->count = 7;
    waits_count(&waits, f->frame, &filter);
    assert_int_equal(waits.total, 7);
    assert_int_equal(canvas_reset(&canvas, WAITS_COLUMNS + 1, 2), 0);
    waits_paint(&waits, &canvas, (struct rect){ 0, 0, canvas.width, 2 });
    for (int x = 0; x < canvas.width; x++)
        assert_int_equal(canvas_at(&canvas, x, 0)->character == L'█',
                         canvas_at(&canvas, x, 1)->character == L'm');
}

static void a_box_shows_the_monitors_of_its_level(void **state) {
    static const char text[] = "[monitor span]\non = l3\nvalue = cpu_count * 10\nunit = W\n";
    CLEANUP(config_freep) struct config *config = NULL;
    CLEANUP(monitors_freep) struct monitors *monitors = NULL;
    struct reason why;
    (void)state;

    assert_int_equal(config_new(&config, &why), 0);
    assert_int_equal(config_read_text(config, "test", text, strlen(text), &why), 0);
    assert_int_equal(monitors_new(config, NULL, &monitors, &why), 0);
    struct fixture *f = simulate("pack:1 l3:2 core:2 pu:1", monitors);
    assert_shows(paint(f), "╰ span 20", "W", "╰ span 20", "W");
    type(f, "mspan\n");
    assert_shows(paint(f), "Machine has no span: ");
    assert_shows(f->text, " span ", "one value per l3");
    tear_down((void **)&f);
}

static void every_scale_is_labelled_in_full(void **state) {
    struct fixture *f = simulate("pack:2 [numa] l3:8 core:8 pu:2", sample_shipped_monitors());
    const struct probe *first = f->screen->model.chosen;
    (void)state;

    do {
        assert_shows(paint_at(f, 80, 24), "Scale ▁", "▄", "█");
        assert_lacks(f->text, "Scale ▁", "…");
        assert_lacks(f->text, "L3 #", "…");
        press(f, INPUT_TAB);
    } while (f->screen->model.chosen != first);
    tear_down((void **)&f);
}

/* Every view shows each CPU in the same place, inside the map, and says nothing over anything else. */
static void check_machine(const char *topology) {
    static const struct rect sizes[] = { { 0, 0, 80, 24 }, { 0, 0, 132, 43 }, { 0, 0, 240, 67 } };
    struct fixture *f = simulate(topology, sample_shipped_monitors());
    const struct layout *layout = &f->screen->layout;
    size_t cpus = f->screen->model.places.leaves.count;
    struct rect maps[ARRAY_SIZE(sizes)];

    for (size_t view = 0; view < pane_type_count; view++) {
        press(f, '1' + (int)view);
        for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
            size_t shown = 0;
            assert_null(strchr(paint_at(f, sizes[i].width, sizes[i].height), '\x1b'));
            assert_shows(f->text, "SIMULATED");
            assert_shows(f->text, "q quit", "? help");
            maps[i] = view == 0 ? f->screen->targets.map : maps[i];
            assert_memory_equal(&maps[i], &f->screen->targets.map, sizeof maps[i]);
            TABLE_FOREACH(const struct tile, tile, &layout->tiles) {
                assert_true(tile->rect.x + tile->rect.width <= maps[i].width);
                assert_true(tile->rect.y + tile->rect.height <= maps[i].height);
                shown += tile->leaf_count;
            }
            assert_int_equal(shown, cpus);
            assert_true(layout->cpus_per_cell == 1 || (cpus > 512 && i == 0));
            assert_true(f->screen->targets.pane.height >= 8);
        }
    }
    type(f, "zz");
    paint_at(f, 80, 24);
    assert_int_equal(layout->cpus_per_cell, 1);
    tear_down((void **)&f);
}

static void synthetic_machines_fit_with_every_view(void **state) {
    (void)state;
    check_machine("pu:1");
    check_machine("pack:2 [numa] l3:8 core:8 pu:2");
    check_machine("pack:2 [numa] l3:16 core:8 pu:2");
    check_machine("pack:8 numa:2 l3:4 l2:8 core:1 pu:2");
}

static void real_machines_fit_with_every_view(void **state) {
    CLEANUP(globfree) glob_t files = { 0 };
    (void)state;

    sample_real_machines(&files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_machine(files.gl_pathv[i]);
}

static struct input random_input(uint64_t *seed, const struct canvas *canvas) {
    const struct binding *binding = &bindings[sample_below(seed, binding_count)];
    struct input input = { binding->keys[0], (int)sample_below(seed, (uint64_t)canvas->width),
                           (int)sample_below(seed, (uint64_t)canvas->height) };

    if (sample_below(seed, 3) == 0)
        input.key = (int[]){ INPUT_CLICK, INPUT_CLICK, INPUT_WHEEL_DOWN, INPUT_ENTER,
                             INPUT_ESCAPE }[sample_below(seed, 5)];
    else if (binding->action == ACTION_VIEW || binding->action == ACTION_SAVE)
        input.key = '1' + (int)sample_below(seed, pane_type_count);
    /* The key bar has a button that would leave a file behind. */
    return input.y == canvas->height - 1 && input.key == INPUT_CLICK ? (struct input){ .key = 'v' } : input;
}

static void random_keys_on_random_machines_at_any_size(void **state) {
    uint64_t seed = 6;
    (void)state;

    for (int machine = 0; machine < 25; machine++) {
        unsigned arity[4];
        char topology[64];
        for (size_t i = 0; i < ARRAY_SIZE(arity); i++)
            arity[i] = 1 + (unsigned)sample_below(&seed, 4);
        (void)snprintf(topology, sizeof topology, "pack:%u [numa] l3:%u core:%u pu:%u", arity[0], arity[1],
                       arity[2], arity[3]);
        struct fixture *f = simulate(topology, sample_shipped_monitors());
        f->canvas.unicode = machine % 3 != 0;
        paint_at(f, 1, 1);
        for (int step = 0; step < 80; step++) {
            uint64_t limit = step % 4 ? 200 : 24;
            give(f, random_input(&seed, &f->canvas));
            paint_at(f, 1 + (int)sample_below(&seed, limit), 1 + (int)sample_below(&seed, limit / 4));
            assert_null(strchr(f->text, '\x1b'));
            assert_true(place_holds(screen_zoomed(f->screen), screen_selected(f->screen)));
        }
        tear_down((void **)&f);
    }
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
        SCREEN_TEST(threads_without_ids_are_not_one_top_thread),
        SCREEN_TEST(nothing_is_zero_before_the_first_frame),
        SCREEN_TEST(inexact_values_and_bad_health_are_marked),
        SCREEN_TEST(short_frames_add_up_to_an_interval),
        SCREEN_TEST(a_pause_holds_the_frame_but_not_the_keys),
        SCREEN_TEST(filters_are_set_replaced_and_cleared),
        SCREEN_TEST(help_lists_every_key),
        SCREEN_TEST(names_stay_text),
        SCREEN_TEST(a_merged_cell_shows_its_worst_cpu),
        SCREEN_TEST(the_detail_follows_selection_and_zoom),
        SCREEN_TEST(the_mouse_selects_zooms_and_presses_keys),
        SCREEN_TEST(a_row_lights_its_cpus_and_becomes_the_filter),
        SCREEN_TEST(the_picker_searches_names_and_meanings),
        SCREEN_TEST(the_past_shows_gaps_and_peaks),
        SCREEN_TEST(waits_stand_at_their_length),
        SCREEN_TEST(every_size_and_mode_paints_inside_the_lines),
        cmocka_unit_test(a_box_shows_the_monitors_of_its_level),
        cmocka_unit_test(every_scale_is_labelled_in_full),
        cmocka_unit_test(synthetic_machines_fit_with_every_view),
        cmocka_unit_test(real_machines_fit_with_every_view),
        cmocka_unit_test(random_keys_on_random_machines_at_any_size),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
