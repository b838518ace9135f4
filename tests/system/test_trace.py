"""topotop record --trace. The truth is the frames, which the hooks sum apart from the trace."""

import itertools
import os
import re
import signal
from pathlib import Path

import pytest

from exported import BYTES, VARINT, message, read_paje, read_perfetto, varint
from harness import open_to_all, rows, total
from kernel import wait_until
from recorded import described, plain_text, replay, split, succeed, zstd
from test_export import SECOND, export, needs_paje, simulate, thread_slices
from test_fallback import NOBODY
from wire import FRAME, HEADER

pytestmark = pytest.mark.any_load

TRACE = 5
TRACE_FIELDS = {1: ("sequence", VARINT), 2: ("start_ns", VARINT), 3: ("wall_start_ns", VARINT),
                4: ("lost", BYTES), 5: ("names", BYTES), 6: ("threads", BYTES), 7: ("slices", BYTES),
                8: ("wakeups", BYTES)}
CELLS_FIELDS = {1: ("rows", VARINT), 2: ("cells", BYTES)}
NAPS = 100
VERSION_1 = Path(__file__).parents[1] / "data" / "version1-traced.tt"


@pytest.fixture
def path(rig):
    return rig.directory / "traced.tt"


def napper(rig, name="napper"):
    return ("--", rig.program(name), "sleep", NAPS, 0.0002, 0.002)


def counts(rig, path):
    """The slices and wakeups kept, and those lost."""
    metadata = described(rig, path)["metadata"]
    return int(metadata["trace_events"]), int(metadata["trace_lost"])


def slices_in(rig, path, *args):
    return thread_slices(read_perfetto(export(rig, path, "perfetto", *args)))


def seconds(slices):
    return sum(piece.end - piece.start for piece in slices) / SECOND


def test_the_slices_of_a_command_add_up_to_its_frames(root, rig, path):
    done = succeed(rig, "record", "--trace", "-i", "50ms", "-o", path, *napper(rig))
    (report,) = replay(rig, path, "-m", "run_s,switches,preemptions")
    slices = slices_in(rig, path)

    assert f"has {counts(rig, path)[0]} slices and wakeups, and none was lost" in done.stderr
    assert {piece.name for piece in slices} == {"napper"}
    assert seconds(slices) == pytest.approx(total(report, "run_s"), abs=1e-8)
    endings = [piece.details["ending"] for piece in slices]
    skipped = report["health"]["missed_switches"]
    assert 0 <= total(report, "switches") - (len(endings) - endings.count("continued")) <= skipped
    assert endings.count("preempted") == total(report, "preemptions")
    assert endings.count("blocked") >= NAPS - skipped
    assert sum(bool(piece.cause) for piece in slices) >= NAPS / 2 - skipped


@needs_paje
def test_paje_holds_the_same_slices(root, rig, path):
    succeed(rig, "record", "--trace", "-o", path, *napper(rig))

    dumped = read_paje(export(rig, path, "paje"))

    states = [row for row in dumped if row[0] == "State" and row[2] == "threads"]
    assert len(states) >= NAPS / 2
    assert sum(float(state[5]) for state in states) == pytest.approx(
        total(replay(rig, path, "-m", "run_s"), "run_s"), abs=1e-6)


def stored_slices(path):
    """The CPU, start and end of each slice, read by docs/format.md."""
    for kind, _, record in split(path):
        fields = message(zstd(record[HEADER.size:], "-d"), TRACE_FIELDS) if kind == TRACE else {"slices": []}
        for table in (message(data, CELLS_FIELDS) for data in fields["slices"] if data):
            (count,), (data,) = table["rows"], table["cells"]
            cells, at = [], 0
            while at < len(data):
                zigzag, at = varint(data, at)
                cells.append(zigzag >> 1 ^ -(zigzag & 1))
            cpus, _, _, steps, lengths, _ = (cells[i * count:(i + 1) * count] for i in range(6))
            for cpu, start, length in zip(cpus, itertools.accumulate(steps), lengths):
                yield cpu, start, start + length


def test_each_cpus_slices_follow_each_other_and_add_up_to_its_time(root, rig, path, cpu):
    rig.spinner(cpu=cpu)
    succeed(rig, "record", "--trace", "-i", "20ms", "-d", "100ms", "-o", path)
    report = replay(rig, path, "--by", "pu", "-m", "run_s,unattributed_s")

    slices = list(stored_slices(path))

    assert total(report, "run_s", pu=cpu) > 0
    for row in rows(report):
        own = [(start, end) for where, start, end in slices if where == row["key"]["pu"]]
        assert all(before[1] <= after[0] for before, after in zip(own, own[1:]))
        assert sum(end - start for start, end in own) / SECOND == pytest.approx(
            sum(value or 0 for value in row["values"].values()), abs=1e-8)


def test_a_filtered_and_anonymized_trace_holds_no_names(root, rig, path, cgroup, cpu):
    load = rig.workload("sleep", 10**6, 0.0002, 0.002, name="classified", cgroup=cgroup.child("classified"))
    load.release()
    filtered = rig.directory / "filtered.tt"
    succeed(rig, "record", "--trace", "-d", "200ms", "--pid", load.pid, "-o", filtered)
    succeed(rig, "record", "--trace", "--anonymize", "-o", path, *napper(rig, "classified"))

    assert b"classified" in plain_text(filtered) and b"classified" not in plain_text(path)
    assert cgroup.path.encode() not in plain_text(path) and b"topotopd" not in plain_text(path)
    assert all(re.fullmatch(r"command-\d+", piece.name) for piece in slices_in(rig, path))
    assert counts(rig, path)[0] >= NAPS
    slices = slices_in(rig, filtered)
    assert {piece.name for piece in slices} - {"(unattributed)"} == {"classified", "(not recorded)"}
    assert not any(piece.cause for piece in slices if piece.name == "(not recorded)")


def switches_of(pid):
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())))


def test_what_a_full_ring_and_the_limit_lose_is_counted(root, rig, path, cpu):
    load = rig.workload("ping-pong", 600, cpu=cpu)
    recorder = rig.start("topotop", "record", "--trace-size", "20K", "-i", "50ms", "-o", path)
    wait_until(lambda: path.exists() and any(kind == FRAME for kind, _, _ in split(path)), "an interval")
    daemon = int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())

    os.kill(daemon, signal.SIGSTOP)
    try:
        load.release()
        # Its partner switches as often, and the largest ring holds 116,508 events.
        wait_until(lambda: switches_of(load.pid) > 60000, "the ring to overflow")
        load.freeze()
    finally:
        os.kill(daemon, signal.SIGCONT)
    assert recorder.stop() == 0

    told = {cause: int(number) for number, cause
            in re.findall(r"(\d+) more were lost (\w+)", recorder.stderr.read_text())}
    kept, lost = counts(rig, path)
    assert told["in"] > 0 and told["to"] > 0 and sum(told.values()) == lost
    assert kept > 0 and kept + lost >= total(replay(rig, path, "-m", "switches"), "switches") >= 120000
    done = succeed(rig, "export", path, "-o", rig.directory / "out.pftrace")
    assert f"lacks {lost} slices and wakeups" in done.stderr


def test_the_limit_keeps_the_start_of_the_trace(rig, path):
    original = simulate(rig, "--trace", "-i", "200ms", length="600ms")
    whole = rig.directory / "whole.tt"
    succeed(rig, "record", "--replay", original, "-o", whole)
    sizes = [len(record) for kind, _, record in split(whole) if kind == TRACE]
    limit = sizes[0] + sizes[1] // 2

    succeed(rig, "record", "--replay", original, "--trace-size", limit, "-o", path)

    assert sizes[0] < sum([len(record) for kind, _, record in split(path) if kind == TRACE][:2]) <= limit
    assert sum(counts(rig, path)) == counts(rig, whole)[0]
    kept, everything = (sorted(piece.end for piece in slices_in(rig, file)) for file in (path, whole))
    assert kept == everything[:len(kept)] and kept != everything
    assert replay(rig, path, "--by", "thread") == replay(rig, whole, "--by", "thread")


def test_a_coarser_copy_keeps_each_slice_with_its_interval(rig, path):
    original = simulate(rig, "--trace", "-i", "100ms", length="600ms")
    succeed(rig, "record", "--trace", "--replay", original, "-i", "200ms", "-o", path)
    span = ("--since", "+200ms", "--until", "+400ms")

    assert [kind for kind, _, _ in split(path) if kind in (TRACE, FRAME)] == [TRACE, TRACE, FRAME] * 3
    assert seconds(slices_in(rig, path, *span)) == pytest.approx(
        total(replay(rig, path, *span, "-m", "run_s"), "run_s"))


def test_a_trace_of_version_1_opens_whole(rig):
    truth = replay(rig, VERSION_1, "--unit", "api", "-m", "run_s,wait_s,switches")

    slices = slices_in(rig, VERSION_1, "--unit", "api")

    assert len(slices) == total(truth, "switches") > 0
    assert seconds(slices) == pytest.approx(total(truth, "run_s"))
    assert sum(piece.start - piece.cause.start for piece in slices) / SECOND == pytest.approx(
        total(truth, "wait_s"))
    assert {(piece.name, piece.cause.details["waker"]) for piece in slices} == {("api", "xz")}


def test_a_damaged_trace_does_not_pass_for_idle_time(rig, path):
    data = bytearray(VERSION_1.read_bytes())
    data[next(offset for kind, offset, _ in split(VERSION_1) if kind == TRACE) + 40] ^= 0xff
    path.write_bytes(data)
    copy = rig.directory / "copy.tt"

    assert "none was lost" not in succeed(rig, "record", "--replay", path, "-o", copy).stderr
    assert described(rig, copy)["metadata"]["incomplete"] == "damaged"
    for file in path, copy:
        assert b"need not be idle time" in export(rig, file, "paje").read_bytes()
    assert b"need not be idle time" not in export(rig, VERSION_1, "paje").read_bytes()


def test_a_copy_cannot_add_a_trace(rig, path):
    path.write_text("precious")
    done = rig.run("topotop", "record", "--trace", "--replay", simulate(rig), "--force", "-o", path)

    assert done.returncode == 2 and "was recorded without --trace" in done.stderr
    assert path.read_text() == "precious"


@pytest.mark.parametrize("size", ["0", "-1M", "lots", "1X"])
def test_a_wrong_size_is_refused(rig, path, size):
    done = rig.run("topotop", "record", "--trace-size", size, "-o", path)
    assert done.returncode == 2 and "is not a size" in done.stderr


def test_without_privileges_nothing_is_recorded_or_run(rig, path):
    open_to_all(rig)
    rig.prefix = NOBODY if os.geteuid() == 0 else []
    done = rig.run("topotop", "record", "--trace", "-o", path, "--", "echo", "ran")

    assert (done.returncode, done.stdout) == (1, "")
    assert re.search("cannot trace: .*(sudo|CAP_BPF)", done.stderr) and not path.exists()


def test_a_running_daemon_is_passed_over(root, rig, path):
    daemon = rig.daemon("--collector", "proc")
    done = succeed(rig, "record", "--trace", "--socket", daemon.socket, "-d", "20ms", "-o", path)

    assert "does not trace; starting a private one" in done.stderr
    assert counts(rig, path)[0] > 0
