#include "tui/symbols/ranges.h"

static int by_start(const void *first, const void *second, void *unused) {
    const struct range *a = first;
    const struct range *b = second;

    (void)unused;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->merit > b->merit) - (a->merit < b->merit);
}

void ranges_sort(struct table *ranges) {
    table_sort(ranges, by_start, NULL);
}

struct range *ranges_find(const struct table *ranges, uint64_t address) {
    size_t low = 0;

    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct range *)table_at(ranges, middle))->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct range *range = low ? table_at(ranges, low - 1) : NULL;
    return range && address - range->start < range->size ? range : NULL;
}
