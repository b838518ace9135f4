"""topotopd on its socket, with clients that behave and clients that do not."""

import fcntl
import random
import stat
import struct
import termios

import pytest

from harness import assert_close, total
from kernel import wait_until
from wire import EPOCH, FRAME, REPLY, REQUEST, connect, greeting, record_header, records

pytestmark = pytest.mark.usefixtures("root")


def assert_still_serves(rig, daemon):
    assert total(rig.stat("--socket", daemon.socket, "-d", "200ms", "-m", "run_s"), "run_s") > 0


def test_the_socket_is_open_to_all_and_goes_with_the_daemon(rig):
    daemon = rig.daemon()

    assert stat.filemode(daemon.socket.stat().st_mode) == "srw-rw-rw-"
    assert daemon.stop() == 0
    assert not daemon.socket.exists()


def test_the_stream_is_an_epoch_and_then_frames(rig):
    with connect(rig.daemon("--interval", "100ms"), greeting()) as client:
        kinds = (kind for kind, _ in records(client))
        assert [next(kinds) for _ in range(3)] == [EPOCH, FRAME, FRAME]


def test_two_clients_both_get_the_right_answer(rig):
    daemon = rig.daemon("--interval", "200ms")
    load = rig.workload("burn", 0.4)
    watches = [rig.watch("--socket", daemon.socket, "--pid", load.pid, "-m", "run_s") for _ in range(2)]

    truth = load.run()

    for watch in watches:
        assert_close(total(watch.catch_up(), "run_s"), truth.run_s, 0.03, truth.slack_s)
        watch.stop()


@pytest.mark.parametrize("sent", [
    pytest.param(greeting(version=2), id="wrong-version"),
    pytest.param(b"GET / HTTP/1.1\r\n\r\n", id="another-protocol"),
    pytest.param(greeting() + random.Random(1).randbytes(200), id="garbage-record"),
    pytest.param(greeting() + record_header(REQUEST, 16) + bytes(16), id="garbage-payload"),
    pytest.param(greeting() + record_header(REQUEST, 4097), id="just-oversized"),
    pytest.param(greeting() + record_header(REQUEST, 2**32 - 1), id="vastly-oversized"),
])
def test_a_bad_client_gets_a_reply_and_is_dropped(rig, sent):
    daemon = rig.daemon("--interval", "100ms")

    with connect(daemon, sent) as client:
        kinds = []
        for kind, _ in records(client):
            kinds.append(kind)
            assert len(kinds) < 50, "the daemon keeps serving the bad client"

    assert kinds[-1:] == [REPLY]
    assert_still_serves(rig, daemon)


def test_a_client_that_stalls_in_the_greeting_holds_up_nobody(rig):
    daemon = rig.daemon("--interval", "100ms")
    with connect(daemon, greeting()[:5]):
        assert_still_serves(rig, daemon)


def unread_bytes(client):
    return struct.unpack("i", fcntl.ioctl(client, termios.FIONREAD, bytes(4)))[0]


def test_a_client_that_never_reads_holds_up_nobody(rig):
    daemon = rig.daemon("--interval", "10ms")
    watch = rig.watch("--socket", daemon.socket, "-m", "run_s", interval="100ms")

    with connect(daemon, greeting()) as deaf:
        def buffer_is_full():
            before = unread_bytes(deaf)
            watch.catch_up()
            return 0 < before == unread_bytes(deaf)

        wait_until(buffer_is_full, "the socket's buffer to fill")
        assert_still_serves(rig, daemon)
        assert daemon.stop() == 0


def test_a_client_fails_when_its_daemon_dies(rig):
    daemon = rig.daemon("--interval", "200ms")
    watch = rig.watch("--socket", daemon.socket)

    daemon.popen.kill()

    assert watch.wait() == 1
    assert watch.stderr.read_text()
