#include "tui/screens/dashboard.h"

#include <signal.h>
#include <sys/param.h>

#include "lib/base/cgroupfs.h"
#include "lib/base/time.h"
#include "tui/screens/screen.h"
#include "tui/screens/terminal.h"
#include "tui/screens/uplink.h"
#include "tui/screens/view.h"
#include "tui/source/remote.h"

/* The past is read in slices, so that a key never waits long, and drawn a few times a second meanwhile. */
#define FILL_SLICE_NS NS_PER_MS
#define FILL_DRAW_NS (100 * NS_PER_MS)
/* Past this, a burst of keys is taken to be pasted text. */
#define KEY_BURST_NS (200 * NS_PER_MS)

struct dashboard {
    struct source *source;
    struct uplink uplink; /* without a source in a replay */
    struct timeline *timeline;
    struct screen *screen;
    struct terminal *terminal;
    struct canvas canvas;
    char cgroup_mount[PATH_MAX];
    struct reason logged; /* the last line, kept off the terminal */
    uint64_t draw_by_ns;  /* even if more of the past is to come */
    bool afresh;
};

static void dashboard_release(struct dashboard *dashboard) {
    terminal_close(dashboard->terminal);
    canvas_release(&dashboard->canvas);
    screen_free(dashboard->screen);
    timeline_free(dashboard->timeline);
    source_free(dashboard->source);
}

static void keep_log_line(const char *line, void *context) {
    reason_set(context, 0, "%s", line);
}

static int take_frames(struct dashboard *dashboard) {
    struct uplink *uplink = &dashboard->uplink;

    int r = uplink->source ? uplink_pump(uplink, dashboard->timeline, &dashboard->logged) : 0;
    /* A private daemon that starts or ends may have written to the terminal. */
    dashboard->afresh |= r > 0;
    screen_set_lost(dashboard->screen, *uplink->lost.text ? uplink->lost.text : NULL);
    return r;
}

static int follow_timeline(struct dashboard *dashboard) {
    int r = timeline_update(dashboard->timeline, clock_ns(CLOCK_MONOTONIC));
    if (r <= 0)
        return r;
    dashboard->draw_by_ns = 0;
    return screen_refresh(dashboard->screen);
}

static int paint(struct dashboard *dashboard) {
    int r = terminal_prepare(dashboard->terminal, &dashboard->canvas);
    return r < 0 ? r : view_paint(&dashboard->canvas, dashboard->screen);
}

/* 1 while more of the past is to come. */
static int draw(struct dashboard *dashboard) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    int filling = timeline_fill_past(dashboard->timeline, now_ns + FILL_SLICE_NS);
    if (filling == 0)
        filling = screen_inquire(dashboard->screen, now_ns + FILL_SLICE_NS);
    if (filling < 0 || (filling && now_ns < dashboard->draw_by_ns))
        return filling;
    int r = paint(dashboard);
    if (r < 0)
        return r;
    terminal_present(dashboard->terminal, &dashboard->canvas, dashboard->afresh);
    dashboard->afresh = false;
    dashboard->draw_by_ns = now_ns + FILL_DRAW_NS;
    /* Only what is left calls for another redraw. Painting may have asked for another track. */
    filling = timeline_fill_past(dashboard->timeline, 0);
    return filling ? filling : screen_inquire(dashboard->screen, 0);
}

/* A long past takes seconds to write, and the screen stands still meanwhile. */
static int announce_save(struct dashboard *dashboard, struct input input) {
    struct screen *screen = dashboard->screen;

    if (action_of(input.key) != ACTION_SAVE || screen->helping || screen->prompt.action != ACTION_NONE)
        return 0;
    reason_set(&screen->message, 0, "Saving... Ctrl-C gives up and quits");
    int r = paint(dashboard);
    if (r >= 0)
        terminal_present(dashboard->terminal, &dashboard->canvas, false);
    return r;
}

/* 0 when the user quits, else 1. */
static int take_inputs(struct dashboard *dashboard) {
    uint64_t pasted_ns = clock_ns(CLOCK_MONOTONIC) + KEY_BURST_NS;
    struct input input;

    for (bool first = true; terminal_read_input(dashboard->terminal, &input); first = false) {
        /* Keys typed ahead mean the screen that those before them lead to. */
        bool catches_up = !first && clock_ns(CLOCK_MONOTONIC) <= pasted_ns;
        int r = catches_up ? follow_timeline(dashboard) : 0;
        if (r >= 0 && catches_up)
            r = paint(dashboard);
        if (r >= 0)
            r = announce_save(dashboard, input);
        int action = r < 0 ? r : screen_input(dashboard->screen, input);
        if (action < 0 || action == ACTION_QUIT)
            return MIN(action, 0);
        dashboard->afresh |= action == ACTION_REDRAW;
        dashboard->draw_by_ns = 0;
    }
    return 1;
}

/* 1 to go on, 0 to leave. */
static int turn(struct dashboard *dashboard) {
    const struct uplink *uplink = &dashboard->uplink;

    int r = take_frames(dashboard);
    if (r >= 0)
        r = follow_timeline(dashboard);
    if (r >= 0)
        r = draw(dashboard);
    if (r < 0)
        return r;

    uint64_t due_ns = uplink->source ? uplink_deadline_ns(uplink) : timeline_deadline_ns(dashboard->timeline);
    r = terminal_wait(dashboard->terminal, uplink->source ? uplink_fd(uplink) : -1, r > 0 ? 0 : due_ns);
    return r > 0 ? take_inputs(dashboard) : r;
}

static int open_timeline(struct dashboard *dashboard, const struct options *options) {
    bool replay = source_is_replay(dashboard->source);

    if (!replay)
        dashboard->uplink = uplink_of(options, dashboard->source);
    int r = timeline_new(options, replay ? dashboard->source : NULL, &dashboard->timeline);
    if (r >= 0 && !replay)
        r = timeline_add_epoch(dashboard->timeline, source_epoch(dashboard->source));
    if (r >= 0)
        r = timeline_update(dashboard->timeline, clock_ns(CLOCK_MONOTONIC));
    return r < 0 && r != ERROR_USAGE ? log_errno(r, "Cannot set up the dashboard") : r;
}

static int open_screen(struct dashboard *dashboard, const struct options *options) {
    struct reason why = { "" };
    struct screen_setup setup = {
        .monitors = options->definitions.monitors,
        .rules = options->definitions.rules,
        .timeline = dashboard->timeline,
        .filter = &options->filter,
        .cgroup_mount = cgroupfs_mount_point(dashboard->cgroup_mount) >= 0 ? dashboard->cgroup_mount : NULL,
        .metric = options->metrics.count ? *(char **)table_first(&options->metrics) : NULL,
    };

    if (options->remote)
        setup.cgroup_mount = remote_cgroup_mount(options->remote);
    int r = screen_open(&setup, &dashboard->screen, &why);
    if ((r == -ENOENT || r == -EINVAL) && *why.text)
        return log_error(ERROR_USAGE, "%s", why.text);
    return r < 0 ? log_errno(r, "Cannot set up the dashboard") : 0;
}

int dashboard_run(const struct options *options) {
    CLEANUP(dashboard_release)
    struct dashboard dashboard = { .canvas = canvas_empty(terminal_shows_unicode()) };

    if (options->metrics.count > 1)
        return log_error(ERROR_USAGE,
                         "The dashboard shows one metric at a time: give -m one, then press Tab");
    int r = source_open(options, &dashboard.source);
    if (r >= 0)
        r = open_timeline(&dashboard, options);
    if (r >= 0)
        r = open_screen(&dashboard, options);
    if (r >= 0)
        r = terminal_open(&dashboard.terminal);
    if (r < 0)
        return r;

    /* A limit on file sizes then fails a save, like a full disk, and does not cost what is in memory. */
    signal(SIGXFSZ, SIG_IGN);
    log_redirect(keep_log_line, &dashboard.logged);
    do
        r = turn(&dashboard);
    while (r > 0);
    log_redirect(NULL, NULL);
    terminal_close(TAKE(dashboard.terminal));
    /* Such as damage that was met in a recording. */
    if (!dashboard.uplink.source && *dashboard.logged.text)
        log_notice("%s", dashboard.logged.text);
    return r < 0 ? log_errno(r, "The dashboard failed") : 0;
}
