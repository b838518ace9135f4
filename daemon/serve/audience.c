#include "daemon/serve/audience.h"

#include <errno.h>
#include <string.h>

#include "daemon/serve/history.h"
#include "lib/base/file.h"
#include "lib/base/time.h"

enum {
    CLIENTS_PER_RANK_MAX = 256,
    CLIENTS_PER_USER_MAX = 32, /* except root */
    ORDINARY_JOBS_MAX = 2,     /* so that all of them together leave half of the hooks' table to the others */
    REQUESTS_MAX = 64,         /* in one connection; cuts do not count, as each waits for a frame */
};

#define GREETING_TIMEOUT_NS (10 * NS_PER_S)

/* Each has places of its own, so that no crowd locks out those above it. */
enum rank {
    RANK_ORDINARY,
    RANK_MEMBER,
    RANK_ROOT
};

static enum rank rank_of(struct viewer viewer) {
    if (!viewer.sees_all)
        return RANK_ORDINARY;
    return viewer.uid == 0 ? RANK_ROOT : RANK_MEMBER;
}

static int check_room(const struct audience *audience, struct viewer viewer, struct reason *why) {
    size_t of_rank = 0;
    size_t of_user = 0;

    TABLE_FOREACH(struct client *, client, &audience->clients) {
        of_rank += rank_of((*client)->viewer) == rank_of(viewer);
        of_user += (*client)->viewer.uid == viewer.uid;
    }
    if (viewer.uid != 0 && of_user >= CLIENTS_PER_USER_MAX)
        return reason_set(why, -EUSERS, "topotopd takes %d connections from one user; close one",
                          CLIENTS_PER_USER_MAX);
    if (of_rank >= CLIENTS_PER_RANK_MAX)
        return reason_set(why, -EUSERS, "topotopd has as many clients as it takes; try again");
    return 0;
}

int audience_admit(struct audience *audience, sd_event *loop, int fd, sd_event_io_handler_t on_ready) {
    AUTO_CLOSE int connection = fd;
    CLEANUP(client_freep) struct client *client = NULL;
    struct viewer viewer = { 0 };
    struct reason why;
    pid_t pid = 0;

    int r = access_identify(&audience->access, connection, &viewer, &pid);
    if (r < 0)
        return r;
    viewer.sees_all |= audience->pace->is_private;
    if (check_room(audience, viewer, &why) < 0)
        return client_refuse(connection, why.text, false);
    r = client_new(loop, take_fd(&connection), on_ready, &client);
    if (r < 0)
        return r;
    client->audience = audience;
    client->viewer = viewer;
    client->pid = pid;
    struct client **slot = table_append(&audience->clients, 1);
    if (!slot)
        return -ENOMEM;
    *slot = TAKE(client);
    return 0;
}

static void drop_client(struct audience *audience, struct client *client) {
    for (size_t i = 0; i < client->job_count; i++)
        collector_forget_job(audience->collector, client->jobs[i].pid, client->jobs[i].id);
    client_free(client);
}

void audience_sweep(struct audience *audience) {
    size_t kept = 0;

    TABLE_FOREACH(struct client *, client, &audience->clients) {
        if ((*client)->finished)
            drop_client(audience, *client);
        else
            *(struct client **)table_at(&audience->clients, kept++) = *client;
    }
    table_truncate(&audience->clients, kept);
}

void audience_release(struct audience *audience) {
    TABLE_FOREACH(struct client *, client, &audience->clients)
        drop_client(audience, *client);
    table_release(&audience->clients);
    editions_release(&audience->editions);
}

/* A connection can outlive the process that made it, and another user's process can then get that pid. */
static bool may_tag(const struct client *client, pid_t pid) {
    char status[16384];
    uint64_t parent = 0;
    uint64_t uid = 0;

    return client->pid > 0 && file_read(status, sizeof(status), "/proc/%d/status", pid) >= 0 &&
           text_field_u64(status, "PPid", &parent) >= 0 && parent == (uint64_t)client->pid &&
           (client->viewer.uid == 0 ||
            (text_field_u64(status, "Uid", &uid) >= 0 && uid == client->viewer.uid));
}

static int tag(struct client *client, pid_t pid, struct reply *reply) {
    size_t limit = client->viewer.sees_all ? CLIENT_JOBS_MAX : ORDINARY_JOBS_MAX;
    uint32_t job = 0;

    if (client->job_count >= limit)
        return reason_set(&reply->error, -E2BIG, "a connection may tag %zu commands", limit);
    if (!may_tag(client, pid))
        return reason_set(&reply->error, -EPERM, "process %d is not a child of this client", pid);
    int r = collector_start_job(client->audience->collector, pid, &job);
    if (r < 0)
        return reason_set(&reply->error, r, "cannot tag process %d: %s", pid, strerror(-r));
    client->jobs[client->job_count].pid = pid;
    client->jobs[client->job_count++].id = job;
    reply->job = job;
    return 0;
}

static void send_epoch(struct client *client) {
    struct editions *editions = &client->audience->editions;

    if (client->epoch_id == editions->epoch->id)
        return;
    const struct table *record = editions_epoch(editions, client->viewer);
    client->epoch_id = editions->epoch->id;
    if (record)
        client_send(client, record);
    else
        client->finished = true;
}

static void greet(struct client *client) {
    if (client->greeted || client->finished || stream_reader_version(client->reader) != STREAM_VERSION)
        return;
    client->greeted = true;
    send_epoch(client);
}

static void answer(struct client *client, const struct request *request) {
    struct reply reply = { .kind = request->kind };

    if (request->kind == REQUEST_CUT) {
        client_set_awaits_cut(client, true);
        pace_want_cut(client->audience->pace, !client->viewer.sees_all);
        return;
    }
    if (++client->request_count > REQUESTS_MAX) {
        client_dismiss(client, "a connection may make %d requests other than cuts", REQUESTS_MAX);
        return;
    }
    if (request->kind == REQUEST_TAG)
        tag(client, (pid_t)request->pid, &reply);
    else if (request->kind != REQUEST_HISTORY)
        reason_set(&reply.error, 0, "this daemon does not know request %u", request->kind);
    else if (history_serve(client->audience->sinks, client, request, &reply.error) >= 0)
        return;
    client_reply(client, &reply);
}

static void answer_requests(struct client *client) {
    for (struct request request; client_next_request(client, &request);) {
        greet(client);
        answer(client, &request);
    }
    greet(client);
}

void audience_attend(struct client *client, uint32_t events) {
    client_transfer(client, events);
    answer_requests(client);
}

static void deliver(struct client *client, const struct table *traces) {
    if (!client->greeted) {
        client->finished |=
            client->audience->pace->last_frame_ns > client->connected_ns + GREETING_TIMEOUT_NS;
        return;
    }
    if (!client_takes_frame(client))
        return;
    send_epoch(client);
    if (traces->count > 0)
        client_send(client, traces);
    const struct table *record = editions_frame(&client->audience->editions, client->viewer);
    if (record)
        client_send(client, record);
    if (client->awaits_cut) {
        client_reply(client, &(struct reply){ .kind = REQUEST_CUT });
        client_set_awaits_cut(client, false);
    }
    answer_requests(client);
}

void audience_deliver(struct audience *audience, const struct frame *frame, const struct table *traces) {
    editions_turn(&audience->editions, collector_epoch(audience->collector), frame);
    TABLE_FOREACH(struct client *, client, &audience->clients)
        deliver(*client, traces);
}

void audience_follow(struct audience *audience, struct collector *collector, struct access access,
                     bool jobs_lost) {
    audience->collector = collector;
    audience->access = access;
    editions_turn(&audience->editions, collector_epoch(collector), NULL);
    history_follow_access(audience->sinks, &access);
    TABLE_FOREACH(struct client *, slot, &audience->clients) {
        struct client *client = *slot;
        struct viewer viewer = { 0 };
        if (access_identify(&access, client->fd, &viewer, &client->pid) < 0 ||
            viewer.sees_all != client->viewer.sees_all)
            client_dismiss(client, "topotopd was reloaded, and what you may see has changed; connect again");
        else if (jobs_lost && client->job_count > 0)
            client_dismiss(client, "topotopd was reloaded with other settings for collection, and has lost "
                                   "track of the command");
    }
}
