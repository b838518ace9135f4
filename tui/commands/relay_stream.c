#include "tui/commands/relay_stream.h"

#include <errno.h>
#include <poll.h>

#include "lib/store/codec.h"
#include "lib/store/protocol.h"
#include "tui/commands/record_facts.h"

enum {
    CHUNK_SIZE = 64 << 10
};

struct relay {
    struct table held; /* of char: what the daemon has sent of its next record */
    bool past_header;
    struct stream_reader *reader;
    struct epoch *epoch;
    struct frame *frame;
    struct table named; /* of uids */
};

static void relay_release(struct relay *relay) {
    table_release(&relay->held);
    stream_reader_free(relay->reader);
    epoch_free(relay->epoch);
    frame_free(relay->frame);
    table_release(&relay->named);
}

/* Waiting is right: the daemon then drops frames for this client, as for any slow one. */
static int write_all(int fd, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EAGAIN)
            return -errno;
        if (written < 0) {
            (void)poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
            continue;
        }
        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

/* One by one as they turn up, because a directory server need not list its users. */
static int send_new_users(struct relay *relay) {
    CLEANUP(pairs_release) struct table users = PAIRS;
    CLEANUP(table_release) struct table bytes = ARRAY_OF(char);

    TABLE_FOREACH(const struct thread_row, thread, &relay->frame->threads)
        if (relay->named.count < PAIRS_MAX && !table_find(&relay->named, &thread->uid) &&
            (!table_upsert(&relay->named, &thread->uid) || facts_of_user(&users, thread->uid) < 0))
            return -ENOMEM;
    int r = users.count ? users_encode(&users, &bytes) : 0;
    return r < 0 ? r : write_all(STDOUT_FILENO, bytes.rows, bytes.count);
}

/* A record that cannot be read is passed on all the same, for the viewer to judge. */
static int look_into(struct relay *relay, const char *bytes, size_t size) {
    struct record record;

    int r = stream_reader_load(relay->reader, bytes, size);
    if (r < 0 || stream_reader_next(relay->reader, &record) <= 0)
        return r;
    if (record.type == RECORD_EPOCH) {
        epoch_free(TAKE(relay->epoch));
        (void)epoch_decode(&record, &relay->epoch);
    }
    bool has_frame =
        record.type == RECORD_FRAME && relay->epoch && frame_decode(&record, relay->epoch, relay->frame) >= 0;
    return has_frame ? send_new_users(relay) : 0;
}

static int pass_records(struct relay *relay) {
    struct table *held = &relay->held;
    struct record_place place;
    size_t done = 0;
    int r = 0;

    if (!relay->past_header && held->count >= STREAM_HEADER_SIZE) {
        relay->past_header = true;
        done = STREAM_HEADER_SIZE;
        r = write_all(STDOUT_FILENO, held->rows, done);
    }
    while (r >= 0 && stream_find_record(held->rows + done, held->count - done, &place) &&
           place.end <= held->count - done) {
        r = look_into(relay, held->rows + done, place.end);
        if (r >= 0)
            r = write_all(STDOUT_FILENO, held->rows + done, place.end);
        done += place.end;
    }
    if (done > 0)
        table_drop_front(held, done);
    return r >= 0 && held->count > RECORD_MAX + RECORD_HEADER_SIZE ? -EMSGSIZE : r;
}

int relay_stream(int daemon_fd) {
    CLEANUP(relay_release)
    struct relay relay = { ARRAY_OF(char),
                           .named = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) } };
    struct pollfd fds[] = { { daemon_fd, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
    char chunk[CHUNK_SIZE];

    int r = frame_new(&relay.frame) < 0 ? -ENOMEM : stream_reader_new(RECORD_MAX, &relay.reader);
    while (r >= 0) {
        if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
            return -errno;
        bool from_viewer = fds[1].revents != 0;
        ssize_t count = read(fds[from_viewer].fd, chunk, sizeof(chunk));
        if (count < 0 && errno == EAGAIN)
            continue;
        if (count <= 0)
            return 0;
        if (from_viewer)
            /* A daemon that has hung up may have left its reason, which is read next. */
            (void)write_all(daemon_fd, chunk, (size_t)count);
        else
            r = table_extend(&relay.held, chunk, (size_t)count) < 0 ? -ENOMEM : pass_records(&relay);
    }
    return r;
}
