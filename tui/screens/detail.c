#include "tui/screens/detail.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"
#include "tui/screens/cpu_text.h"
#include "tui/screens/hot_list.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"
#include "tui/screens/sparklines.h"
#include "tui/screens/waits.h"

enum {
    GAP = 1,
    THREADS_WIDTH_MIN = 30,
    THREADS_WIDTH_MAX = 84,
    PID_WIDTH = 8,
    NAME_WIDTH = 16,
    CGROUP_WIDTH_MIN = 14,
    COUNTER_WIDTH = 25,
    WIDE_COUNTER_WIDTH = 30,
    COUNTER_COLUMNS_MAX = 3,
    WIDE_WIDTH = 120,
    CPUS_WIDTH = 24,
    WAITS_HEIGHT_MAX = 10,
    WIDE_WAITS_WIDTH = 200,
};

/* As a share of the time. */
static const double notable_wait = 0.1;
static const double alarming_wait = 0.25;

enum thread_key {
    BY_THREAD,
    BY_PROCESS,
    BY_CGROUP
};

struct runner {
    size_t group;
    struct value run, wait;
};

struct detail {
    const struct pane_scene *scene;
    struct query *threads;
    struct table runners; /* by run and twice the wait, so that the starved rank above the busy */
    struct waits waits;
    struct hot_list functions;
    struct sparklines sparklines;
};

static void release(void *pane) {
    struct detail *detail = pane;

    query_free(detail->threads);
    table_release(&detail->runners);
    hot_list_release(&detail->functions);
    sparklines_release(&detail->sparklines);
}

static int init(void *opaque) {
    static const struct grouping grouping = {
        3, { { .kind = DIMENSION_THREAD }, { .kind = DIMENSION_PROCESS }, { .kind = DIMENSION_CGROUP } }
    };
    struct detail *detail = opaque;

    detail->runners = ARRAY_OF(struct runner);
    int r = hot_list_init(&detail->functions);
    if (r >= 0)
        r = query_new(&grouping, &detail->threads);
    if (r >= 0)
        query_make_lean(detail->threads);
    return r;
}

static double demand(const struct runner *runner) {
    return (value_present(runner->run) ? runner->run.number : 0) +
           (value_present(runner->wait) ? 2 * runner->wait.number : 0);
}

static int compare_runners(const void *left, const void *right, void *context) {
    (void)context;
    return (demand(left) < demand(right)) - (demand(left) > demand(right));
}

static int find_runners(struct detail *detail, const struct filter *filter) {
    const struct moment *moment = detail->scene->moment;
    struct value seconds = { .number = ns_to_seconds(moment->frame->covered_ns) };
    struct metric run;
    struct metric wait;
    struct reason why;

    int r = query_run(detail->threads, moment->epoch, moment->frame, filter);
    if (r >= 0)
        r = metric_find(moment->epoch, "run_s", &run, &why);
    if (r >= 0)
        r = metric_find(moment->epoch, "wait_s", &wait, &why);
    for (size_t group = 0; r >= 0 && group < query_group_count(detail->threads); group++) {
        struct runner runner = { group, value_divide(metric_value(&run, detail->threads, group), seconds),
                                 value_divide(metric_value(&wait, detail->threads, group), seconds) };
        if (demand(&runner) > 0)
            r = table_extend(&detail->runners, &runner, 1);
    }
    table_sort(&detail->runners, compare_runners, NULL);
    return r;
}

static int update(void *pane, const struct pane_scene *scene, unsigned changes) {
    struct detail *detail = pane;
    struct filter here = *scene->filter; /* borrows its tables */

    detail->scene = scene;
    table_truncate(&detail->runners, 0);
    int r = changes & (CHANGED_EPOCH | CHANGED_FILTER | CHANGED_METRIC)
                ? sparklines_start(&detail->sparklines, scene)
                : 0;
    if (r < 0 || !scene->moment->frame)
        return r;

    here.has_cpus = true;
    place_cpus(scene->places, scene->place, &here.cpus);
    for (size_t i = 0; scene->filter->has_cpus && i < ARRAY_SIZE(here.cpus.words); i++)
        here.cpus.words[i] &= scene->filter->cpus.words[i];
    waits_count(&detail->waits, scene->moment->frame, &here);
    r = hot_list_update(&detail->functions, scene->moment, &here);
    return r < 0 ? r : find_runners(detail, &here);
}

static void put_size(struct pen *pen, const char *what, uint64_t bytes) {
    static const char units[] = "KMGT";
    double size = (double)bytes / 1024;
    size_t unit = 0;
    char text[PLACE_TITLE_SIZE];

    for (; size >= 1024 && units[unit + 1]; unit++)
        size /= 1024;
    int length =
        snprintf(text, sizeof text, "  %.8s %.*f%c", what, size < 10 && size != (int)size, size, units[unit]);
    if (bytes > 0 && length <= pen_room(pen))
        pen_text(pen, STYLE_FAINT, text);
}

static void paint_title(struct pen pen, const struct detail *detail) {
    const struct pane_scene *scene = detail->scene;
    const struct place *place = scene->place;
    char text[PLACE_TITLE_SIZE];
    char list[CPU_TEXT_SIZE];
    struct cpulist cpus;

    place_address(scene->places, place, pen_room(&pen) * 2 / 3, text);
    pen_text(&pen, STYLE_ACCENT, text);
    place_cpus(scene->places, place, &cpus);
    if (place->cpu < 0)
        pen_format(&pen, STYLE_PLAIN, "  %s", cpu_phrase(&cpus, CPUS_WIDTH, list));
    if (detail->runners.count > 0 && !scene->moment->epoch->restricted)
        pen_format(&pen, STYLE_PLAIN, "  %zu active thread%s", detail->runners.count,
                   detail->runners.count == 1 ? "" : "s");
    for (unsigned i = 0; i < place->object_count; i++) {
        const struct hwloc_obj *object = place->objects[i];
        if (hwloc_obj_type_is_cache(object->type) &&
            hwloc_obj_type_snprintf(text, sizeof text, (hwloc_obj_t)object, 0) > 0)
            put_size(&pen, text, object->attr->cache.size);
        else if (object->type == HWLOC_OBJ_NUMANODE)
            put_size(&pen, "memory", object->attr->numanode.local_memory);
    }
}

static void put_number(struct pen *pen, enum style style, const struct scale *scale, struct value value) {
    struct pen field = pen_take(pen, VALUE_WIDTH);
    char text[VALUE_TEXT_SIZE];

    pen_right(&field, value_present(value) ? style : STYLE_FAINT, scale_format(scale, value, text));
}

static void paint_runners(const struct detail *detail, struct canvas *canvas, struct rect area) {
    struct scale shares = scale_of_shares();
    int spare = area.width - 2 * VALUE_WIDTH - NAME_WIDTH;
    int pid_width = spare >= PID_WIDTH ? PID_WIDTH : 0;
    bool has_cgroup = spare - PID_WIDTH >= CGROUP_WIDTH_MIN;
    int name_width = NAME_WIDTH + (has_cgroup ? 2 : spare - pid_width);
    struct pen pen = pen_at(canvas, rect_take_top(&area, 1), 0);

    pen_format(&pen, STYLE_HEADING, "%*s%-*s%*s%*s%s", pid_width, pid_width ? "PID " : "", name_width,
               "WHO RAN HERE", VALUE_WIDTH, "RUN ", VALUE_WIDTH, "WAIT ", has_cgroup ? "CGROUP" : "");
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
    for (int line = 0; line < area.height && (size_t)line < detail->runners.count; line++) {
        const struct runner *runner = table_at(&detail->runners, (size_t)line);
        struct key thread = query_key(detail->threads, runner->group, BY_THREAD);
        struct key process = query_key(detail->threads, runner->group, BY_PROCESS);
        struct key cgroup = query_key(detail->threads, runner->group, BY_CGROUP);
        char label[CGROUP_LABEL_SIZE];

        pen = pen_at(canvas, area, line);
        struct pen field = pen_take(&pen, pid_width);
        if (pid_width && process.type == KEY_NUMBER)
            pen_format(&field, STYLE_FAINT, "%*" PRIu64, PID_WIDTH - 1, process.number);
        field = pen_take(&pen, name_width);
        pen_text(&field, STYLE_PLAIN, key_name(thread));
        put_number(&pen, STYLE_STRONG, &shares, runner->run);
        put_number(&pen, runner->wait.number >= notable_wait ? STYLE_WARNING : STYLE_PLAIN, &shares,
                   runner->wait);
        if (has_cgroup && cgroup.type == KEY_TEXT)
            pen_name(&pen, STYLE_FAINT, cgroup_short_path(cgroup.text, label, sizeof(label)));
    }
    pen = pen_at(canvas, area, 0);
    if (detail->runners.count == 0)
        pen_text(&pen, STYLE_FAINT,
                 filter_selects_tasks(detail->scene->filter) ? "Nothing that the filter takes"
                                                             : "Nothing ran or waited");
}

/* The two lists share the height, and each gets what the other does not need. */
static void paint_lists(const struct detail *detail, struct canvas *canvas, struct rect area) {
    int wanted = (int)MIN(detail->functions.entries.count + 1, (size_t)area.height);
    int height = MIN(wanted, MAX(area.height / 2, area.height - 1 - (int)detail->runners.count));

    if (height >= 2)
        hot_list_paint(&detail->functions, canvas, rect_take_bottom(&area, height));
    paint_runners(detail, canvas, area);
}

/* With little room, the earlier ranks are all that shows. */
enum rank {
    RANK_PLACED,
    RANK_TELLING,
    RANK_MONITOR,
    RANK_COLLECTED,
    RANK_REST,
    RANK_COUNT
};

static enum rank rank_of(const struct probe *probe, const struct place *place) {
    static const char *const telling[] = { "ipc", "wait_p99_s", "wait_max_s", "switches", "migrations" };

    if (probe_is_placed_on(probe, place))
        return RANK_PLACED;
    for (size_t i = 0; i < ARRAY_SIZE(telling); i++)
        if (strcmp(probe->metric.name, telling[i]) == 0)
            return RANK_TELLING;
    return probe->monitor ? RANK_MONITOR : probe->metric.series ? RANK_COLLECTED : RANK_REST;
}

static void paint_counter(struct pen pen, const struct probe *probe, struct value value) {
    struct pen name = pen_take(&pen, pen_room(&pen) - VALUE_WIDTH);
    char unit[UNIT_TEXT_SIZE];

    pen_text(&name, STYLE_PLAIN, probe->metric.name);
    if (canvas_text_width(pen.canvas, probe_unit(probe, unit)) + 1 <= pen_room(&name))
        pen_format(&name, STYLE_FAINT, "%s%s", *unit == '/' ? "" : " ", unit);
    put_number(&pen, STYLE_STRONG, &probe->scale, value);
}

/* Down one column after another. What has no value here is left to the picker, which says why. */
static void paint_counters(const struct pane_scene *scene, struct canvas *canvas, struct rect area,
                           int column_width) {
    struct pen pen = pen_at(canvas, rect_take_top(&area, 1), 0);
    struct rect column = { 0 };

    pen_text(&pen, STYLE_HEADING, "COUNTERS (m for all)");
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        TABLE_FOREACH(const struct probe, probe, &scene->model->probes) {
            if (!probe_is_live(probe) || rank_of(probe, scene->place) != rank)
                continue;
            struct value value = model_read(scene->model, probe, scene->place).value;
            if (!value_present(value))
                continue;
            if (column.height == 0) {
                column = rect_take_left(&area, column_width);
                rect_take_left(&area, GAP);
            }
            if (column.width < column_width)
                return;
            paint_counter(pen_at(canvas, rect_take_top(&column, 1), 0), probe, value);
        }
    }
}

static void paint_waits(const struct detail *detail, struct canvas *canvas, struct rect area) {
    const struct pane_scene *scene = detail->scene;
    struct pen pen = pen_at(canvas, rect_take_top(&area, 1), 0);
    const char *absence = scene->moment->epoch->collector == COLLECTOR_PROC ? "Only BPF can tell"
                          : scene->filter->pids.count > 0                   ? "Not kept per process"
                          : detail->waits.total > 0                         ? NULL
                          : scene->moment->epoch->restricted                ? "None of yours ended"
                                                                            : "None ended here";

    char text[VALUE_TEXT_SIZE];

    if (absence)
        pen_text(&pen, STYLE_HEADING, "WAITS BY LENGTH");
    else
        pen_format(&pen, STYLE_HEADING, "%s %s",
                   value_format((struct value){ .number = (double)detail->waits.total },
                                &(struct metric){ .unit = UNIT_NUMBER, .unit_label = "" }, text, sizeof text),
                   scene->moment->epoch->restricted ? "OF YOUR WAITS" : "WAITS BY LENGTH");
    pen_fill(&pen, STYLE_HEADING, L' ', ' ');
    pen = pen_at(canvas, area, 0);
    if (absence)
        pen_text(&pen, STYLE_FAINT, absence);
    else
        waits_paint(&detail->waits, canvas, area);
}

static void paint(void *pane, struct canvas *canvas, struct rect area) {
    const struct detail *detail = pane;
    bool is_wide = area.width >= WIDE_WIDTH;
    int counter_width = is_wide ? WIDE_COUNTER_WIDTH : COUNTER_WIDTH;
    int waits_width = WAITS_COLUMNS * (area.width >= WIDE_WAITS_WIDTH ? 2 : 1) + 1;

    paint_title(pen_at(canvas, rect_take_top(&area, 1), 0), detail);
    int past_height = MIN((area.height - 1) / 3, (int)detail->sparklines.count);
    sparklines_paint(&detail->sparklines, canvas, rect_take_top(&area, past_height));
    if (!detail->scene->moment->frame)
        return;

    /* The threads take what the others leave, and narrow terminals lose first the waits, then the counters.
     */
    int spare = area.width - THREADS_WIDTH_MIN - (counter_width + GAP);
    bool has_counters = spare >= 0;
    bool has_waits = spare >= waits_width + GAP;
    int width = area.width - has_counters * (counter_width + GAP) - has_waits * (waits_width + GAP);
    int more_columns =
        MIN(MAX(0, width - THREADS_WIDTH_MAX) / (counter_width + GAP), COUNTER_COLUMNS_MAX - 1);

    paint_lists(detail, canvas, rect_take_left(&area, width - more_columns * (counter_width + GAP)));
    rect_take_left(&area, GAP);
    if (has_waits) {
        struct rect waits = rect_take_left(&area, waits_width);
        paint_waits(detail, canvas, rect_take_top(&waits, WAITS_HEIGHT_MAX));
        rect_take_left(&area, GAP);
    }
    paint_counters(detail->scene, canvas, area, counter_width);
}

/* Shows a newcomer the way from a starved thread to its cause. */
static void explain(void *pane, struct reason *sentence) {
    const struct detail *detail = pane;
    const struct runner *worst = NULL;
    size_t view = 0;

    TABLE_FOREACH(const struct runner, runner, &detail->runners) {
        bool is_thread = query_key(detail->threads, runner->group, BY_THREAD).type == KEY_NUMBER;
        if (is_thread && value_present(runner->wait) &&
            runner->wait.number >= (worst ? worst->wait.number : alarming_wait))
            worst = runner;
    }
    if (!worst || detail->scene->moment->epoch->collector == COLLECTOR_PROC)
        return;
    while (view < pane_type_count && pane_types[view] != &contention_pane)
        view++;
    reason_set(sentence, 0, "%s waited %.0f%% of the time. Press %zu to see behind whom.",
               key_name(query_key(detail->threads, worst->group, BY_THREAD)), 100 * worst->wait.number,
               view + 1);
}

const struct pane_type detail_pane = {
    .name = "Detail",
    .size = sizeof(struct detail),
    .init = init,
    .release = release,
    .update = update,
    .paint = paint,
    .explain = explain,
};
