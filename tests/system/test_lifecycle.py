"""topotopd as a service manager sees it: readiness, the watchdog, a passed socket, and reloads."""

import contextlib
import signal
import socket
import subprocess

import pytest

from harness import rows, total
from kernel import PATIENCE_S, wait_until
from peers import frame_of, payload
from wire import EPOCH, FRAME, connect, greeting, records

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.any_load]


class Manager:
    """The receiving end of sd_notify(3)."""

    def __init__(self, inbox):
        self.inbox = inbox

    def expect(self, key):
        while True:
            message = dict(line.split("=", 1) for line in self.inbox.recv(8192).decode().split("\n"))
            if key in message:
                return message

    def reload(self, daemon):
        """Returns the status afterwards."""
        daemon.popen.send_signal(signal.SIGHUP)
        assert int(self.expect("RELOADING")["MONOTONIC_USEC"]) > 0
        return self.expect("READY")["STATUS"]


@pytest.fixture
def manager(rig, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(str(rig.directory / "notify"))
        inbox.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", inbox.getsockname())
        yield Manager(inbox)


@pytest.fixture
def config(rig):
    path = rig.directory / "service.conf"
    path.write_text("[collect]\ninterval = 100ms\n")
    return path


def test_the_watchdog_is_fed_between_frames_that_are_far_apart(rig, manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "150000")
    daemon = rig.daemon("--interval", "1min")

    assert manager.expect("READY")["STATUS"].startswith("Collecting every 60s (bpf)")
    for _ in range(3):
        assert manager.expect("WATCHDOG") == {"WATCHDOG": "1"}
    daemon.popen.terminate()
    assert manager.expect("STOPPING") and daemon.wait() == 0


def test_a_private_daemon_tells_the_manager_nothing(rig, manager):
    rig.stat("-d", "50ms")

    manager.inbox.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.inbox.recv(1)


def test_a_passed_socket_is_served_and_left_in_place(rig):
    path = rig.directory / "passed.sock"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        early = rig.job("--socket", path, "-d", "100ms", "-m", "run_s")
        daemon = subprocess.Popen(["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh",
                                   rig.bin_dir / "topotopd", "--socket", rig.directory / "unused.sock"],
                                  stdin=listener)
    try:
        assert total(early.report(), "run_s") > 0
    finally:
        daemon.terminate()
    assert daemon.wait(PATIENCE_S) == 0
    assert path.exists() and not (rig.directory / "unused.sock").exists()


def test_reloads_apply_under_clients_that_stay_connected(rig, manager, config):
    (rig.directory / "answer").write_text("42\n")
    daemon = rig.daemon("--config", config)
    watch = rig.watch("--socket", daemon.socket, "-m", "run_s")
    recorder = rig.start("topotop", "record", "--socket", daemon.socket, "-o", rig.directory / "across.tt")
    wait_until((rig.directory / "across.tt").exists, "the recording to start")

    with connect(daemon, greeting()) as client:
        stream = records(client)
        next(stream)
        config.write_text("[collect]\ninterval = 50ms\n"
                          f"[source answer]\ntype = file\npath = {rig.directory}/answer\n")
        assert manager.reload(daemon).startswith("Collecting every 0.05s")
        report = rig.stat("--socket", daemon.socket, "-d", "200ms", "-m", "answer")
        assert total(report, "answer") == pytest.approx(42)
        config.write_text("[collect]\ninterval = 50ms\nevents = small=minor-faults\n"
                          "[history]\nenabled = no\n")
        assert "failed" not in manager.reload(daemon)

        frames = []
        with contextlib.closing(stream):
            for kind, record in stream:
                frames += [frame_of(record)] if kind == FRAME else []
                if kind == EPOCH and b"small" in payload(record):
                    frames.append(frame_of(next(record for kind, record in stream if kind == FRAME)))
                    break

    for before, after in zip(frames, frames[1:]):
        assert after["sequence"][0] == before["sequence"][0] + 1 and after["start_ns"] >= before["end_ns"]
    touch = rig.stat("--socket", daemon.socket, "-m", "small", "--", rig.bin_dir / "workload", "touch", 3000)
    assert total(touch, "small") >= 3000
    past = rig.run("topotop", "stat", "--socket", daemon.socket, "--since", "-1min")
    assert "keeps no history" in past.stderr
    assert sum(report["health"]["dropped_frames"] for report in watch.catch_up()) == 0
    assert recorder.stop() == 0, recorder.stderr.read_text()
    assert total(rig.stat("--replay", rig.directory / "across.tt", "-m", "run_s"), "run_s") > 0


def test_a_bad_file_keeps_the_old_configuration_and_says_why(rig, manager, config):
    daemon = rig.daemon("--config", config)
    watch = rig.watch("--socket", daemon.socket, "-m", "run_s")

    for text, cause in [("[collect]\nintervall = 1s\n", f"{config}:2"),
                        ("[monitor m]\nvalue = nonsense\n", "nonsense"),
                        ("[collect]\nevents = no-such-event\n", "no-such-event"),
                        ("[access]\ngroup = no-such-group\n", "no-such-group")]:
        config.write_text(text)
        status = manager.reload(daemon)
        assert status.startswith("Collecting every 0.1s (bpf); reload failed") and cause in status
        wait_until(lambda: cause in daemon.stderr.read_text(), "the log's line")
    assert rows(watch.catch_up())

    config.write_text("[collect]\ninterval = 200ms\n")
    assert "failed" not in manager.reload(daemon)


def test_a_port_that_is_taken_brings_the_old_sinks_back(rig, manager, config):
    daemon = rig.daemon("--config", config)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        config.write_text("[history]\nenabled = no\n"
                          f"[prometheus]\nlisten = 127.0.0.1:{taken.getsockname()[1]}\n")
        assert manager.reload(daemon).startswith("Collecting every 0.1s (bpf); reload failed")

    since = ["stat", "--socket", daemon.socket, "--since", "-1min"]
    wait_until(lambda: rig.run("topotop", *since).returncode == 0, "the history to answer")


def test_a_command_stays_measured_unless_the_hooks_are_replaced(rig, manager, config):
    daemon = rig.daemon("--config", config)

    def start_job(name):
        script = (f"cd {rig.directory}; touch {name}; until [ -e go-{name} ]; do sleep 0.05; done; "
                  f"{rig.bin_dir}/workload touch 30000")
        job = rig.job("--socket", daemon.socket, "--by", "command", "-m", "page-faults",
                      "--", "sh", "-c", script)
        wait_until((rig.directory / name).exists, "the command to start")
        return job

    kept = start_job("kept")
    config.write_text("[collect]\ninterval = 200ms\ndepth = 1\n[monitor twice]\nvalue = 2 * run_s\n")
    manager.reload(daemon)
    (rig.directory / "go-kept").touch()
    assert total(kept.report(), "page-faults", command="workload") >= 30000

    lost = start_job("lost")
    config.write_text("[collect]\nevents = minor-faults\n")
    manager.reload(daemon)
    (rig.directory / "go-lost").touch()
    lost.wait()
    assert "lost track of the command" in lost.stderr.read_text()
