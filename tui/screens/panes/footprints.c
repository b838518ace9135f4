#include "tui/screens/panes/footprints.h"

#include <errno.h>

#include "tui/screens/cpu_text.h"

struct footprints footprints_empty(void) {
    return (struct footprints){ ARRAY_OF(uint32_t), ARRAY_OF(struct footprint_mark) };
}

void footprints_release(struct footprints *footprints) {
    table_release(&footprints->firsts);
    table_release(&footprints->marks);
}

int footprints_reset(struct footprints *footprints, size_t item_count) {
    table_truncate(&footprints->firsts, 0);
    table_truncate(&footprints->marks, 0);
    return table_append(&footprints->firsts, item_count) ? 0 : -ENOMEM;
}

int footprints_add(struct footprints *footprints, size_t item, uint64_t cpu, const void *row) {
    uint32_t *first = table_at(&footprints->firsts, item);
    struct footprint_mark *mark = table_append(&footprints->marks, 1);

    if (!mark)
        return -ENOMEM;
    *mark = (struct footprint_mark){ *first, (uint32_t)cpu, row };
    *first = (uint32_t)footprints->marks.count;
    return 0;
}

const char *footprints_text(const struct footprints *footprints, size_t item, int width, char *out) {
    struct cpulist cpus = { 0 };

    FOOTPRINT_FOREACH(mark, footprints, item)
    cpulist_add(&cpus, mark->cpu);
    return footprints_first(footprints, item) ? cpu_text(&cpus, width, out) : NULL;
}
