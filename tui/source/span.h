/* Measures the span that the options describe, and hands it over as merged frames. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/store/stream.h"
#include "tui/options.h"

struct span_outcome {
    bool ran; /* there was a command, and it could be executed */
    int status;
    uint64_t wall_ns;
};

/* An error from any function ends the span. They log it themselves. */
struct span_consumer {
    /* Before anything is measured or run, and whenever the epoch changes. Each is valid until the next. */
    int (*on_epoch)(const struct epoch *epoch, void *context);
    /* Once for each -i, or once for the whole span. `filter` is the user's, narrowed to the command. Only
     * the tasks that it and the options' grouping tell apart still have their ids. */
    int (*on_frame)(const struct frame *frame, const struct filter *filter, void *context);
    void *context;
    /* If set: each of the source's frames within the span, before it is merged. */
    int (*on_piece)(const struct frame *frame, const struct filter *filter, void *context);
    /* If set, and true by the time of the first frame: merging keeps the filter's threads apart. */
    const bool *tells_threads_apart;
    /* If set: once, just before the span begins, with the command's tag or 0. */
    int (*on_start)(uint64_t job, void *context);
    /* If set: each record of another type within the span, before the frame that it belongs to. */
    int (*on_record)(const struct record *record, void *context);
    /* If set, filled in when span_run() returns. */
    struct span_outcome *outcome;
    /* Merging keeps every thread, -i defaults to the source's interval, and the span to no end. */
    bool keeps_all;
};

/* Returns the command's exit status, 0 without a command, or a negative errno. */
int span_run(const struct options *options, const struct span_consumer *consumer);
