#include "tui/screens/header.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/time.h"
#include "tui/screens/filters.h"
#include "tui/screens/time_axis.h"

enum {
    CLOCK_WIDTH = 9,
    CLOCK_NEEDS_WIDTH = 70,
    DATE_WIDTH = 11,
    DATE_NEEDS_WIDTH = 100,
    TIME_NEEDS_WIDTH = 60,
    TIME_WORDS_WIDTH = 12,
};

static const struct {
    const char *brief;
    const char *meaning;
} health_warnings[HEALTH_COUNT] = {
    [HEALTH_MERGED_ROWS] = { "merged rows", "a table was full, so some threads are summed as \"other\"" },
    [HEALTH_MERGED_DETAILS] = { "merged details", "a table was full, so some waits and moves lost detail" },
    [HEALTH_UNTRACKED_SWITCHES] = { "untracked switches", "too many threads, so some waits are unknown" },
    [HEALTH_MISSED_SWITCHES] = { "missed switches",
                                 "the kernel skipped them, so some CPU time has no owner" },
    [HEALTH_COUNTER_ERRORS] = { "counter errors", "some reads of a counter failed" },
    [HEALTH_DROPPED_FRAMES] = { "dropped frames",
                                "this screen was too slow or stopped, and missed intervals" },
    [HEALTH_UNBALANCED_MARKERS] = { "unbalanced markers", "the begin or end of a region was not seen" },
    [HEALTH_LOST_REGIONS] = { "lost regions", "they were too many or too deep" },
};

static uint64_t warning_count(const struct model *model, size_t health) {
    if (!model->frame || !health_warnings[health].brief)
        return 0;
    /* Most skipped switches are reconstructed, and cost nothing. */
    if (health == HEALTH_MISSED_SWITCHES && !frame_is_much_unattributed(model->frame))
        return 0;
    return model->frame->health[health];
}

void header_notes(const struct screen *screen, struct notes *ret) {
    const struct model *model = &screen->model;
    const struct probe *ipc = model_probe(model, "ipc");

    ret->count = 0;
    if (*screen->lost.text)
        reason_set(&ret->lines[ret->count++], 0, "No new data: %s", screen->lost.text);
    if (*model->epoch->notice)
        reason_set(&ret->lines[ret->count++], 0, "%s", model->epoch->notice);
    else if (ipc && ipc->metric.missing)
        reason_set(&ret->lines[ret->count++], 0, "No IPC: %s", ipc->metric.missing);
    if (model->frame && model->frame->health[HEALTH_UNREAD_SLICES])
        reason_set(&ret->lines[ret->count++], 0,
                   "Threads' counts are estimated, to keep to the overhead budget; --exact reads them all");
    for (size_t i = 0; i < HEALTH_COUNT; i++)
        if (warning_count(model, i))
            reason_set(&ret->lines[ret->count++], 0, "%" PRIu64 " %s: %s", warning_count(model, i),
                       health_warnings[i].brief, health_warnings[i].meaning);
}

void header_warning(const struct model *model, struct reason *ret) {
    size_t first = HEALTH_COUNT;
    unsigned count = 0;

    for (size_t i = HEALTH_COUNT; i-- > 0;)
        if (warning_count(model, i)) {
            first = i;
            count++;
        }
    ret->text[0] = '\0';
    if (count > 0)
        reason_set(ret, 0, " ! %" PRIu64 " %s%s (see ?)", warning_count(model, first),
                   health_warnings[first].brief, count > 1 ? " and more" : "");
    else if (model->epoch->restricted)
        reason_set(ret, 0, " ! others withheld (see ?)");
}

static void put_badge(struct pen *pen, enum style style, bool applies, const char *text) {
    if (!applies)
        return;
    pen_format(pen, style, " %s ", text);
    pen_skip(pen, 1);
}

/* When the shown step ended: it stands still while paused, and once the daemon is lost. */
static void put_clock(struct pen *pen, uint64_t wall_ns) {
    time_t end = (time_t)(wall_ns / NS_PER_S);
    struct tm local;
    char text[DATE_WIDTH + CLOCK_WIDTH];

    if (localtime_r(&end, &local) && strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local) > 0)
        pen_right(pen, STYLE_PLAIN, pen_room(pen) > CLOCK_WIDTH ? text : strchr(text, ' ') + 1);
}

static void put_if_room(struct pen *pen, const char *name, const char *value) {
    if (canvas_text_width(pen->canvas, name) + canvas_text_width(pen->canvas, value) + 3 <= pen_room(pen))
        pen_format(pen, STYLE_FAINT, "  %s %s", name, value);
}

/* What the daemon and its hooks took of the machine's CPU time. */
static void put_own_cost(struct pen *pen, const struct model *model) {
    const struct frame *frame = model->frame;
    uint64_t available_ns = 0;
    char text[VALUE_TEXT_SIZE];

    if (!frame || model->epoch->collector == COLLECTOR_SIMULATED)
        return;
    TABLE_FOREACH(const struct cpu_row, cpu, &frame->cpus)
        available_ns += cpu->covered_ns;
    uint64_t own_ns = frame->health[HEALTH_DAEMON_CPU_NS] + frame->health[HEALTH_HOOKS_NS];
    if (own_ns == 0 || available_ns == 0)
        return;
    double percent = 100 * (double)own_ns / (double)available_ns;
    snprintf(text, sizeof(text), percent < 0.01 ? "<0.01%%" : "%.2f%%", percent);
    put_if_room(pen, "own cost", text);
}

static void paint_identity(struct pen line, const struct screen *screen) {
    const struct model *model = &screen->model;
    const struct epoch *epoch = model->epoch;
    struct timeline_position position = timeline_position(screen->timeline);
    uint64_t wall_ns = timeline_moment(screen->timeline)->wall_end_ns;
    size_t online = model->places.leaves.count - model->places.offline_count;
    int date_width = position.replay && pen_room(&line) >= DATE_NEEDS_WIDTH ? DATE_WIDTH : 0;
    int clock_width = pen_room(&line) >= CLOCK_NEEDS_WIDTH ? CLOCK_WIDTH : 0;
    struct pen pen = pen_take(&line, pen_room(&line) - date_width - clock_width);

    /* These come first, so that no narrow terminal hides them. */
    put_badge(&pen, STYLE_ALERT, epoch->collector == COLLECTOR_SIMULATED, "SIMULATED");
    put_badge(&pen, STYLE_HEADING, position.replay, "REPLAY");
    put_badge(&pen, STYLE_ALERT, *screen->lost.text && !position.replay, "DAEMON LOST");
    put_badge(&pen, STYLE_SELECTED, position.paused, "PAUSED");
    pen_text(&pen, STYLE_ACCENT, "topotop  ");
    pen_text(&pen, STYLE_STRONG, epoch->host);
    pen_format(&pen, STYLE_PLAIN, "  %zu CPU%s", online, online == 1 ? "" : "s");
    if (model->places.offline_count)
        pen_format(&pen, STYLE_PLAIN, " + %u offline", model->places.offline_count);
    put_if_room(&pen, "collector", collector_name(epoch->collector));
    put_own_cost(&pen, model);
    if (wall_ns && pen_room(&line) > 0)
        put_clock(&line, wall_ns);
}

/* "250ms", "45s", "2m30s" or "3h05m". Returns `out`. */
static char *brief_duration(uint64_t ns, char out[VALUE_TEXT_SIZE]) {
    uint64_t seconds = (ns + NS_PER_S / 2) / NS_PER_S;

    if (seconds >= 3600)
        snprintf(out, VALUE_TEXT_SIZE, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
    else if (seconds >= 60)
        snprintf(out, VALUE_TEXT_SIZE, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
    else if (ns >= NS_PER_S)
        snprintf(out, VALUE_TEXT_SIZE, "%.2gs", seconds < 10 ? ns_to_seconds(ns) : (double)seconds);
    else
        snprintf(out, VALUE_TEXT_SIZE, "%" PRIu64 "ms", (uint64_t)(ns / NS_PER_MS));
    return out;
}

/* The bar is all the time that there is, and its knob the step that is shown. */
static void paint_time_bar(struct pen pen, struct screen *screen) {
    struct timeline_position position = timeline_position(screen->timeline);
    bool is_newest = position.step + 1 >= position.steps;
    char text[VALUE_TEXT_SIZE];

    pen_format(&pen, STYLE_PLAIN, " every %s ", brief_duration(position.step_ns, text));
    struct pen bar = pen_take(&pen, pen_room(&pen) - TIME_WORDS_WIDTH);
    screen->targets.time_bar = (struct rect){ bar.x, bar.y, pen_room(&bar), 1 };
    struct time_axis axis = time_axis_whole(&screen->inquiry, pen_room(&bar));
    int knob = is_newest ? axis.width - 1 : time_axis_column(&axis, (int64_t)position.step);
    struct pen before = pen_take(&bar, knob);
    time_axis_fill(&before, &axis, 0, STYLE_ACCENT, L'━', '=');
    pen_symbol(&bar, STYLE_ACCENT, L'●', 'O');
    time_axis_fill(&bar, &axis, knob + 1, STYLE_FAINT, L'─', '-');
    if (!is_newest)
        pen_format(&pen, STYLE_STRONG, " %s %s", brief_duration(position.behind_ns, text),
                   position.replay ? "left" : "ago");
    else
        pen_text(&pen, STYLE_STRONG,
                 position.replay                         ? " the end"
                 : position.paused || *screen->lost.text ? " newest"
                                                         : " live");
}

static void paint_filter_and_time(struct pen line, struct screen *screen) {
    int width = pen_room(&line);
    struct pen pen = pen_take(&line, width < TIME_NEEDS_WIDTH ? width : width / 2);
    struct reason words;

    filter_describe(&screen->filter, &words);
    pen_text(&pen, STYLE_FAINT, *words.text ? "Filter: " : "Filter: none");
    pen_tail(&pen, STYLE_WARNING, words.text);
    if (pen_room(&line) > 0)
        paint_time_bar(line, screen);
}

void header_paint(struct canvas *canvas, struct rect area, struct screen *screen) {
    paint_identity(pen_at(canvas, area, 0), screen);
    paint_filter_and_time(pen_at(canvas, area, 1), screen);
}
