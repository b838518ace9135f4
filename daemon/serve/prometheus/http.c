#include "daemon/serve/prometheus/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

enum {
    CONNECTIONS_MAX = 32,
    CONNECTION_LIFE_US = 10000000,
    CONNECTION_MEMORY = 16384,
    SEND_BUFFER = 262144, /* else the kernel keeps megabytes for each reader that has stopped */
    PAGES_MAX = 4,        /* that slow readers may keep in memory */
    RETRY_US = 100000,
};

struct connection {
    struct http *http; /* NULL in a free slot */
    int fd;
    uint64_t serial;
    uint64_t page; /* the number of the one it is being sent, or 0 */
    sd_event_source *deadline;
};

struct http {
    sd_event *loop;
    struct MHD_Daemon *daemon;
    sd_event_source *ready;
    sd_event_source *timer;
    void (*write_page)(FILE *out, void *context);
    void *context;
    struct MHD_Response *page;
    uint64_t pages;
    uint64_t accepted;
    uint64_t dropped;
    bool was_busy;
    struct connection connections[CONNECTIONS_MAX];
};

int http_address_parse(const char *text, union http_address *ret, struct reason *why) {
    char copy[128];
    uint64_t port = 0;

    bool fits = snprintf(copy, sizeof(copy), "%s", text) < (int)sizeof(copy);
    char *host = text_trim(copy);
    char *colon = strrchr(host, ':');
    if (fits && colon && text_to_u64(colon + 1, UINT16_MAX, &port) >= 0) {
        *colon = '\0';
        *ret = (union http_address){ .v4 = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) } };
        if (inet_pton(AF_INET, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, &ret->v4.sin_addr) >
            0)
            return 0;
        ret->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port) };
        if (*host == '[' && text_ends_with(host, "]")) {
            colon[-1] = '\0';
            if (inet_pton(AF_INET6, host + 1, &ret->v6.sin6_addr) > 0)
                return 0;
        }
    }
    return reason_set(why, -EINVAL,
                      "listen takes an IP address and a port, such as 127.0.0.1:9477 or [::1]:9477, not '%s'",
                      text);
}

bool http_address_equal(const union http_address *a, const union http_address *b) {
    if (a->any.sa_family != b->any.sa_family)
        return false;
    if (a->any.sa_family == AF_INET)
        return a->v4.sin_port == b->v4.sin_port && a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
    return a->v6.sin6_port == b->v6.sin6_port && IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

static void describe(const union http_address *address, char *out, size_t size) {
    char host[INET6_ADDRSTRLEN];

    if (address->any.sa_family == AF_INET)
        snprintf(out, size, "%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
                 ntohs(address->v4.sin_port));
    else
        snprintf(out, size, "[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
                 ntohs(address->v6.sin6_port));
}

static int open_listener(union http_address address, struct reason *why) {
    socklen_t size = address.any.sa_family == AF_INET ? sizeof(address.v4) : sizeof(address.v6);
    char name[INET6_ADDRSTRLEN + 16];
    const int on = 1;
    const int send_buffer = SEND_BUFFER;

    describe(&address, name, sizeof(name));
    AUTO_CLOSE int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &send_buffer, sizeof(send_buffer)) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &size) < 0)
        return reason_set(why, -errno, "cannot listen on %s: %s", name, strerror(errno));
    describe(&address, name, sizeof(name));
    log_notice("serving http://%s/metrics to everyone who can reach it", name);
    return take_fd(&fd);
}

static void vacate(struct connection *connection) {
    sd_event_source_disable_unref(connection->deadline);
    *connection = (struct connection){ 0 };
}

/* The descriptor is libmicrohttpd's, which closes it on seeing the end. */
static void drop(struct connection *connection) {
    const struct linger discard_unsent = { .l_onoff = 1 };

    (void)setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &discard_unsent, sizeof(discard_unsent));
    (void)shutdown(connection->fd, SHUT_RDWR);
    connection->http->dropped++;
    vacate(connection);
}

/* libmicrohttpd's own timeout starts again with each byte, so a trickle would outlast it. */
static int on_deadline(sd_event_source *source, uint64_t usec, void *connection) {
    (void)source;
    (void)usec;
    drop(connection);
    return 0;
}

/* Refusing the newcomer instead would let a few idle connections keep Prometheus out. */
static struct connection *make_room(struct http *http) {
    struct connection *oldest = http->connections;

    for (struct connection *slot = http->connections; slot < http->connections + CONNECTIONS_MAX; slot++) {
        if (!slot->http)
            return slot;
        if (!slot->page != !oldest->page ? !slot->page : slot->serial < oldest->serial)
            oldest = slot;
    }
    drop(oldest);
    return oldest;
}

static int descriptor_of(struct MHD_Connection *peer) {
    return MHD_get_connection_info(peer, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* NULL once it has been dropped. */
static struct connection *find_connection(struct http *http, struct MHD_Connection *peer) {
    for (struct connection *slot = http->connections; slot < http->connections + CONNECTIONS_MAX; slot++)
        if (slot->http && slot->fd == descriptor_of(peer))
            return slot;
    return NULL;
}

static void on_connection(void *context, struct MHD_Connection *peer, void **state,
                          enum MHD_ConnectionNotificationCode code) {
    struct http *http = context;
    bool started = code == MHD_CONNECTION_NOTIFY_STARTED;
    struct connection *slot = started ? make_room(http) : find_connection(http, peer);

    (void)state;
    if (!started) {
        if (slot)
            vacate(slot);
        return;
    }
    *slot = (struct connection){ .http = http, .fd = descriptor_of(peer), .serial = ++http->accepted };
    if (sd_event_add_time_relative(http->loop, &slot->deadline, CLOCK_MONOTONIC, CONNECTION_LIFE_US, 0,
                                   on_deadline, slot) < 0)
        drop(slot);
}

/* One request to a connection, so that its deadline is the request's. */
static struct MHD_Response *with_headers(struct MHD_Response *response, const char *type) {
    if (!response || (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
                      MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD") &&
                      MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close")))
        return response;
    MHD_destroy_response(response);
    return NULL;
}

static enum MHD_Result refuse(struct MHD_Connection *peer, unsigned status, const char *text) {
    struct MHD_Response *response = with_headers(
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT), "text/plain");

    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(peer, status, response);
    MHD_destroy_response(response);
    return result;
}

static void make_page(struct http *http) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return;
    http->write_page(out, http->context);
    bool whole = !ferror(out);
    if (fclose(out) == 0 && whole)
        http->page = MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);
    if (!http->page)
        free(text);
    http->page = with_headers(http->page, "text/plain; version=0.0.4; charset=utf-8");
    http->pages++;
    for (struct connection *slot = http->connections; slot < http->connections + CONNECTIONS_MAX; slot++)
        if (slot->page && slot->page + PAGES_MAX <= http->pages)
            drop(slot);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *peer, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                                  void **state) {
    struct http *http = context;
    struct connection *slot = find_connection(http, peer);

    (void)version;
    (void)upload;
    (void)upload_size;
    (void)state;
    if (!slot)
        return MHD_NO;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(peer, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET or HEAD.\n");
    if (strcmp(url, "/metrics") != 0)
        return refuse(peer, MHD_HTTP_NOT_FOUND, "topotopd serves only /metrics.\n");
    if (!http->page)
        make_page(http);
    if (!http->page)
        return refuse(peer, MHD_HTTP_SERVICE_UNAVAILABLE, "Out of memory.\n");
    slot->page = http->pages;
    return MHD_queue_response(peer, MHD_HTTP_OK, http->page);
}

/* A run takes one step with each connection, and then the loop's other sources have their turn. */
static int run(struct http *http) {
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;

    (void)MHD_run(http->daemon);
    bool pending = MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES;
    /* Only the next run listens again after libmicrohttpd's own limit, and no event announces that. */
    bool busy = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections > 0;
    bool again = pending || busy || http->was_busy;
    http->was_busy = busy;
    (void)sd_event_source_set_time_relative(http->timer, pending && wait_ms == 0 ? 0 : RETRY_US);
    (void)sd_event_source_set_enabled(http->timer, again ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
    return 0;
}

static int on_ready(sd_event_source *source, int fd, uint32_t events, void *http) {
    (void)source;
    (void)fd;
    (void)events;
    return run(http);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *http) {
    (void)source;
    (void)usec;
    return run(http);
}

DEFINE_CLEANUP(struct http *, http_free)

int http_new(const union http_address *address, sd_event *loop, void (*write_page)(FILE *out, void *context),
             void *context, struct http **ret, struct reason *why) {
    CLEANUP(http_freep) struct http *http = malloc(sizeof(*http));
    if (!http)
        return reason_set(why, -ENOMEM, "out of memory");
    *http = (struct http){ .loop = loop, .write_page = write_page, .context = context };

    int listener = open_listener(*address, why);
    if (listener < 0)
        return listener;
    /* Its own limit leaves room for the dropped connections that it has yet to close. */
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET,
                                    listener, MHD_OPTION_CONNECTION_LIMIT, 2U * CONNECTIONS_MAX,
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_END);
    if (!http->daemon)
        return reason_set(why, -EIO, "cannot start the HTTP server");

    int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(loop, &http->ready, fd, EPOLLIN, on_ready, http);
    if (r >= 0)
        r = sd_event_add_time_relative(loop, &http->timer, CLOCK_MONOTONIC, 0, 1, on_timer, http);
    if (r < 0)
        return reason_set(why, r, "cannot start the HTTP server: %s", strerror(-r));
    *ret = TAKE(http);
    return 0;
}

void http_free(struct http *http) {
    if (!http)
        return;
    sd_event_source_disable_unref(http->ready);
    sd_event_source_disable_unref(http->timer);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    http_page_changed(http);
    free(http);
}

void http_page_changed(struct http *http) {
    if (http->page)
        MHD_destroy_response(TAKE(http->page));
}

uint64_t http_take_dropped(struct http *http) {
    uint64_t dropped = http->dropped;
    http->dropped = 0;
    return dropped;
}
