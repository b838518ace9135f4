"""The framing of the daemon's stream, written apart from the C code that it checks."""

import contextlib
import socket
import struct
import zlib

from kernel import PATIENCE_S

EPOCH, FRAME, REQUEST, REPLY = 1, 2, 3, 4
RECORD_MAGIC = b"\xf7REC"
HEADER = struct.Struct("<4sIIQI")


def greeting(version=1):
    return b"TOPOTOP\n" + struct.pack("<I", version)


def record_header(kind, length):
    fields = HEADER.pack(RECORD_MAGIC, kind, length, 0, 0)[:-4]
    return fields + struct.pack("<I", zlib.crc32(fields))


@contextlib.contextmanager
def connect(daemon, first_bytes):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE_S)
        client.connect(str(daemon.socket))
        client.sendall(first_bytes)
        yield client


def records(connection):
    """Checks the framing, and yields each record's type and bytes until the peer hangs up."""
    # A hang-up with some of our bytes unread arrives as a reset.
    with connection.makefile("rb") as stream, contextlib.suppress(ConnectionResetError):
        assert stream.read(len(greeting())) == greeting()
        while header := stream.read(HEADER.size):
            magic, kind, length, _, checksum = HEADER.unpack(header)
            assert (magic, checksum) == (RECORD_MAGIC, zlib.crc32(header[:-4]))
            payload = stream.read(length)
            assert len(payload) == length
            yield kind, header + payload


class Repeater:
    """Stands between a daemon and `topotop stat`. The first client's frames are served again to the rest."""

    def __init__(self, rig, upstream):
        self._rig = rig
        self._upstream = upstream
        self._incoming = records(upstream)
        self._opening = greeting() + self._read_through(EPOCH)
        self._answers = []

    def _read_through(self, last_kind):
        data = b""
        for kind, record in self._incoming:
            data += record
            if kind == last_kind:
                return data
        raise AssertionError("the daemon hung up")

    def stat(self, *args):
        return self.serve(lambda path: self._rig.job("--socket", path, *args)).report()

    def serve(self, start):
        """Calls start() with a socket's path, serves the client that it starts, and returns its result."""
        path = self._rig.directory / "repeater.sock"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.settimeout(PATIENCE_S)
            listener.bind(str(path))
            listener.listen()
            job = start(path)
            client, _ = listener.accept()
        path.unlink()

        with client:
            client.settimeout(PATIENCE_S)
            client.sendall(self._opening)
            for turn, (_, request) in enumerate(records(client)):
                if turn == len(self._answers):
                    self._upstream.sendall(request)
                    self._answers.append(self._read_through(REPLY))
                client.sendall(self._answers[turn])
        return job
