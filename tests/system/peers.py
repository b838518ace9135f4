"""Connections made as other users, and the daemon's records decoded apart from the C code."""

import contextlib
import ctypes
import os
import socket

from exported import BYTES, VARINT, message, varint
from kernel import PATIENCE_S
from wire import HEADER, REQUEST, greeting, record_header

CUT, TAG, HISTORY = 1, 2, 3

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_getFrameContentSize.restype = ctypes.c_ulonglong
ZSTD.ZSTD_compress.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_size_t


def _schema(numbers, blocks=""):
    return {number: (name, VARINT if number <= len(numbers.split()) else BYTES)
            for number, name in enumerate(numbers.split() + blocks.split(), 1)}


FRAME_FIELDS = {**_schema("epoch sequence start_ns end_ns wall_start_ns covered_ns",
                          "health names threads cpus work counts waits blame moves readings pages instances"),
                21: ("samples", BYTES), 25: ("wakes", BYTES)}
REPLY_FIELDS = {**_schema("kind job wrong_usage error from_ns until_ns kept_start kept_end"),
                4: ("error", BYTES)}
TABLES = {
    "threads": "kind serial tid pid process_start_ns uid job outer_job name command "
               "seen_ns affinity_ns affinity rank host region",
    "cpus": "cpu start_ns end_ns covered_ns flags",
    "work": "cpu thread cgroup run_ns wait_ns wait_max_ns waits switches "
            "preemptions migrations flags unscaled sleep_ns instances",
    "waits": "cpu thread cgroup bucket count",
    "blame": "cpu thread cgroup culprit culprit_cgroup wait_ns flags",
    "moves": "cpu thread cgroup from_cpu count",
    "wakes": "cpu thread cgroup waker waker_cgroup from_cpu count",
    "pages": "cpu thread cgroup node run_ns remote_ns",
    "counts": "value missed_ns",
}


def as_user(uid, *groups):
    """A prefix for commands. No account need exist."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}",
            f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"]


@contextlib.contextmanager
def connect_as(daemon, uid, gid=None, groups=(), first_bytes=greeting()):
    """The kernel notes the effective ids at the moment of connecting."""
    own_gid, own_groups = os.getegid(), os.getgroups()
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE_S)
        try:
            os.setgroups(groups)
            os.setegid(uid if gid is None else gid)
            os.seteuid(uid)
            client.connect(str(daemon.socket))
        finally:
            os.seteuid(0)
            os.setegid(own_gid)
            os.setgroups(own_groups)
        # A refusal may come first.
        with contextlib.suppress(BrokenPipeError):
            client.sendall(first_bytes)
        yield client


def request(*fields):
    """A request with the values of its fields from the first on."""
    plain = bytearray()
    for number, value in enumerate(fields, 1):
        plain.append(number << 3)
        while value >= 0x80:
            plain.append(value & 0x7f | 0x80)
            value >>= 7
        plain.append(value)
    packed = ctypes.create_string_buffer(256)
    size = ZSTD.ZSTD_compress(packed, ctypes.c_size_t(len(packed)), bytes(plain),
                              ctypes.c_size_t(len(plain)), 1)
    return record_header(REQUEST, size) + packed.raw[:size]


def payload(record):
    packed = record[HEADER.size:]
    size = ZSTD.ZSTD_getFrameContentSize(packed, ctypes.c_size_t(len(packed)))
    plain = ctypes.create_string_buffer(size)
    assert ZSTD.ZSTD_decompress(plain, ctypes.c_size_t(size), packed, ctypes.c_size_t(len(packed))) == size
    return plain.raw


def numbers(packed):
    values, at = [], 0
    while at < len(packed):
        value, at = varint(packed, at)
        values.append(value)
    return values


def table(name, data):
    """Its rows as dictionaries. A column that is left out is all zeros."""
    fields = message(data, _schema("", TABLES[name]))
    columns = {column: numbers(b"".join(fields[column])) for column in TABLES[name].split()}
    return [{column: values[i] if values else 0 for column, values in columns.items()}
            for i in range(max(map(len, columns.values())))]


def frame_of(record):
    return message(payload(record), FRAME_FIELDS)


def error_of(record):
    return b"".join(message(payload(record), REPLY_FIELDS)["error"]).decode()
