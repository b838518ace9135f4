#include "lib/base/table.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    INITIAL_ROWS = 16
};

static void *grow(struct table *table, size_t count) {
    size_t needed = table->count + count;
    if (needed >= UINT32_MAX)
        return NULL;
    if (needed > table->capacity || !table->rows) {
        size_t capacity = MAX(MAX(needed, 2 * table->capacity), (size_t)INITIAL_ROWS);
        char *rows = reallocarray(table->rows, capacity, table->row_size);
        if (!rows)
            return NULL;
        table->rows = rows;
        table->capacity = capacity;
    }
    table->count = needed;
    return table_at(table, needed - count);
}

void *table_append(struct table *table, size_t count) {
    void *added = grow(table, count);
    return added ? memset(added, 0, count * table->row_size) : NULL;
}

int table_extend(struct table *table, const void *rows, size_t count) {
    void *added = grow(table, count);
    if (!added)
        return -ENOMEM;
    if (count > 0)
        memcpy(added, rows, count * table->row_size);
    return 0;
}

static uint64_t word_at(const void *key, size_t offset) {
    uint64_t word;
    memcpy(&word, (const char *)key + offset, sizeof(word));
    return word;
}

/* Keys are a few words long, so a call of memcmp() would cost more than the comparison. */
static bool same_key(const void *a, const void *b, size_t size) {
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t))
        if (word_at(a, offset) != word_at(b, offset))
            return false;
    return true;
}

/* A cell holds a row's number plus one. The bits that this leaves free hold some of the key's hash, which
 * spares most looks at a wrong row. */
static uint32_t row_bits(const struct table *table) {
    return (uint32_t)MIN(table->index_size - 1, UINT32_MAX);
}

static void *row_in(const struct table *table, uint32_t cell) {
    return table_at(table, (cell & row_bits(table)) - 1);
}

/* The index cell that holds `key`, or the empty one where it belongs. */
static inline uint32_t *probe(const struct table *table, const void *key, uint32_t *ret_tag) {
    uint64_t hash = 0;
    for (size_t offset = 0; offset < table->key_size; offset += sizeof(uint64_t)) {
        hash = (hash ^ word_at(key, offset)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    uint32_t tag = (uint32_t)hash & ~row_bits(table);

    *ret_tag = tag;
    for (;; hash++) {
        uint32_t *cell = &table->index[hash & (table->index_size - 1)];
        if (*cell == 0 ||
            ((*cell & ~row_bits(table)) == tag && same_key(row_in(table, *cell), key, table->key_size)))
            return cell;
    }
}

static int update_index(struct table *table) {
    if (2 * (table->count + 1) > table->index_size) {
        size_t size = INITIAL_ROWS;
        while (size < 3 * (table->count + 1))
            size *= 2;
        uint32_t *index = calloc(size, sizeof(*index));
        if (!index)
            return -ENOMEM;
        free(table->index);
        table->index = index;
        table->index_size = size;
        table->indexed = 0;
    }
    for (; table->indexed < table->count; table->indexed++) {
        uint32_t tag = 0;
        uint32_t *cell = probe(table, table_at(table, table->indexed), &tag);
        *cell = tag | ((uint32_t)table->indexed + 1);
    }
    return 0;
}

static bool has_index_with_room(const struct table *table) {
    return table->indexed == table->count && 2 * (table->count + 1) <= table->index_size;
}

void *table_upsert(struct table *table, const void *key) {
    uint32_t tag = 0;

    if (!has_index_with_room(table) && update_index(table) < 0)
        return NULL;
    uint32_t *cell = probe(table, key, &tag);
    if (*cell)
        return row_in(table, *cell);
    void *row = table_append(table, 1);
    if (!row)
        return NULL;
    *cell = tag | (uint32_t)++table->indexed;
    return memcpy(row, key, table->key_size);
}

void *table_find(struct table *table, const void *key) {
    uint32_t tag = 0;

    if (table->count == 0 || (!has_index_with_room(table) && update_index(table) < 0))
        return NULL;
    uint32_t cell = *probe(table, key, &tag);
    return cell ? row_in(table, cell) : NULL;
}

void table_sort(struct table *table, int (*compare)(const void *, const void *, void *), void *context) {
    if (table->count > 1)
        qsort_r(table->rows, table->count, table->row_size, compare, context);
    table_truncate(table, table->count);
}

void table_truncate(struct table *table, size_t count) {
    if (table->indexed > 0)
        memset(table->index, 0, table->index_size * sizeof(*table->index));
    table->indexed = 0;
    table->count = count;
}

void table_drop_front(struct table *table, size_t count) {
    if (count == 0)
        return;
    memmove(table->rows, table_at(table, count), (table->count - count) * table->row_size);
    table_truncate(table, table->count - count);
}

void table_release(struct table *table) {
    free(table->rows);
    free(table->index);
    *table = (struct table){ .row_size = table->row_size, .key_size = table->key_size };
}
