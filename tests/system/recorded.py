"""Reads and builds recordings by docs/format.md, apart from the C code."""

import json
import subprocess
import zlib

from wire import HEADER, RECORD_MAGIC, greeting, record_header

METADATA = 6


def split(path):
    """The type, offset and bytes of each whole record."""
    data = path.read_bytes()
    offset = len(greeting())
    found = []
    while offset + HEADER.size <= len(data):
        magic, kind, length, _, checksum = HEADER.unpack_from(data, offset)
        assert (magic, checksum) == (RECORD_MAGIC, zlib.crc32(data[offset:offset + HEADER.size - 4]))
        end = offset + HEADER.size + length
        if end <= len(data):
            found.append((kind, offset, data[offset:end]))
        offset = end
    return found


def zstd(data, *options):
    return subprocess.run(["zstd", "-qc", *options], input=data, capture_output=True, check=True).stdout


def plain_text(path):
    """All payloads, decompressed."""
    return zstd(b"".join(record[HEADER.size:] for _, _, record in split(path)), "-d")


def make_record(kind, message):
    payload = zstd(message, f"--stream-size={len(message)}")
    return record_header(kind, len(payload)) + payload


def succeed(rig, *args):
    done = rig.run("topotop", *args)
    assert done.returncode == 0, done.stderr
    return done


def replay(rig, path, *args):
    """The reports of `stat --replay`."""
    done = succeed(rig, "stat", "--format", "json", "--replay", path, *args)
    return [json.loads(line) for line in done.stdout.splitlines()]


def described(rig, path):
    (run,) = json.loads(succeed(rig, "runs", path, "--format", "json").stdout)["runs"]
    return run
