#include "tui/source/history.h"

#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/store/recording_writer.h"
#include "tui/output/units.h"
#include "tui/source/coverage.h"
#include "tui/source/host.h"
#include "tui/source/replay.h"
#include "tui/source/scratch.h"

struct fetch {
    struct source *daemon;
    const struct options *options;
    int fd;
    struct recording_writer *writer;
    struct coverage coverage;
};

static void fetch_release(struct fetch *fetch) {
    recording_writer_free(fetch->writer);
    closep(&fetch->fd);
}

/* A time of day is its last occurrence; at the end of a span, its first after the start. */
static struct request_time time_of(struct instant instant, struct request_time start, uint64_t now_ns) {
    switch (instant.kind) {
    case MOMENT_NONE:
        return (struct request_time){ 0 };
    case MOMENT_AFTER_START:
        return (struct request_time){ TIME_AFTER_START, instant.ns };
    case MOMENT_BEFORE_END:
        return (struct request_time){ TIME_BEFORE_NOW, instant.ns };
    case MOMENT_TIME_OF_DAY:
        if (start.origin == TIME_BEFORE_NOW)
            start = (struct request_time){ TIME_WALL, saturating_sub(now_ns, start.ns) };
        return (struct request_time){ TIME_WALL, start.origin == TIME_WALL ? moment_next(instant, start.ns)
                                                                           : moment_last(instant, now_ns) };
    default:
        return (struct request_time){ TIME_WALL, instant.ns };
    }
}

static uint64_t wall_of(struct request_time time, uint64_t now_ns) {
    return time.origin == TIME_BEFORE_NOW ? saturating_sub(now_ns, time.ns) : time.ns;
}

int history_make_request(const struct options *options, struct request *ret) {
    const struct span_options *span = &options->span;
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct request_time since = time_of(span->since, (struct request_time){ 0 }, now_ns);
    struct request_time until = time_of(span->until, since, now_ns);
    bool both = since.origin && until.origin;

    if (span->command || options_for_private_daemon(options))
        return log_error(ERROR_USAGE, "%s is for measuring, and does not go with --since or --until",
                         span->command ? "-- COMMAND" : options_for_private_daemon(options));
    if (options->record.trace)
        return log_error(ERROR_USAGE,
                         "history keeps no traces, so --trace does not go with --since or --until");
    if (both && span->duration_ns)
        return log_error(ERROR_USAGE, "give at most two of --since, --until and -d");
    if (both && (since.origin == TIME_AFTER_START) == (until.origin == TIME_AFTER_START) &&
        wall_of(since, now_ns) >= wall_of(until, now_ns))
        return log_error(ERROR_USAGE, "--until is not later than --since");
    *ret = (struct request){
        .kind = REQUEST_HISTORY, .since = since, .until = until, .duration_ns = span->duration_ns
    };
    return 0;
}

static int name_user(struct table *users, uint64_t uid) {
    char number[24];

    snprintf(number, sizeof(number), "%u", (unsigned)uid);
    if (uid == UID_UNKNOWN || users->count == PAIRS_MAX || pairs_get(users, number))
        return 0;
    return pairs_set(users, number, user_name(uid));
}

static int store_epoch(struct fetch *fetch, const struct epoch *epoch) {
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;

    if (fetch->writer)
        return recording_write_epoch(fetch->writer, epoch);
    int r = metadata_describe_epoch(&metadata, epoch);
    return r < 0 ? r : recording_writer_new(fetch->fd, &metadata, epoch, &fetch->writer);
}

static int store_frame(struct fetch *fetch, const struct frame *frame) {
    uint64_t named = UID_UNKNOWN;

    if (!fetch->writer)
        return -EBADMSG;
    int r = recording_write_frame(fetch->writer, frame);
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads)
        if (r >= 0 && thread->uid != named)
            r = name_user(recording_writer_users(fetch->writer), named = thread->uid);
    coverage_add(&fetch->coverage, source_epoch(fetch->daemon), frame);
    return r;
}

/* Takes what comes up to the next reply. */
static int receive(struct fetch *fetch, bool stores, struct reply *ret) {
    struct source_event event = { .kind = SOURCE_IDLE };
    int r = 0;

    while (r >= 0 && event.kind != SOURCE_REPLY) {
        r = source_next(fetch->daemon, &event);
        if (r < 0)
            return r;
        if (event.kind == SOURCE_IDLE)
            r = source_wait(fetch->daemon, -1, UINT64_MAX);
        else if (stores && event.kind == SOURCE_CLOSED)
            r = log_error(
                -ECONNRESET,
                "%s while the span was being read; if topotopd was restarted or reloaded, ask again",
                event.reply.error.text);
        else if (*event.reply.error.text)
            r = source_log_refusal(&event.reply);
        else if (stores && event.kind == SOURCE_EPOCH)
            r = scratch_check(store_epoch(fetch, source_epoch(fetch->daemon)));
        else if (stores && event.kind == SOURCE_FRAME)
            r = scratch_check(store_frame(fetch, event.frame));
    }
    *ret = event.reply;
    return r;
}

static int fetch_span(struct fetch *fetch, struct request request) {
    struct reply first = { 0 };
    struct reply last;

    int r = scratch_open(&fetch->fd);
    if (r >= 0)
        r = source_request(fetch->daemon, request);
    if (r >= 0)
        r = receive(fetch, false, &first);
    if (r >= 0)
        r = receive(fetch, true, &last);
    if (r >= 0)
        r = coverage_report(&fetch->coverage, &first.history, fetch->options->interval_ns);
    return r < 0 ? r : scratch_check(recording_finish(fetch->writer, NULL));
}

/* The daemon has chosen the frames, and the users' names are this machine's. */
static int open_as_replay(int fd, struct options *options) {
    static char path[32];
    struct options plain = *options;

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    plain.source = (struct source_options){ .replay = path };
    plain.span = (struct span_options){ 0 };
    plain.user_names = names_empty();
    plain.interval_ns = 0;
    int r = replay_open(&plain);
    options->replay = plain.replay;
    options->filter = plain.filter;
    return r;
}

int history_open(struct source *daemon, struct request request, struct options *options) {
    CLEANUP(fetch_release) struct fetch fetch = { daemon, options, .fd = -1 };

    int r = host_add_users(options);
    if (r >= 0)
        r = fetch_span(&fetch, request);
    if (r >= 0)
        r = open_as_replay(fetch.fd, options);
    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (r >= 0 && !epoch_find_series(replay_epoch(options->replay), event->name))
            r = log_error(ERROR_USAGE, "%s was not counted then; 'topotop list metrics' shows what is now",
                          event->name);
    return r;
}
