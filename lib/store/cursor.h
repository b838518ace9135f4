/* A place in a recording's file, from which it reads records and steps over damage. Private to this
 * directory. */
#pragma once

#include "lib/store/recording_reader.h"

/* Several cursors can share the descriptor of a file. A pipe has one. */
struct cursor {
    int fd; /* borrowed */
    bool seekable;
    struct stream_reader *stream;
    uint64_t record_offset; /* of the record last given */
    bool holds_record;      /* which was found behind damage, and is given next */
    struct record held;
    uint64_t torn_end; /* of the tail that has been reported */
};

int cursor_init(struct cursor *cursor, int fd);
void cursor_release(struct cursor *cursor);
/* To where a record starts. */
void cursor_move(struct cursor *cursor, uint64_t offset);
/* Gives RECORDING_OTHER for a record of any type, RECORDING_DAMAGE or RECORDING_END. */
int cursor_next(struct cursor *cursor, struct recording_event *ret);
/* Has the record that was just given come again. */
void cursor_hold(struct cursor *cursor, const struct record *record);
/* Where the record that was just given ends. */
uint64_t cursor_offset(const struct cursor *cursor);

/* These go by the records' headers alone, and give 1 when there is such a record. */
int file_find_record(int fd, enum record_type type, uint64_t from, uint64_t before, uint64_t *ret_offset);
int file_find_last_record(int fd, uint64_t size, struct record_place *ret);
