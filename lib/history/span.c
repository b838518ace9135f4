#include "lib/history/span.h"

#include <sys/param.h>

#include "lib/base/time.h"

static uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a + MIN(b, UINT64_MAX - a);
}

static uint64_t resolve(const struct table *segments, struct history_span all, struct request_time time,
                        uint64_t unset_ns) {
    switch (time.origin) {
    case TIME_AFTER_START:
        return saturating_add(all.from_ns, time.ns);
    case TIME_BEFORE_NOW:
        return saturating_sub(all.until_ns, time.ns);
    case TIME_WALL:
        return segments_time_of_wall(segments, time.ns);
    default:
        return unset_ns;
    }
}

struct history_span history_find_span(const struct table *segments, const struct request *request,
                                      uint64_t wall_now_ns) {
    struct extent kept = segments_extent(segments);
    struct history_span all = { kept.start_ns, kept.end_ns + saturating_sub(wall_now_ns, kept.wall_end_ns) };
    struct history_span span = { resolve(segments, all, request->since, all.from_ns),
                                 resolve(segments, all, request->until, all.until_ns) };

    if (request->duration_ns && request->until.origin)
        span.from_ns = saturating_sub(span.until_ns, request->duration_ns);
    else if (request->duration_ns)
        span.until_ns = saturating_add(span.from_ns, request->duration_ns);
    span.until_ns = MIN(span.until_ns, all.until_ns);
    return span;
}
