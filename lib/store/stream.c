#include "lib/store/stream.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 1,
    READ_SIZE = 64 << 10
};

struct stream_header {
    char magic[8];
    uint32_t version;
};

struct __attribute__((packed)) record_header {
    uint8_t magic[4];
    uint32_t type;
    uint32_t size;
    uint64_t time_ns;
    uint32_t checksum; /* of the fields above; the payload has zstd's */
};

static_assert(sizeof(struct stream_header) == STREAM_HEADER_SIZE, "no padding");
static_assert(sizeof(struct record_header) == RECORD_HEADER_SIZE, "no padding");

static const char stream_magic[8] = { 'T', 'O', 'P', 'O', 'T', 'O', 'P', '\n' };
static const uint8_t record_magic[4] = { 0xf7, 'R', 'E', 'C' };

struct stream_reader {
    size_t record_max;
    uint32_t version;
    uint64_t input_offset;
    size_t consumed;
    struct table input;
    struct table payload;
};

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

static uint32_t header_checksum(const struct record_header *header) {
    return htole32((uint32_t)crc32(0, (const Bytef *)header, offsetof(struct record_header, checksum)));
}

int stream_put_header(struct table *out) {
    struct stream_header header = { .version = htole32(STREAM_VERSION) };
    memcpy(header.magic, stream_magic, sizeof(stream_magic));
    return table_extend(out, &header, sizeof(header));
}

int stream_put_record(struct table *out, enum record_type type, uint64_t time_ns,
                      const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > RECORD_MAX)
        return -EMSGSIZE;

    size_t start = out->count;
    size_t bound = ZSTD_compressBound(size);
    AUTO_FREE uint8_t *packed = malloc(size + 1);
    CLEANUP(ZSTD_freeCCtxp) ZSTD_CCtx *zstd = ZSTD_createCCtx();
    char *record = packed && zstd ? table_append(out, RECORD_HEADER_SIZE + bound) : NULL;
    if (!record)
        return -ENOMEM;

    protobuf_c_message_pack(message, packed);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(zstd, record + RECORD_HEADER_SIZE, bound, packed, size);
    if (ZSTD_isError(size)) {
        table_truncate(out, start);
        return -ENOMEM;
    }

    struct record_header header = {
        .type = htole32(type),
        .size = htole32((uint32_t)size),
        .time_ns = htole64(time_ns),
    };
    memcpy(header.magic, record_magic, sizeof(record_magic));
    header.checksum = header_checksum(&header);
    memcpy(record, &header, sizeof(header));
    table_truncate(out, start + RECORD_HEADER_SIZE + size);
    return 0;
}

bool stream_find_record(const void *bytes, size_t size, struct record_place *ret) {
    const char *start = bytes;
    struct record_header header;

    for (size_t offset = 0; offset + sizeof(header) <= size; offset++) {
        const char *magic = memmem(start + offset, size - offset, record_magic, sizeof(record_magic));
        if (!magic || (size_t)(magic - start) + sizeof(header) > size)
            return false;
        offset = (size_t)(magic - start);
        memcpy(&header, magic, sizeof(header));
        if (header.checksum == header_checksum(&header)) {
            *ret = (struct record_place){ .type = le32toh(header.type),
                                          .offset = offset,
                                          .end = offset + sizeof(header) + le32toh(header.size) };
            return true;
        }
    }
    return false;
}

int stream_reader_new(size_t record_max, struct stream_reader **ret) {
    struct stream_reader *reader = malloc(sizeof(*reader));
    if (!reader)
        return -ENOMEM;
    *reader = (struct stream_reader){ .record_max = record_max,
                                      .input = ARRAY_OF(char),
                                      .payload = ARRAY_OF(char) };
    *ret = reader;
    return 0;
}

void stream_reader_free(struct stream_reader *reader) {
    if (!reader)
        return;
    table_release(&reader->input);
    table_release(&reader->payload);
    free(reader);
}

int stream_reader_fill(struct stream_reader *reader, int fd) {
    table_drop_front(&reader->input, reader->consumed);
    reader->input_offset += reader->consumed;
    reader->consumed = 0;

    size_t held = reader->input.count;
    size_t room = MIN((size_t)READ_SIZE, reader->record_max);
    char *space = table_append(&reader->input, room);
    if (!space)
        return -ENOMEM;
    ssize_t got = read(fd, space, room);
    int r = got < 0 ? -errno : got > 0;
    table_truncate(&reader->input, held + (size_t)MAX(got, 0));
    return r;
}

static size_t unread(const struct stream_reader *reader) {
    return reader->input.count - reader->consumed;
}

/* Judges even a few bytes, so that a stranger is turned away at once. */
static bool may_start_with(const struct stream_reader *reader, const void *magic, size_t size) {
    return unread(reader) == 0 ||
           memcmp(table_at(&reader->input, reader->consumed), magic, MIN(size, unread(reader))) == 0;
}

static int read_stream_header(struct stream_reader *reader) {
    struct stream_header header;

    if (!may_start_with(reader, stream_magic, sizeof(stream_magic)))
        return -EMEDIUMTYPE;
    if (unread(reader) < sizeof(header))
        return 0;
    memcpy(&header, table_at(&reader->input, reader->consumed), sizeof(header));
    reader->version = le32toh(header.version);
    if (reader->version != STREAM_VERSION)
        return -EPROTONOSUPPORT;
    reader->consumed += sizeof(header);
    return 1;
}

static int decompress(struct stream_reader *reader, const void *compressed, size_t compressed_size) {
    unsigned long long size = ZSTD_getFrameContentSize(compressed, compressed_size);
    if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
        return -EBADMSG;
    if (size > reader->record_max)
        return -EMSGSIZE;
    table_truncate(&reader->payload, 0);
    void *payload = table_append(&reader->payload, size);
    if (!payload)
        return -ENOMEM;
    return ZSTD_decompress(payload, size, compressed, compressed_size) == size ? 0 : -EBADMSG;
}

int stream_reader_next(struct stream_reader *reader, struct record *ret) {
    struct record_header header;

    int r = reader->version == STREAM_VERSION ? 1 : read_stream_header(reader);
    if (r <= 0)
        return r;
    if (!may_start_with(reader, record_magic, sizeof(record_magic)))
        return -EBADMSG;
    if (unread(reader) < sizeof(header))
        return 0;

    const char *start = table_at(&reader->input, reader->consumed);
    memcpy(&header, start, sizeof(header));
    size_t size = le32toh(header.size);
    if (header.checksum != header_checksum(&header))
        return -EBADMSG;
    if (size > reader->record_max)
        return -EMSGSIZE;
    if (unread(reader) < sizeof(header) + size)
        return 0;

    r = decompress(reader, start + sizeof(header), size);
    if (r < 0)
        return r;
    reader->consumed += sizeof(header) + size;
    *ret = (struct record){
        .type = le32toh(header.type),
        .time_ns = le64toh(header.time_ns),
        .data = table_at(&reader->payload, 0),
        .size = reader->payload.count,
        .stored = start,
        .stored_size = sizeof(header) + size,
    };
    return 1;
}

void stream_reader_skip(struct stream_reader *reader) {
    if (unread(reader) == 0)
        return;
    /* Not by the header's size: bytes may be missing from the payload. */
    const char *start = table_at(&reader->input, reader->consumed);
    const char *next = memchr(start + 1, record_magic[0], unread(reader) - 1);
    reader->consumed += next ? (size_t)(next - start) : unread(reader);
}

uint64_t stream_reader_offset(const struct stream_reader *reader) {
    return reader->input_offset + reader->consumed;
}

size_t stream_reader_unread(const struct stream_reader *reader) {
    return unread(reader);
}

void stream_reader_restart(struct stream_reader *reader, uint64_t offset) {
    table_truncate(&reader->input, 0);
    reader->version = STREAM_VERSION;
    reader->input_offset = offset;
    reader->consumed = 0;
}

int stream_reader_load(struct stream_reader *reader, const void *bytes, size_t size) {
    stream_reader_restart(reader, STREAM_HEADER_SIZE);
    return table_extend(&reader->input, bytes, size);
}

uint32_t stream_reader_version(const struct stream_reader *reader) {
    return reader->version;
}

const char *stream_strerror(int error) {
    switch (error) {
    case -EMEDIUMTYPE:
        return "not a topotop stream";
    case -EPROTONOSUPPORT:
        return "another version of the topotop stream; upgrade the older side";
    case -EMSGSIZE:
        return "a record is past the size limit";
    case -EBADMSG:
        return "a record is damaged";
    default:
        return strerror(-error);
    }
}
