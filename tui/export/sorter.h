/* Holds back pieces of a file until nothing earlier can come, and writes them in the order of their times. */
#pragma once

#include <stdio.h>

#include "lib/base/table.h"

struct sorter {
    FILE *held; /* write a piece here, then call sorter_cut() */
    char *bytes;
    size_t size;
    struct table pieces;
    uint64_t cut_size;
    uint64_t written;
};

/* The sorter must not move afterwards. Release it after a failure too. */
int sorter_init(struct sorter *sorter);
void sorter_release(struct sorter *sorter);

/* Ends a piece. Those of one time keep their order. */
int sorter_cut(struct sorter *sorter, uint64_t time_ns);
/* Writes those before that time. Errors of `stream` are left in it. */
int sorter_drain(struct sorter *sorter, uint64_t before_ns, FILE *stream);

/* Of all pieces, written or held. */
static inline uint64_t sorter_total(const struct sorter *sorter) {
    return sorter->written + sorter->cut_size;
}
