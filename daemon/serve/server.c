#include "daemon/serve/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "daemon/serve/history.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/sinks.h"
#include "lib/base/file.h"
#include "lib/base/time.h"
#include "lib/store/codec.h"
#include "lib/store/trace_codec.h"

enum {
    CLIENTS_MAX = 256,
    TIMER_ACCURACY_US = 1
};

/* However many clients ask for early frames, a shared daemon makes at most 50 a second. */
#define FRAME_GAP_NS (20 * NS_PER_MS)
#define GREETING_TIMEOUT_NS (10 * NS_PER_S)

struct server {
    const struct settings *settings;
    struct collector *collector;
    sd_event *loop;
    sd_event_source *timer;
    sd_event_source *listener;
    struct table clients; /* of struct client * */
    struct table sinks;
    struct frame *frame;
    uint64_t epoch_id;
    struct table epoch_record;
    struct table frame_record; /* after its traces, if any */
    struct trace *trace;
    uint64_t unsent[TRACE_LOSS_COUNT]; /* losses that the client has yet to hear of */
    uint64_t last_frame_ns;
    uint64_t due_ns; /* of the next regular frame */
    bool cut_wanted;
};

static bool is_private(const struct server *server) {
    return server->settings->private_fd >= 0;
}

static int set_timer(struct server *server) {
    uint64_t earliest = server->last_frame_ns;
    if (!is_private(server))
        earliest += MIN(FRAME_GAP_NS, server->settings->interval_ns / 2);
    uint64_t next = server->cut_wanted ? earliest : MAX(earliest, server->due_ns);

    int r = sd_event_source_set_time(server->timer, next / NS_PER_US + 1);
    return r < 0 ? r : sd_event_source_set_enabled(server->timer, SD_EVENT_ONESHOT);
}

static void drop_client(struct server *server, struct client *client) {
    for (size_t i = 0; i < client->job_count; i++)
        collector_forget_job(server->collector, client->jobs[i].pid, client->jobs[i].id);
    client_free(client);
}

static int drop_finished_clients(struct server *server) {
    size_t kept = 0;

    TABLE_FOREACH(struct client *, client, &server->clients) {
        if ((*client)->finished)
            drop_client(server, *client);
        else
            *(struct client **)table_at(&server->clients, kept++) = *client;
    }
    table_truncate(&server->clients, kept);
    return kept == 0 && is_private(server) ? sd_event_exit(server->loop, 0) : 0;
}

static bool is_child_of(pid_t pid, pid_t parent) {
    char status[16384];
    uint64_t found = 0;
    return parent > 0 && file_read(status, sizeof(status), "/proc/%d/status", pid) >= 0 &&
           text_field_u64(status, "PPid", &found) >= 0 && found == (uint64_t)parent;
}

static int tag(struct client *client, pid_t pid, struct reply *reply) {
    uint32_t job = 0;

    if (client->job_count == CLIENT_JOBS_MAX)
        return reason_set(&reply->error, -E2BIG, "a connection may tag %d commands", CLIENT_JOBS_MAX);
    if (!is_child_of(pid, client->pid))
        return reason_set(&reply->error, -EPERM, "process %d is not a child of this client", pid);
    int r = collector_start_job(client->server->collector, pid, &job);
    if (r < 0)
        return reason_set(&reply->error, r, "cannot tag process %d: %s", pid, strerror(-r));
    client->jobs[client->job_count].pid = pid;
    client->jobs[client->job_count++].id = job;
    reply->job = job;
    return 0;
}

static void greet(struct client *client) {
    if (client->greeted || client->finished || stream_reader_version(client->reader) != STREAM_VERSION)
        return;
    client->greeted = true;
    client_send(client, &client->server->epoch_record);
}

static void answer_requests(struct client *client) {
    struct request request;

    while (client_next_request(client, &request)) {
        struct reply reply = { .kind = request.kind };
        greet(client);
        if (request.kind == REQUEST_CUT) {
            client_set_awaits_cut(client, true);
            client->server->cut_wanted = true;
            break;
        }
        if (request.kind == REQUEST_TAG)
            tag(client, (pid_t)request.pid, &reply);
        else if (request.kind != REQUEST_HISTORY)
            reason_set(&reply.error, 0, "this daemon does not know request %u", request.kind);
        else if (history_serve(&client->server->sinks, client, &request, &reply.error) >= 0)
            return;
        client_reply(client, &reply);
    }
    greet(client);
}

/* sd-event would only switch off a source whose handler fails, and leave the daemon running without it. */
static int finish_event(struct server *server, int r) {
    if (r >= 0)
        r = drop_finished_clients(server);
    if (r >= 0)
        r = set_timer(server);
    return r < 0 ? sd_event_exit(server->loop, r) : 0;
}

static int on_client(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct client *client = context;

    (void)source;
    (void)fd;
    client_transfer(client, events);
    answer_requests(client);
    return finish_event(client->server, 0);
}

static int add_client(struct server *server, int fd) {
    CLEANUP(client_freep) struct client *client = NULL;

    int r = client_new(server->loop, fd, on_client, &client);
    if (r < 0)
        return r;
    client->server = server;
    struct client **slot = table_append(&server->clients, 1);
    if (!slot)
        return -ENOMEM;
    *slot = TAKE(client);
    return 0;
}

static int on_connection(sd_event_source *source, int listener, uint32_t events, void *context) {
    struct server *server = context;

    (void)events;
    AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) /* out of descriptors: rather than spin, try again after the next frame */
        return errno == EAGAIN ? 0 : sd_event_source_set_enabled(source, SD_EVENT_OFF);
    if (server->clients.count >= CLIENTS_MAX)
        (void)client_refuse(fd, "the daemon has as many clients as it takes", false);
    else
        (void)add_client(server, take_fd(&fd));
    return 0;
}

/* 1 when the epoch is a new one. */
static int encode_epoch(struct server *server) {
    const struct epoch *epoch = collector_epoch(server->collector);
    if (epoch->id == server->epoch_id)
        return 0;
    server->epoch_id = epoch->id;
    table_truncate(&server->epoch_record, 0);
    int r = epoch_encode(epoch, &server->epoch_record);
    return r < 0 ? r : 1;
}

static void deliver_frame(struct server *server, struct client *client, bool new_epoch) {
    if (!client->greeted) {
        client->finished |= server->last_frame_ns > client->connected_ns + GREETING_TIMEOUT_NS;
        return;
    }
    if (new_epoch)
        client_send(client, &server->epoch_record);
    client_offer_frame(client, &server->frame_record);
    if (client->awaits_cut) {
        client_reply(client, &(struct reply){ .kind = REQUEST_CUT });
        client_set_awaits_cut(client, false);
        answer_requests(client);
    }
}

static void schedule_next_frame(struct server *server, uint64_t now) {
    uint64_t interval = server->settings->interval_ns;

    /* A private daemon's client sets the pace, and a regular frame just before its cut would be a sliver. */
    if (is_private(server) && server->cut_wanted)
        server->due_ns = now + interval + interval / 4;
    else if (now >= server->due_ns)
        server->due_ns += ((now - server->due_ns) / interval + 1) * interval;
    server->last_frame_ns = now;
    server->cut_wanted = false;
}

/* A client that is behind gets no events, only their number, with the next frame that it does get. */
static int encode_traces(struct server *server, const struct client *client) {
    struct trace *trace = server->trace;
    int r;

    while ((r = collector_next_trace(server->collector, server->frame, trace)) > 0) {
        if (client_is_behind(client))
            trace_drop_events(trace, TRACE_LOST_IN_TRANSIT);
        bool is_sent = client->awaits_cut || !client_is_behind(client);
        for (size_t i = 0; i < TRACE_LOSS_COUNT; i++) {
            trace->lost[i] += server->unsent[i];
            server->unsent[i] = is_sent ? 0 : trace->lost[i];
        }
        if (is_sent && (r = trace_encode(trace, &server->frame_record)) < 0)
            break;
    }
    return r;
}

static int publish_frame(struct server *server) {
    schedule_next_frame(server, clock_ns(CLOCK_MONOTONIC));
    int r = collector_collect(server->collector, server->frame);
    int new_epoch = r < 0 ? r : encode_epoch(server);
    if (new_epoch < 0)
        return new_epoch;

    table_truncate(&server->frame_record, 0);
    if (server->trace && server->clients.count > 0 &&
        (r = encode_traces(server, *(struct client **)table_first(&server->clients))) < 0)
        return r;
    r = server->clients.count > 0 ? frame_encode(server->frame, &server->frame_record) : 0;
    if (r < 0)
        log_errno(r, "a frame is lost, as it could not be encoded");
    TABLE_FOREACH(struct client *, client, &server->clients)
        deliver_frame(server, *client, new_epoch);
    sinks_take(&server->sinks, collector_epoch(server->collector), server->frame);
    return server->listener ? sd_event_source_set_enabled(server->listener, SD_EVENT_ON) : 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *server) {
    (void)source;
    (void)usec;
    return finish_event(server, publish_frame(server));
}

static int on_collector(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct server *server = context;

    (void)source;
    (void)fd;
    (void)events;
    return finish_event(server, collector_attend(server->collector));
}

static int on_trace_poll(sd_event_source *source, uint64_t usec, void *context) {
    struct server *server = context;

    (void)usec;
    int r = sd_event_source_set_time_relative(source, TRACE_POLL_NS / NS_PER_US);
    if (r >= 0)
        r = sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
    return finish_event(server, r < 0 ? r : collector_attend(server->collector));
}

static int prepare_loop(struct server *server) {
    sigset_t ending;

    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigprocmask(SIG_BLOCK, &ending, NULL);

    int r = sd_event_new(&server->loop);
    if (r >= 0)
        r = sd_event_add_signal(server->loop, NULL, SIGTERM, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_signal(server->loop, NULL, SIGINT, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_time(server->loop, &server->timer, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, on_timer,
                              server);
    if (r >= 0 && collector_fd(server->collector) >= 0)
        r = sd_event_add_io(server->loop, NULL, collector_fd(server->collector), EPOLLIN, on_collector,
                            server);
    if (r >= 0 && server->settings->trace)
        r = sd_event_add_time(server->loop, NULL, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, on_trace_poll,
                              server);
    if (r >= 0 && server->settings->trace)
        r = trace_new(&server->trace);
    if (r >= 0)
        r = frame_new(&server->frame);
    if (r >= 0)
        r = encode_epoch(server);
    return r < 0 ? r : set_timer(server);
}

static void server_release(struct server *server) {
    TABLE_FOREACH(struct client *, client, &server->clients)
        drop_client(server, *client);
    table_release(&server->clients);
    sinks_release(&server->sinks);
    table_release(&server->epoch_record);
    table_release(&server->frame_record);
    frame_free(server->frame);
    trace_free(server->trace);
    sd_event_source_disable_unref(server->listener);
    sd_event_source_disable_unref(server->timer);
    sd_event_unref(server->loop);
}

int server_run(const struct settings *settings, struct collector *collector, struct reason *why) {
    AUTO_CLOSE int listener = -1;
    CLEANUP(server_release)
    struct server server = {
        .settings = settings,
        .collector = collector,
        .clients = ARRAY_OF(struct client *),
        .sinks = ARRAY_OF(struct sink *),
        .epoch_record = ARRAY_OF(char),
        .frame_record = ARRAY_OF(char),
        .due_ns = clock_ns(CLOCK_MONOTONIC) + settings->interval_ns,
    };

    int r = prepare_loop(&server);
    if (r >= 0 && is_private(&server)) {
        r = add_client(&server, fcntl(settings->private_fd, F_DUPFD_CLOEXEC, 0));
    } else if (r >= 0) {
        listener = listener_open(settings->socket_path, why);
        if (listener < 0)
            return listener;
        r = sinks_open(&server.sinks, settings, server.loop, why);
        if (r < 0) {
            (void)unlink(settings->socket_path);
            return r;
        }
        if (*collector_epoch(collector)->notice)
            log_notice("%s", collector_epoch(collector)->notice);
        r = sd_event_add_io(server.loop, &server.listener, listener, EPOLLIN, on_connection, &server);
    }
    if (r >= 0)
        r = sd_event_loop(server.loop);
    if (listener >= 0)
        (void)unlink(settings->socket_path);
    return r < 0 ? reason_set(why, -EIO, "collection failed: %s", strerror(-r)) : 0;
}
