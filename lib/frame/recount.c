#include "lib/frame/recount.h"

#include <errno.h>
#include <string.h>

int counters_name(const struct epoch *epoch, struct names *names) {
    uint64_t id = 0;

    names_clear(names);
    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (series->kind == SERIES_COUNTER && !*series->missing && names_add(names, series->name, &id) < 0)
            return -ENOMEM;
    return names_count(names) == epoch->counter_count + 1 ? 0 : -EPROTO;
}

int frame_recount(struct frame *frame, struct names *from, const struct names *to) {
    size_t count = names_count(to) - 1;
    struct table work = { .row_size = sizeof(struct work_row) + count * sizeof(struct count),
                          .key_size = frame->work.key_size };

    if (frame->work.count && !table_append(&work, frame->work.count))
        return -ENOMEM;
    for (size_t i = 0; i < work.count; i++) {
        struct work_row *row = memcpy(table_at(&work, i), table_at(&frame->work, i), sizeof(*row));
        row->unscaled = 0;
    }
    for (size_t column = 0; column < count; column++) {
        uint64_t id = 0;
        bool known = names_find(from, names_get(to, column + 1), &id) && id > 0;
        for (size_t i = 0; i < work.count; i++) {
            const struct work_row *old = table_at(&frame->work, i);
            struct work_row *row = table_at(&work, i);
            row->counts[column] = known ? old->counts[id - 1] : (struct count){ .missed_ns = old->run_ns };
            row->unscaled |= (known ? old->unscaled >> (id - 1) & 1 : 1) << column;
        }
    }
    table_release(&frame->work);
    frame->work = work;
    frame->counter_count = count;
    return 0;
}
