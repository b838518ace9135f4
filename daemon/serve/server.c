#include "daemon/serve/server.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/serve/audience.h"
#include "daemon/serve/journal.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/sinks.h"
#include "daemon/serve/supervisor.h"
#include "daemon/serve/trace_feed.h"
#include "lib/base/time.h"

enum {
    TIMER_ACCURACY_US = 1
};

#define TRIM_NS (60 * NS_PER_S)

struct server {
    struct audience audience; /* first, so that a client leads back here */
    struct setup *setup;
    struct pace pace;
    struct table sinks;
    struct frame *frame;
    uint64_t untrimmed_ns;
    struct trace_feed traces;
    struct listener listener;
    sd_event *loop;
    sd_event_source *timer;
    sd_event_source *connections;
    sd_event_source *collector_watch;
};

static int set_timer(struct server *server) {
    int r = sd_event_source_set_time(server->timer, pace_next_ns(&server->pace) / NS_PER_US + 1);
    return r < 0 ? r : sd_event_source_set_enabled(server->timer, SD_EVENT_ONESHOT);
}

/* sd-event would only switch off a source whose handler fails, and leave the daemon running without it. */
static int finish_event(struct server *server, int r) {
    audience_sweep(&server->audience);
    if (r >= 0)
        r = set_timer(server);
    if (r < 0 || (server->pace.is_private && server->audience.clients.count == 0))
        return sd_event_exit(server->loop, r < 0 ? r : 0);
    return 0;
}

static int on_client(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct client *client = context;

    (void)source;
    (void)fd;
    audience_attend(client, events);
    return finish_event((struct server *)client->audience, 0);
}

static int on_connection(sd_event_source *source, int listener, uint32_t events, void *context) {
    struct server *server = context;

    (void)events;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) /* out of descriptors: rather than spin, try again after the next frame */
        return errno == EAGAIN ? 0 : sd_event_source_set_enabled(source, SD_EVENT_OFF);
    (void)audience_admit(&server->audience, server->loop, fd, on_client);
    return 0;
}

static int publish_frame(struct server *server) {
    struct collector *collector = server->setup->collector;
    struct client **first = table_first(&server->audience.clients);

    pace_note_frame(&server->pace, clock_ns(CLOCK_MONOTONIC));
    int r = collector_collect(collector, server->frame);
    if (r >= 0 && server->traces.trace && first)
        r = trace_feed_encode(&server->traces, collector, server->frame, *first);
    if (r < 0)
        return r;
    /* Sinks first, so that a client which has seen a frame finds it in the history's queue. */
    sinks_take(&server->sinks, collector_epoch(collector), server->frame);
    audience_deliver(&server->audience, server->frame, &server->traces.records);
    /* glibc would keep what a storm of threads needed once. */
    server->untrimmed_ns += server->frame->covered_ns;
    if (server->untrimmed_ns >= TRIM_NS) {
        malloc_trim(0);
        server->untrimmed_ns = 0;
    }
    return server->connections ? sd_event_source_set_enabled(server->connections, SD_EVENT_ON) : 0;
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
    return finish_event(server, collector_attend(server->setup->collector));
}

static int on_trace_poll(sd_event_source *source, uint64_t usec, void *context) {
    struct server *server = context;

    (void)usec;
    int r = sd_event_source_set_time_relative(source, TRACE_POLL_NS / NS_PER_US);
    if (r >= 0)
        r = sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
    return finish_event(server, r < 0 ? r : collector_attend(server->setup->collector));
}

static int follow_setup(struct server *server, bool jobs_lost) {
    const struct setup *setup = server->setup;
    int fd = collector_fd(setup->collector);

    audience_follow(&server->audience, setup->collector, setup->access, jobs_lost);
    pace_set_interval(&server->pace, setup->settings->interval_ns, clock_ns(CLOCK_MONOTONIC));
    return fd < 0
               ? 0
               : sd_event_add_io(server->loop, &server->collector_watch, fd, EPOLLIN, on_collector, server);
}

/* 0 when the old configuration stays, for the reason in `why`. An error is the daemon's end. */
static int reload(struct server *server, struct reason *why) {
    CLEANUP(setup_release) struct setup next = { 0 };
    struct reason second;

    if (setup_prepare_next(server->setup, &next, why) < 0)
        return 0;
    int r = publish_frame(server);
    if (r < 0)
        return r;
    if (sinks_apply(&server->sinks, next.settings, server->loop, why) < 0) {
        r = sinks_apply(&server->sinks, server->setup->settings, server->loop, &second);
        return r < 0 ? log_error(r, "%s; and the old configuration fails too: %s", why->text, second.text)
                     : 0;
    }
    server->collector_watch = sd_event_source_disable_unref(server->collector_watch);
    r = follow_setup(server, setup_advance(server->setup, &next));
    return r < 0 ? r : 1;
}

static void announce(const struct server *server) {
    supervisor_ready(collector_epoch(server->setup->collector), NULL);
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *signal, void *context) {
    struct server *server = context;
    struct reason why = { "" };

    (void)source;
    (void)signal;
    supervisor_reloading();
    int r = reload(server, &why);
    malloc_trim(0);
    if (r > 0) {
        journal_change(LOG_NOTICE, "reload", JOURNAL_FIELDS("RESULT", "done"), "reloaded the configuration");
        announce(server);
    } else if (r == 0) {
        journal_change(LOG_ERR, "reload", JOURNAL_FIELDS("RESULT", "failed"),
                       "reload failed, so the old configuration stays: %s", why.text);
        supervisor_ready(collector_epoch(server->setup->collector), why.text);
    }
    return finish_event(server, r);
}

static void block_signal(int number) {
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void server_defer_reloads(void) {
    block_signal(SIGHUP);
}

static int prepare_loop(struct server *server) {
    bool traces = server->setup->settings->trace;

    block_signal(SIGTERM);
    block_signal(SIGINT);
    int r = sd_event_new(&server->loop);
    if (r >= 0)
        r = sd_event_add_signal(server->loop, NULL, SIGTERM, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_signal(server->loop, NULL, SIGINT, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_time(server->loop, &server->timer, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, on_timer,
                              server);
    if (r >= 0 && traces)
        r = sd_event_add_time(server->loop, NULL, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, on_trace_poll,
                              server);
    if (r >= 0 && traces)
        r = trace_new(&server->traces.trace);
    if (r >= 0)
        r = frame_new(&server->frame);
    if (r >= 0)
        r = follow_setup(server, false);
    return r < 0 ? r : set_timer(server);
}

static int check_loop(int r, struct reason *why) {
    return r < 0 ? reason_set(why, -EIO, "collection failed: %s", strerror(-r)) : 0;
}

static int serve_one(struct server *server, struct reason *why) {
    int fd = fcntl(server->setup->settings->private_fd, F_DUPFD_CLOEXEC, 0);
    int r = audience_admit(&server->audience, server->loop, fd, on_client);
    return check_loop(r < 0 ? r : sd_event_loop(server->loop), why);
}

static int serve_all(struct server *server, struct reason *why) {
    const struct settings *settings = server->setup->settings;

    int r = listener_open(&server->listener, settings->socket_path, why);
    if (r >= 0)
        r = sinks_apply(&server->sinks, settings, server->loop, why);
    if (r < 0)
        return r;
    r = sd_event_add_io(server->loop, &server->connections, server->listener.fd, EPOLLIN, on_connection,
                        server);
    if (r >= 0)
        r = sd_event_add_signal(server->loop, NULL, SIGHUP, on_hangup, server);
    if (r >= 0)
        r = supervisor_watch(server->loop, &server->pace);
    if (r >= 0) {
        announce(server);
        r = sd_event_loop(server->loop);
    }
    supervisor_stopping();
    return check_loop(r, why);
}

static void server_release(struct server *server) {
    sd_event_source_disable_unref(server->connections);
    listener_close(&server->listener);
    audience_release(&server->audience);
    sinks_release(&server->sinks);
    frame_free(server->frame);
    trace_feed_release(&server->traces);
    sd_event_source_disable_unref(server->collector_watch);
    sd_event_source_disable_unref(server->timer);
    sd_event_unref(server->loop);
}

int server_run(struct setup *setup, struct reason *why) {
    CLEANUP(server_release)
    struct server server = {
        .audience = { .pace = &server.pace,
                      .sinks = &server.sinks,
                      .clients = ARRAY_OF(struct client *),
                      .editions = editions_empty() },
        .setup = setup,
        .pace.is_private = setup->settings->private_fd >= 0,
        .sinks = ARRAY_OF(struct sink *),
        .traces.records = ARRAY_OF(char),
        .listener.fd = -1,
    };

    int r = check_loop(prepare_loop(&server), why);
    if (r < 0)
        return r;
    return server.pace.is_private ? serve_one(&server, why) : serve_all(&server, why);
}
