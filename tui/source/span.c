#include "tui/source/span.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/frame/recount.h"
#include "tui/output/output.h"
#include "tui/source/job.h"
#include "tui/source/source.h"

#define NEVER UINT64_MAX

/* A parent hears of its child's exit a moment before the child's last switch. */
static const uint64_t last_switch_ns = 2 * NS_PER_MS;

struct span {
    const struct options *options;
    const struct span_consumer *consumer;
    struct source *source;
    struct job *job;
    struct filter filter; /* a shallow copy of the options' */
    struct frame *merged;
    struct names counters; /* of `merged` */
    char *notice;          /* the last one shown */
    uint64_t interval_ns;  /* or 0 for one report */
    bool measuring;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t report; /* in a replay, the one that `merged` is for */
};

static void span_release(struct span *span) {
    source_free(span->source);
    frame_free(span->merged);
    names_release(&span->counters);
    free(span->notice);
}

/* A span of the history may reach across a restart with other events. */
static int follow_counters(struct span *span, const struct epoch *epoch) {
    CLEANUP(names_release) struct names before = span->counters;

    span->counters = names_empty();
    int r = counters_name(epoch, &span->counters);
    if (r >= 0 && span->merged->covered_ns)
        r = frame_recount(span->merged, &before, &span->counters);
    return r < 0 ? log_errno(r, "cannot follow the change of events") : 0;
}

static int take_epoch(struct span *span) {
    const struct epoch *epoch = source_epoch(span->source);

    if (*epoch->notice && (!span->notice || strcmp(span->notice, epoch->notice) != 0)) {
        log_notice("%s", epoch->notice);
        free(span->notice);
        span->notice = strdup(epoch->notice);
    }
    int r = follow_counters(span, epoch);
    return r < 0 ? r : span->consumer->on_epoch(epoch, span->consumer->context);
}

static bool report_tells_apart(const struct thread_row *thread, const void *context) {
    const struct span *span = context;
    const struct grouping *grouping = &span->options->grouping;
    const bool *asked = span->consumer->tells_threads_apart;
    bool by_id = span->filter.pids.count > 0 || (asked && *asked);

    for (size_t i = 0; i < grouping->count; i++) {
        enum dimension_kind kind = grouping->dimensions[i].kind;
        if (dimension_is_counterpart_id(grouping->dimensions[i]))
            return true;
        by_id |= kind == DIMENSION_PROCESS || kind == DIMENSION_THREAD;
    }
    return by_id && filter_takes_thread(&span->filter, thread);
}

static int take_frame(struct span *span, const struct frame *frame) {
    if (!span->measuring)
        return 0;
    int r = span->consumer->on_piece ? span->consumer->on_piece(frame, &span->filter, span->consumer->context)
                                     : 0;
    if (r < 0)
        return r;
    r = frame_merge_coarsely(span->merged, frame, span->consumer->keeps_all ? NULL : report_tells_apart,
                             span);
    return r < 0 ? log_errno(r, "cannot add up the frames") : 0;
}

static int take_record(struct span *span, const struct record *record) {
    const struct span_consumer *consumer = span->consumer;
    return span->measuring && consumer->on_record ? consumer->on_record(record, consumer->context) : 0;
}

static int announce_start(struct span *span, uint64_t job) {
    const struct span_consumer *consumer = span->consumer;

    span->filter.job = span->options->whole_machine ? 0 : job;
    return consumer->on_start ? consumer->on_start(job, consumer->context) : 0;
}

/* Deals with the source's next event, whatever it is. */
static int take_event(struct span *span, struct source_event *event) {
    int r = source_next(span->source, event);
    if (r < 0)
        return r;
    if (event->kind == SOURCE_EPOCH)
        return take_epoch(span);
    if (event->kind == SOURCE_FRAME)
        return take_frame(span, event->frame);
    if (event->kind == SOURCE_RECORD)
        return take_record(span, &event->record);
    return event->kind != SOURCE_IDLE && *event->reply.error.text ? source_log_refusal(&event->reply) : 0;
}

/* Sends a request, and takes everything up to its reply. */
static int ask(struct span *span, struct request request, struct reply *ret) {
    struct source_event event = { .kind = SOURCE_IDLE };

    int r = source_request(span->source, request);
    while (r >= 0 && event.kind != SOURCE_REPLY) {
        r = take_event(span, &event);
        if (r >= 0 && event.kind == SOURCE_IDLE)
            r = source_wait(span->source, -1, NEVER);
    }
    *ret = event.reply;
    return r;
}

static int cut(struct span *span) {
    struct reply reply;
    return ask(span, (struct request){ .kind = REQUEST_CUT }, &reply);
}

static int begin(struct span *span) {
    const struct options *options = span->options;
    struct reply tag = { 0 };

    int r = job_prepare(span->job, options->span.command);
    if (r >= 0 && span->job->pid)
        r = ask(span, (struct request){ .kind = REQUEST_TAG, .pid = (uint32_t)span->job->pid }, &tag);
    if (r >= 0)
        r = announce_start(span, tag.job);
    if (r >= 0)
        r = cut(span);
    if (r < 0)
        return r;

    span->measuring = true;
    span->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (options->span.duration_ns)
        span->end_ns = span->start_ns + options->span.duration_ns;
    else
        span->end_ns = options->span.command || span->interval_ns ? NEVER : span->start_ns + NS_PER_S;
    job_start(span->job);
    return 0;
}

/* Boundaries are whole intervals from the start, so lateness does not add up. Missed ones are skipped. */
static uint64_t next_boundary_ns(const struct span *span) {
    uint64_t interval_ns = span->interval_ns;
    if (!interval_ns)
        return NEVER;
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - span->start_ns;
    return span->start_ns + (elapsed_ns / interval_ns + 1) * interval_ns;
}

static void update_end(struct span *span) {
    job_update(span->job);
    if (span->job->interrupted)
        span->end_ns = 0;
    else if (span->options->span.command && !span->job->pid)
        span->end_ns = MIN(span->end_ns, clock_ns(CLOCK_MONOTONIC) + last_switch_ns);
}

/* Merges frames until the boundary or the span's end. 1 when it was the end. */
static int gather_until(struct span *span, uint64_t boundary_ns) {
    for (;;) {
        struct source_event event;

        update_end(span);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t until_ns = MIN(boundary_ns, span->end_ns);
        if (now_ns >= until_ns)
            return now_ns >= span->end_ns;
        int r = take_event(span, &event);
        if (r >= 0 && event.kind == SOURCE_IDLE)
            r = source_wait(span->source, span->job->signal_fd, until_ns);
        if (r < 0)
            return r;
    }
}

static int deliver(struct span *span) {
    if (span->merged->covered_ns == 0)
        return log_error(-ENODATA, "the daemon sent no frame for this interval");
    int r = span->consumer->on_frame(span->merged, &span->filter, span->consumer->context);
    frame_reset(span->merged, span->merged->counter_count);
    return r;
}

static int report_intervals(struct span *span) {
    for (bool ended = false; !ended;) {
        int r = gather_until(span, next_boundary_ns(span));
        if (span->job->exec_failed)
            return 0;
        ended = r > 0;
        if (r >= 0)
            r = cut(span);
        if (r < 0 && span->merged->covered_ns) {
            log_notice("the report covers only the time before this failure");
            deliver(span);
        }
        if (r >= 0)
            r = deliver(span);
        if (r < 0)
            return r;
    }
    return 0;
}

/*
 * Which report a recorded frame belongs to. Recorded boundaries lie a little off whole intervals, so its
 * middle decides.
 */
static uint64_t report_of(const struct span *span, const struct frame *frame) {
    uint64_t middle_ns = frame->start_ns + (frame->end_ns - frame->start_ns) / 2;
    return span->interval_ns ? saturating_sub(middle_ns, span->start_ns) / span->interval_ns : 0;
}

static int replay_frame(struct span *span, const struct frame *frame) {
    int r = 0;

    if (span->start_ns == NEVER)
        span->start_ns = frame->start_ns;
    if (span->merged->covered_ns && report_of(span, frame) != span->report)
        r = deliver(span);
    span->report = report_of(span, frame);
    if (r >= 0)
        r = take_frame(span, frame);
    uint64_t asked_ns = span->options->interval_ns;
    bool undivided =
        asked_ns ? asked_ns <= source_epoch(span->source)->interval_ns : span->consumer->keeps_all;
    return r >= 0 && undivided ? deliver(span) : r;
}

static int replay(struct span *span) {
    struct source_event event = { .kind = SOURCE_IDLE };

    signal(SIGPIPE, SIG_IGN);
    source_set_speed(span->source, INFINITY);
    span->start_ns = NEVER;
    span->measuring = true;
    int r = announce_start(span, span->filter.job);
    while (r >= 0 && event.kind != SOURCE_CLOSED) {
        r = source_next(span->source, &event);
        if (r >= 0 && event.kind == SOURCE_EPOCH)
            r = take_epoch(span);
        else if (r >= 0 && event.kind == SOURCE_FRAME)
            r = replay_frame(span, event.frame);
        else if (r >= 0 && event.kind == SOURCE_RECORD)
            r = take_record(span, &event.record);
    }
    return r >= 0 && span->merged->covered_ns ? deliver(span) : r;
}

static int check_regions(const struct span *span) {
    const struct source_options *asked = &span->options->source;
    bool is_replay = source_is_replay(span->source);
    bool probes = names_count(&asked->probes) > 1;

    if (is_replay && probes)
        return log_error(ERROR_USAGE, "--region measures, so give it to 'record' and not to a replay");
    if (!asked->needs_regions || source_epoch(span->source)->has_regions)
        return 0;
    if (is_replay)
        return log_error(-ENODATA,
                         "regions were not watched then; that takes --markers, or 'markers = yes' in "
                         "the service's [collect]");
    return log_error(-EPERM,
                     probes ? "--region needs BPF, which takes root"
                            : "regions need BPF: use sudo, or have the administrator set 'markers = yes' "
                              "in [collect] of topotopd.conf");
}

static int measure(const struct options *options, const struct span_consumer *consumer, struct job *job) {
    CLEANUP(span_release)
    struct span span = { .options = options,
                         .consumer = consumer,
                         .job = job,
                         .filter = options->filter,
                         .counters = names_empty() };

    int r = frame_new(&span.merged);
    if (r < 0)
        return log_errno(r, "cannot start measuring");
    r = source_open(options, &span.source);
    if (r >= 0)
        r = check_regions(&span);
    if (r >= 0)
        r = take_epoch(&span);
    if (r < 0)
        return r;
    span.interval_ns = options->interval_ns;
    if (!span.interval_ns && consumer->keeps_all)
        span.interval_ns = MAX(source_epoch(span.source)->interval_ns, NS_PER_MS);
    if (source_is_replay(span.source))
        return replay(&span);
    r = begin(&span);
    return r < 0 ? r : report_intervals(&span);
}

int span_run(const struct options *options, const struct span_consumer *consumer) {
    struct job job = JOB_NONE;

    int r = measure(options, consumer, &job);
    /* Whatever became of the measurement, the command runs to its end, and its own failure comes first. */
    int status = job_finish(&job);
    if (consumer->outcome)
        *consumer->outcome =
            (struct span_outcome){ job.started && !job.exec_failed, status, job.end_ns - job.start_ns };
    if (r >= 0 || r == ERROR_OUTPUT_CLOSED || (job.started && status != 0))
        return status;
    return r;
}
