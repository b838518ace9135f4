#include "tui/commands/record_trace.h"

#include <inttypes.h>

#include "lib/store/trace_codec.h"

static const uint64_t default_size_max = UINT64_C(256) << 20;

struct record_trace {
    struct record_edit *edit;
    struct trace *decoded;
    struct trace *edited;
    struct table bytes;
    /* A copy with longer intervals learns only from a frame whether the interval before has ended. */
    bool holds_back;
    struct table held; /* of struct table, each the payload of a record */
    uint64_t room;     /* bytes; 0 from the first event that did not fit, so that the trace has no holes */
    uint64_t traces;
    uint64_t unreadable;
    uint64_t events;
    uint64_t lost[TRACE_LOSS_COUNT];
};

DEFINE_CLEANUP(struct record_trace *, record_trace_free)

static uint64_t size_max(const struct record_options *options) {
    if (options->trace_size_max)
        return options->trace_size_max;
    return options->trace ? default_size_max : UINT64_MAX;
}

int record_trace_new(const struct options *options, struct record_edit *edit, struct record_trace **ret) {
    CLEANUP(record_trace_freep) struct record_trace *tracing = malloc(sizeof(*tracing));
    if (!tracing)
        return -ENOMEM;
    *tracing = (struct record_trace){
        .edit = edit,
        .bytes = ARRAY_OF(char),
        .holds_back = options->replay && options->interval_ns,
        .held = ARRAY_OF(struct table),
        .room = size_max(&options->record),
    };
    if (trace_new(&tracing->decoded) < 0 || trace_new(&tracing->edited) < 0)
        return -ENOMEM;
    *ret = TAKE(tracing);
    return 0;
}

static void forget_held(struct record_trace *tracing) {
    TABLE_FOREACH(struct table, payload, &tracing->held)
        table_release(payload);
    table_release(&tracing->held);
}

void record_trace_free(struct record_trace *tracing) {
    if (!tracing)
        return;
    trace_free(tracing->decoded);
    trace_free(tracing->edited);
    table_release(&tracing->bytes);
    forget_held(tracing);
    free(tracing);
}

static int encode(struct record_trace *tracing, const struct trace *trace) {
    table_truncate(&tracing->bytes, 0);
    return trace_encode(trace, &tracing->bytes);
}

/* A trace without events is always written, as it carries the count of those lost. */
static int encode_what_fits(struct record_trace *tracing, struct trace *trace) {
    bool is_cut = false;

    if (tracing->room == 0)
        trace_drop_events(trace, TRACE_LOST_TO_CAP);
    int r = encode(tracing, trace);
    while (r >= 0 && trace_event_count(trace) > 0 && tracing->bytes.count > tracing->room) {
        /* Bytes follow time only roughly, so aim a little short. */
        trace_keep_start(trace, 0.95 * (double)tracing->room / (double)tracing->bytes.count,
                         TRACE_LOST_TO_CAP);
        r = encode(tracing, trace);
        is_cut = true;
    }
    if (is_cut) {
        log_notice("the trace has reached its --trace-size; further slices and wakeups are only counted");
        tracing->room = 0;
    } else if (trace_event_count(trace) > 0) {
        tracing->room -= tracing->bytes.count;
    }
    return r;
}

static int write_trace(struct record_trace *tracing, const struct record *record,
                       struct recording_writer *writer) {
    struct trace *trace = tracing->decoded;

    int r = trace_decode(record, trace);
    if (r == -EBADMSG) {
        tracing->unreadable++;
        return 0;
    }
    trace->sequence = recording_writer_extent(writer)->frames + 1;
    if (r >= 0 && record_edit_changes(tracing->edit)) {
        r = record_edit_trace(tracing->edit, trace, tracing->edited);
        trace = tracing->edited;
    }
    if (r >= 0)
        r = encode_what_fits(tracing, trace);
    if (r >= 0)
        r = recording_write_records(writer, &tracing->bytes);
    if (r < 0)
        return r;
    tracing->traces++;
    tracing->events += trace_event_count(trace);
    for (size_t i = 0; i < TRACE_LOSS_COUNT; i++)
        tracing->lost[i] += trace->lost[i];
    return 0;
}

int record_trace_take(struct record_trace *tracing, const struct record *record,
                      struct recording_writer *writer) {
    if (!tracing->holds_back)
        return write_trace(tracing, record, writer);
    struct table *payload = table_append(&tracing->held, 1);
    if (!payload)
        return -ENOMEM;
    *payload = ARRAY_OF(char);
    return table_extend(payload, record->data, record->size);
}

int record_trace_end_interval(struct record_trace *tracing, struct recording_writer *writer) {
    int r = 0;

    TABLE_FOREACH(const struct table, payload, &tracing->held) {
        struct record record = { RECORD_TRACE, .data = (const uint8_t *)payload->rows,
                                 .size = payload->count };
        if (r >= 0)
            r = write_trace(tracing, &record, writer);
    }
    forget_held(tracing);
    return r;
}

uint64_t record_trace_lost(const struct record_trace *tracing) {
    uint64_t lost = 0;

    for (size_t i = 0; i < TRACE_LOSS_COUNT; i++)
        lost += tracing->lost[i];
    return lost;
}

int record_trace_set_entries(const struct record_trace *tracing, struct table *entries) {
    if (tracing->traces == 0)
        return 0;
    int r = pairs_setf(entries, "trace_events", "%" PRIu64, tracing->events);
    return r < 0 ? r : pairs_setf(entries, "trace_lost", "%" PRIu64, record_trace_lost(tracing));
}

void record_trace_log_outcome(const struct record_trace *tracing, bool is_from_damaged) {
    static const char *const causes[TRACE_LOSS_COUNT] = {
        [TRACE_LOST_IN_KERNEL] = "in the kernel, as topotopd fell behind; give it CPU time with nice -n -20",
        [TRACE_LOST_IN_TRANSIT] =
            "on the way to the file, which fell behind; try a shorter -i or a faster disk",
        [TRACE_LOST_TO_CAP] = "to the size limit; raise it with --trace-size",
    };

    if (tracing->unreadable)
        log_notice("%" PRIu64 " damaged parts of the trace were left out", tracing->unreadable);
    if (tracing->traces == 0)
        return;
    log_notice("the trace has %" PRIu64 " slices and wakeups%s", tracing->events,
               record_trace_lost(tracing) || tracing->unreadable || is_from_damaged ? ""
                                                                                    : ", and none was lost");
    if (is_from_damaged)
        log_notice("the damage may have cost others, which cannot be counted");
    for (size_t i = 0; i < TRACE_LOSS_COUNT; i++)
        if (tracing->lost[i])
            log_notice("%" PRIu64 " more were lost %s", tracing->lost[i], causes[i]);
}
