#include "daemon/serve/sinks.h"

#include <errno.h>

#include "daemon/serve/history.h"
#include "daemon/serve/journal_sink.h"
#include "daemon/serve/prometheus/sink.h"

static const struct sink_kind *const kinds[] = {
    &journal_sink, /* first, so that it gets what the others say as they open */
    &history_sink,
    &prometheus_sink,
    NULL,
};

int sinks_check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    int r = 0;

    for (const struct sink_kind *const *kind = kinds; r >= 0 && *kind; kind++)
        r = (*kind)->check(settings, epoch, why);
    return r;
}

int sinks_open(struct table *sinks, const struct settings *settings, sd_event *loop, struct reason *why) {
    for (const struct sink_kind *const *kind = kinds; *kind; kind++) {
        struct sink *sink = NULL;
        int r = (*kind)->open(settings, loop, &sink, why);
        if (r < 0)
            return r;
        if (sink && table_extend(sinks, &sink, 1) < 0) {
            sink->free(sink);
            return reason_set(why, -ENOMEM, "out of memory");
        }
    }
    return 0;
}

void sinks_take(const struct table *sinks, const struct epoch *epoch, const struct frame *frame) {
    TABLE_FOREACH(struct sink *, sink, sinks)
        (*sink)->take(*sink, epoch, frame);
}

void sinks_release(struct table *sinks) {
    TABLE_FOREACH(struct sink *, sink, sinks)
        (*sink)->free(*sink);
    table_release(sinks);
}
