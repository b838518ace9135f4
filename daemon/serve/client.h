/* One client's connection. Nothing here blocks, so no client can hold up the daemon or another client. */
#pragma once

#include <sys/types.h>
#include <systemd/sd-event.h>

#include "lib/frame/redact.h"
#include "lib/store/protocol.h"

enum {
    CLIENT_JOBS_MAX = 16
};

struct client {
    struct audience *audience;
    pid_t pid;
    struct viewer viewer;
    uint64_t connected_ns;
    uint64_t epoch_id; /* of the last one that it was sent */
    unsigned request_count;
    bool greeted; /* it has sent a valid stream header, and gets frames */
    bool awaits_cut;
    bool finished; /* to be freed */
    size_t job_count;
    struct {
        pid_t pid;
        uint32_t id;
    } jobs[CLIENT_JOBS_MAX];

    int fd;
    sd_event_source *watch;
    struct stream_reader *reader;
    struct table backlog;
};

/* Takes over `fd`, also on failure. `on_ready` gets the client as its user data. */
int client_new(sd_event *loop, int fd, sd_event_io_handler_t on_ready, struct client **ret);
void client_free(struct client *client); /* accepts NULL */
DEFINE_CLEANUP(struct client *, client_free)

/* These set `finished` when the connection is of no more use. */
void client_transfer(struct client *client, uint32_t events);
bool client_next_request(struct client *client, struct request *ret);
void client_send(struct client *client, const struct table *records);
void client_reply(struct client *client, const struct reply *reply);

/* Ends the conversation, and says why. */
void client_dismiss(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);

/* Not when it is too far behind; it sees that from the sequence numbers. The frame of its own cut is never
 * skipped, as that may be the last one it reads. */
bool client_takes_frame(const struct client *client);
bool client_is_behind(const struct client *client);
/* Requests are answered in order, so none is read while one waits for its frame. */
void client_set_awaits_cut(struct client *client, bool awaits);

/* Answers a connection that gets nothing else with an error. */
int client_refuse(int fd, const char *error, bool wrong_usage);
