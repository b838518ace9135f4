"""Readers of exported files, written from the formats' documentation and apart from our C code."""

import collections
import dataclasses
import re
import struct
import subprocess
from xml.etree import ElementTree

VARINT, FIXED64, BYTES = 0, 1, 2
SLICE_BEGIN, SLICE_END, INSTANT, COUNTER = 1, 2, 3, 4

# Perfetto's numbers and wire types: protos/perfetto/trace/trace_packet.proto and track_event/*.proto.
TRACE = {1: ("packet", BYTES)}
PACKET = {8: ("timestamp", VARINT), 10: ("trusted_packet_sequence_id", VARINT), 11: ("track_event", BYTES),
          60: ("track_descriptor", BYTES)}
DESCRIPTOR = {1: ("uuid", VARINT), 2: ("name", BYTES), 5: ("parent_uuid", VARINT), 8: ("counter", BYTES),
              11: ("child_ordering", VARINT), 12: ("sibling_order_rank", VARINT)}
COUNTER_DESCRIPTOR = {6: ("unit_name", BYTES)}
EVENT = {4: ("debug_annotations", BYTES), 9: ("type", VARINT), 11: ("track_uuid", VARINT),
         23: ("name", BYTES), 44: ("double_counter_value", FIXED64), 47: ("flow_ids", FIXED64),
         48: ("terminating_flow_ids", FIXED64)}
ANNOTATION = {3: ("uint_value", VARINT), 6: ("string_value", BYTES), 10: ("name", BYTES)}


def varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def message(data, schema):
    """Each field's values. A field that the schema lacks is an error."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        name, wire_type = schema[key >> 3]
        assert key & 7 == wire_type
        value, at = (8, at) if wire_type == FIXED64 else varint(data, at)
        if wire_type != VARINT:
            assert at + value <= len(data)
            value, at = data[at:at + value], at + value
        fields[name].append(value)
    return fields


@dataclasses.dataclass
class Event:
    name: str
    start: int
    end: int
    details: dict
    flow: bytes
    cause: "Event" = None


@dataclasses.dataclass
class Track:
    path: tuple
    is_counter: bool
    rank: int
    values: list = dataclasses.field(default_factory=list)
    slices: list = dataclasses.field(default_factory=list)
    instants: list = dataclasses.field(default_factory=list)

    def value_at(self, time_ns):
        return [value for since, value in self.values if since <= time_ns][-1]


def annotations(event):
    notes = (message(data, ANNOTATION) for data in event["debug_annotations"])
    return {note["name"][0].decode(): (note["uint_value"] or [note["string_value"][0].decode()])[0]
            for note in notes}


def add_track(tracks, descriptor):
    (uuid,), (name,) = descriptor["uuid"], descriptor["name"]
    assert uuid != 0 and uuid not in tracks
    parents = [tracks[parent] for parent in descriptor["parent_uuid"]]
    assert not any(parent.is_counter for parent in parents)
    for counter in descriptor["counter"]:
        message(counter, COUNTER_DESCRIPTOR)
    tracks[uuid] = Track((*(parents[0].path if parents else ()), name.decode()), bool(descriptor["counter"]),
                         descriptor["sibling_order_rank"][0])


def add_event(track, time, event, flows):
    (kind,) = event["type"]
    assert (kind == COUNTER) == track.is_counter
    if kind == COUNTER:
        track.values.append((time, *struct.unpack("<d", *event["double_counter_value"])))
    elif kind == SLICE_END:
        assert track.slices[-1].end is None
        track.slices[-1].end = time
    else:
        added = Event(event["name"][0].decode(), time, None, annotations(event), event["flow_ids"])
        is_free = not track.slices or track.slices[-1].end is not None
        assert kind == INSTANT or (kind == SLICE_BEGIN and is_free)
        (track.instants if kind == INSTANT else track.slices).append(added)
        for flow in event["flow_ids"]:
            assert flows.setdefault(flow, added) is added
        for flow in event["terminating_flow_ids"]:
            added.cause = flows.pop(flow)


def read_perfetto(path):
    """Checks the rules of perfetto.dev/docs/reference/synthetic-track-event, and returns the tracks."""
    tracks, flows, now = {}, {}, 0
    for data in message(path.read_bytes(), TRACE)["packet"]:
        packet = message(data, PACKET)
        assert packet["trusted_packet_sequence_id"][0] != 0
        assert len(packet["track_descriptor"] + packet["track_event"]) == 1
        for descriptor in packet["track_descriptor"]:
            add_track(tracks, message(descriptor, DESCRIPTOR))
        for event in (message(data, EVENT) for data in packet["track_event"]):
            assert packet["timestamp"][0] >= now
            (now,) = packet["timestamp"]
            add_event(tracks[event["track_uuid"][0]], now, event, flows)
    assert all(piece.end is not None for track in tracks.values() for piece in track.slices)
    assert len({track.path for track in tracks.values()}) == len(tracks)
    return list(tracks.values())


def read_paje(path):
    """The rows of pj_dump, split at its commas."""
    result = subprocess.run(["pj_dump", "--user-defined", "--float-precision=9", path],
                            capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split(", ") for line in result.stdout.splitlines()]


class Picture:
    def __init__(self, path):
        self.elements = [(element.tag.split("}")[1], element) for element in ElementTree.parse(path).iter()]
        assert {tag for tag, _ in self.elements} <= {
            "svg", "title", "style", "pattern", "path", "g", "rect", "text"}
        self.texts = [element.text or "" for tag, element in self.elements if tag == "text"]
        self.rectangles = [element for tag, element in self.elements if tag == "rect"]
        # By the object's name: its value as shown, and its rectangle.
        self.boxes = {re.sub(r" \(.*", "", name): (value, box) for box in self.rectangles for tip in box
                      for name, value in [tip.text.split(": ")]}
