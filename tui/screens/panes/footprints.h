/* Which of a frame's rows belong to each item of a pane, so that its CPUs are worked out only when it shows.
 */
#pragma once

#include "lib/base/cpulist.h"
#include "lib/base/table.h"

struct footprints {
    struct table firsts; /* by item */
    struct table marks;
};

struct footprint_mark {
    uint32_t next; /* a position + 1, or 0 */
    uint32_t cpu;
    const void *row;
};

#define FOOTPRINT_FOREACH(mark, footprints, item)                                                            \
    for (const struct footprint_mark *(mark) = footprints_first(footprints, item); (mark);                   \
         (mark) = footprints_mark(footprints, (mark)->next))

struct footprints footprints_empty(void);
void footprints_release(struct footprints *footprints);
int footprints_reset(struct footprints *footprints, size_t item_count);
int footprints_add(struct footprints *footprints, size_t item, uint64_t cpu, const void *row);
/* The item's CPUs as cpu_text() writes them, or NULL when it has none. */
const char *footprints_text(const struct footprints *footprints, size_t item, int width, char *out);

static inline const struct footprint_mark *footprints_mark(const struct footprints *footprints,
                                                           uint32_t link) {
    return link ? table_at(&footprints->marks, link - 1) : NULL;
}

static inline const struct footprint_mark *footprints_first(const struct footprints *footprints,
                                                            size_t item) {
    return footprints_mark(footprints, *(const uint32_t *)table_at(&footprints->firsts, item));
}
