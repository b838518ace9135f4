#include "daemon/serve/history_transfer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/serve/editions.h"
#include "lib/base/time.h"
#include "lib/history/span.h"

enum {
    PATIENCE_MS = 30000, /* with a client that reads nothing */
    OPEN_PATIENCE_S = 8, /* below a client's own */
    NICENESS = 10,
};

struct transfer {
    const struct history_store *store;
    struct request request;
    struct viewer viewer;
    struct frame *redacted;
    int fd;
    pthread_t thread;
    struct table output;
    struct history_span span;
    uint64_t last_ns; /* the span's end, or the history's if that comes first */
    uint64_t epoch_id;
    uint64_t interval_ns;
    uint64_t frames;
};

static int flush(struct transfer *transfer) {
    struct table *output = &transfer->output;

    for (size_t done = 0; done < output->count;) {
        ssize_t sent = send(transfer->fd, table_at(output, done), output->count - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN || poll(&(struct pollfd){ transfer->fd, POLLOUT, 0 }, 1, PATIENCE_MS) == 0)
            return -EPIPE;
    }
    table_truncate(output, 0);
    return 0;
}

static int send_reply(struct transfer *transfer, const struct reply *reply) {
    int r = reply_encode(reply, &transfer->output);
    return r < 0 ? r : flush(transfer);
}

/* Every frame of the history leaves the daemon here, and nowhere else. */
static int send_frame(struct transfer *transfer, const struct epoch *epoch, const struct frame *frame) {
    struct frame numbered = *frame;
    int r = 0;

    if (epoch->id != transfer->epoch_id || epoch->interval_ns != transfer->interval_ns)
        r = epoch_encode_for(transfer->viewer, epoch, &transfer->output);
    transfer->epoch_id = epoch->id;
    transfer->interval_ns = epoch->interval_ns;
    numbered.sequence = ++transfer->frames;
    if (r >= 0)
        r = frame_encode_for(transfer->viewer, &numbered, &transfer->redacted, &transfer->output);
    return r < 0 ? r : flush(transfer);
}

/* A frame belongs to the span that its middle lies in, but a span that touches a frame gets at least one. */
static int offer_frame(const struct epoch *epoch, const struct frame *frame, void *context) {
    struct transfer *transfer = context;
    uint64_t middle_ns = frame->start_ns + (frame->end_ns - frame->start_ns) / 2;
    bool within = middle_ns >= transfer->span.from_ns && middle_ns < transfer->span.until_ns;
    bool last_chance = transfer->frames == 0 && frame->end_ns >= transfer->last_ns;

    return within || last_chance ? send_frame(transfer, epoch, frame) : 0;
}

/* The last time before the span's end that any segment covers. */
static uint64_t last_covered_ns(const struct table *segments, uint64_t until_ns) {
    uint64_t last_ns = 0;

    TABLE_FOREACH(const struct segment, segment, segments)
        if (segment->extent.start_ns < until_ns)
            last_ns = MAX(last_ns, MIN(segment->extent.end_ns, until_ns));
    return last_ns;
}

static int choose_span(struct transfer *transfer, struct reply *reply) {
    CLEANUP(table_release) struct table segments = SEGMENTS;
    const struct history_store *store = transfer->store;
    struct reason trouble;

    if (!history_queue_await_open(store->queue, &(struct timespec){ time(NULL) + OPEN_PATIENCE_S, 0 }))
        return reason_set(&reply->error, -EBUSY, "topotopd is still opening its history; try again");
    if (shelf_list(store->shelf, &segments) < 0)
        return reason_set(&reply->error, -ENOMEM, "topotopd is out of memory");
    if (segments.count == 0 && history_trouble(store->writer, &trouble))
        return reason_set(&reply->error, -ENODATA, "topotopd has no history: %s",
                          transfer->viewer.sees_all ? trouble.text : "its log says why");
    if (segments.count == 0)
        return reason_set(&reply->error, -ENODATA, "topotopd has only just started its history; try again");

    struct extent kept = segments_extent(&segments);
    transfer->span = history_find_span(&segments, &transfer->request, clock_ns(CLOCK_REALTIME));
    transfer->last_ns = last_covered_ns(&segments, transfer->span.until_ns);
    reply->history = (struct history_answer){ transfer->span.from_ns, transfer->span.until_ns,
                                              kept.wall_start_ns, kept.wall_end_ns };
    return 0;
}

static int answer(struct transfer *transfer) {
    struct reply first = { .kind = REQUEST_HISTORY };
    struct reply last = { .kind = REQUEST_HISTORY };

    if (choose_span(transfer, &first) < 0)
        return send_reply(transfer, &first);
    int r = send_reply(transfer, &first);
    if (r >= 0)
        r = history_read(transfer->store->shelf, transfer->span, offer_frame, transfer);
    if (r == -EPIPE)
        return r;
    if (r < 0)
        reason_set(&last.error, r, "topotopd cannot read its history: %s", strerror(-r));
    return send_reply(transfer, &last);
}

static void *run(void *context) {
    struct transfer *transfer = context;

    pthread_setname_np(pthread_self(), "history-read");
    /* On Linux this is the calling thread's alone. */
    (void)setpriority(PRIO_PROCESS, 0, NICENESS);
    (void)answer(transfer);
    shutdown(transfer->fd, SHUT_RDWR);
    return NULL;
}

static void transfer_free(struct transfer *transfer) {
    closep(&transfer->fd);
    table_release(&transfer->output);
    frame_free(transfer->redacted);
    free(transfer);
}

DEFINE_CLEANUP(struct transfer *, transfer_free)

int transfer_start(const struct history_store *store, struct client *client, const struct request *request,
                   struct transfer **ret) {
    CLEANUP(transfer_freep) struct transfer *transfer = malloc(sizeof(*transfer));
    if (!transfer)
        return -ENOMEM;
    *transfer = (struct transfer){ .store = store,
                                   .request = *request,
                                   .viewer = client->viewer,
                                   .fd = fcntl(client->fd, F_DUPFD_CLOEXEC, 0),
                                   .output = ARRAY_OF(char) };
    int r = transfer->fd < 0 ? -errno
                             : table_extend(&transfer->output, client->backlog.rows, client->backlog.count);
    if (r >= 0)
        r = -pthread_create(&transfer->thread, NULL, run, transfer);
    if (r < 0)
        return r;
    client->finished = true;
    *ret = TAKE(transfer);
    return 0;
}

uid_t transfer_uid(const struct transfer *transfer) {
    return transfer->viewer.uid;
}

void transfer_follow_access(const struct transfer *transfer, const struct access *access) {
    struct viewer now = { 0 };
    pid_t pid = 0;

    if (transfer->viewer.sees_all && (access_identify(access, transfer->fd, &now, &pid) < 0 || !now.sees_all))
        shutdown(transfer->fd, SHUT_RDWR);
}

bool transfer_reap(struct transfer *transfer) {
    if (pthread_tryjoin_np(transfer->thread, NULL) != 0)
        return false;
    transfer_free(transfer);
    return true;
}

bool transfer_abort(struct transfer *transfer, const struct timespec *deadline) {
    shutdown(transfer->fd, SHUT_RDWR);
    if (pthread_timedjoin_np(transfer->thread, NULL, deadline) != 0)
        return false;
    transfer_free(transfer);
    return true;
}
