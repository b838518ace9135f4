#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/frame/frame.h"
#include "lib/frame/schema.h"

/* What the references of one frame are in the other. */
struct translation {
    name_ref *names;
    thread_ref *threads;
};

union cell {
    uint64_t whole;
    double real;
};

static void merge_cell(enum column_role role, union cell *into, union cell from) {
    switch (role) {
    case COLUMN_MIN:
        into->whole = MIN(into->whole, from.whole);
        break;
    case COLUMN_MAX:
        into->whole = MAX(into->whole, from.whole);
        break;
    case COLUMN_BITS:
        into->whole |= from.whole;
        break;
    case COLUMN_REAL_SUM:
        into->real += from.real;
        break;
    case COLUMN_REAL_MAX:
        into->real = MAX(into->real, from.real);
        break;
    default:
        into->whole += from.whole;
    }
}

static union cell *merge_row(const struct schema *schema, struct table *into, const union cell *from,
                             const struct translation *translation) {
    uint64_t key[KEY_COLUMNS_MAX];
    for (size_t i = 0; i < schema->key_count; i++) {
        key[i] = from[i].whole;
        if (schema->roles[i] == COLUMN_NAME)
            key[i] = translation->names[key[i]];
        else if (schema->roles[i] == COLUMN_THREAD)
            key[i] = translation->threads[key[i]];
    }

    size_t known = into->count;
    union cell *row = table_upsert(into, key);
    if (!row)
        return NULL;
    if (into->count > known) {
        memcpy(row + schema->key_count, from + schema->key_count, into->row_size - into->key_size);
        return row;
    }
    for (size_t i = schema->key_count; i < into->row_size / sizeof(*row); i++)
        merge_cell(i < schema->column_count ? schema->roles[i] : COLUMN_SUM, &row[i], from[i]);
    return row;
}

static void merge_header(struct frame *into, const struct frame *from) {
    bool first = into->covered_ns == 0;

    if (first || from->start_ns < into->start_ns) {
        into->start_ns = from->start_ns;
        into->wall_start_ns = from->wall_start_ns;
    }
    if (first || from->end_ns > into->end_ns) {
        into->end_ns = from->end_ns;
        into->epoch = from->epoch;
        into->sequence = from->sequence;
    }
    into->covered_ns += from->covered_ns;
    for (size_t i = 0; i < HEALTH_COUNT; i++)
        into->health[i] += from->health[i];
}

static struct thread_row without_identity(struct thread_row thread) {
    thread_forget_ids(&thread);
    thread.affinity_ns = thread.affinity = 0;
    thread.name = thread.command;
    return thread;
}

int frame_merge_coarsely(struct frame *into, const struct frame *from,
                         bool (*tells_apart)(const struct thread_row *thread, const void *context),
                         const void *context) {
    if (into->counter_count != from->counter_count) {
        if (into->covered_ns > 0)
            return -EPROTO;
        frame_reset(into, from->counter_count);
    }

    size_t name_count = names_count(&from->names);
    AUTO_FREE uint64_t *references = calloc(name_count + from->threads.count, sizeof(*references));
    if (!references)
        return -ENOMEM;
    struct translation translation = { .names = references, .threads = references + name_count };
    for (name_ref name = 0; name < name_count; name++)
        if (names_add(&into->names, frame_name(from, name), &translation.names[name]) < 0)
            return -ENOMEM;

    for (thread_ref i = 0; i < from->threads.count; i++) {
        struct thread_row thread = *frame_thread(from, i);
        if (tells_apart && !tells_apart(&thread, context))
            thread = without_identity(thread);
        thread.name = translation.names[thread.name];
        thread.command = translation.names[thread.command];
        thread.region = translation.names[thread.region];
        thread.affinity = translation.names[thread.affinity];
        if (frame_add_thread(into, &thread, &translation.threads[i]) < 0)
            return -ENOMEM;
    }
    for (enum part part = PART_THREADS + 1; part < PART_COUNT; part++) {
        const struct table *rows = frame_part(from, part);
        if (tells_apart && part == PART_INSTANCES)
            continue;
        for (size_t i = 0; i < rows->count; i++)
            if (!merge_row(&schemas[part], frame_part(into, part), table_at(rows, i), &translation))
                return -ENOMEM;
    }
    merge_header(into, from);
    return 0;
}

int frame_merge(struct frame *into, const struct frame *from) {
    return frame_merge_coarsely(into, from, NULL, NULL);
}
