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
    /*
     * Send a span of the history, and no more live frames. Its epochs and frames stand between two replies,
     * and the daemon then hangs up. If the first reply has an error, it is the only one.
     */
    REQUEST_HISTORY,
};

enum time_origin {
    TIME_UNSET,
    TIME_AFTER_START, /* of the history */
    TIME_BEFORE_NOW,
    TIME_WALL, /* since 1970 */
};

struct request_time {
    uint32_t origin;
    uint64_t ns;
};

struct request {
    uint32_t kind;
    uint32_t pid;
    struct request_time since;
    struct request_time until;
    uint64_t duration_ns; /* before `until` if that is set, else after `since`; or 0 */
};

struct history_answer {
    uint64_t from_ns; /* the span, on the clock of the frames that follow */
    uint64_t until_ns;
    uint64_t kept_wall_start_ns; /* all that the history has */
    uint64_t kept_wall_end_ns;
};

struct reply {
    uint32_t kind; /* the request's; 0 when the daemon ends the conversation */
    uint64_t job;
    struct history_answer history;
    bool wrong_usage;    /* the error is in what the user asked for, such as an unknown event */
    struct reason error; /* "" on success */
};

/* Encoding appends one record to `out`, an ARRAY_OF(char). */
int request_encode(const struct request *request, struct table *out);
int request_decode(const struct record *record, struct request *ret);
int reply_encode(const struct reply *reply, struct table *out);
int reply_decode(const struct record *record, struct reply *ret);

/* Users' names, as PAIRS, in a RECORD_METADATA. Only the relay of --host sends it. Decoding adds to `users`.
 */
int users_encode(const struct table *users, struct table *out);
int users_decode(const struct record *record, struct table *users);
