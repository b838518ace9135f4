/* The one format of sockets and files: a header, then checksummed records. docs/format.md specifies it. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/cleanup.h"
#include "lib/base/table.h"

enum {
    STREAM_VERSION = 1,
    STREAM_HEADER_SIZE = 12,
    RECORD_HEADER_SIZE = 24,
    RECORD_MAX = 256 << 20, /* of a payload, before and after compression */
    REQUEST_MAX = 4096,
};

enum record_type {
    RECORD_EPOCH = 1,
    RECORD_FRAME,
    RECORD_REQUEST,
    RECORD_REPLY,
    RECORD_TRACE,
    RECORD_METADATA,
    RECORD_MARK,
    RECORD_TOTALS,
    RECORD_SUMMARY,
};

/* Both append to `out`, an ARRAY_OF(char). */
int stream_put_header(struct table *out);
int stream_put_record(struct table *out, enum record_type type, uint64_t time_ns,
                      const ProtobufCMessage *message);

struct record {
    uint32_t type; /* readers skip types that they do not know */
    uint64_t time_ns;
    const uint8_t *data; /* decompressed; valid until the next call on the reader */
    size_t size;
    const void *stored; /* as it lay in the stream, header and all; valid as long */
    size_t stored_size;
};

struct record_place {
    uint32_t type;
    uint64_t offset;
    uint64_t end;
};

/* Finds the first intact record header in `bytes`. Its payload may be damaged, or end past them. */
bool stream_find_record(const void *bytes, size_t size, struct record_place *ret);

struct stream_reader;

int stream_reader_new(size_t record_max, struct stream_reader **ret);
void stream_reader_free(struct stream_reader *reader); /* accepts NULL */
DEFINE_CLEANUP(struct stream_reader *, stream_reader_free)

/* Reads from `fd` once. 1 for data, 0 at the end, or a negative errno such as -EAGAIN. */
int stream_reader_fill(struct stream_reader *reader, int fd);
/*
 * 1 with a record, 0 when more bytes are needed. -EMEDIUMTYPE: not our format. -EPROTONOSUPPORT: another
 * version. -EMSGSIZE: past the limit. -EBADMSG: damage.
 */
int stream_reader_next(struct stream_reader *reader, struct record *ret);
/* After -EBADMSG or -EMSGSIZE, or in front of a torn record: moves on to where the next one may start. */
void stream_reader_skip(struct stream_reader *reader);
/* The position in the stream of the first byte that has not been taken, and how many are held from there. */
uint64_t stream_reader_offset(const struct stream_reader *reader);
size_t stream_reader_unread(const struct stream_reader *reader);
/* Forgets the bytes held: the next ones come from `offset`, past the stream's header. */
void stream_reader_restart(struct stream_reader *reader, uint64_t offset);
/* The same, and these bytes are the next ones. */
int stream_reader_load(struct stream_reader *reader, const void *bytes, size_t size);
/* The version in the stream's header, or 0 before it has arrived. */
uint32_t stream_reader_version(const struct stream_reader *reader);
/* Words for the errors above. */
const char *stream_strerror(int error);
