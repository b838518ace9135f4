/* Perfetto's native format. Unlike its JSON, it nests tracks to any depth. */
#include <perfetto.pb-c.h>

#include "tui/export/timeline.h"

struct stream_buffer {
    ProtobufCBuffer base;
    FILE *stream;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
    fwrite_unlocked(data, 1, size, ((struct stream_buffer *)buffer)->stream);
}

static void put_packet(FILE *stream, Perfetto__TracePacket *packet) {
    struct stream_buffer buffer = { { append }, stream };
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;

    packet->trusted_packet_sequence_id = 1;
    trace.n_packet = 1;
    trace.packet = &packet;
    perfetto__trace__pack_to_buffer(&trace, &buffer.base);
}

static void put_track(FILE *stream, const struct track *track, const struct track_description *description,
                      uint64_t time_ns) {
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
    Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;

    (void)time_ns;
    descriptor.uuid = track->id;
    descriptor.name = (char *)description->name;
    descriptor.has_parent_uuid = track->parent != 0;
    descriptor.parent_uuid = track->parent;
    descriptor.has_child_ordering = track->kind == TRACK_OBJECT;
    descriptor.child_ordering = PERFETTO__TRACK_DESCRIPTOR__ORDERING__EXPLICIT;
    descriptor.sibling_order_rank = description->rank;
    counter.unit_name = *description->unit ? (char *)description->unit : NULL;
    descriptor.counter = track->kind == TRACK_COUNTER ? &counter : NULL;
    packet.track_descriptor = &descriptor;
    put_packet(stream, &packet);
}

static void put_event(FILE *stream, const struct track *track, const struct event *event) {
    static const Perfetto__TrackEvent__Type types[] = {
        [EVENT_VALUE] = PERFETTO__TRACK_EVENT__TYPE__COUNTER,
        [EVENT_BEGIN] = PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN,
        [EVENT_END] = PERFETTO__TRACK_EVENT__TYPE__SLICE_END,
        [EVENT_INSTANT] = PERFETTO__TRACK_EVENT__TYPE__INSTANT,
    };
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    Perfetto__TrackEvent message = PERFETTO__TRACK_EVENT__INIT;
    Perfetto__DebugAnnotation annotations[DETAILS_MAX];
    Perfetto__DebugAnnotation *pointers[DETAILS_MAX];
    uint64_t flow = event->flow;

    for (size_t i = 0; i < event->detail_count; i++) {
        pointers[i] = &annotations[i];
        perfetto__debug_annotation__init(pointers[i]);
        annotations[i].name = (char *)event->details[i].name;
        annotations[i].string_value = (char *)event->details[i].text;
        annotations[i].has_uint_value = !event->details[i].text;
        annotations[i].uint_value = event->details[i].number;
    }
    message.n_debug_annotations = event->detail_count;
    message.debug_annotations = pointers;
    message.type = types[event->kind];
    message.track_uuid = track->id;
    message.name = (char *)event->name;
    message.has_double_counter_value = event->kind == EVENT_VALUE;
    message.double_counter_value = event->value;
    message.n_flow_ids = flow && event->kind == EVENT_INSTANT;
    message.n_terminating_flow_ids = flow && event->kind == EVENT_BEGIN;
    message.flow_ids = message.terminating_flow_ids = &flow;
    packet.has_timestamp = true;
    packet.timestamp = event->time_ns;
    packet.track_event = &message;
    put_packet(stream, &packet);
}

static int start(struct export *export, void **ret_state) {
    static const struct dialect dialect = { .put_track = put_track, .put_event = put_event };
    return timeline_start(export, &dialect, ret_state);
}

const struct exporter perfetto_exporter = {
    .name = "perfetto",
    .extensions = { ".pftrace", ".perfetto-trace" },
    .start = start,
    TIMELINE_EXPORTER,
};
