#include "tui/screens/dashboard.h"

#include <sys/param.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/time.h"
#include "tui/screens/terminal.h"
#include "tui/screens/view.h"
#include "tui/source/source.h"

/* How soon we ask for a first frame, so as not to show an empty screen for a whole interval. */
#define FIRST_CUT_NS (250 * NS_PER_MS)
#define NEVER UINT64_MAX

enum link {
    LINK_UP,
    LINK_SILENT, /* a starved or stopped daemon may yet come back */
    LINK_CLOSED,
};

struct dashboard {
    struct source *source;
    enum link link;
    struct screen *screen;
    struct terminal *terminal;
    struct canvas canvas;
    uint64_t cut_at_ns;
    struct reason logged; /* the last line, kept off the terminal */
    bool afresh;
};

static void dashboard_release(struct dashboard *dashboard) {
    terminal_close(dashboard->terminal);
    canvas_release(&dashboard->canvas);
    screen_free(dashboard->screen);
    source_free(dashboard->source);
}

static void keep_log_line(const char *line, void *context) {
    reason_set(context, 0, "%s", line);
}

/* The last data stays on the screen: it may show why the daemon went. */
static void lose_daemon(struct dashboard *dashboard, enum link link, const char *why) {
    reason_set(&dashboard->screen->lost, 0, "%s", why);
    dashboard->link = link;
    dashboard->cut_at_ns = NEVER;
}

static int take_event(struct dashboard *dashboard, const struct source_event *event) {
    if (event->kind == SOURCE_CLOSED) {
        lose_daemon(dashboard, LINK_CLOSED, event->reply.error.text);
        return 0;
    }
    dashboard->link = LINK_UP;
    dashboard->screen->lost.text[0] = '\0';
    if (event->kind == SOURCE_EPOCH)
        return screen_set_epoch(dashboard->screen, source_epoch(dashboard->source));
    return event->kind == SOURCE_FRAME ? screen_add_frame(dashboard->screen, event->frame) : 0;
}

static int take_events(struct dashboard *dashboard) {
    int r = 0;

    while (r >= 0 && dashboard->link != LINK_CLOSED) {
        struct source_event event;
        int error = source_next(dashboard->source, &event);
        if (error < 0)
            lose_daemon(dashboard, error == -ETIMEDOUT ? LINK_SILENT : LINK_CLOSED, dashboard->logged.text);
        if (error < 0 || event.kind == SOURCE_IDLE)
            break;
        r = take_event(dashboard, &event);
    }
    return r;
}

static void ask_for_first_frame(struct dashboard *dashboard) {
    if (clock_ns(CLOCK_MONOTONIC) < dashboard->cut_at_ns)
        return;
    dashboard->cut_at_ns = NEVER;
    if (!dashboard->screen->model.frame &&
        source_request(dashboard->source, (struct request){ .kind = REQUEST_CUT }) < 0)
        lose_daemon(dashboard, LINK_CLOSED, dashboard->logged.text);
}

/* 0 when the user quits, else 1. */
static int take_keys(struct dashboard *dashboard) {
    for (int key = 0; terminal_read_key(dashboard->terminal, &key);) {
        int action = screen_press(dashboard->screen, key);
        if (action < 0 || action == ACTION_QUIT)
            return MIN(action, 0);
        dashboard->afresh |= action == ACTION_REDRAW;
    }
    return 1;
}

static int draw(struct dashboard *dashboard) {
    int r = terminal_prepare(dashboard->terminal, &dashboard->canvas);
    if (r >= 0)
        r = view_paint(&dashboard->canvas, dashboard->screen);
    if (r >= 0)
        terminal_present(dashboard->terminal, &dashboard->canvas, dashboard->afresh);
    dashboard->afresh = false;
    return r;
}

/* 1 to go on, 0 to leave. */
static int turn(struct dashboard *dashboard) {
    int r = take_events(dashboard);
    if (r < 0)
        return r;
    ask_for_first_frame(dashboard);
    r = draw(dashboard);
    if (r < 0)
        return r;

    uint64_t silent_at_ns = dashboard->link == LINK_UP ? source_deadline_ns(dashboard->source) : NEVER;
    r = terminal_wait(dashboard->terminal, dashboard->link == LINK_CLOSED ? -1 : source_fd(dashboard->source),
                      MIN(dashboard->cut_at_ns, silent_at_ns));
    return r > 0 ? take_keys(dashboard) : r;
}

static int choose_first_metric(struct model *model, const struct table *names) {
    struct reason why;

    if (names->count > 0 && model_choose_metric(model, *(char **)table_first(names), &why) < 0)
        return log_error(ERROR_USAGE, "%s", why.text);
    int r = model_update(model);
    return r < 0 ? log_errno(r, "Cannot set up the dashboard") : 0;
}

int dashboard_run(const struct options *options) {
    CLEANUP(dashboard_release)
    struct dashboard dashboard = { .canvas = canvas_empty(terminal_text_target() == TEXT_TERMINAL) };
    char cgroup_mount[PATH_MAX];

    if (options->metrics.count > 1)
        return log_error(ERROR_USAGE,
                         "The dashboard shows one metric at a time: give -m one, then press Tab");
    int r = source_open(options, &dashboard.source);
    if (r < 0)
        return r;
    dashboard.cut_at_ns =
        source_is_replay(dashboard.source) ? NEVER : clock_ns(CLOCK_MONOTONIC) + FIRST_CUT_NS;

    r = screen_new(options->definitions.monitors, &options->filter, options->interval_ns, &dashboard.screen);
    if (r >= 0)
        r = screen_set_epoch(dashboard.screen, source_epoch(dashboard.source));
    if (r < 0)
        return log_errno(r, "Cannot set up the dashboard");
    dashboard.screen->replaying = source_is_replay(dashboard.source);
    if (cgroupfs_mount_point(cgroup_mount) >= 0)
        dashboard.screen->cgroup_mount = cgroup_mount;
    r = choose_first_metric(&dashboard.screen->model, &options->metrics);
    if (r >= 0)
        r = terminal_open(&dashboard.terminal);
    if (r < 0)
        return r;

    log_redirect(keep_log_line, &dashboard.logged);
    do
        r = turn(&dashboard);
    while (r > 0);
    log_redirect(NULL, NULL);
    terminal_close(TAKE(dashboard.terminal));
    return r < 0 ? log_errno(r, "The dashboard failed") : 0;
}
