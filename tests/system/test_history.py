"""The daemon's history, read with --since and --until."""

import contextlib
import json
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import assert_close, keys, total
from kernel import wait_until
from peers import connect_as
from recorded import make_record, replay, succeed
from wire import FRAME, RECORD_MAGIC, REPLY, REQUEST, connect, greeting, records

pytestmark = pytest.mark.any_load

# Simulated: 20 s of 4 CPUs, whose full detail is gone; a minute's pause; 4 s of 2 CPUs.
VERSION_1 = Path(__file__).parents[1] / "data" / "history-version1"
START = 1704067200
RUN_S = (63.468225146, 7.812285235)  # what the simulator ran in each part
ALL = ("--since", "+0s")
ASK_FOR_ALL = greeting() + make_record(REQUEST, b"\x08\x03")


@pytest.fixture(autouse=True)
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def state(rig):
    return rig.directory / "state"


def start(rig, state, *args, interval="50ms"):
    return rig.daemon("--state-dir", state, "-i", interval, *args)


def ask(rig, daemon, *args):
    return rig.run("topotop", "stat", "--format", "json", "--socket", daemon.socket, *args)


def reports(rig, daemon, *args):
    done = ask(rig, daemon, *args)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def catch_up(rig, daemon):
    """Waits until the history has all that has happened so far."""
    now = time.time()
    wait_until(lambda: ask(rig, daemon, "--since", f"@{now + 0.05:.3f}").returncode == 0, "the history")


def warnings(daemon):
    return [line for line in daemon.stderr.read_text().splitlines() if "history:" in line]


def count(stream, kind):
    """Of the records in bytes that may end within one."""
    return stream.count(RECORD_MAGIC + bytes([kind]))


def spans(found):
    return [(report["start"] - START, report["seconds"]) for report in found]


@pytest.fixture
def kept(rig, state):
    """Serves the store of version 1. Its first frame, which would age that, does not come during a test."""
    shutil.copytree(VERSION_1, state / "history")
    return start(rig, state, "--collector", "proc", interval="1min")


def test_a_store_of_version_1_is_read_across_its_reboot(rig, kept):
    done = ask(rig, kept, *ALL, "--until", "+84s", "--by", "pu", "-m", "run_s")
    assert "in steps of 1s to 10s" in done.stderr
    assert "gap of 1min, from 2024-01-01 00:00:20 to 2024-01-01 00:01:20" in done.stderr
    assert "the CPUs changed, last at 2024-01-01 00:01:20" in done.stderr
    report = json.loads(done.stdout)
    assert report["seconds"] == 24
    assert len(keys(report, "pu")) == 4
    assert total(report, "run_s") == pytest.approx(sum(RUN_S), rel=1e-9)


@pytest.mark.parametrize("options, expected", [
    (("--since", "2024-01-01", "-i", "10s"), [(0, 10), (10, 10), (80, 4)]),
    (("--since", "2024-01-01 00:01:21", "-d", "2s", "-i", "1s"), [(81, 1), (82, 1)]),
    (("--until", "2024-01-01 00:00:20", "-d", "10s"), [(10, 10)]),
    (("--since", "+11s", "-d", "1s"), [(10, 10)]),
])
def test_spans(rig, kept, options, expected):
    assert spans(reports(rig, kept, *options)) == expected


@pytest.mark.parametrize("options, message", [
    (("--since", "+30s", "-d", "10s"), "nothing in that span; it reaches from 2024-01-01 00:00:00"),
    (("--since", "-1min", "--until", "-2min"), "not later than"),
    (("--since", "+0s", "--", "true"), "does not go with --since"),
])
def test_mistakes(rig, kept, options, message):
    done = ask(rig, kept, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_record_copies_each_step(rig, kept):
    path = rig.directory / "incident.tt"
    succeed(rig, "record", "--socket", kept.socket, *ALL, "-o", path)
    copied = replay(rig, path, "-i", "1s", "-m", "run_s")
    assert spans(copied) == [(0, 10), (10, 10), (80, 1), (81, 1), (82, 1), (83, 1)]
    assert total(copied, "run_s") == pytest.approx(sum(RUN_S), rel=1e-9)
    traced = rig.run("topotop", "record", "--socket", kept.socket, *ALL, "--trace", "-o", f"{path}2")
    assert traced.returncode == 2 and "keeps no traces" in traced.stderr


def test_the_dashboard_shows_a_gap(kept, terminal):
    terminal.launch("--socket", kept.socket, *ALL)
    terminal.wait_for("2024-01-01 00:00:")
    terminal.press("]", "]", "]")
    terminal.wait_for("Nothing was measured at this time")


def test_without_a_daemon_or_a_history_the_remedy_is_named(rig, state):
    assert "none listens at" in rig.run("topotop", "stat", *ALL).stderr
    config = rig.directory / "off.conf"
    config.write_text("[history]\nenabled = No\n")
    daemon = start(rig, state, "--collector", "proc", "--config", config)
    assert "enabled = yes" in ask(rig, daemon, *ALL).stderr
    assert not state.exists()


@pytest.mark.parametrize("line", ["max_size = 10K", "max_size = much", "max_age = 5s", "enabled = perhaps"])
def test_bad_settings_are_refused(rig, line):
    config = rig.directory / "bad.conf"
    config.write_text(f"[history]\n{line}\n")
    done = rig.run("topotopd", "--check", "--config", config)
    assert done.returncode != 0 and f"bad.conf:2: {line.split()[0]} takes" in done.stderr


def test_a_kill_leaves_the_history_and_a_gap(root, rig, state):
    daemon = start(rig, state, "-e", "page-faults")
    catch_up(rig, daemon)
    truth = rig.workload("spin", 0.2, name="before-kill").run()
    catch_up(rig, daemon)
    daemon.popen.send_signal(signal.SIGKILL)
    daemon.wait()

    daemon = start(rig, state, "-e", "minor-faults", "-e", "major-faults")
    catch_up(rig, daemon)
    done = ask(rig, daemon, "--since", "-10min", "--by", "command", "-m", "run_s")
    assert done.stderr.count("history has a gap") == 1, done.stderr
    assert "CPUs changed" not in done.stderr
    run_s = total(json.loads(done.stdout), "run_s", command="before-kill")
    assert_close(run_s, truth.run_s, 0.05, 0.02 + truth.steal_s)
    assert not warnings(daemon)


def test_a_reload_makes_no_gap(rig, state):
    daemon = start(rig, state, "--collector", "proc")
    catch_up(rig, daemon)
    daemon.popen.send_signal(signal.SIGHUP)
    wait_until(lambda: len(list(state.glob("history/full-*"))) > 1, "a new file")
    catch_up(rig, daemon)
    assert "gap" not in ask(rig, daemon, *ALL).stderr
    assert not warnings(daemon)


def test_a_damaged_store_is_set_aside(rig, state):
    shutil.copytree(VERSION_1, state / "history")
    spoilt = list((state / "history").iterdir())
    for path in spoilt:
        path.write_bytes(b"rubbish" * 100)
    daemon = start(rig, state, "--collector", "proc")
    catch_up(rig, daemon)
    (warning,) = warnings(daemon)
    assert f"{len(spoilt)} damaged files are set aside" in warning
    aside = (state / "history").glob("*.damaged-*")
    assert [path.read_bytes() for path in aside] == [b"rubbish" * 100] * len(spoilt)


def test_the_zeros_that_a_power_loss_leaves_cost_only_their_frames(rig, state):
    shutil.copytree(VERSION_1, state / "history")
    for path in state.glob(f"history/*-0{START + 80}*"):
        data = path.read_bytes()
        frames = [found.start() for found in re.finditer(RECORD_MAGIC + bytes([FRAME]), data)]
        path.write_bytes(data[:frames[2] + 30].ljust(len(data), b"\0") if len(frames) > 2 else b"")
    daemon = start(rig, state, "--collector", "proc", interval="1min")

    assert spans(reports(rig, daemon, *ALL, "-i", "10s")) == [(0, 10), (10, 10), (80, 2)]
    assert not warnings(daemon)


def test_a_second_daemon_leaves_the_store_alone(rig, state):
    first = start(rig, state, "--collector", "proc")
    catch_up(rig, first)
    second = start(rig, state, "--collector", "proc")
    assert "its own --state-dir" in ask(rig, second, *ALL).stderr
    assert reports(rig, second, "-d", "100ms")
    assert len(warnings(second)) == 1


@pytest.fixture
def small_disk(root, rig, state):
    state.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", state]).returncode != 0:
        pytest.skip("cannot mount a tmpfs")
    yield state
    subprocess.run(["umount", "--lazy", state], check=True)


def test_history_does_not_fill_a_small_disk(rig, small_disk):
    (small_disk / "other").write_bytes(bytes(1700 << 10))
    daemon = start(rig, small_disk, interval="10ms")
    wait_until(lambda: warnings(daemon), "the warning")
    for _ in range(3):
        catch_up(rig, daemon)
        assert shutil.disk_usage(small_disk).free > 128 << 10
    assert reports(rig, daemon, "-d", "100ms")
    (warning,) = warnings(daemon)
    assert "full or nearly so" in warning


def test_a_disk_that_others_fill_costs_only_a_gap(rig, small_disk):
    daemon = start(rig, small_disk)
    catch_up(rig, daemon)
    with pytest.raises(OSError):
        (small_disk / "other").write_bytes(bytes(3 << 20))
    wait_until(lambda: warnings(daemon), "the warning")
    assert reports(rig, daemon, "-d", "300ms")
    (small_disk / "other").unlink()
    catch_up(rig, daemon)
    assert "history has a gap" in ask(rig, daemon, *ALL).stderr
    assert len(warnings(daemon)) == 1


@pytest.fixture
def long_past(rig, state):
    """A configuration that keeps a simulated past, of more frames than a socket's buffer holds."""
    (state / "history").mkdir(parents=True)
    segment = state / "history" / f"10min-{3600 * 10**9:020}.topotop"
    rig.run("topotop-simulate", "--topology", "core:4 pu:2", "-d", "5min", "-o", segment).check_returncode()
    config = rig.directory / "old.conf"
    config.write_text("[history]\nmax_age = 30000d\n")
    return config


def test_a_reload_ends_only_the_transfers_of_those_who_lost_access(root, rig, state, long_past):
    rig.directory.chmod(0o755)
    limits = long_past.read_text()
    long_past.write_text(f"{limits}[access]\ngroup = 61900\n")
    daemon = start(rig, state, "--collector", "proc", "--config", long_past)

    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect_as(daemon, uid, gid, first_bytes=ASK_FOR_ALL))
                   for uid, gid in ((0, 0), (61001, 61900))]
        wait_until(lambda: all(count(client.recv(1 << 20, socket.MSG_PEEK), REPLY) for client in clients),
                   "the transfers to start")
        long_past.write_text(f"{limits}[access]\ngroup = 61901\n")
        daemon.popen.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded the configuration" in daemon.stderr.read_text(), "the reload")

        of_root, of_member = (stack.enter_context(client.makefile("rb")).read() for client in clients)
    assert count(of_root, FRAME) >= 300 and count(of_root, REPLY) == 2
    assert count(of_member, FRAME) < 300 and count(of_member, REPLY) == 1


def test_readers_that_never_read_stall_nobody(rig, state, long_past):
    daemon = start(rig, state, "--collector", "proc", "--config", long_past)

    with contextlib.ExitStack() as stack:
        stalled = []
        while "as many clients as it takes" not in ask(rig, daemon, *ALL, "-d", "1s").stderr:
            assert len(stalled) < 32
            stalled += [stack.enter_context(connect(daemon, ASK_FOR_ALL)) for _ in range(4)]
        (live,) = reports(rig, daemon, "-d", "200ms")
        assert live["health"]["dropped_frames"] == 0
        kinds = [kind for kind, _ in records(stalled[0])]
        assert kinds.count(FRAME) >= 300 and kinds.count(REPLY) == 2
        assert daemon.stop() == 0
