#include "daemon/serve/journal_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>

#include "daemon/serve/journal.h"
#include "daemon/serve/journal_changes.h"
#include "daemon/serve/journal_log.h"
#include "daemon/serve/journal_plan.h"
#include "lib/base/text.h"

#define JOURNALD_SOCKET "/run/systemd/journal/socket"

enum {
    RATE_DEFAULT = 2000,
    RATE_MAX = 1000000,
};

/* It lasts as long as the process, so that a reload neither repeats what has begun nor cuts a period short.
 */
static struct {
    struct sink sink;
    bool has_started;
    const struct monitors *monitors;
    struct table logs; /* of struct metric_log * */
    struct changes changes;
} state;

struct destination {
    enum journal_target target;
    const struct config_entry *to;
    uint64_t rate;
};

static enum journal_target usual_target(void) {
    if (log_stderr_is_journal())
        return JOURNAL_TO_JOURNALD;
    return isatty(STDERR_FILENO) ? JOURNAL_TO_TERMINAL : JOURNAL_TO_STDERR;
}

static int parse_destination(const struct config *config, struct destination *ret, struct reason *why) {
    const struct config_section *section = config_find(config, SECTION_JOURNAL, "");
    const struct config_entry *rate = config_entry(section, "rate");
    const struct config_entry *to = config_entry(section, "to");

    *ret = (struct destination){ .to = to, .rate = RATE_DEFAULT };
    if (rate && (text_to_u64(rate->value, RATE_MAX, &ret->rate) < 0 || ret->rate == 0))
        return config_error(why, rate->origin, "rate takes the samples in %d s, from 1 to %d, not '%s'",
                            JOURNAL_WINDOW_S, RATE_MAX, rate->value);
    if (!to || strcasecmp(to->value, "auto") == 0)
        ret->target = usual_target();
    else if (strcasecmp(to->value, "journal") == 0)
        ret->target = JOURNAL_TO_JOURNALD;
    else if (strcasecmp(to->value, "stderr") == 0)
        ret->target = JOURNAL_TO_STDERR;
    else if (strcasecmp(to->value, "none") == 0)
        ret->target = JOURNAL_TO_NOWHERE;
    else if (*to->value == '/')
        ret->target = JOURNAL_TO_FILE;
    else
        return config_error(why, to->origin,
                            "to is auto, journal, stderr, none or a file's full path, not '%s'", to->value);
    return 0;
}

static int check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    struct destination destination;
    size_t count = 0;

    TABLE_FOREACH(const struct config_section, section, &settings->config->sections) {
        CLEANUP(log_plan_release) struct log_plan plan = { 0 };
        if (section->kind != SECTION_LOG)
            continue;
        if (++count > LOG_SECTIONS_MAX)
            return config_error(why, section->origin, "more than the limit of %d logs", LOG_SECTIONS_MAX);
        int r = log_plan_parse(&plan, section, settings->monitors, why);
        if (r >= 0)
            r = log_plan_check(&plan, section, settings->monitors, epoch, why);
        if (r < 0)
            return r;
    }
    return parse_destination(settings->config, &destination, why);
}

static void logs_release(struct table *logs) {
    TABLE_FOREACH(struct metric_log *, log, logs)
        metric_log_free(*log);
    table_release(logs);
}

static int logs_new(const struct settings *settings, struct table *logs, struct reason *why) {
    TABLE_FOREACH(const struct config_section, section, &settings->config->sections) {
        struct metric_log *log = NULL;
        int r = section->kind == SECTION_LOG ? metric_log_new(section, settings->monitors, &log, why) : 0;
        if (r < 0)
            return r;
        if (log && table_extend(logs, &log, 1) < 0) {
            metric_log_free(log);
            return reason_set(why, -ENOMEM, "out of memory");
        }
    }
    return 0;
}

/* Those that have not changed go on as they were. `logs` is left with the ones to free. */
static void adopt_logs(struct table *logs) {
    TABLE_FOREACH(struct metric_log *, fresh, logs)
        TABLE_FOREACH(struct metric_log *, running, &state.logs)
            if (metric_log_equal(*fresh, *running)) {
                struct metric_log *unused = *fresh;
                *fresh = *running;
                *running = unused;
                break;
            }
    struct table replaced = state.logs;
    state.logs = *logs;
    *logs = replaced;
}

static int direct(const struct destination *destination, struct reason *why) {
    struct journal_output output = { destination->target, -1 };
    /* libsystemd would drop the entries without a word. */
    bool lacks_journal = output.target == JOURNAL_TO_JOURNALD && access(JOURNALD_SOCKET, F_OK) < 0;

    if (lacks_journal)
        output.target = JOURNAL_TO_STDERR;
    if (output.target == JOURNAL_TO_FILE) {
        /* Without O_NONBLOCK, opening a pipe that nobody reads would wait. */
        output.fd = open(destination->to->value,
                         O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
        if (output.fd < 0)
            return config_error(why, destination->to->origin, "cannot open %s: %s", destination->to->value,
                                strerror(errno));
    }
    int r = journal_direct(output, destination->rate);
    if (r < 0)
        return reason_set(why, r, "cannot start the log's thread: %s", strerror(-r));
    if (lacks_journal)
        log_warning("there is no journal at " JOURNALD_SOCKET ", so the log goes to stderr");
    return 0;
}

static void take(struct sink *sink, const struct epoch *epoch, const struct frame *frame) {
    (void)sink;
    changes_follow(&state.changes, epoch, frame);
    TABLE_FOREACH(struct metric_log *, log, &state.logs)
        metric_log_take(*log, state.monitors, epoch, frame);
    journal_tick();
}

static void close_sink(struct sink *sink) {
    (void)sink;
    TABLE_FOREACH(struct metric_log *, log, &state.logs)
        metric_log_detach(*log);
}

/* Run at exit, so that the cause of a failure, which main() logs last, is written too. */
static void finish(void) {
    logs_release(&state.logs);
    journal_change(LOG_INFO, "stop", NULL, "topotopd stops");
    journal_finish();
}

static int open_sink(const struct settings *settings, sd_event *loop, struct sink **ret, struct reason *why) {
    CLEANUP(logs_release) struct table logs = ARRAY_OF(struct metric_log *);
    struct destination destination;

    (void)loop;
    int r = parse_destination(settings->config, &destination, why);
    if (r >= 0)
        r = logs_new(settings, &logs, why);
    if (r >= 0)
        r = direct(&destination, why);
    if (r < 0)
        return r;
    adopt_logs(&logs);
    if (!state.has_started) {
        if (atexit(finish) != 0)
            return reason_set(why, -ENOMEM, "out of memory");
        journal_change(LOG_INFO, "start", JOURNAL_FIELDS("VERSION", TOPOTOP_VERSION),
                       "topotopd " TOPOTOP_VERSION " starts");
    }
    state.has_started = true;
    state.monitors = settings->monitors;
    state.sink = (struct sink){ .take = take, .free = close_sink };
    *ret = &state.sink;
    return 0;
}

const struct sink_kind journal_sink = { .check = check, .open = open_sink };
