#include "tui/screens/header.h"

#include <inttypes.h>

#include "lib/base/time.h"
#include "tui/screens/cpu_text.h"

enum {
    CLOCK_WIDTH = 9,
    CLOCK_NEEDS_WIDTH = 70,
    FILTER_CPUS_WIDTH = 40,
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

    ret->count = 0;
    if (*screen->lost.text)
        reason_set(&ret->lines[ret->count++], 0, "No new data: %s", screen->lost.text);
    if (*model->epoch->notice)
        reason_set(&ret->lines[ret->count++], 0, "%s", model->epoch->notice);
    else if (model_ipc_missing(model))
        reason_set(&ret->lines[ret->count++], 0, "No IPC: %s", model_ipc_missing(model));
    for (size_t i = 0; i < HEALTH_COUNT; i++)
        if (warning_count(model, i))
            reason_set(&ret->lines[ret->count++], 0, "%" PRIu64 " %s: %s", warning_count(model, i),
                       health_warnings[i].brief, health_warnings[i].meaning);
}

static void put_badge(struct pen *pen, bool applies, const char *text) {
    if (!applies)
        return;
    pen_format(pen, STYLE_ALERT, " %s ", text);
    pen_skip(pen, 1);
}

/* When the shown interval ended: it stands still while paused, and once the daemon is lost. */
static void put_clock(struct pen *pen, const struct frame *frame) {
    time_t end = (time_t)((frame->wall_start_ns + frame->end_ns - frame->start_ns) / NS_PER_S);
    struct tm local;
    char text[CLOCK_WIDTH];

    if (localtime_r(&end, &local) && strftime(text, sizeof text, "%H:%M:%S", &local) > 0)
        pen_right(pen, STYLE_PLAIN, text);
}

static void paint_identity(struct pen line, const struct screen *screen) {
    const struct model *model = &screen->model;
    const struct epoch *epoch = model->epoch;
    size_t online = model->places.leaves.count - model->places.offline_count;
    struct pen pen =
        pen_take(&line, pen_room(&line) - (pen_room(&line) >= CLOCK_NEEDS_WIDTH ? CLOCK_WIDTH : 0));

    /* These come first, so that no narrow terminal hides them. */
    put_badge(&pen, epoch->collector == COLLECTOR_SIMULATED, "SIMULATED");
    put_badge(&pen, screen->replaying, "REPLAY");
    put_badge(&pen, *screen->lost.text, screen->replaying ? "END" : "DAEMON LOST");
    put_badge(&pen, screen->paused, "PAUSED");
    pen_text(&pen, STYLE_STRONG, "topotop  ");
    pen_format(&pen, STYLE_PLAIN, "%s  %zu CPU%s", epoch->host, online, online == 1 ? "" : "s");
    if (model->places.offline_count)
        pen_format(&pen, STYLE_PLAIN, " + %u offline", model->places.offline_count);
    pen_format(&pen, STYLE_PLAIN, "  collector %s  every %gs", collector_name(epoch->collector),
               ns_to_seconds(screen_interval_ns(screen)));
    if (model->frame && pen_room(&line) > 0)
        put_clock(&line, model->frame);
}

static void put_names(struct pen *pen, const char *kind, const struct names *names) {
    for (uint64_t id = 1; id < names_count(names); id++)
        pen_format(pen, STYLE_STRONG, " %s %s", id == 1 ? kind : "or", names_get(names, id));
}

static void put_filter(struct pen *pen, const struct filter *filter) {
    char text[CPU_TEXT_SIZE];

    pen_text(pen, STYLE_FAINT, "Filter:");
    if (!filter_selects_tasks(filter) && !filter->has_cpus)
        pen_text(pen, STYLE_FAINT, " none");
    put_names(pen, "cgroup", &filter->cgroups);
    put_names(pen, "unit", &filter->units);
    TABLE_FOREACH(const uint64_t, pid, &filter->pids) {
        pen_format(pen, STYLE_STRONG, " %s %" PRIu64, pid == table_first(&filter->pids) ? "pid" : "or", *pid);
    }
    TABLE_FOREACH(const uint64_t, uid, &filter->uids) {
        pen_format(pen, STYLE_STRONG, " %s %s", uid == table_first(&filter->uids) ? "user" : "or",
                   user_name(*uid));
    }
    if (filter->has_cpus)
        pen_format(pen, STYLE_STRONG, " cpu %s", cpu_text(&filter->cpus, FILTER_CPUS_WIDTH, text));
}

/* The first warning is named; the help has them all. */
static void paint_filter_and_health(struct pen line, const struct model *model) {
    size_t first = HEALTH_COUNT;
    unsigned count = 0;
    char warning[128] = "";

    for (size_t i = HEALTH_COUNT; i-- > 0;)
        if (warning_count(model, i)) {
            first = i;
            count++;
        }
    int length = count == 0 ? 0
                            : snprintf(warning, sizeof warning, " ! %" PRIu64 " %s%s (see ?)",
                                       warning_count(model, first), health_warnings[first].brief,
                                       count > 1 ? " and more" : "");
    struct pen filter = pen_take(&line, pen_room(&line) - length);
    put_filter(&filter, &model->filter);
    pen_text(&line, STYLE_WARNING, warning);
}

void header_paint(struct canvas *canvas, struct rect area, const struct screen *screen) {
    struct pen pen = pen_at(canvas, area, 2);
    struct notes notes;

    paint_identity(pen_at(canvas, area, 0), screen);
    paint_filter_and_health(pen_at(canvas, area, 1), &screen->model);
    header_notes(screen, &notes);
    if (notes.count > 0)
        pen_text(&pen, STYLE_WARNING, notes.lines[0].text);
}
