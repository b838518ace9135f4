#include "tui/commands/record.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/store/recording_writer.h"
#include "tui/commands/record_edit.h"
#include "tui/commands/record_facts.h"
#include "tui/commands/record_file.h"
#include "tui/commands/record_program.h"
#include "tui/commands/record_trace.h"
#include "tui/source/job.h"
#include "tui/source/replay.h"
#include "tui/source/span.h"

static const uint64_t progress_period_ns = 200 * NS_PER_MS;

struct recorder {
    const struct options *options;
    char *program;
    struct record_file file;
    struct recording_writer *writer;
    const struct epoch *epoch;
    struct record_edit edit;
    struct frame *edited;
    struct record_trace *tracing;
    uint64_t job;
    struct table uids; /* those that have been named */
    uint64_t left_out; /* records */
    bool failed;
    bool shows_progress;
    uint64_t progress_ns; /* when it was last shown */
};

static void recorder_release(struct recorder *recorder) {
    free(recorder->program);
    free(recorder->file.path);
    closep(&recorder->file.fd);
    recording_writer_free(recorder->writer);
    anonymizer_free(recorder->edit.anonymizer);
    frame_free(recorder->edited);
    record_trace_free(recorder->tracing);
    table_release(&recorder->uids);
}

static const char *describe_progress(const struct recorder *recorder, struct reason *out) {
    const struct extent *extent = recording_writer_extent(recorder->writer);
    double kib = (double)recording_writer_size(recorder->writer) / 1024;

    reason_set(out, 0, "%.1fs in %" PRIu64 " interval%s, %.1f %s", ns_to_seconds(extent->covered_ns),
               extent->frames, extent->frames == 1 ? "" : "s", kib < 1024 ? kib : kib / 1024,
               kib < 1024 ? "KiB" : "MiB");
    return out->text;
}

/* The cursor goes back to the line's start, so that any message replaces it. */
static void show_progress(struct recorder *recorder) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct reason progress;

    if (!recorder->shows_progress || now_ns - recorder->progress_ns < progress_period_ns)
        return;
    recorder->progress_ns = now_ns;
    if (record_trace_lost(recorder->tracing))
        fprintf(stderr, "  %s, %" PRIu64 " lost   \r", describe_progress(recorder, &progress),
                record_trace_lost(recorder->tracing));
    else
        fprintf(stderr, "  %-34s\r", describe_progress(recorder, &progress));
}

static int check_write(struct recorder *recorder, int r) {
    if (r >= 0)
        return 0;
    recorder->failed = true;
    log_errno(r, "cannot write to %s", recorder->file.label);
    /* For other commands a reader that has gone is no failure. */
    return r == -EPIPE ? -EIO : r;
}

/* Stores the epoch with the recording's interval. With `metadata`, that starts the recording. */
static int write_epoch(struct recorder *recorder, const struct metadata *metadata) {
    CLEANUP(epoch_freep) struct epoch *anonymous = NULL;
    const struct options *options = recorder->options;

    int r = options->record.anonymize ? anonymize_epoch(recorder->epoch, &anonymous) : 0;
    if (r < 0)
        return r;
    struct epoch epoch = anonymous ? *anonymous : *recorder->epoch;
    epoch.interval_ns = MAX(epoch.interval_ns, options->interval_ns);
    return metadata ? recording_writer_new(recorder->file.fd, metadata, &epoch, &recorder->writer)
                    : recording_write_epoch(recorder->writer, &epoch);
}

static int check_metrics(const struct options *options, const struct epoch *epoch) {
    struct reason why;

    TABLE_FOREACH(char *, name, &options->metrics)
        if (monitors_check_name(options->definitions.monitors, epoch, *name, &why) < 0)
            return log_error(ERROR_USAGE, "%s", why.text);
    return definitions_check(&options->definitions, epoch);
}

static int on_epoch(const struct epoch *epoch, void *context) {
    struct recorder *recorder = context;

    recorder->epoch = epoch;
    return recorder->writer ? check_write(recorder, write_epoch(recorder, NULL))
                            : check_metrics(recorder->options, epoch);
}

static int gather_metadata(const struct recorder *recorder, struct metadata *metadata) {
    const struct options *options = recorder->options;

    int r = options->replay ? facts_of_replay(metadata, options)
                            : metadata_describe_epoch(metadata, recorder->epoch);
    if (r >= 0 && !options->replay)
        r = facts_of_run(metadata, options, recorder->program);
    if (r >= 0)
        r = facts_of_filter(metadata, options);
    if (r >= 0)
        r = pairs_set_all(&metadata->tags, &options->record.tags);
    if (r >= 0)
        r = definitions_monitors_text(options->definitions.config, !options->record.anonymize,
                                      &metadata->monitors);
    return r >= 0 && options->record.anonymize ? anonymize_metadata(metadata) : r;
}

static int start_file(struct recorder *recorder) {
    const struct options *options = recorder->options;
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;

    metadata.job = options->whole_machine ? 0 : recorder->job;
    int r = gather_metadata(recorder, &metadata);
    if (r < 0)
        return log_errno(r, "cannot gather the metadata");
    /* A limit on file sizes is then an error like a full disk. The command has been forked, and is spared. */
    signal(SIGXFSZ, SIG_IGN);
    r = record_file_open(&recorder->file, options);
    if (r >= 0)
        r = check_write(recorder, write_epoch(recorder, &metadata));
    if (r >= 0 && !options->replay && !options->span.command && !options->span.duration_ns)
        log_notice("recording to %s; Ctrl-C ends it", recorder->file.label);
    return r;
}

static int on_start(uint64_t job, void *context) {
    struct recorder *recorder = context;

    recorder->job = job;
    /* A copy that must have a trace leaves the file alone until it has seen one. */
    return recorder->options->replay && recorder->options->record.trace ? 0 : start_file(recorder);
}

static int name_users(struct recorder *recorder, const struct frame *frame) {
    struct table *users = recording_writer_users(recorder->writer);
    int r = 0;

    TABLE_FOREACH(const struct thread_row, thread, &frame->threads) {
        size_t known = recorder->uids.count;
        if (r < 0 || !table_upsert(&recorder->uids, &thread->uid))
            return -ENOMEM;
        if (recorder->uids.count > known)
            r = recorder->edit.anonymizer ? anonymize_name_user(users, thread->uid)
                                          : facts_of_user(users, thread->uid);
    }
    return r;
}

static int on_frame(const struct frame *frame, const struct filter *filter, void *context) {
    struct recorder *recorder = context;
    int r = 0;

    (void)filter;
    if (record_edit_changes(&recorder->edit)) {
        r = record_edit_frame(&recorder->edit, frame, recorder->edited);
        frame = recorder->edited;
    }
    if (r >= 0)
        r = recording_write_frame(recorder->writer, frame);
    if (r >= 0)
        r = name_users(recorder, frame);
    show_progress(recorder);
    return check_write(recorder, r);
}

static int on_record(const struct record *record, void *context) {
    struct recorder *recorder = context;

    /* What an unknown record holds can be neither filtered nor anonymized. */
    if (record->type != RECORD_TRACE) {
        recorder->left_out++;
        return 0;
    }
    int r = recorder->writer ? 0 : start_file(recorder);
    return r < 0 ? r : check_write(recorder, record_trace_take(recorder->tracing, record, recorder->writer));
}

static int on_piece(const struct frame *frame, const struct filter *filter, void *context) {
    struct recorder *recorder = context;

    (void)frame;
    (void)filter;
    if (!recorder->writer)
        return log_error(ERROR_USAGE, "%s was recorded without --trace, and a copy cannot add one",
                         recorder->options->source.replay);
    return check_write(recorder, record_trace_end_interval(recorder->tracing, recorder->writer));
}

static int gather_ending(const struct options *options, const struct span_outcome *outcome,
                         struct table *entries) {
    const struct summary *original = options->replay ? replay_summary(options->replay) : NULL;

    int r = original ? pairs_set_all(entries, &original->entries) : 0;
    if (r >= 0 && outcome->ran)
        r = pairs_setf(entries, "exit_status", "%d", outcome->status);
    if (r >= 0 && outcome->ran)
        r = pairs_setf(entries, "wall_s", "%.6f", ns_to_seconds(outcome->wall_ns));
    return r >= 0 && options->record.anonymize ? anonymize_entries(entries) : r;
}

/* A copy gets a summary of its own, and must not pass for the whole run because of that. */
static int note_incomplete(const struct recorder *recorder, struct table *entries) {
    struct replay *replay = recorder->options->replay;
    const struct summary *original = replay_summary(replay);
    const struct extent *kept = recording_writer_extent(recorder->writer);
    const char *earlier = original ? pairs_get(&original->entries, INCOMPLETE_KEY) : NULL;
    bool is_cut = !original || kept->start_ns > original->extent.start_ns ||
                  kept->end_ns < original->extent.end_ns || (earlier && strstr(earlier, INCOMPLETE_CUT));

    if (replay_is_damaged(replay))
        return pairs_set(entries, INCOMPLETE_KEY,
                         is_cut ? INCOMPLETE_CUT " " INCOMPLETE_DAMAGED : INCOMPLETE_DAMAGED);
    return is_cut ? pairs_set(entries, INCOMPLETE_KEY, INCOMPLETE_CUT) : 0;
}

static int finish(struct recorder *recorder, const struct span_outcome *outcome) {
    CLEANUP(pairs_release) struct table entries = PAIRS;
    struct replay *replay = recorder->options->replay;
    struct reason progress;
    int r = recorder->failed ? -EIO : 0;

    if (!recorder->writer || recording_writer_extent(recorder->writer)->frames == 0) {
        record_file_discard(&recorder->file);
        return r;
    }
    if (r >= 0) {
        r = gather_ending(recorder->options, outcome, &entries);
        if (r >= 0 && replay)
            r = note_incomplete(recorder, &entries);
        if (r >= 0)
            r = record_trace_set_entries(recorder->tracing, &entries);
        r = check_write(recorder, r < 0 ? r : recording_finish(recorder->writer, &entries));
    }
    if (r >= 0)
        r = record_file_close(&recorder->file);
    if (recorder->left_out)
        log_notice("%" PRIu64 " records of an unknown kind were left out", recorder->left_out);
    log_notice("%s %s %s", recorder->file.label, r < 0 ? "ends early, and keeps" : "holds",
               describe_progress(recorder, &progress));
    record_trace_log_outcome(recorder->tracing, replay && replay_is_damaged(replay));
    return r;
}

static int allocate(struct recorder *recorder) {
    int r = frame_new(&recorder->edited);
    if (r >= 0)
        r = record_trace_new(recorder->options, &recorder->edit, &recorder->tracing);
    if (r >= 0 && recorder->options->record.anonymize)
        r = anonymizer_new(&recorder->edit.anonymizer);
    return r < 0 ? log_errno(r, "cannot start recording") : 0;
}

int record_run(const struct options *options) {
    char **command = options->span.command;
    struct span_outcome outcome = { 0 };
    CLEANUP(recorder_release)
    struct recorder recorder = {
        .options = options,
        .file = RECORD_FILE_NONE,
        .edit.filter = options->filter,
        .uids = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) },
        /* A command has the terminal to itself. */
        .shows_progress = !command && isatty(STDERR_FILENO),
    };

    recorder.edit.filter.job = 0;
    int r = record_file_prepare(&recorder.file, options);
    if (r >= 0)
        r = allocate(&recorder);
    if (r < 0)
        return r;
    /* Found out now, so that a mistyped command does not cost the file that --force would replace. */
    r = command ? program_find(command[0], &recorder.program) : 0;
    if (r < 0)
        return job_status_of_exec_error(-log_errno(r, "cannot run %s", command[0]));

    struct span_consumer consumer = {
        .on_epoch = on_epoch,
        .on_frame = on_frame,
        .context = &recorder,
        .on_piece = on_piece,
        .on_start = on_start,
        .on_record = on_record,
        .outcome = &outcome,
        .keeps_all = true,
    };
    int status = span_run(options, &consumer);
    r = finish(&recorder, &outcome);
    return status != 0 ? status : r;
}
