#include "tui/export/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/export/flows.h"
#include "tui/export/tracks.h"

enum {
    NAME_SIZE = TEXT_ESCAPED_SIZE(64),
    PATH_SIZE = TEXT_ESCAPED_SIZE(PATH_MAX),
};

struct timeline {
    struct export *export;
    const struct dialect *dialect;
    struct sorter sorter;
    struct tracks tracks;
    struct flows flows;
    uint64_t samples;
    uint64_t sampled_ns; /* the end of the last sample; here and below, since the export's start */
    uint64_t latest_ns;
    uint64_t lost;
    bool holds_all; /* an instance is known only at its end, and may have begun long before */
    int error;      /* the first; it makes the functions that write do nothing */
};

static uint64_t since_start(const struct timeline *timeline, uint64_t time_ns) {
    return saturating_sub(time_ns, timeline->export->extent.start_ns);
}

static void put(struct timeline *timeline, const struct track_row *row, const struct event *event) {
    if (!row)
        timeline->error = -ENOMEM;
    if (timeline->error)
        return;
    timeline->latest_ns = MAX(timeline->latest_ns, event->time_ns);
    timeline->dialect->put_event(timeline->sorter.held, &row->track, event);
    timeline->error = sorter_cut(&timeline->sorter, event->time_ns);
}

static void put_note(struct timeline *timeline, uint64_t time_ns, const char *raw) {
    char text[TEXT_ESCAPED_SIZE(512)];

    put(timeline, tracks_of_machine(&timeline->tracks, TRACK_NOTES),
        &(struct event){ EVENT_INSTANT, time_ns,
                         .name = text_escape(raw, TEXT_TERMINAL, text, sizeof(text)) });
}

/* Nothing of a later interval comes before this one's start, though CPUs end an interval a little apart. */
static int drain(struct timeline *timeline, uint64_t start_ns) {
    if (timeline->holds_all && !timeline->error)
        return 0;
    if (!timeline->error)
        timeline->error = sorter_drain(&timeline->sorter, start_ns, timeline->export->stream);
    timeline->tracks.birth_ns = start_ns;
    return timeline->error ? log_errno(timeline->error, "cannot export") : 0;
}

static bool is_full(const struct timeline *timeline) {
    return sorter_total(&timeline->sorter) >= timeline->export->size_max;
}

int timeline_start(struct export *export, const struct dialect *dialect, void **ret_state) {
    struct timeline *timeline = *ret_state = calloc(1, sizeof(*timeline));

    if (!timeline || sorter_init(&timeline->sorter) < 0)
        return log_errno(-ENOMEM, "cannot export");
    timeline->export = export;
    timeline->dialect = dialect;
    timeline->tracks = tracks_empty(export, dialect, &timeline->sorter);
    timeline->flows = flows_empty();
    if (dialect->put_preamble)
        dialect->put_preamble(export->stream, export->simulated);
    if (export->simulated)
        put_note(timeline, 0, SIMULATED_BANNER);
    TABLE_FOREACH(const struct pair, pair, &export->about) {
        char text[512];
        snprintf(text, sizeof(text), "%s: %s", pair->key, pair->value);
        put_note(timeline, 0, text);
    }
    return 0;
}

void timeline_release(void *state) {
    struct timeline *timeline = state;

    sorter_release(&timeline->sorter);
    tracks_release(&timeline->tracks);
    flows_release(&timeline->flows);
    free(timeline);
}

static struct track_row *threads_of(struct timeline *timeline, uint64_t cpu) {
    hwloc_obj_t object = topology_object_of(timeline->export->readout.epoch->topology, HWLOC_OBJ_PU, cpu);
    return tracks_get(&timeline->tracks, (struct site){ HWLOC_OBJ_PU, 0, cpu }, object, TRACK_THREADS, 0);
}

struct thread_texts {
    char name[NAME_SIZE];
    char cgroup[PATH_SIZE];
};

static const char *thread_name(const struct trace *trace, const struct thread_row *thread,
                               char out[NAME_SIZE]) {
    const char *name = trace_name(trace, thread->name);

    if (thread->kind != THREAD_TASK)
        return thread->kind == THREAD_IDLE    ? "(idle)"
               : thread->kind == THREAD_OTHER ? "(other)"
                                              : "(unattributed)";
    return *name ? text_escape(name, TEXT_TERMINAL, out, NAME_SIZE) : "(unnamed)";
}

/* Names the event after the thread, or says that the filter leaves it out. */
static bool describe_thread(const struct timeline *timeline, const struct trace *trace, uint64_t cpu,
                            thread_ref which, name_ref cgroup, struct event *event,
                            struct thread_texts *texts) {
    const struct filter *filter = &timeline->export->filter;
    const struct thread_row *thread = trace_thread(trace, which);
    const char *path = trace_name(trace, cgroup);

    if (!filter_takes_cpu(filter, cpu) || !filter_takes_thread(filter, thread) ||
        !filter_takes_cgroup(filter, path))
        return false;
    event->name = thread_name(trace, thread, texts->name);
    text_escape(*path ? path : CGROUP_UNKNOWN, TEXT_TERMINAL, texts->cgroup, sizeof(texts->cgroup));
    event->details[DETAIL_TID] = (struct detail){ "tid", .number = thread->tid };
    event->details[DETAIL_PID] = (struct detail){ "pid", .number = thread->pid };
    event->details[DETAIL_CGROUP] = (struct detail){ "cgroup", .text = texts->cgroup };
    event->detail_count = DETAIL_CGROUP + 1;
    return true;
}

static void add_detail(struct event *event, const char *name, const char *text, uint64_t number) {
    event->details[event->detail_count++] = (struct detail){ name, text, number };
}

/* On the waker's CPU, so that its arrow leads from there to the slice. */
static void put_wakeup(struct timeline *timeline, const struct trace *trace,
                       const struct wakeup_row *wakeup) {
    struct event event = { EVENT_INSTANT, since_start(timeline, wakeup->time_ns),
                           .flow = timeline->flows.first + table_position(&trace->wakeups, wakeup) };
    const struct thread_row *waker = trace_thread(trace, wakeup->waker);
    struct thread_texts texts;
    char waker_name[NAME_SIZE];
    char name[NAME_SIZE + sizeof("wake ")];

    if (!describe_thread(timeline, trace, wakeup->cpu, wakeup->thread, wakeup->cgroup, &event, &texts))
        return;
    snprintf(name, sizeof(name), "wake %s", event.name);
    event.name = name;
    add_detail(&event, "waker", thread_name(trace, waker, waker_name), 0);
    add_detail(&event, "waker_tid", NULL, waker->tid);
    add_detail(&event, "waker_cpu", NULL, wakeup->waker_cpu);
    add_detail(&event, "target_cpu", NULL, wakeup->cpu);
    bool shows_waker = filter_takes_cpu(&timeline->export->filter, wakeup->waker_cpu);
    put(timeline, threads_of(timeline, shows_waker ? wakeup->waker_cpu : wakeup->cpu), &event);
}

static void put_slice(struct timeline *timeline, const struct trace *trace, const struct slice_row *slice) {
    static const char *const endings[SLICE_ENDING_COUNT] = { "blocked", "preempted", "continued", "unseen" };
    const struct cause *cause = table_at(&timeline->flows.causes, table_position(&trace->slices, slice));
    struct event event = { EVENT_BEGIN, since_start(timeline, slice->start_ns), .flow = cause->flow };
    struct thread_texts texts;

    if (!describe_thread(timeline, trace, slice->cpu, slice->thread, slice->cgroup, &event, &texts))
        return;
    add_detail(&event, "ending", endings[slice->ending], 0);
    if (cause->flow)
        add_detail(&event, "wait_ns", NULL, slice->start_ns - cause->time_ns);
    const struct track_row *row = threads_of(timeline, slice->cpu);
    put(timeline, row, &event);
    put(timeline, row,
        &(struct event){ EVENT_END, .time_ns = MAX(event.time_ns, since_start(timeline, slice->end_ns)) });
}

int timeline_take_trace(void *state, const struct trace *trace) {
    struct timeline *timeline = state;

    if (!timeline->error)
        timeline->error = flows_match(&timeline->flows, trace);
    if (trace_lost_count(trace)) {
        char text[96];
        snprintf(text, sizeof(text), "%" PRIu64 " slices and wakeups are missing from this interval",
                 trace_lost_count(trace));
        put_note(timeline, since_start(timeline, trace->start_ns), text);
        timeline->lost += trace_lost_count(trace);
    }
    /* A wakeup goes before a slice of the same time, which its arrow leads to. */
    for (size_t i = 0; i < trace->wakeups.count && !timeline->error && !is_full(timeline); i++)
        put_wakeup(timeline, trace, table_at(&trace->wakeups, i));
    for (size_t i = 0; i < trace->slices.count && !timeline->error && !is_full(timeline); i++)
        put_slice(timeline, trace, table_at(&trace->slices, i));
    if (timeline->error)
        return log_errno(timeline->error, "cannot export");
    return is_full(timeline) ? ERROR_EXPORT_FULL : 0;
}

static void put_instance(struct timeline *timeline, const struct frame *frame,
                         const struct instance_row *row) {
    const struct filter *filter = &timeline->export->filter;
    const struct thread_row *thread = frame_thread(frame, row->thread);
    char region[TEXT_ESCAPED_SIZE(512)];
    char name[NAME_SIZE];
    char label[LABEL_SIZE + NAME_SIZE];

    if (!filter_takes_cpu(filter, row->cpu) || !filter_takes_thread(filter, thread) ||
        !filter_takes_cgroup(filter, frame_name(frame, row->cgroup)) || !thread->region)
        return;
    text_escape(frame_name(frame, thread->region), TEXT_TERMINAL, region, sizeof(region));
    snprintf(label, sizeof(label), "%s (%" PRIu64 ")",
             text_escape(frame_name(frame, thread->name), TEXT_TERMINAL, name, sizeof(name)), thread->tid);
    const struct track_row *track = tracks_of_region(&timeline->tracks, thread->serial, label, region);
    struct event event = { EVENT_BEGIN, MAX(since_start(timeline, row->start_ns), timeline->tracks.birth_ns),
                           .name = region };
    if (row->number)
        add_detail(&event, "number", NULL, row->number);
    add_detail(&event, "wait_ns", NULL, row->wait_ns);
    add_detail(&event, "sleep_ns", NULL, row->sleep_ns);
    if (row->culprit_ns && frame_thread(frame, row->culprit)->command)
        add_detail(&event, "culprit",
                   text_escape(frame_name(frame, frame_thread(frame, row->culprit)->command), TEXT_TERMINAL,
                               name, sizeof(name)),
                   0);
    put(timeline, track, &event);
    put(timeline, track,
        &(struct event){ EVENT_END, .time_ns = MAX(event.time_ns,
                                                   since_start(timeline, row->start_ns + row->length_ns)) });
}

int timeline_take_frame(void *state, const struct frame *frame) {
    struct timeline *timeline = state;
    uint64_t ended = 0;

    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        timeline->holds_all |= frame_thread(frame, row->thread)->region != 0;
        ended += row->instances;
    }
    if (ended > frame->instances.count)
        export_note(timeline->export, "of frequent regions, only some instances were recorded");
    for (size_t i = 0; i < frame->instances.count && !timeline->error && !is_full(timeline); i++)
        put_instance(timeline, frame, table_at(&frame->instances, i));
    if (timeline->error)
        return log_errno(timeline->error, "cannot export");
    return is_full(timeline) ? ERROR_EXPORT_FULL : 0;
}

/* A counter keeps its last value in both formats, so only its quality's track can say that there is none. */
static void show_quality(struct timeline *timeline, struct track_row *row, enum quality quality,
                         uint64_t time_ns) {
    if (!row) {
        timeline->error = -ENOMEM;
        return;
    }
    if (row->is_showing && row->shown.quality != quality)
        put(timeline, row, &(struct event){ EVENT_END, .time_ns = time_ns });
    if (quality != QUALITY_EXACT && (!row->is_showing || row->shown.quality != quality))
        put(timeline, row, &(struct event){ EVENT_BEGIN, time_ns, .name = quality_name(quality) });
    row->shown.quality = quality;
    row->is_showing = quality != QUALITY_EXACT;
    row->sample = timeline->samples;
}

static void show_value(struct timeline *timeline, const struct readout_value *given, uint64_t time_ns) {
    struct tracks *tracks = &timeline->tracks;
    struct track_row *row =
        table_find(&tracks->rows, &(struct track_row){ given->site, TRACK_QUALITY, .metric = given->metric });

    if (row || given->value.quality != QUALITY_EXACT)
        show_quality(timeline,
                     row ? row : tracks_get(tracks, given->site, given->object, TRACK_QUALITY, given->metric),
                     given->value.quality, time_ns);
    if (!value_present(given->value))
        return;
    row = tracks_get(tracks, given->site, given->object, TRACK_COUNTER, given->metric);
    if (!row || !row->is_showing || row->shown.number != given->value.number)
        put(timeline, row, &(struct event){ EVENT_VALUE, time_ns, .value = given->value.number });
    if (row) {
        row->shown = given->value;
        row->is_showing = true;
        row->sample = timeline->samples;
    }
}

/* For each metric and object that the sample now being shown has not spoken of. */
static void show_absence(struct timeline *timeline, enum quality quality, uint64_t time_ns) {
    for (size_t i = 0; i < timeline->tracks.rows.count && !timeline->error; i++) {
        struct track_row row = *(struct track_row *)table_at(&timeline->tracks.rows, i);
        if (row.kind != TRACK_COUNTER || row.sample == timeline->samples)
            continue;
        const struct track_row *said = table_find(
            &timeline->tracks.rows, &(struct track_row){ row.site, TRACK_QUALITY, .metric = row.metric });
        if (!said || said->sample != timeline->samples)
            show_quality(timeline, tracks_get(&timeline->tracks, row.site, NULL, TRACK_QUALITY, row.metric),
                         quality, time_ns);
    }
}

int timeline_take_sample(void *state, const struct frame *sample) {
    struct timeline *timeline = state;
    uint64_t start_ns = since_start(timeline, sample->start_ns);

    if (timeline->samples++ > 0 && start_ns > timeline->sampled_ns + NS_PER_MS) {
        show_absence(timeline, QUALITY_NOT_COUNTED, timeline->sampled_ns);
        timeline->samples++;
    }
    TABLE_FOREACH(const struct readout_value, value, &timeline->export->readout.values)
        show_value(timeline, value, start_ns);
    show_absence(timeline, QUALITY_OFFLINE, start_ns);
    timeline->sampled_ns = since_start(timeline, sample->end_ns);

    int r = drain(timeline, start_ns);
    return r >= 0 && is_full(timeline) ? ERROR_EXPORT_FULL : r;
}

int timeline_finish(void *state) {
    struct timeline *timeline = state;
    struct export *export = timeline->export;

    /* Without a last value, a viewer gives the last interval no width. */
    TABLE_FOREACH(const struct track_row, row, &timeline->tracks.rows)
        if (row->is_showing)
            put(timeline, row,
                &(struct event){ row->kind == TRACK_COUNTER ? EVENT_VALUE : EVENT_END, timeline->sampled_ns,
                                 .value = row->shown.number });
    if (timeline->lost)
        export_note(export, "the trace lacks %" PRIu64 " slices and wakeups", timeline->lost);
    for (uint64_t id = 1; id < names_count(&export->notes); id++)
        put_note(timeline, timeline->latest_ns, names_get(&export->notes, id));

    const struct track_row *machine = tracks_of_machine(&timeline->tracks, TRACK_OBJECT);
    timeline->holds_all = false;
    int r = drain(timeline, UINT64_MAX);
    if (r >= 0 && machine && timeline->dialect->put_ending)
        timeline->dialect->put_ending(export->stream, &machine->track, timeline->latest_ns);
    return r;
}
