/* The columns of a frame's tables: what each holds and how it merges. */
#pragma once

#include "lib/frame/frame.h"

enum column_role {
    COLUMN_KEY,
    COLUMN_CPU,
    COLUMN_THREAD,
    COLUMN_NAME,
    COLUMN_THREAD_KIND,
    COLUMN_BUCKET,
    COLUMN_SUM,
    COLUMN_MIN,
    COLUMN_MAX,
    COLUMN_BITS,
    COLUMN_REAL_SUM,
    COLUMN_REAL_MAX,
};

/* Threads come first, as the other parts refer to them. */
enum part {
    PART_THREADS,
    PART_CPUS,
    PART_WORK,
    PART_WAITS,
    PART_BLAME,
    PART_MOVES,
    PART_WAKES,
    PART_READINGS,
    PART_PAGES,
    PART_SAMPLES,
    PART_INSTANCES,
    PART_COUNT
};

enum {
    KEY_COLUMNS_MAX = 16
};

struct schema {
    size_t table_offset; /* in struct frame */
    size_t key_count;
    size_t column_count; /* a work row's counts follow these */
    const enum column_role *roles;
};

extern const struct schema schemas[PART_COUNT];

static inline struct table *frame_part(const struct frame *frame, enum part part) {
    return (struct table *)((const char *)frame + schemas[part].table_offset);
}
