#include "tui/export/sorter.h"

#include <errno.h>
#include <stdbool.h>

#include "lib/base/cleanup.h"

struct piece {
    uint64_t time_ns;
    uint64_t offset;
    uint64_t size;
};

static int hold_afresh(struct sorter *sorter) {
    sorter->cut_size = 0;
    sorter->held = open_memstream(&sorter->bytes, &sorter->size);
    return sorter->held ? 0 : -ENOMEM;
}

int sorter_init(struct sorter *sorter) {
    *sorter = (struct sorter){ .pieces = ARRAY_OF(struct piece) };
    return hold_afresh(sorter);
}

void sorter_release(struct sorter *sorter) {
    fclosep(&sorter->held);
    free(sorter->bytes);
    table_release(&sorter->pieces);
}

int sorter_cut(struct sorter *sorter, uint64_t time_ns) {
    off_t end = ftello(sorter->held);
    struct piece piece = { time_ns, sorter->cut_size, (uint64_t)end - sorter->cut_size };

    if (end < 0 || ferror(sorter->held) || table_extend(&sorter->pieces, &piece, 1) < 0)
        return -ENOMEM;
    sorter->cut_size = (uint64_t)end;
    return 0;
}

static int compare_pieces(const void *left, const void *right, void *context) {
    const struct piece *a = left;
    const struct piece *b = right;

    (void)context;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

int sorter_drain(struct sorter *sorter, uint64_t before_ns, FILE *stream) {
    CLEANUP(table_release) struct table pieces = sorter->pieces;

    sorter->pieces = ARRAY_OF(struct piece);
    int r = fclose(TAKE(sorter->held)) == 0 ? 0 : -ENOMEM;
    AUTO_FREE char *bytes = TAKE(sorter->bytes);
    if (r < 0 || hold_afresh(sorter) < 0)
        return -ENOMEM;

    table_sort(&pieces, compare_pieces, NULL);
    TABLE_FOREACH(const struct piece, piece, &pieces) {
        bool due = piece->time_ns < before_ns;
        fwrite(bytes + piece->offset, 1, piece->size, due ? stream : sorter->held);
        if (due)
            sorter->written += piece->size;
        else if (sorter_cut(sorter, piece->time_ns) < 0)
            return -ENOMEM;
    }
    return 0;
}
