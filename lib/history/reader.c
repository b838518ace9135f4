#include "lib/history/reader.h"

#include <errno.h>

#include "lib/store/recording_reader.h"

struct reading {
    const char *directory;
    struct table segments;
    struct history_span span; /* what is left of it */
    bool continues; /* all before the span has been given, so a frame that reaches back would count twice */
    history_visitor visit;
    void *context;
};

enum {
    SEGMENT_SPENT,
    SEGMENT_LEFT, /* for a better one, or at the span's end */
};

/* A finer tier may resume within a frame that cannot be used. */
static uint64_t next_start_ns(const struct reading *reading, uint64_t latest_ns) {
    TABLE_FOREACH(const struct segment, segment, &reading->segments)
        if (segment->extent.start_ns > reading->span.from_ns && segment->extent.start_ns < latest_ns)
            latest_ns = segment->extent.start_ns;
    return latest_ns;
}

static int read_segment(struct reading *reading, const struct segment *segment) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    struct history_span *span = &reading->span;
    char path[PATH_MAX];
    struct reason why;

    int r = recording_open(segment_path(reading->directory, segment, path), &recording, &why);
    if (r >= 0)
        r = recording_seek(recording, span->from_ns);
    while (r >= 0) {
        struct recording_event event;
        r = recording_next(recording, &event);
        if (r < 0 || event.kind == RECORDING_END)
            break;
        if (event.kind != RECORDING_FRAME || event.frame->end_ns <= span->from_ns)
            continue;
        if (event.frame->start_ns >= span->until_ns) {
            span->from_ns = span->until_ns;
            return SEGMENT_LEFT;
        }
        if (reading->continues && event.frame->start_ns < span->from_ns) {
            span->from_ns = next_start_ns(reading, event.frame->end_ns);
            return SEGMENT_LEFT;
        }
        r = reading->visit(recording_epoch(recording), event.frame, reading->context);
        if (r < 0)
            return r;
        span->from_ns = event.frame->end_ns;
        reading->continues = true;
        if (segments_find(&reading->segments, span->from_ns) != segment)
            return SEGMENT_LEFT;
    }
    return is_shortage(r) ? r : SEGMENT_SPENT;
}

int history_read(struct shelf *shelf, struct history_span span, history_visitor visit, void *context) {
    struct reading reading = { shelf_directory(shelf), SEGMENTS, span, false, visit, context };

    int r = shelf_list(shelf, &reading.segments);
    while (r >= 0 && reading.span.from_ns < span.until_ns) {
        struct segment *segment = (struct segment *)segments_find(&reading.segments, reading.span.from_ns);
        if (!segment)
            break;
        r = read_segment(&reading, segment);
        if (r == SEGMENT_SPENT) /* so that a coarser tier gets its turn */
            segment->extent.end_ns = 0;
    }
    table_release(&reading.segments);
    return r < 0 ? r : 0;
}
