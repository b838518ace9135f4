/* A point in time, as --since and --until take it. */
#pragma once

#include <stdint.h>

enum moment_kind {
    MOMENT_NONE,
    MOMENT_AFTER_START, /* +5s */
    MOMENT_BEFORE_END,  /* -10min */
    MOMENT_WALL,        /* a date and time, or seconds since 1970 */
    MOMENT_TIME_OF_DAY, /* local, on a day that is still to be chosen */
};

struct instant {
    enum moment_kind kind;
    uint64_t ns;
};

int moment_parse(const char *text, struct instant *ret);
/* The wall time of a MOMENT_TIME_OF_DAY: the first within the range, or else that on the range's first day.
 */
uint64_t moment_on_day(struct instant moment, uint64_t wall_start_ns, uint64_t wall_end_ns);
/* The same: the last one up to `wall_ns`, and the first one after it. */
uint64_t moment_last(struct instant moment, uint64_t wall_ns);
uint64_t moment_next(struct instant moment, uint64_t wall_ns);
