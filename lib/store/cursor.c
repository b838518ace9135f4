#include "lib/store/cursor.h"

#include <errno.h>
#include <sys/param.h>

enum {
    WINDOW_SIZE = 16 << 10,
    WINDOW_STEP = WINDOW_SIZE - RECORD_HEADER_SIZE + 1, /* so that every header lies whole in one window */
};

int cursor_init(struct cursor *cursor, int fd) {
    *cursor = (struct cursor){ .fd = fd, .seekable = lseek(fd, 0, SEEK_CUR) >= 0 };
    return stream_reader_new(RECORD_MAX, &cursor->stream);
}

void cursor_release(struct cursor *cursor) {
    stream_reader_free(cursor->stream);
    cursor->stream = NULL;
}

void cursor_move(struct cursor *cursor, uint64_t offset) {
    stream_reader_restart(cursor->stream, offset);
    cursor->holds_record = false;
}

uint64_t cursor_offset(const struct cursor *cursor) {
    return stream_reader_offset(cursor->stream);
}

void cursor_hold(struct cursor *cursor, const struct record *record) {
    cursor->held = *record;
    cursor->holds_record = true;
}

static int fill(struct cursor *cursor) {
    uint64_t offset = cursor_offset(cursor) + stream_reader_unread(cursor->stream);

    if (cursor->seekable && lseek(cursor->fd, (off_t)offset, SEEK_SET) < 0)
        return -errno;
    int r = stream_reader_fill(cursor->stream, cursor->fd);
    return r == -EINTR ? 1 : r;
}

/* 1 with the next intact record, 0 at the end. `damage` gets what lay before either. */
static int read_past_damage(struct cursor *cursor, struct record *ret, struct damage *damage) {
    for (bool at_end = false;;) {
        cursor->record_offset = MAX(cursor_offset(cursor), (uint64_t)STREAM_HEADER_SIZE);
        int r = stream_reader_next(cursor->stream, ret);
        if (r == 0 && !at_end) {
            r = fill(cursor);
            if (r < 0)
                return r;
            at_end = r == 0;
            continue;
        }
        if (r != 0 && r != -EBADMSG && r != -EMSGSIZE)
            return r;
        if (r == 0 && (stream_reader_unread(cursor->stream) == 0 || !stream_reader_version(cursor->stream)))
            return 0;
        if (damage->size == 0)
            *damage = (struct damage){ .offset = cursor_offset(cursor), .torn = r == 0 };
        stream_reader_skip(cursor->stream);
        damage->size = cursor_offset(cursor) - damage->offset;
    }
}

int cursor_next(struct cursor *cursor, struct recording_event *ret) {
    struct damage damage = { 0 };

    int r = cursor->holds_record ? 1 : read_past_damage(cursor, &cursor->held, &damage);
    if (r < 0)
        return r;
    if (r > 0) {
        damage.torn = false;
        cursor->holds_record = damage.size > 0;
        *ret = (struct recording_event){ .kind = damage.size ? RECORDING_DAMAGE : RECORDING_OTHER,
                                         .record = cursor->held,
                                         .damage = damage };
        return 0;
    }

    bool is_news = damage.size > 0 && cursor_offset(cursor) != cursor->torn_end;
    *ret = (struct recording_event){ .kind = is_news ? RECORDING_DAMAGE : RECORDING_END, .damage = damage };
    cursor->torn_end = cursor_offset(cursor);
    /* Its writer may yet complete the record. */
    if (damage.torn && cursor->seekable)
        cursor_move(cursor, damage.offset);
    return 0;
}

int file_find_record(int fd, enum record_type type, uint64_t from, uint64_t before, uint64_t *ret_offset) {
    char window[WINDOW_SIZE];

    while (from < before) {
        struct record_place place;
        ssize_t size = pread(fd, window, sizeof(window), (off_t)from);
        if (size < RECORD_HEADER_SIZE)
            return size < 0 ? -errno : 0;

        uint64_t next = 0;
        while (next < (uint64_t)size && stream_find_record(window + next, (size_t)size - next, &place)) {
            if (place.type == type) {
                *ret_offset = from + next + place.offset;
                return *ret_offset < before;
            }
            next += place.end;
        }
        from += MAX(next, (uint64_t)size - RECORD_HEADER_SIZE + 1);
    }
    return 0;
}

int file_find_last_record(int fd, uint64_t size, struct record_place *ret) {
    char window[WINDOW_SIZE];
    bool found = false;

    for (uint64_t from = size; !found && from > 0;) {
        struct record_place place;
        from -= MIN(from, (uint64_t)WINDOW_STEP);
        ssize_t got = pread(fd, window, sizeof(window), (off_t)from);
        if (got < 0)
            return -errno;
        for (uint64_t next = 0;
             next < (uint64_t)got && stream_find_record(window + next, (size_t)got - next, &place);
             next += place.offset + RECORD_HEADER_SIZE) {
            *ret = (struct record_place){ place.type, from + next + place.offset, from + next + place.end };
            found = true;
        }
    }
    return found;
}
