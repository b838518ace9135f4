#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/cpulist.h"
#include "lib/frame/histogram.h"
#include "lib/frame/schema.h"
#include "lib/store/codec.h"
#include "lib/store/message.h"

enum {
    ROWS_MAX = 4 << 20,
    ROWS_PER_BLOCK = 128, /* they stay in the cache while their columns are filled one by one */
    THREAD_REGION_FIELD = 16,
};

/* A repeated 64-bit field of a table's message. Going by descriptor spares each table its own codec. */
struct column {
    size_t *count;
    uint64_t **values;
};

static struct column column_of(const ProtobufCMessage *message, size_t index) {
    const ProtobufCFieldDescriptor *field = &message->descriptor->fields[index];
    return (struct column){
        .count = (size_t *)((const char *)message + field->quantifier_offset),
        .values = (uint64_t **)((const char *)message + field->offset),
    };
}

/* Fields follow the order of the row. A thread's region is part of its key, yet the last field. */
static size_t cell_offset(const ProtobufCMessage *message, size_t index) {
    const ProtobufCFieldDescriptor *fields = message->descriptor->fields;
    size_t offset = index * sizeof(uint64_t);

    if (message->descriptor != &wire__threads__descriptor || offset < offsetof(struct thread_row, region))
        return offset;
    if (fields[index].id == THREAD_REGION_FIELD)
        return offsetof(struct thread_row, region);
    return fields[index].id < THREAD_REGION_FIELD ? offset + sizeof(uint64_t) : offset;
}

static size_t count_offset(size_t counter) {
    return offsetof(struct work_row, counts) + counter * sizeof(struct count);
}

/* Fills the message's columns from the cells from `first` on in each row, and returns the end of the space
 * used.
 */
static uint64_t *rows_to_columns(const struct table *rows, size_t first, ProtobufCMessage *message,
                                 uint64_t *space) {
    for (size_t i = 0; i < message->descriptor->n_fields; i++) {
        size_t offset = first + cell_offset(message, i);
        uint64_t any = 0;
        for (size_t row = 0; row < rows->count; row++) {
            memcpy(&space[row], (const char *)table_at(rows, row) + offset, sizeof(uint64_t));
            any |= space[row];
        }
        if (any || offset == 0) {
            struct column column = column_of(message, i);
            *column.count = rows->count;
            *column.values = space;
            space += rows->count;
        }
    }
    return space;
}

static void list_parts(const Wire__Frame *message, ProtobufCMessage *parts[PART_COUNT]) {
    parts[PART_THREADS] = (ProtobufCMessage *)message->threads;
    parts[PART_CPUS] = (ProtobufCMessage *)message->cpus;
    parts[PART_WORK] = (ProtobufCMessage *)message->work;
    parts[PART_WAITS] = (ProtobufCMessage *)message->waits;
    parts[PART_BLAME] = (ProtobufCMessage *)message->blame;
    parts[PART_MOVES] = (ProtobufCMessage *)message->moves;
    parts[PART_WAKES] = (ProtobufCMessage *)message->wakes;
    parts[PART_READINGS] = (ProtobufCMessage *)message->readings;
    parts[PART_PAGES] = (ProtobufCMessage *)message->pages;
    parts[PART_SAMPLES] = (ProtobufCMessage *)message->samples;
    parts[PART_INSTANCES] = (ProtobufCMessage *)message->instances;
}

int frame_encode_as(const struct frame *frame, enum record_type type, struct table *out) {
    size_t bytes = sizeof(uint64_t);
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (frame_part(frame, part)->count > ROWS_MAX)
            return -EMSGSIZE;
        bytes += frame_part(frame, part)->count * frame_part(frame, part)->row_size;
    }
    AUTO_FREE uint64_t *cells = malloc(bytes);
    if (!cells)
        return -ENOMEM;

    Wire__Counts counts[COUNTERS_MAX];
    Wire__Counts *count_pointers[COUNTERS_MAX];
    Wire__Frame message = WIRE__FRAME__INIT;
    message.epoch = frame->epoch;
    message.sequence = frame->sequence;
    message.start_ns = frame->start_ns;
    message.end_ns = frame->end_ns;
    message.wall_start_ns = frame->wall_start_ns;
    message.covered_ns = frame->covered_ns;
    message.n_health = HEALTH_COUNT;
    message.health = (uint64_t *)frame->health;
    message.names = (ProtobufCBinaryData){ frame->names.bytes.count, (uint8_t *)frame->names.bytes.rows };
    message.threads = &(Wire__Threads)WIRE__THREADS__INIT;
    message.cpus = &(Wire__Cpus)WIRE__CPUS__INIT;
    message.work = &(Wire__Work)WIRE__WORK__INIT;
    message.waits = &(Wire__Waits)WIRE__WAITS__INIT;
    message.blame = &(Wire__Blame)WIRE__BLAME__INIT;
    message.moves = &(Wire__Moves)WIRE__MOVES__INIT;
    message.wakes = frame->wakes.count ? &(Wire__Wakes)WIRE__WAKES__INIT : NULL;
    message.readings = &(Wire__Readings)WIRE__READINGS__INIT;
    message.pages = frame->pages.count ? &(Wire__Pages)WIRE__PAGES__INIT : NULL;
    message.samples = frame->samples.count ? &(Wire__Samples)WIRE__SAMPLES__INIT : NULL;
    message.instances = frame->instances.count ? &(Wire__Instances)WIRE__INSTANCES__INIT : NULL;
    message.n_counts = frame->counter_count;
    message.counts = count_pointers;

    ProtobufCMessage *parts[PART_COUNT];
    uint64_t *space = cells;
    list_parts(&message, parts);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (parts[part])
            space = rows_to_columns(frame_part(frame, part), 0, parts[part], space);
    for (size_t i = 0; i < frame->counter_count; i++) {
        count_pointers[i] = &counts[i];
        wire__counts__init(&counts[i]);
        space = rows_to_columns(&frame->work, count_offset(i), &counts[i].base, space);
    }
    return stream_put_record(out, type, frame->wall_start_ns, &message.base);
}

int frame_encode(const struct frame *frame, struct table *out) {
    return frame_encode_as(frame, RECORD_FRAME, out);
}

static uint64_t limit_of(const struct frame *frame, enum column_role role) {
    switch (role) {
    case COLUMN_CPU:
        return CPUS_MAX;
    case COLUMN_THREAD:
        return frame->threads.count;
    case COLUMN_NAME:
        return names_count(&frame->names);
    case COLUMN_THREAD_KIND:
        return THREAD_KIND_COUNT;
    case COLUMN_BUCKET:
        return HISTOGRAM_BUCKETS;
    default:
        return UINT64_MAX;
    }
}

/* A column that is left out holds zeros. */
static bool column_is_valid(const struct frame *frame, enum column_role role, struct column column) {
    uint64_t limit = limit_of(frame, role);
    bool valid = limit > 0;

    for (size_t row = 0; limit < UINT64_MAX && row < *column.count; row++)
        valid &= (*column.values)[row] < limit;
    for (size_t row = 0; (role == COLUMN_REAL_SUM || role == COLUMN_REAL_MAX) && row < *column.count; row++) {
        double real;
        memcpy(&real, &(*column.values)[row], sizeof(real));
        valid &= isfinite(real) != 0;
    }
    return valid;
}

static int columns_to_rows(const ProtobufCMessage *message, struct table *rows, size_t first) {
    size_t row_size = rows->row_size;

    for (size_t i = 0; i < message->descriptor->n_fields; i++)
        if (*column_of(message, i).count != 0 && *column_of(message, i).count != rows->count)
            return -EBADMSG;
    for (size_t start = 0; start < rows->count; start += ROWS_PER_BLOCK) {
        for (size_t i = 0; i < message->descriptor->n_fields; i++) {
            struct column column = column_of(message, i);
            const uint64_t *values = *column.values;
            char *cells = rows->rows + first + cell_offset(message, i);
            size_t end = MIN(start + ROWS_PER_BLOCK, *column.count);
            for (size_t row = start; row < end; row++)
                memcpy(cells + row * row_size, &values[row], sizeof(uint64_t));
        }
    }
    return 0;
}

static int decode_part(struct frame *frame, enum part part, const ProtobufCMessage *message) {
    struct table *rows = frame_part(frame, part);
    size_t count = *column_of(message, 0).count;

    if (count > ROWS_MAX)
        return -EMSGSIZE;
    if (!table_append(rows, count))
        return -ENOMEM;
    for (size_t i = 0; count > 0 && i < message->descriptor->n_fields; i++)
        if (!column_is_valid(frame, schemas[part].roles[cell_offset(message, i) / sizeof(uint64_t)],
                             column_of(message, i)))
            return -EBADMSG;
    return columns_to_rows(message, rows, 0);
}

static int decode_names(struct names *names, ProtobufCBinaryData bytes) {
    if (bytes.len > 0 && bytes.data[bytes.len - 1] != '\0')
        return -EBADMSG;
    for (size_t offset = 0; offset < bytes.len;) {
        const char *text = (const char *)bytes.data + offset;
        name_ref expected = names_count(names);
        name_ref name = 0;
        if (names_add(names, text, &name) < 0)
            return -ENOMEM;
        if (name != expected)
            return -EBADMSG;
        offset += strlen(text) + 1;
    }
    return 0;
}

static int decode_tables(struct frame *frame, const Wire__Frame *message) {
    ProtobufCMessage *parts[PART_COUNT];

    list_parts(message, parts);
    int r = decode_names(&frame->names, message->names);
    for (enum part part = 0; r >= 0 && part < PART_COUNT; part++)
        if (parts[part])
            r = decode_part(frame, part, parts[part]);
    for (size_t i = 0; r >= 0 && i < message->n_counts; i++)
        r = columns_to_rows(&message->counts[i]->base, &frame->work, count_offset(i));
    return r;
}

int frame_decode(const struct record *record, const struct epoch *epoch, struct frame *frame) {
    frame_reset(frame, epoch->counter_count);
    AUTO_MESSAGE Wire__Frame *message = wire__frame__unpack(NULL, record->size, record->data);
    if (!message || message->epoch != epoch->id || message->n_counts != epoch->counter_count)
        return -EBADMSG;

    int r = decode_tables(frame, message);
    if (r < 0) {
        frame_reset(frame, epoch->counter_count);
        return r;
    }
    frame->epoch = message->epoch;
    frame->sequence = message->sequence;
    frame->start_ns = message->start_ns;
    frame->end_ns = message->end_ns;
    frame->wall_start_ns = message->wall_start_ns;
    frame->covered_ns = message->covered_ns;
    for (size_t i = 0; i < MIN(message->n_health, (size_t)HEALTH_COUNT); i++)
        frame->health[i] = message->health[i];
    return 0;
}
