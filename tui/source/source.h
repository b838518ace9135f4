/* Where frames come from: a daemon, here or on --host, or a recording. Every failure is logged here. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/store/protocol.h"
#include "lib/store/recording.h"
#include "tui/options.h"

struct source;

/*
 * Opens the recording if there is one, and checks the filter against it or else against this machine. A span
 * of the daemon's history is fetched now, and is from then on a recording that holds only that span.
 */
int source_prepare(struct options *options);

/*
 * Connects, and blocks until the first epoch has arrived; that one is not repeated as an event. Frames will
 * be no longer than options->interval_ns, if it is set. Showing epoch->notice is left to the caller.
 */
int source_open(const struct options *options, struct source **ret);
/*
 * Not for replays. Connects to the same socket or host again, or starts another private daemon, and does not
 * wait: the epoch comes as an event. After a failure only this and source_free() may be called.
 */
int source_reconnect(struct source *source, const struct options *options);
/* Also ends a private daemon. Accepts NULL. */
void source_free(struct source *source);
DEFINE_CLEANUP(struct source *, source_free)

/* Valid until source_next() gives the next SOURCE_EPOCH. */
const struct epoch *source_epoch(const struct source *source);

enum source_event_kind {
    SOURCE_IDLE,  /* nothing more for now: poll */
    SOURCE_EPOCH, /* source_epoch() has changed, and what was looked up in the old one is gone */
    SOURCE_FRAME,
    SOURCE_REPLY,
    SOURCE_RECORD, /* of another type, such as a trace */
    SOURCE_CLOSED, /* the daemon has gone or the replay is over; the only event from now on, but for a seek */
};

struct source_event {
    enum source_event_kind kind;
    /* SOURCE_FRAME: valid until the next call. Its health counts the frames missed before it. */
    const struct frame *frame;
    /* SOURCE_REPLY. With SOURCE_CLOSED, reply.error says why, and has not been logged. */
    struct reply reply;
    /* SOURCE_RECORD, and a live frame that is just as it came; else zeros. Valid until the next call. */
    struct record record;
};

/* Blocks only on a replayed pipe. Call it until SOURCE_IDLE before each poll, as records may be buffered. */
int source_next(struct source *source, struct source_event *ret);
/* Poll it for POLLIN. A replay has -1. */
int source_fd(const struct source *source);
/* The CLOCK_MONOTONIC time from which source_next() fails with -ETIMEDOUT if the daemon stays silent, or has
 * a replay's next frame. */
uint64_t source_deadline_ns(const struct source *source);

/* The four functions after this one need it to be true. */
bool source_is_replay(const struct source *source);
/* All of the recording, whatever --since and --until say; it may grow. */
int source_extent(struct source *source, struct extent *ret);
/* Where --until ends it, on the frames' clock, or UINT64_MAX. */
uint64_t source_until_ns(const struct source *source);
/* Makes the next frame the first that ends after `time_ns`, on the frames' clock. It comes at once. */
int source_seek(struct source *source, uint64_t time_ns);
/* Frames come at this multiple of their own pace, at first 1. Takes 0 to pause, and INFINITY. */
void source_set_speed(struct source *source, double speed);

/* Not for replays. The answer comes as a SOURCE_REPLY. */
int source_request(struct source *source, struct request request);
/* Logs the error of a reply or of SOURCE_CLOSED, and returns it as ERROR_USAGE or another errno. */
int source_log_refusal(const struct reply *reply);

/* Sleeps until the source needs attention, `other_fd` (or -1) is readable, or CLOCK_MONOTONIC is `until_ns`.
 */
int source_wait(const struct source *source, int other_fd, uint64_t until_ns);
