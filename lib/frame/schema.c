#include "lib/frame/schema.h"

#include <assert.h>

/* Each list follows the fields of its row, and those of its message in topotop.proto. */
#define ROLES(table, type, ...)                                                                              \
    static const enum column_role table##_roles[] = { __VA_ARGS__ };                                         \
    static_assert(ARRAY_SIZE(table##_roles) * sizeof(uint64_t) == sizeof(type), "a role for each column")

ROLES(threads, struct thread_row, COLUMN_THREAD_KIND, COLUMN_KEY, COLUMN_KEY, COLUMN_KEY, COLUMN_KEY,
      COLUMN_KEY, COLUMN_KEY, COLUMN_KEY, COLUMN_NAME, COLUMN_NAME, COLUMN_NAME, COLUMN_MAX, COLUMN_MAX,
      COLUMN_NAME, COLUMN_MAX, COLUMN_MAX);
ROLES(cpus, struct cpu_row, COLUMN_CPU, COLUMN_MIN, COLUMN_MAX, COLUMN_SUM, COLUMN_BITS);
ROLES(work, struct work_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_SUM, COLUMN_SUM, COLUMN_MAX,
      COLUMN_SUM, COLUMN_SUM, COLUMN_SUM, COLUMN_SUM, COLUMN_BITS, COLUMN_BITS, COLUMN_SUM, COLUMN_SUM);
ROLES(waits, struct wait_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_BUCKET, COLUMN_SUM);
ROLES(blame, struct blame_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_THREAD, COLUMN_NAME, COLUMN_SUM,
      COLUMN_BITS);
ROLES(moves, struct move_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_CPU, COLUMN_SUM);
ROLES(wakes, struct wake_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_THREAD, COLUMN_NAME, COLUMN_CPU,
      COLUMN_SUM);
ROLES(readings, struct reading_row, COLUMN_NAME, COLUMN_NAME, COLUMN_KEY, COLUMN_NAME, COLUMN_REAL_SUM,
      COLUMN_REAL_MAX, COLUMN_SUM, COLUMN_BITS);
ROLES(pages, struct page_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_KEY, COLUMN_SUM, COLUMN_SUM);
ROLES(samples, struct sample_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_NAME, COLUMN_NAME,
      COLUMN_KEY, COLUMN_KEY, COLUMN_KEY, COLUMN_SUM, COLUMN_SUM);
ROLES(instances, struct instance_row, COLUMN_CPU, COLUMN_THREAD, COLUMN_NAME, COLUMN_THREAD, COLUMN_NAME,
      COLUMN_KEY, COLUMN_KEY, COLUMN_KEY, COLUMN_SUM, COLUMN_SUM, COLUMN_SUM, COLUMN_SUM, COLUMN_SUM,
      COLUMN_SUM);

#define SCHEMA(table, type, first_value)                                                                     \
    {                                                                                                        \
        .table_offset = offsetof(struct frame, table),                                                       \
        .key_count = offsetof(type, first_value) / sizeof(uint64_t),                                         \
        .column_count = ARRAY_SIZE(table##_roles), .roles = table##_roles,                                   \
    }

const struct schema schemas[PART_COUNT] = {
    [PART_THREADS] = SCHEMA(threads, struct thread_row, seen_ns),
    [PART_CPUS] = SCHEMA(cpus, struct cpu_row, start_ns),
    [PART_WORK] = SCHEMA(work, struct work_row, run_ns),
    [PART_WAITS] = SCHEMA(waits, struct wait_row, count),
    [PART_BLAME] = SCHEMA(blame, struct blame_row, wait_ns),
    [PART_MOVES] = SCHEMA(moves, struct move_row, count),
    [PART_WAKES] = SCHEMA(wakes, struct wake_row, count),
    [PART_READINGS] = SCHEMA(readings, struct reading_row, sum),
    [PART_PAGES] = SCHEMA(pages, struct page_row, run_ns),
    [PART_SAMPLES] = SCHEMA(samples, struct sample_row, count),
    [PART_INSTANCES] = SCHEMA(instances, struct instance_row, wait_ns),
};
