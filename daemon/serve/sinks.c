#include "daemon/serve/sinks.h"

#include <errno.h>

#include "daemon/serve/findings.h"
#include "daemon/serve/history.h"
#include "daemon/serve/journal_sink.h"
#include "daemon/serve/prometheus/sink.h"

static const struct sink_kind *const kinds[] = {
    &journal_sink, /* first, so that it gets what the others say as they open */
    &history_sink,
    &findings_sink, /* before the export, which reads them */
    &prometheus_sink,
};

int frame_join_pieces(struct frame *pieces, const struct epoch *epoch, const struct frame **frame) {
    if (pieces->covered_ns == 0 && frame_fills_interval(*frame, epoch))
        return 1;
    int r = frame_merge(pieces, *frame);
    *frame = pieces;
    return r < 0 ? r : frame_fills_interval(pieces, epoch);
}

int sinks_check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(kinds); i++)
        r = kinds[i]->check(settings, epoch, why);
    return r;
}

static void close_sink(struct sink **sink) {
    if (*sink)
        (*sink)->free(*sink);
    *sink = NULL;
}

int sinks_apply(struct table *sinks, const struct settings *settings, sd_event *loop, struct reason *why) {
    int r = 0;

    if (sinks->count == 0 && !table_append(sinks, ARRAY_SIZE(kinds)))
        return reason_set(why, -ENOMEM, "out of memory");
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(kinds); i++) {
        struct sink **sink = table_at(sinks, i);
        r = *sink && (*sink)->follow ? (*sink)->follow(*sink, settings, loop, why) : 0;
        if (r != 0)
            continue;
        /* Old and new cannot be open together, as they want the same ports and files. */
        close_sink(sink);
        r = kinds[i]->open(settings, loop, sink, why);
    }
    return r < 0 ? r : 0;
}

void sinks_take(const struct table *sinks, const struct epoch *epoch, const struct frame *frame) {
    TABLE_FOREACH(struct sink *, sink, sinks)
        if (*sink)
            (*sink)->take(*sink, epoch, frame);
}

void sinks_release(struct table *sinks) {
    TABLE_FOREACH(struct sink *, sink, sinks)
        close_sink(sink);
    table_release(sinks);
}
