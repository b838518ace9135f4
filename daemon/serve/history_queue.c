#include "daemon/serve/history_queue.h"

#include <pthread.h>
#include <string.h>

#include "daemon/serve/sinks.h"
#include "lib/base/time.h"
#include "lib/frame/schema.h"
#include "lib/store/codec.h"

enum {
    WAITING_BYTES_MAX = 32 << 20,
    WAITING_MAX = 600,
};

#define CALM_NS (3600 * NS_PER_S)

struct parcel {
    struct epoch *epoch; /* if it differs from that of the parcel before */
    struct frame *frame;
};

struct history_queue {
    struct history_writer *writer;
    pthread_t thread;

    /* The loop's own. */
    struct parcel open;
    uint64_t epoch_id;
    uint64_t quiet_until_ns;

    /* The lock is never held while the disk is used. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct table waiting;
    size_t waiting_bytes;
    bool opened;
    bool ending;
};

static size_t bytes_of(const struct frame *frame) {
    size_t bytes = frame->names.bytes.capacity;
    for (enum part part = 0; part < PART_COUNT; part++)
        bytes += frame_part(frame, part)->capacity * frame_part(frame, part)->row_size;
    return bytes;
}

static void announce(struct history_queue *queue, bool *flag) {
    pthread_mutex_lock(&queue->lock);
    *flag = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

/* False at the end. */
static bool next_parcel(struct history_queue *queue, struct parcel *ret) {
    pthread_mutex_lock(&queue->lock);
    while (queue->waiting.count == 0 && !queue->ending)
        pthread_cond_wait(&queue->changed, &queue->lock);
    const struct parcel *first = table_first(&queue->waiting);
    if (first) {
        *ret = *first;
        queue->waiting_bytes -= bytes_of(ret->frame);
        table_drop_front(&queue->waiting, 1);
    }
    pthread_mutex_unlock(&queue->lock);
    return first != NULL;
}

static void *store_parcels(void *context) {
    struct history_queue *queue = context;
    CLEANUP(epoch_freep) struct epoch *epoch = NULL;

    pthread_setname_np(pthread_self(), "history");
    history_writer_open(queue->writer);
    announce(queue, &queue->opened);
    for (struct parcel parcel; next_parcel(queue, &parcel);) {
        if (parcel.epoch) {
            history_set_epoch(queue->writer, parcel.epoch);
            epoch_free(epoch);
            epoch = parcel.epoch;
        }
        history_write(queue->writer, parcel.frame);
        frame_free(parcel.frame);
    }
    history_set_epoch(queue->writer, NULL);
    return NULL;
}

static void lose_frame(struct history_queue *queue, const char *cause) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (now_ns >= queue->quiet_until_ns)
        log_warning("history: %s, so there will be a gap; live monitoring goes on", cause);
    queue->quiet_until_ns = now_ns + CALM_NS;
    frame_free(TAKE(queue->open.frame));
}

static void send_parcel(struct history_queue *queue) {
    if (!queue->open.frame)
        return;
    pthread_mutex_lock(&queue->lock);
    bool taken = queue->waiting.count < WAITING_MAX && queue->waiting_bytes < WAITING_BYTES_MAX &&
                 table_extend(&queue->waiting, &queue->open, 1) >= 0;
    if (taken) {
        queue->waiting_bytes += bytes_of(queue->open.frame);
        queue->open = (struct parcel){ 0 };
    }
    pthread_mutex_unlock(&queue->lock);
    if (taken)
        pthread_cond_broadcast(&queue->changed);
    else
        lose_frame(queue, "the disk does not keep up");
}

static int copy_epoch(const struct epoch *epoch, struct epoch **ret) {
    CLEANUP(stream_reader_freep) struct stream_reader *reader = NULL;
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);
    struct record record;

    int r = epoch_encode(epoch, &bytes);
    if (r >= 0)
        r = stream_reader_new(RECORD_MAX, &reader);
    if (r >= 0)
        r = stream_reader_load(reader, bytes.rows, bytes.count);
    if (r >= 0)
        r = stream_reader_next(reader, &record);
    return r < 0 ? r : epoch_decode(&record, ret);
}

static int change_epoch(struct history_queue *queue, const struct epoch *epoch) {
    send_parcel(queue);
    epoch_free(TAKE(queue->open.epoch));
    int r = copy_epoch(epoch, &queue->open.epoch);
    queue->epoch_id = r < 0 ? 0 : epoch->id;
    return r;
}

static int gather(struct history_queue *queue, const struct frame *frame) {
    if (queue->open.frame)
        return frame_merge(queue->open.frame, frame);
    int r = frame_new(&queue->open.frame);
    return r < 0 ? r : frame_copy(queue->open.frame, frame);
}

void history_queue_add(struct history_queue *queue, const struct epoch *epoch, const struct frame *frame) {
    int r = epoch->id == queue->epoch_id ? 0 : change_epoch(queue, epoch);
    if (r >= 0)
        r = gather(queue, frame);
    if (r < 0)
        lose_frame(queue, strerror(-r));
    else if (frame_fills_interval(queue->open.frame, epoch))
        send_parcel(queue);
}

bool history_queue_await_open(struct history_queue *queue, const struct timespec *deadline) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->opened && pthread_cond_timedwait(&queue->changed, &queue->lock, deadline) == 0)
        continue;
    bool opened = queue->opened;
    pthread_mutex_unlock(&queue->lock);
    return opened;
}

int history_queue_new(struct history_writer *writer, struct history_queue **ret) {
    AUTO_FREE struct history_queue *queue = malloc(sizeof(*queue));
    if (!queue)
        return -ENOMEM;
    *queue = (struct history_queue){ .writer = writer,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER,
                                     .waiting = ARRAY_OF(struct parcel) };
    int error = pthread_create(&queue->thread, NULL, store_parcels, queue);
    if (error == 0)
        *ret = TAKE(queue);
    return -error;
}

bool history_queue_free(struct history_queue *queue, const struct timespec *deadline) {
    if (!queue)
        return true;
    send_parcel(queue);
    announce(queue, &queue->ending);
    if (pthread_timedjoin_np(queue->thread, NULL, deadline) != 0)
        return false;
    epoch_free(queue->open.epoch);
    table_release(&queue->waiting);
    free(queue);
    return true;
}
