/* Rows in insertion order, found by a key that is their first `key_size` bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
    size_t row_size;
    size_t key_size; /* a multiple of 8, without padding; 0 for a plain growing array */
    size_t count;
    size_t capacity;
    char *rows;
    uint32_t *index; /* built on the first look-up, so appending alone never hashes */
    size_t index_size;
    size_t indexed;
};

#define TABLE_OF(type, key_end)                                                                              \
    ((struct table){ .row_size = sizeof(type), .key_size = offsetof(type, key_end) })
#define ARRAY_OF(type) ((struct table){ .row_size = sizeof(type) })

/* The body must not add rows to this table. */
#define TABLE_FOREACH(type, row, table)                                                                      \
    for (__typeof__(type) *(row) = table_first(table); (row); (row) = table_next(table, row))

static inline void *table_at(const struct table *table, size_t position) {
    return table->rows + position * table->row_size;
}

static inline size_t table_position(const struct table *table, const void *row) {
    return (size_t)((const char *)row - table->rows) / table->row_size;
}

static inline void *table_first(const struct table *table) {
    return table->count ? table->rows : NULL;
}

static inline void *table_next(const struct table *table, const void *row) {
    char *next = (char *)row + table->row_size;
    return next == table_at(table, table->count) ? NULL : next;
}

/* Whatever adds rows may move them all, and returns NULL only when out of memory. New rows are zeroed. */
void *table_append(struct table *table, size_t count);
void *table_upsert(struct table *table, const void *key);
int table_extend(struct table *table, const void *rows, size_t count);
/* NULL when there is no such row. */
void *table_find(struct table *table, const void *key);

void table_sort(struct table *table, int (*compare)(const void *, const void *, void *), void *context);
/* Keeps the first `count` rows, and the memory. Also call it after changing keys in place. */
void table_truncate(struct table *table, size_t count);
void table_drop_front(struct table *table, size_t count);
/* Frees the memory and leaves an empty, usable table. */
void table_release(struct table *table);
