#include "daemon/serve/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "lib/base/time.h"

enum {
    BACKLOG_FOR_FRAMES = 4 << 20, /* above this, frames are skipped */
    BACKLOG_FOR_ORDINARY_FRAMES = 512 << 10,
    BACKLOG_MAX = 64 << 20,
    BACKLOG_FOR_REQUESTS = 64 << 10, /* above this, requests are left unread */
};

static bool takes_requests(const struct client *client) {
    return !client->awaits_cut && client->backlog.count < BACKLOG_FOR_REQUESTS;
}

static void update_watch(struct client *client) {
    uint32_t events = (takes_requests(client) ? EPOLLIN : 0U) | (client->backlog.count > 0 ? EPOLLOUT : 0U);
    if (sd_event_source_set_io_events(client->watch, events) < 0)
        client->finished = true;
}

static void write_backlog(struct client *client) {
    ssize_t sent = send(client->fd, client->backlog.rows, client->backlog.count, MSG_NOSIGNAL);
    if (sent >= 0)
        table_drop_front(&client->backlog, (size_t)sent);
    else if (errno != EAGAIN)
        client->finished = true;
    if (client->backlog.count == 0)
        table_release(&client->backlog);
    update_watch(client);
}

int client_new(sd_event *loop, int fd, sd_event_io_handler_t on_ready, struct client **ret) {
    CLEANUP(client_freep) struct client *client = malloc(sizeof(*client));
    if (!client) {
        close(fd);
        return -ENOMEM;
    }
    *client =
        (struct client){ .fd = fd, .connected_ns = clock_ns(CLOCK_MONOTONIC), .backlog = ARRAY_OF(char) };
    if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    if (stream_reader_new(REQUEST_MAX, &client->reader) < 0 || stream_put_header(&client->backlog) < 0)
        return -ENOMEM;
    int r = sd_event_add_io(loop, &client->watch, fd, EPOLLIN | EPOLLOUT, on_ready, client);
    if (r >= 0)
        *ret = TAKE(client);
    return r;
}

void client_free(struct client *client) {
    if (!client)
        return;
    sd_event_source_disable_unref(client->watch);
    stream_reader_free(client->reader);
    table_release(&client->backlog);
    /* Closing on unread input would reset the connection, and could cost the client our last words. */
    char unread[REQUEST_MAX];
    shutdown(client->fd, SHUT_RD);
    while (recv(client->fd, unread, sizeof(unread), MSG_DONTWAIT) > 0)
        continue;
    close(client->fd);
    free(client);
}

void client_transfer(struct client *client, uint32_t events) {
    if (events & EPOLLOUT)
        write_backlog(client);
    if (events & EPOLLIN) {
        int r = stream_reader_fill(client->reader, client->fd);
        client->finished |= r <= 0 && r != -EAGAIN;
    } else if (events & (EPOLLHUP | EPOLLERR)) {
        client->finished = true;
    }
}

bool client_next_request(struct client *client, struct request *ret) {
    struct record record;

    if (client->finished || !takes_requests(client))
        return false;
    int r = stream_reader_next(client->reader, &record);
    if (r == 0)
        return false;
    if (r > 0)
        r = record.type == RECORD_REQUEST ? request_decode(&record, ret) : -EBADMSG;
    if (r >= 0)
        return true;
    client_dismiss(client, "%s (this daemon speaks version %d, and takes requests of up to %d bytes)",
                   stream_strerror(r), STREAM_VERSION, REQUEST_MAX);
    return false;
}

void client_send(struct client *client, const struct table *records) {
    if (client->finished)
        return;
    if (client->backlog.count > BACKLOG_MAX ||
        table_extend(&client->backlog, records->rows, records->count) < 0)
        client->finished = true;
    else
        write_backlog(client);
}

void client_reply(struct client *client, const struct reply *reply) {
    CLEANUP(table_release) struct table record = ARRAY_OF(char);
    if (reply_encode(reply, &record) < 0)
        client->finished = true;
    else
        client_send(client, &record);
}

void client_dismiss(struct client *client, const char *format, ...) {
    struct reply reply = { 0 };
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(reply.error.text, sizeof(reply.error.text), format, arguments);
    va_end(arguments);
    client_reply(client, &reply);
    client->finished = true;
}

bool client_is_behind(const struct client *client) {
    return client->backlog.count >
           (client->viewer.sees_all ? BACKLOG_FOR_FRAMES : BACKLOG_FOR_ORDINARY_FRAMES);
}

bool client_takes_frame(const struct client *client) {
    return !client->finished && (client->awaits_cut || !client_is_behind(client));
}

void client_set_awaits_cut(struct client *client, bool awaits) {
    client->awaits_cut = awaits;
    update_watch(client);
}

int client_refuse(int fd, const char *error, bool wrong_usage) {
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);
    struct reply reply = { .wrong_usage = wrong_usage };

    reason_set(&reply.error, 0, "%s", error);
    if (stream_put_header(&bytes) < 0 || reply_encode(&reply, &bytes) < 0)
        return -ENOMEM;
    return send(fd, bytes.rows, bytes.count, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}
