"""--replay, on simulated recordings and on one kept from version 1 of the format."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import keys, total
from recorded import METADATA, described, make_record, replay, split, succeed
from wire import EPOCH, FRAME, greeting

pytestmark = pytest.mark.any_load

VERSION_1 = Path(__file__).parents[1] / "data" / "version1.tt"
START = 1704067200  # 2024-01-01 00:00:00 UTC, where every simulation starts


@pytest.fixture
def minute(rig):
    path = rig.directory / "minute.tt"
    done = rig.run("topotop-simulate", "--topology", "core:4 pu:2", "-d", "60s", "-o", path)
    assert done.returncode == 0, done.stderr
    return path


def spans(reports):
    return [(report["start"] - START, report["seconds"]) for report in reports]


def test_a_file_of_version_1_opens_whole(rig):
    metrics = "run_s,idle_s,wait_s,switches,cycles,double_run"
    reports = replay(rig, VERSION_1, "-i", "1s", "--by", "pu", "-m", metrics)
    assert spans(reports) == [(0, 1), (1, 1), (2, 1)]
    assert reports[2]["rows"][0]["values"] == pytest.approx(
        {"run_s": 0.97074471, "idle_s": 0.02925529, "wait_s": 0.003098246, "switches": 102,
         "cycles": 3106383072, "double_run": 1.94148942}, rel=1e-12)
    blame = replay(rig, VERSION_1, "--unit", "api", "--by", "culprit-cgroup")
    assert total(blame, "wait_s", culprit_cgroup="/batch.slice/compress.service") == 2.118136781
    run = described(rig, VERSION_1)
    assert (run["status"], run["tags"], run["metadata"]["cpus"]) == ("complete", {"size": "64"}, "2")


@pytest.mark.parametrize("options, expected", [
    ((), [(0, 60)]),
    (("-d", "5"), [(0, 5)]),
    (("-d", "1h"), [(0, 60)]),
    (("-d", "10ms"), [(0, 1)]),
    (("-i", "25s"), [(0, 25), (25, 25), (50, 10)]),
    (("--since", "-10s"), [(50, 10)]),
    (("--since", "-10min"), [(0, 60)]),
    (("--since", "+5s", "--until", "-5s"), [(5, 50)]),
    (("--since", "+5.6s", "--until", "+8.4s"), [(6, 2)]),
    (("--since", "+5.7s", "-d", "100ms"), [(5, 1)]),
    (("--until", "+20s", "-d", "4s", "-i", "2s"), [(16, 2), (18, 2)]),
    (("--since", START + 7, "--until", f"@{START + 9}"), [(7, 2)]),
    (("--since", "2024-01-01 02:00:30"), [(30, 30)]),
    (("--since", " 02:00:30 ", "--until", "2024-01-01T00:00:40Z"), [(30, 10)]),
    (("--since", "2023-12-31", "--until", "2023-12-31T23:00:02.9-01:00"), [(0, 3)]),
])
def test_spans(rig, minute, monkeypatch, options, expected):
    monkeypatch.setenv("TZ", "EET-2")
    assert spans(replay(rig, minute, *options)) == expected


@pytest.mark.parametrize("options, complaint", [
    (("--since", "+2min"), "lasts 60.000s"),
    (("--until", "2020-01-01"), "nothing was recorded in that span"),
    (("--since", "+9s", "--until", "+3s"), "not later than"),
    (("--since", "10min"), "is not a time"),
    (("--since", "2024-02-30"), "is not a time"),
    (("--cgroup", "/system.slize"), "nearest: /system.slice"),
    (("--unit", "apx"), "api.service"),
    (("--pid", "4194303"), "no process 4194303"),
    (("--user", "no-such-user"), "no user"),
    (("--cpu", "8"), "has 0-7"),
    (("-e", "major-faults"), "was not recorded"),
    (("--", "true"), "does not go with --replay"),
])
def test_wrong_usage(rig, minute, options, complaint):
    done = rig.run("topotop", "stat", "--replay", minute, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_filters_name_things_of_the_recorded_machine(rig, minute):
    reports = replay(rig, minute, "--cpu", "6", "--cgroup", "system.slice", "--by", "pu,cgroup")
    assert keys(reports, "pu") == {6}
    assert all(path.startswith("/system.slice/") for path in keys(reports, "cgroup"))


def test_simulated_data_says_so_in_every_format(rig):
    def stat(kind):
        return succeed(rig, "stat", "--replay", VERSION_1, "--format", kind).stdout

    assert "simulated" in stat("table")
    assert json.loads(stat("json"))["health"]["collector"] == "simulated"
    assert [row["collector"] for row in csv.DictReader(io.StringIO(stat("csv")))] == ["simulated"]


def test_own_monitors_lie_over_recorded_ones(rig):
    config = rig.directory / "own.conf"
    config.write_text("[monitor double_run]\nvalue = 7\n")
    assert total(replay(rig, VERSION_1, "--config", config, "-m", "double_run"), "double_run") == 7
    derived = replay(rig, VERSION_1, "-m", "half=double_run / run_s")
    assert total(derived, "half") == 2


def with_monitors(rig, text):
    """The file of version 1 with other metadata, whose field 3 is this text of under 128 bytes."""
    path = rig.directory / "other.tt"
    rest = [record for kind, _, record in split(VERSION_1) if kind != METADATA]
    path.write_bytes(b"".join([greeting(), make_record(METADATA, bytes([0x1a, len(text)]) + text), *rest]))
    return path


def test_only_monitors_are_taken_from_a_recording(rig):
    path = with_monitors(rig, b"[plugin p]\npath = /absent.so\n[monitor one]\nvalue = 1\n")
    done = succeed(rig, "stat", "--replay", path, "-m", "one")
    assert "absent.so" not in done.stderr


def test_a_monitor_that_cannot_work_here_does_not_lock_the_recording(rig):
    path = with_monitors(rig, b"[monitor odd]\nvalue = from_a_plugin(run_s)\n")
    assert "monitors are left out" in succeed(rig, "stat", "--replay", path).stderr


def test_damage_costs_only_its_record(rig, minute):
    intact = replay(rig, minute, "-i", "1s", "--by", "pu")
    records = split(minute)
    frames = [offset for kind, offset, _ in records if kind == FRAME]
    first_epoch = next(offset for kind, offset, _ in records if kind == EPOCH)
    data = bytearray(minute.read_bytes())
    for offset in (first_epoch + 40, frames[10] + 9, frames[20] + 100):
        data[offset] ^= 0xff
    del data[frames[30] + 50:frames[30] + 60]
    minute.write_bytes(data)

    reports = replay(rig, minute, "-i", "1s", "--by", "pu")
    assert [report["rows"] for report in reports] == \
        [report["rows"] for second, report in enumerate(intact) if second not in (10, 20, 30)]
    assert sum(report["health"]["dropped_frames"] for report in reports) == 3
    assert succeed(rig, "stat", "--replay", minute).stderr.count("is damaged") == 4
    assert spans(replay(rig, minute, "--since", "+50s")) == [(50, 10)]


@pytest.mark.parametrize("content, complaint", [
    (b"", "is empty"),
    (b"PERFILE2" + bytes(200), "is not a topotop recording"),
    (greeting(2) + bytes(200), "version 2"),
    (greeting(), "holds no complete interval"),
])
def test_foreign_and_newer_files_are_left_alone(rig, content, complaint):
    path = rig.directory / "other"
    path.write_bytes(content)
    before = path.stat().st_mtime_ns
    for command in (["stat"], ["record", "-o", rig.directory / "copy"], ["list", "metrics"]):
        done = rig.run("topotop", *command, "--replay", path)
        assert done.returncode == 1 and complaint in done.stderr and str(path) in done.stderr
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (content, before)
    assert not (rig.directory / "copy").exists()


def test_a_cut_holds_what_the_span_showed(rig, minute):
    cut = rig.directory / "cut.tt"
    span = ("--since", "+10s", "-d", "20s", "-i", "5s")
    succeed(rig, "record", "--replay", minute, *span, "--tag", "part = middle", "-o", cut)
    assert replay(rig, cut, "-i", "5s", "--by", "thread") == replay(rig, minute, *span, "--by", "thread")
    assert described(rig, cut)["tags"] == {"part": "middle"}


def test_nothing_is_overwritten_unasked(rig, minute):
    kept = Path(shutil.copy(VERSION_1, rig.directory))
    refused = rig.run("topotop", "record", "--replay", minute, "-o", kept)
    assert refused.returncode == 1 and "--force" in refused.stderr
    assert rig.run("topotop", "record", "--replay", kept, "--force", "-o", kept).returncode == 2
    assert rig.run("topotop", "record", "--force", "-o", kept, "--", "no-such-program").returncode == 127
    assert kept.read_bytes() == VERSION_1.read_bytes()
    succeed(rig, "record", "--replay", minute, "--force", "-o", kept)
    assert spans(replay(rig, kept)) == [(0, 60)]


def test_pipes(rig, minute):
    topotop = rig.bin_dir / "topotop"
    written = subprocess.run([topotop, "record", "--replay", "-", "-o", "-"], input=minute.read_bytes(),
                             capture_output=True, check=True)
    read = subprocess.run([topotop, "stat", "--replay", "-", "--format", "json"], input=written.stdout,
                          capture_output=True, check=True)
    assert [json.loads(read.stdout)] == replay(rig, minute)


def test_a_copy_says_when_it_is_not_the_whole_run(rig, minute):
    def incomplete(source, *options):
        copy = rig.directory / f"copy of {source.name}"
        succeed(rig, "record", "--replay", source, "--force", "-o", copy, *options)
        return copy, described(rig, copy)["metadata"].get("incomplete")

    assert incomplete(minute, "-i", "7s", "--anonymize")[1] is None
    assert incomplete(minute, "-d", "59s")[1] == "cut"
    cut, word = incomplete(minute, "--since", "+1s")
    assert word == incomplete(cut, "--anonymize")[1] == "cut"
    minute.write_bytes(minute.read_bytes()[:-5000])
    assert incomplete(minute)[1] == "cut"


def test_recordings_are_not_joined(rig):
    path = Path(shutil.copy(VERSION_1, rig.directory))
    with path.open("ab") as appended:
        done = subprocess.run([rig.bin_dir / "topotop", "record", "--replay", "-", "-o", "-"],
                              input=VERSION_1.read_bytes(), stdout=appended, stderr=subprocess.PIPE)
    assert (done.returncode, path.read_bytes()) == (2, VERSION_1.read_bytes())

    path.write_bytes(VERSION_1.read_bytes() * 2)
    for command in ["stat", "--replay", path], ["diff", path, VERSION_1]:
        done = rig.run("topotop", *command)
        assert (done.returncode, done.stdout) == (1, "") and "several recordings" in done.stderr


def test_the_totals_outlive_one_copy_of_their_epoch(rig):
    path = rig.directory / "damaged.tt"
    data = bytearray(VERSION_1.read_bytes())
    data[next(offset for kind, offset, _ in split(VERSION_1) if kind == EPOCH) + 40] ^= 0xff
    path.write_bytes(data)

    (run,) = json.loads(succeed(rig, "runs", path, "-m", "switches", "--format", "json").stdout)["runs"]
    assert run["values"]["switches"] == total(replay(rig, VERSION_1, "-m", "switches"), "switches")
