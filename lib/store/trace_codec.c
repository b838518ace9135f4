#include "lib/store/trace_codec.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/cpulist.h"
#include "lib/store/message.h"

enum {
    TABLES = 3, /* threads, slices and wakeups, in this order */
    REGION_COLUMN = offsetof(struct thread_row, region) / sizeof(uint64_t),
    COLUMNS_MAX = offsetof(struct thread_row, affinity_ns) / sizeof(uint64_t) - 1,
};

/* What each column holds, in the order of the row's fields. Times are stored as differences. */
enum cell {
    CELL_NUMBER,
    CELL_KIND,
    CELL_CPU,
    CELL_THREAD,
    CELL_NAME,
    CELL_ENDING,
    CELL_TIME, /* from the same column of the row before */
    CELL_END,  /* from the column before */
};

static const enum cell layouts[TABLES][COLUMNS_MAX] = {
    { CELL_KIND, [offsetof(struct thread_row, name) / sizeof(uint64_t)] = CELL_NAME, CELL_NAME },
    { CELL_CPU, CELL_THREAD, CELL_NAME, CELL_TIME, CELL_END, CELL_ENDING },
    { CELL_CPU, CELL_THREAD, CELL_NAME, CELL_TIME, CELL_CPU, CELL_THREAD, CELL_NAME },
};

/* A thread's region and its last columns, from the affinity on, are stored in frames only. */
static size_t width_of(const struct table *rows) {
    return MIN(rows->row_size / sizeof(uint64_t), (size_t)COLUMNS_MAX);
}

/* Only threads have that many columns. */
static uint64_t *cell_at(const struct table *rows, size_t row, size_t column) {
    return (uint64_t *)table_at(rows, row) + column + (column >= REGION_COLUMN);
}

/* What is subtracted from a cell when it is stored. */
static uint64_t origin_of(const struct table *rows, size_t row, size_t column, enum cell cell) {
    if (cell == CELL_END)
        return ((const uint64_t *)table_at(rows, row))[column - 1];
    return cell == CELL_TIME && row > 0 ? ((const uint64_t *)table_at(rows, row - 1))[column] : 0;
}

static int pack_table(const struct table *rows, const enum cell *layout, size_t *ret_count,
                      int64_t **ret_cells) {
    if (rows->count > TRACE_ROWS_MAX)
        return -EMSGSIZE;
    int64_t *cells = malloc(rows->count * rows->row_size + 1);
    if (!cells)
        return -ENOMEM;

    size_t count = 0;
    for (size_t column = 0; column < width_of(rows); column++)
        for (size_t row = 0; row < rows->count; row++)
            cells[count++] =
                (int64_t)(*cell_at(rows, row, column) - origin_of(rows, row, column, layout[column]));
    *ret_count = count;
    *ret_cells = cells;
    return 0;
}

int trace_encode(const struct trace *trace, struct table *out) {
    const struct table *tables[TABLES] = { &trace->threads, &trace->slices, &trace->wakeups };
    Wire__Cells packed[TABLES] = { WIRE__CELLS__INIT, WIRE__CELLS__INIT, WIRE__CELLS__INIT };
    Wire__Trace message = WIRE__TRACE__INIT;
    int r = 0;

    for (size_t i = 0; r >= 0 && i < TABLES; i++) {
        packed[i].rows = tables[i]->count;
        r = pack_table(tables[i], layouts[i], &packed[i].n_cells, &packed[i].cells);
    }
    message.sequence = trace->sequence;
    message.start_ns = trace->start_ns;
    message.wall_start_ns = trace->wall_start_ns;
    message.n_lost = TRACE_LOSS_COUNT;
    message.lost = (uint64_t *)trace->lost;
    message.names = (ProtobufCBinaryData){ trace->names.bytes.count, (uint8_t *)trace->names.bytes.rows };
    message.threads = &packed[0];
    message.slices = &packed[1];
    message.wakeups = &packed[2];
    if (r >= 0)
        r = stream_put_record(out, RECORD_TRACE, trace->wall_start_ns, &message.base);
    for (size_t i = 0; i < TABLES; i++)
        free(packed[i].cells);
    return r;
}

static bool cell_fits(const struct trace *trace, enum cell cell, uint64_t value, uint64_t origin) {
    switch (cell) {
    case CELL_KIND:
        return value < THREAD_KIND_COUNT;
    case CELL_CPU:
        return value < CPUS_MAX;
    case CELL_THREAD:
        return value < trace->threads.count;
    case CELL_NAME:
        return value < names_count(&trace->names);
    case CELL_ENDING:
        return value < SLICE_ENDING_COUNT;
    case CELL_END:
        return value >= origin;
    default:
        return true;
    }
}

/* Columns beyond those that we know are left unread. */
static int unpack_table(struct trace *trace, struct table *rows, const enum cell *layout,
                        const Wire__Cells *packed) {
    if (!packed || packed->rows == 0)
        return 0;
    if (packed->rows > TRACE_ROWS_MAX || packed->n_cells < packed->rows * width_of(rows))
        return -EBADMSG;
    if (!table_append(rows, packed->rows))
        return -ENOMEM;

    const int64_t *cell = packed->cells;
    for (size_t column = 0; column < width_of(rows); column++)
        for (size_t row = 0; row < rows->count; row++) {
            uint64_t origin = origin_of(rows, row, column, layout[column]);
            uint64_t value = origin + (uint64_t)*cell++;
            if (!cell_fits(trace, layout[column], value, origin))
                return -EBADMSG;
            *cell_at(rows, row, column) = value;
        }
    return 0;
}

static int unpack_names(struct names *names, const char *text, size_t size) {
    for (size_t length = 0; size > 0; text += length + 1, size -= length + 1) {
        name_ref name = 0;
        size_t known = names_count(names);

        length = strnlen(text, size);
        if (length == size)
            return -EBADMSG;
        if (names_add(names, text, &name) < 0)
            return -ENOMEM;
        if (name != known)
            return -EBADMSG;
    }
    return 0;
}

int trace_decode(const struct record *record, struct trace *trace) {
    trace_reset(trace);
    AUTO_MESSAGE Wire__Trace *message = wire__trace__unpack(NULL, record->size, record->data);
    if (!message)
        return -EBADMSG;

    struct table *tables[TABLES] = { &trace->threads, &trace->slices, &trace->wakeups };
    const Wire__Cells *packed[TABLES] = { message->threads, message->slices, message->wakeups };
    int r = unpack_names(&trace->names, (const char *)message->names.data, message->names.len);
    for (size_t i = 0; r >= 0 && i < TABLES; i++)
        r = unpack_table(trace, tables[i], layouts[i], packed[i]);
    if (r < 0) {
        trace_reset(trace);
        return r;
    }
    trace->sequence = message->sequence;
    trace->start_ns = message->start_ns;
    trace->wall_start_ns = message->wall_start_ns;
    for (size_t i = 0; i < message->n_lost; i++)
        trace->lost[MIN(i, TRACE_LOSS_COUNT - 1U)] += message->lost[i];
    return 0;
}
