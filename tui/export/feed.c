#include "tui/export/feed.h"

#include <math.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/store/trace_codec.h"
#include "tui/output/output.h"
#include "tui/source/replay.h"
#include "tui/source/source.h"

struct feed {
    struct export *export;
    const struct exporter *exporter;
    const struct options *options;
    struct source *source;
    struct output output;
    void *state;      /* the exporter's, once it has started */
    uint64_t step_ns; /* of a sample; 0 to merge nothing */
    struct frame *sample;
    struct trace *trace;
    bool is_traced;
    uint64_t health[HEALTH_COUNT];
};

static void feed_release(struct feed *feed) {
    if (feed->state)
        feed->exporter->release(feed->state);
    frame_free(feed->sample);
    trace_free(feed->trace);
}

static int find_length(struct feed *feed, uint64_t *ret_ns) {
    struct extent extent;

    if (source_extent(feed->source, &extent) < 0)
        return log_error(ERROR_USAGE, "a picture needs the recording's length before it is drawn");
    /* From the end of the first frame, so that a length of whole steps is not rounded up by one more. */
    uint64_t first_end_ns = extent.start_ns + source_epoch(feed->source)->interval_ns;
    *ret_ns = saturating_sub(MIN(source_until_ns(feed->source), extent.end_ns),
                             MAX(replay_from_ns(feed->options->replay), first_end_ns - 1));
    return 0;
}

static int choose_step(struct feed *feed) {
    uint64_t interval_ns = MAX(source_epoch(feed->source)->interval_ns, 1);
    uint64_t length_ns = 0;

    feed->step_ns = feed->options->interval_ns;
    if (!feed->exporter->samples_max)
        return 0;
    int r = find_length(feed, &length_ns);
    uint64_t least_ns = roundup(length_ns / feed->exporter->samples_max(feed->export) + 1, interval_ns);
    if (feed->step_ns && feed->step_ns < least_ns && least_ns > interval_ns)
        log_notice("the picture has room only for steps of %gs; --since and --until zoom in",
                   ns_to_seconds(least_ns));
    feed->step_ns = MAX(feed->step_ns, least_ns);
    return r;
}

static int take_epoch(struct feed *feed) {
    const struct epoch *epoch = source_epoch(feed->source);
    struct readout *readout = &feed->export->readout;

    feed->export->simulated |= epoch->collector == COLLECTOR_SIMULATED;
    return readout_set_epoch(readout, epoch, MAX(feed->step_ns, epoch->interval_ns));
}

static void note_epoch(struct export *export) {
    const struct readout *readout = &export->readout;

    if (*readout->epoch->notice && export->simulated)
        log_notice("%s", readout->epoch->notice);
    else if (*readout->epoch->notice)
        export_note(export, "%s", readout->epoch->notice);
    for (size_t i = 0; i < readout->metric_count; i++) {
        const struct metric *metric = &readout->metrics[i].by_cpu.metric;
        if (metric->missing)
            export_note(export, "%s is unsupported: %s", metric->name, metric->missing);
    }
}

/* With the first trace or frame, which tells the time of the start. */
static int start(struct feed *feed, uint64_t start_ns, uint64_t wall_start_ns) {
    struct export *export = feed->export;

    if (feed->state)
        return 0;
    export->extent.start_ns = start_ns;
    export->extent.wall_start_ns = wall_start_ns;
    note_epoch(export);
    int r = export_describe(export);
    if (r >= 0)
        r = output_open(&feed->output, feed->options->output.path);
    export->stream = feed->output.stream;
    return r < 0 ? r : feed->exporter->start(export, &feed->state);
}

static int deliver(struct feed *feed, const struct frame *sample) {
    if (sample->covered_ns == 0)
        return 0;
    if (frame_is_much_unattributed(sample))
        export_note(feed->export, "at times, over 0.5%% of the CPU time could not be traced to a task");
    int r = readout_sample(&feed->export->readout, sample);
    if (r >= 0)
        r = feed->exporter->take_sample(feed->state, sample);
    frame_reset(feed->sample, feed->sample->counter_count);
    return r >= 0 && ferror(feed->output.stream) ? output_flush(&feed->output) : r;
}

static int take_frame(struct feed *feed, const struct frame *frame) {
    struct frame *sample = feed->sample;

    int r = start(feed, frame->start_ns, frame->wall_start_ns);
    if (r >= 0 && frame->start_ns >= sample->start_ns + feed->step_ns)
        r = deliver(feed, sample);
    if (r >= 0 && feed->exporter->take_frame)
        r = feed->exporter->take_frame(feed->state, frame);
    if (r < 0)
        return r;
    extent_add(&feed->export->extent, frame);
    for (size_t i = 0; i < HEALTH_COUNT; i++)
        feed->health[i] += frame->health[i];

    /* A sample ends with the frame that brings it nearest to a step. */
    uint64_t first_ns = sample->covered_ns ? sample->start_ns : frame->start_ns;
    bool completes = frame->end_ns + frame->covered_ns / 2 >= first_ns + feed->step_ns;
    if (completes && sample->covered_ns == 0)
        return deliver(feed, frame);
    r = export_merge(feed->export, sample, frame);
    return r >= 0 && completes ? deliver(feed, sample) : r;
}

static int take_record(struct feed *feed, const struct record *record) {
    if (record->type != RECORD_TRACE || !feed->exporter->take_trace)
        return 0;
    feed->is_traced = true;
    int r = trace_decode(record, feed->trace);
    if (r == -EBADMSG) {
        export_note(feed->export, "a damaged part of the trace was left out");
        return 0;
    }
    if (r < 0)
        return log_errno(r, "cannot read the trace");
    r = start(feed, feed->trace->start_ns, feed->trace->wall_start_ns);
    return r < 0 ? r : feed->exporter->take_trace(feed->state, feed->trace);
}

static int take_events(struct feed *feed) {
    for (;;) {
        struct source_event event;
        int r = source_next(feed->source, &event);
        if (r >= 0 && event.kind == SOURCE_CLOSED)
            return deliver(feed, feed->sample);
        if (r >= 0 && event.kind == SOURCE_EPOCH && (r = take_epoch(feed)) >= 0)
            note_epoch(feed->export);
        if (r >= 0 && event.kind == SOURCE_FRAME)
            r = take_frame(feed, event.frame);
        if (r >= 0 && event.kind == SOURCE_RECORD)
            r = take_record(feed, &event.record);
        if (r < 0)
            return r;
    }
}

static int write_file(struct feed *feed) {
    struct export *export = feed->export;

    int r = take_events(feed);
    bool is_cut = r == ERROR_EXPORT_FULL;
    if (r < 0 && !is_cut)
        return r;
    if (!is_cut && export->extent.covered_ns == 0)
        return log_error(-ENODATA, "%s holds no complete interval", feed->options->source.replay);
    if (is_cut)
        export_note(export,
                    "incomplete: the export reached --max-size after %.3fs; narrow it with --since, --until, "
                    "--cpu or -i, or raise the limit",
                    ns_to_seconds(saturating_sub(export->extent.end_ns, export->extent.start_ns)));
    export_note_health(export, feed->health);
    if (feed->is_traced && replay_is_damaged(feed->options->replay))
        export_note(export, "the recording was damaged, so a gap between slices need not be idle time");
    r = feed->exporter->finish(feed->state);
    if (r >= 0)
        r = output_flush(&feed->output);
    return r >= 0 && is_cut ? -EFBIG : r;
}

int feed_run(struct export *export, const struct exporter *exporter, const struct options *options) {
    CLEANUP(source_freep) struct source *source = NULL;
    CLEANUP(feed_release) struct feed feed = { .export = export, .exporter = exporter, .options = options };

    if (frame_new(&feed.sample) < 0 || trace_new(&feed.trace) < 0)
        return log_errno(-ENOMEM, "cannot export");
    int r = source_open(options, &source);
    if (r < 0)
        return r;
    feed.source = source;
    source_set_speed(source, INFINITY);
    export->readout.epoch = source_epoch(source);
    r = choose_step(&feed);
    if (r >= 0)
        r = take_epoch(&feed);
    if (r >= 0)
        r = write_file(&feed);
    int closed = output_close(&feed.output);
    return r < 0 ? r : closed;
}
