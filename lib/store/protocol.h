/*
 * What a client may ask of the daemon. Each side first sends the stream header. The daemon then sends its
 * epoch and every frame unasked, and one reply to each request, in order.
 */
#pragma once

#include "lib/base/log.h"
#include "lib/store/stream.h"

#define SOCKET_PATH_DEFAULT "/run/topotop/topotopd.sock"

enum request_kind {
    /* End the interval now. The reply follows the frame that ends it. */
    REQUEST_CUT = 1,
    /* Tag the client's own child `pid`, from its next exec on, and its descendants. The reply has the job. */
    REQUEST_TAG,
};

struct request {
    uint32_t kind;
    uint32_t pid;
};

struct reply {
    uint32_t kind; /* the request's; 0 when the daemon ends the conversation */
    uint64_t job;
    bool wrong_usage;    /* the error is in what the user asked for, such as an unknown event */
    struct reason error; /* "" on success */
};

/* Encoding appends one record to `out`, an ARRAY_OF(char). */
int request_encode(const struct request *request, struct table *out);
int request_decode(const struct record *record, struct request *ret);
int reply_encode(const struct reply *reply, struct table *out);
int reply_decode(const struct record *record, struct reply *ret);
