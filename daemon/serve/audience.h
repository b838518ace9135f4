/* All clients of the daemon: who is let in, what their requests do, and what each of them is sent. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/serve/access.h"
#include "daemon/serve/client.h"
#include "daemon/serve/editions.h"
#include "daemon/serve/pace.h"

struct audience {
    /* Borrowed. */
    struct collector *collector;
    struct pace *pace;
    const struct table *sinks;

    struct access access;
    struct table clients; /* of struct client * */
    struct editions editions;
};

void audience_release(struct audience *audience);

/* Takes over `fd`. A peer past a limit is told so. `on_ready` should call audience_attend(). */
int audience_admit(struct audience *audience, sd_event *loop, int fd, sd_event_io_handler_t on_ready);
void audience_attend(struct client *client, uint32_t events);
/* Sends the frame, after the epoch if that is new. `traces` go before it, and only a private daemon has any.
 */
void audience_deliver(struct audience *audience, const struct frame *frame, const struct table *traces);
/* Frees the clients that are finished. */
void audience_sweep(struct audience *audience);

/* After a reload. With `jobs_lost`, those who measure a command are told that this cannot go on. */
void audience_follow(struct audience *audience, struct collector *collector, struct access access,
                     bool jobs_lost);
