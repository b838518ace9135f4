#include "tui/source/source.h"

#include <poll.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "lib/base/time.h"
#include "lib/store/codec.h"
#include "tui/source/daemon_socket.h"
#include "tui/source/history.h"
#include "tui/source/host.h"
#include "tui/source/joined.h"
#include "tui/source/needs.h"
#include "tui/source/private.h"
#include "tui/source/remote.h"
#include "tui/source/replay.h"

/* How long past its time the daemon may stay silent. A private one has BPF programs to load first. */
static const uint64_t patience_ns = 10 * NS_PER_S;
static const uint64_t start_patience_ns = 60 * NS_PER_S;

struct source {
    struct replay *replay; /* the options'. If it is set, no other field is used. */
    struct remote *remote; /* the options', or NULL */
    int fd;
    bool is_private;
    pid_t private_pid; /* or 0 */
    struct stream_reader *reader;
    struct epoch *epoch;
    struct frame *frame;
    bool has_sequence;
    uint64_t sequence;
    unsigned unanswered;
    uint64_t heard_ns; /* of the last bytes, or of the request that now awaits an answer */
    bool closed;
    struct reply farewell;
};

static void hang_up(struct source *source) {
    /* A child that was forked meanwhile may hold a copy of the descriptor. */
    if (source->fd >= 0)
        shutdown(source->fd, SHUT_RDWR);
    closep(&source->fd);
    if (source->private_pid)
        private_daemon_reap(source->private_pid);
    source->private_pid = 0;
    if (source->remote)
        remote_hang_up(source->remote);
}

void source_free(struct source *source) {
    if (!source)
        return;
    hang_up(source);
    stream_reader_free(source->reader);
    epoch_free(source->epoch);
    frame_free(source->frame);
    free(source);
}

const struct epoch *source_epoch(const struct source *source) {
    return source->replay ? replay_epoch(source->replay) : source->epoch;
}

bool source_is_replay(const struct source *source) {
    return source->replay != NULL;
}

int source_extent(struct source *source, struct extent *ret) {
    return replay_extent(source->replay, ret);
}

uint64_t source_until_ns(const struct source *source) {
    return replay_until_ns(source->replay);
}

int source_seek(struct source *source, uint64_t time_ns) {
    return replay_seek(source->replay, time_ns);
}

void source_set_speed(struct source *source, double speed) {
    replay_set_speed(source->replay, speed);
}

int source_fd(const struct source *source) {
    return source->fd;
}

uint64_t source_deadline_ns(const struct source *source) {
    if (source->replay)
        return replay_due_ns(source->replay);
    if (!source->epoch)
        return source->heard_ns + (source->private_pid ? start_patience_ns : patience_ns);
    return source->heard_ns + patience_ns + (source->unanswered ? 0 : source->epoch->interval_ns);
}

/* Our few small records always fit in the socket's buffer, unless the daemon has stopped reading. */
static int send_bytes(const struct source *source, const struct table *bytes) {
    ssize_t sent = send(source->fd, bytes->rows, bytes->count, MSG_NOSIGNAL);
    /* A daemon that has gone may have left its reason, which source_next() will find. */
    if (sent < 0)
        return errno == EPIPE || errno == ECONNRESET ? 0 : -errno;
    return (size_t)sent == bytes->count ? 0 : -ENOBUFS;
}

int source_request(struct source *source, struct request request) {
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);

    int r = request_encode(&request, &bytes);
    if (r >= 0)
        r = send_bytes(source, &bytes);
    if (r < 0)
        return log_errno(r, "cannot send a request to topotopd");
    if (source->unanswered == 0)
        source->heard_ns = clock_ns(CLOCK_MONOTONIC);
    source->unanswered += request.kind == REQUEST_HISTORY ? 2 : 1;
    return 0;
}

static int take_epoch(struct source *source, const struct record *record, struct source_event *event) {
    struct epoch *epoch = NULL;

    int r = epoch_decode(record, &epoch);
    if (r < 0)
        return r;
    epoch_free(source->epoch);
    source->epoch = epoch;
    event->kind = SOURCE_EPOCH;
    return 0;
}

static int take_frame(struct source *source, const struct record *record, struct source_event *event) {
    struct frame *frame = source->frame;

    int r = source->epoch ? frame_decode(record, source->epoch, frame) : -EBADMSG;
    if (r < 0)
        return r;
    uint64_t dropped = source->has_sequence ? saturating_sub(frame->sequence, source->sequence + 1) : 0;
    frame->health[HEALTH_DROPPED_FRAMES] += dropped;
    if (dropped == 0)
        event->record = *record;
    source->has_sequence = true;
    source->sequence = frame->sequence;
    event->kind = SOURCE_FRAME;
    event->frame = frame;
    return 0;
}

static int take_reply(struct source *source, const struct record *record, struct source_event *event) {
    int r = reply_decode(record, &event->reply);
    if (r < 0)
        return r;
    if (event->reply.kind == 0) {
        source->closed = true;
        source->farewell = event->reply;
        return 0;
    }
    if (source->unanswered == 0)
        return -EBADMSG;
    source->unanswered--;
    event->kind = SOURCE_REPLY;
    return 0;
}

static int take_record(struct source *source, const struct record *record, struct source_event *event) {
    if (source->remote && record->type == RECORD_METADATA)
        return remote_take_users(source->remote, record);
    switch (record->type) {
    case RECORD_EPOCH:
        return take_epoch(source, record, event);
    case RECORD_FRAME:
        return take_frame(source, record, event);
    case RECORD_REPLY:
        return take_reply(source, record, event);
    default:
        event->kind = SOURCE_RECORD;
        event->record = *record;
        return 0;
    }
}

/* Takes one record, or else reads once. -EAGAIN when there is nothing to read. */
static int advance(struct source *source, struct source_event *event) {
    struct record record;

    int r = stream_reader_next(source->reader, &record);
    if (r != 0)
        return r < 0 ? r : take_record(source, &record, event);
    r = source->remote ? remote_poll(source->remote, &source->farewell.error) : 1;
    source->closed = r == 0;
    if (r <= 0)
        return r;
    r = stream_reader_fill(source->reader, source->fd);
    if (r > 0)
        source->heard_ns = clock_ns(CLOCK_MONOTONIC);
    source->closed = r == 0 || r == -ECONNRESET;
    if (source->closed && source->remote)
        remote_explain_loss(source->remote, &source->farewell.error);
    return source->closed ? 0 : r;
}

static int log_read_error(const struct source *source, int error) {
    if (error == -EPROTONOSUPPORT)
        return log_error(error,
                         "topotopd speaks version %u of the protocol and topotop version %d; "
                         "use both from one release, and restart the daemon after an upgrade",
                         stream_reader_version(source->reader), STREAM_VERSION);
    return log_error(error, "cannot read from topotopd: %s", stream_strerror(error));
}

int source_next(struct source *source, struct source_event *ret) {
    /* Read before the socket, so that a time spent suspended is not held against the daemon. */
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int r = 0;

    if (source->replay)
        return replay_next(source->replay, ret);
    *ret = (struct source_event){ .kind = SOURCE_IDLE };
    while (r >= 0 && ret->kind == SOURCE_IDLE && !source->closed)
        r = advance(source, ret);
    if (source->closed) {
        *ret = (struct source_event){ .kind = SOURCE_CLOSED, .reply = source->farewell };
        if (!*ret->reply.error.text)
            reason_set(&ret->reply.error, 0, "topotopd closed the connection");
        return 0;
    }
    if (r != -EAGAIN)
        return r < 0 ? log_read_error(source, r) : 0;
    if (now_ns >= source_deadline_ns(source))
        return log_error(
            -ETIMEDOUT, "topotopd has not answered for %.0f seconds; is it stopped or starved%s?",
            ns_to_seconds(now_ns - source->heard_ns), source->remote ? ", or the link down" : "");
    return 0;
}

int source_wait(const struct source *source, int other_fd, uint64_t until_ns) {
    struct pollfd fds[] = { { .fd = source->fd, .events = POLLIN }, { .fd = other_fd, .events = POLLIN } };
    uint64_t deadline_ns = source_deadline_ns(source);
    uint64_t left_ns =
        saturating_sub(until_ns < deadline_ns ? until_ns : deadline_ns, clock_ns(CLOCK_MONOTONIC));
    struct timespec timeout = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

    if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
        return log_errno(-errno, "cannot wait for topotopd");
    return 0;
}

int source_log_refusal(const struct reply *reply) {
    return log_error(reply->wrong_usage ? ERROR_USAGE : -ECONNABORTED, "%s", reply->error.text);
}

static int greet(struct source *source) {
    CLEANUP(table_release) struct table header = ARRAY_OF(char);

    int r = stream_put_header(&header);
    if (r >= 0)
        r = send_bytes(source, &header);
    if (r < 0)
        return log_errno(r, "cannot greet topotopd");
    source->heard_ns = clock_ns(CLOCK_MONOTONIC);
    return 0;
}

static int shake_hands(struct source *source) {
    int r = greet(source);
    while (r >= 0 && !source->epoch) {
        struct source_event event;
        r = source_next(source, &event);
        if (r >= 0 && event.kind == SOURCE_CLOSED)
            r = source_log_refusal(&event.reply);
        else if (r >= 0 && event.kind == SOURCE_IDLE)
            r = source_wait(source, -1, UINT64_MAX);
    }
    return r;
}

static int source_new(struct source **ret) {
    CLEANUP(source_freep) struct source *source = calloc(1, sizeof(*source));
    if (source)
        source->fd = -1;
    if (!source || stream_reader_new(RECORD_MAX, &source->reader) < 0 || frame_new(&source->frame) < 0) {
        log_errno(-ENOMEM, "cannot connect to topotopd");
        return -ENOMEM;
    }
    *ret = TAKE(source);
    return 0;
}

/* 1 with a source, 0 when a private daemon has to take its place. */
static int open_running(const struct options *options, struct source **ret) {
    CLEANUP(source_freep) struct source *source = NULL;
    const char *path = daemon_socket_path(options->source.socket);

    int r = source_new(&source);
    if (r < 0)
        return r;
    r = daemon_socket_connect(path, &source->fd);
    if (!options->source.socket && daemon_socket_is_absent(r))
        return 0;
    if (!options->source.socket && (r == -EACCES || r == -EPERM)) {
        log_notice("no permission to use the daemon at %s; starting a private one", path);
        return 0;
    }
    if (r < 0)
        return log_errno(r, "cannot connect to a daemon at %s", path);
    r = shake_hands(source);
    if (r < 0 || !daemon_collects_enough(source->epoch, options))
        return r;
    *ret = TAKE(source);
    return 1;
}

static int open_private(const struct options *options, struct source **ret) {
    CLEANUP(source_freep) struct source *source = NULL;

    int r = source_new(&source);
    if (r >= 0)
        r = private_daemon_start(options, &source->fd, &source->private_pid);
    if (r >= 0)
        r = shake_hands(source);
    if (r >= 0)
        *ret = TAKE(source);
    return r;
}

static int connect_remote(struct remote *remote, struct source **ret) {
    CLEANUP(source_freep) struct source *source = NULL;

    int r = source_new(&source);
    if (r < 0)
        return r;
    source->remote = remote;
    r = remote_connect(remote, &source->fd);
    if (r >= 0)
        r = shake_hands(source);
    if (r >= 0)
        *ret = TAKE(source);
    return r;
}

static int open_remote(const struct options *options, struct source **ret) {
    int r = connect_remote(options->remote, ret);
    return r < 0 ? r : remote_daemon_check((*ret)->epoch, options);
}

int source_reconnect(struct source *source, const struct options *options) {
    const char *path = daemon_socket_path(options->source.socket);
    bool is_private = source->is_private || source->private_pid;

    hang_up(source);
    stream_reader_free(source->reader);
    *source = (struct source){ .remote = source->remote,
                               .fd = -1,
                               .is_private = is_private,
                               .epoch = source->epoch,
                               .frame = source->frame };
    if (stream_reader_new(RECORD_MAX, &source->reader) < 0)
        return log_errno(-ENOMEM, "cannot connect to topotopd");
    if (source->remote) {
        int r = remote_reconnect(source->remote, &source->fd);
        return r < 0 ? r : greet(source);
    }
    int r = is_private ? private_daemon_start(options, &source->fd, &source->private_pid)
                       : daemon_socket_connect(path, &source->fd);
    if (r < 0)
        return is_private ? r : log_errno(r, "cannot connect to a daemon at %s", path);
    return greet(source);
}

static int open_history(struct options *options) {
    CLEANUP(source_freep) struct source *source = NULL;
    const char *path = daemon_socket_path(options->source.socket);
    struct request request;

    int r = history_make_request(options, &request);
    if (r >= 0)
        r = source_new(&source);
    if (r < 0)
        return r;
    r = daemon_socket_connect(path, &source->fd);
    if (daemon_socket_is_absent(r))
        return log_error(
            r,
            "--since and --until read the history of a running topotopd, and none listens at %s; "
            "start it, or name a recording with --replay FILE",
            path);
    if (r < 0)
        return log_errno(r, "cannot read the history of the daemon at %s", path);
    r = shake_hands(source);
    return r < 0 ? r : history_open(source, request, options);
}

static int open_remote_history(struct options *options) {
    CLEANUP(source_freep) struct source *source = NULL;
    struct request request;

    int r = history_make_request(options, &request);
    if (r >= 0)
        r = remote_open(options, true);
    if (r >= 0)
        r = connect_remote(options->remote, &source);
    return r < 0 ? r : history_open(source, request, options);
}

int source_prepare(struct options *options) {
    const char *host = options->source.host;

    if (options->source.replay && host)
        return log_error(ERROR_USAGE, "--replay reads a file of this machine, and does not go with --host");
    if (options->source.replay)
        return options->source.replays.count > 1 ? joined_open(options) : replay_open(options);
    if (options->span.since.kind || options->span.until.kind)
        return host ? open_remote_history(options) : open_history(options);
    return host ? remote_open(options, false) : host_check_filter(options);
}

static int open_replay(struct replay *replay, struct source **ret) {
    int r = source_new(ret);
    if (r >= 0)
        (*ret)->replay = replay;
    return r;
}

int source_open(const struct options *options, struct source **ret) {
    if (options->replay)
        return open_replay(options->replay, ret);
    int r = options->remote ? open_remote(options, ret) : open_running(options, ret);
    if (r == 0 && !options->remote)
        r = open_private(options, ret);
    return r < 0 ? r : definitions_check(&options->definitions, source_epoch(*ret));
}
