"""topotop export, on simulated recordings. The truth is `stat --replay`, and the formats' own readers."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from exported import Picture, read_paje, read_perfetto

pytestmark = pytest.mark.any_load

SHARED = Path(os.environ.get("TOPOTOP_SHARED", Path(__file__).resolve().parents[3] / "shared"))
MACHINES = sorted(SHARED.glob("topologies/*.xml")) or [
    pytest.param(None, marks=pytest.mark.skip(reason="needs ../shared/topologies or $TOPOTOP_SHARED"))]
SMALL = "pack:2 [numa] l3:1 core:2 pu:2"
MISSING = "url(#missing)"
SECOND = 10**9

needs_paje = pytest.mark.skipif(not shutil.which("pj_dump"), reason="needs pj_dump, from pajeng")


def simulate(rig, *args, topology=SMALL, length="4s"):
    path = rig.directory / "run.topotop"
    result = rig.run("topotop-simulate", "--topology", topology, "-d", length, "-o", path, *args)
    assert result.returncode == 0, result.stderr
    return path


def export(rig, recording, form, *args, status=0):
    path = rig.directory / "exported"
    result = rig.run("topotop", "export", recording, "--to", form, "-o", path, *args)
    assert result.returncode == status, result.stderr
    return path


def replay(rig, recording, *args):
    result = rig.run("topotop", "stat", "--replay", recording, "--format", "json", *args)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def by_cpu(report, metric):
    return {row["key"]["pu"]: row["values"][metric] for row in report["rows"]}


def find(tracks, *ending):
    (track,) = (track for track in tracks if track.path[-len(ending):] == ending)
    return track


def thread_slices(tracks):
    return [piece for track in tracks if track.path[-1] == "threads" for piece in track.slices]


@needs_paje
@pytest.mark.parametrize("machine", MACHINES, ids=lambda path: path and path.stem)
def test_real_machines_simulate_replay_and_export(rig, machine):
    recording = simulate(rig, "--trace", "-i", "20ms", topology=machine, length="40ms")
    online = {int(pu.get("os_index")) for pu in ElementTree.parse(machine).iterfind(".//object[@type='PU']")}

    busy = by_cpu(replay(rig, recording, "--by", "pu", "-m", "busy")[0], "busy")
    picture = Picture(export(rig, recording, "svg"))
    tracks = read_perfetto(export(rig, recording, "perfetto"))
    rows = read_paje(export(rig, recording, "paje"))

    assert {cpu for cpu, value in busy.items() if value is not None} == online
    for cpu, value in busy.items():
        shown, box = picture.boxes[f"CPU {cpu}"]
        assert (box.get("fill") == MISSING) == (value is None)
        if value is None:
            assert shown == find(tracks, f"CPU {cpu}", "busy quality").slices[0].name == "offline"
        else:
            assert float(shown.rstrip("%")) == pytest.approx(100 * value, abs=0.051)
    assert {track.path[-2] for track in tracks if track.path[-1] == "busy"} >= {
        f"CPU {cpu}" for cpu in online}
    assert {row[6] for row in rows if row[0] == "Container" and row[2] == "PU"} == {
        f"CPU {cpu}" for cpu in busy}
    assert sum(row[0] == "State" and row[2] == "threads" for row in rows) == len(thread_slices(tracks)) > 0
    corners = [(float(box.get("x")), float(box.get("y"))) for _, box in picture.boxes.values()]
    assert len(set(corners)) == len(corners)
    assert all(float(box.get("x")) + float(box.get("width")) <= 1200 for _, box in picture.boxes.values())


def test_perfetto_nests_as_the_machine_does(rig):
    tracks = read_perfetto(export(rig, simulate(rig), "perfetto", "-m", "busy,mem_free_bytes"))

    assert find(tracks, "CPU 6", "busy").path[1:-2] == ("Package 1", "L3 cache 1", "Core 3")
    assert find(tracks, "Core 2").rank < find(tracks, "Core 3").rank
    assert {track.path[-2] for track in tracks if track.path[-1] == "mem_free_bytes"} == {
        "NUMA node 0", "NUMA node 1", "Package 0", "Package 1", tracks[0].path[0]}


@pytest.mark.parametrize("args", [(), ("-i", "2s"), ("--unit", "api"), ("--since", "+1s", "--until", "+3s")])
def test_counters_are_those_of_stat(rig, args):
    recording = simulate(rig)
    metrics = ("-m", "busy,switches,twice=2 * ipc")
    reports = replay(rig, recording, "--by", "pu", "-i", "1s", *metrics, *args)

    tracks = read_perfetto(export(rig, recording, "perfetto", *metrics, *args))

    assert len(reports) >= 2
    for report in reports:
        time = round((report["start"] - reports[0]["start"]) * SECOND)
        for row in report["rows"]:
            cpu, values = f"CPU {row['key']['pu']}", row["values"]
            assert find(tracks, cpu, "busy").value_at(time) == pytest.approx(values["busy"])
            assert find(tracks, cpu, "switches per second").value_at(time) == pytest.approx(
                values["switches"] / report["seconds"])
            if values["twice"] is None:
                missing = find(tracks, cpu, "twice quality").slices
                assert any(piece.start <= time < piece.end for piece in missing)
            else:
                assert find(tracks, cpu, "twice").value_at(time) == pytest.approx(values["twice"])
    length = round(sum(report["seconds"] for report in reports) * SECOND)
    assert find(tracks, "CPU 4", "busy").values[-1][0] == length


def test_slices_and_wakeups_add_up_to_the_frames(rig):
    recording = simulate(rig, "--trace", "-i", "200ms", length="600ms")
    truth = replay(rig, recording, "--unit", "api", "-m", "run_s,wait_s,switches")[0]["rows"][0]["values"]

    slices = thread_slices(read_perfetto(export(rig, recording, "perfetto", "--unit", "api")))

    assert {piece.details["cgroup"] for piece in slices} == {"/system.slice/api.service"}
    assert len(slices) == truth["switches"]
    assert sum(piece.end - piece.start for piece in slices) / SECOND == pytest.approx(truth["run_s"])
    waited = sum(piece.start - piece.cause.start for piece in slices)
    assert waited / SECOND == pytest.approx(truth["wait_s"])
    assert {(piece.cause.name, piece.cause.details["waker"]) for piece in slices} == {("wake api", "xz")}


@needs_paje
def test_paje_holds_the_values_and_slices(rig):
    recording = simulate(rig, "--trace", "-i", "200ms", length="600ms")
    run_s = by_cpu(replay(rig, recording, "--by", "pu", "-m", "run_s")[0], "run_s")

    rows = read_paje(export(rig, recording, "paje"))

    for cpu, truth in run_s.items():
        own = [row for row in rows if row[1] == f"CPU {cpu}"]
        assert sum(float(row[5]) for row in own if row[2] == "threads") == pytest.approx(truth, abs=1e-6)
        busy_s = sum(float(row[5]) * float(row[6]) for row in own if row[2] == "busy")
        assert busy_s == pytest.approx(truth, abs=1e-6)


def lightness(fill):
    return sum(weight * int(fill[at:at + 2], 16) for weight, at in ((0.21, 1), (0.72, 3), (0.07, 5)))


def test_the_picture_darkens_with_the_value(rig):
    picture = Picture(export(rig, simulate(rig), "svg"))

    cpus = sorted((float(value.rstrip("%")), -lightness(box.get("fill")))
                  for name, (value, box) in picture.boxes.items() if name.startswith("CPU"))
    darkness = [dark for _, dark in cpus]
    assert darkness == sorted(darkness) and darkness[-1] - darkness[0] > 150
    assert {"0.0%", "50.0%", "100%", "no value (not zero)"} <= set(picture.texts)


def test_the_heat_map_shows_when_the_hog_ran(rig):
    picture = Picture(export(rig, simulate(rig, length="1min"), "svg", "--cpu", "4", "--unit", "compress"))

    frame = next(box for box in reversed(picture.rectangles) if box.get("fill") == "none")
    cells = [box for box in picture.rectangles if box.get("y") == frame.get("y") and box.get("fill")[0] == "#"
             and box.get("height") == frame.get("height")]
    dark = [box for box in cells if lightness(box.get("fill")) < 200]
    assert dark[0].get("x") == frame.get("x")
    dark_width = sum(float(box.get("width")) for box in dark)
    assert dark_width / float(frame.get("width")) == pytest.approx(40 / 60, abs=0.01)


def test_a_reading_colours_its_own_level(rig):
    picture = Picture(export(rig, simulate(rig), "svg", "-m", "mem_free_bytes"))

    assert set(picture.boxes) == {"NUMA node 0", "NUMA node 1", "Package 0", "Package 1", "Machine"}
    assert picture.boxes["NUMA node 0"][1].get("fill") != picture.boxes["NUMA node 1"][1].get("fill")


def test_what_was_not_measured_is_not_zero(rig):
    recording = simulate(rig)

    picture = Picture(export(rig, recording, "svg", "-m", "dtlb_misses"))
    tracks = read_perfetto(export(rig, recording, "perfetto", "-m", "dtlb_misses"))

    assert (picture.boxes["CPU 0"][0], picture.boxes["CPU 0"][1].get("fill")) == ("unsupported", MISSING)
    assert any("dtlb_misses is unsupported" in text for text in picture.texts)
    assert not any(track.is_counter for track in tracks)
    (piece,) = find(tracks, "CPU 0", "dtlb_misses quality").slices
    assert (piece.name, piece.start, piece.end) == ("unsupported", 0, 4 * SECOND)


def test_damage_shows_as_a_hole(rig):
    recording = simulate(rig, length="20s")
    data = bytearray(recording.read_bytes())
    data[len(data) // 2] ^= 0xff
    recording.write_bytes(data)

    tracks = read_perfetto(export(rig, recording, "perfetto"))

    (piece,) = find(tracks, "CPU 0", "busy quality").slices
    assert (piece.name, piece.end - piece.start) == ("not-counted", SECOND)
    assert any("missing" in note.name for note in find(tracks, "notes").instants)


@pytest.mark.parametrize("form", ["svg", "perfetto", "paje"])
def test_simulated_data_says_so(rig, form):
    assert b"SIMULATED: made-up data" in export(rig, simulate(rig), form).read_bytes()


@needs_paje
@pytest.mark.parametrize("name", [
    b'"><script>&a;', b'a"\n6 0 t1 #\\', b"\x1b[2J\xff\xef\xbf\xbe]]>%s%n", b" "])
def test_hostile_names_stay_text(rig, name):
    name = os.fsdecode(name)
    recording = simulate(rig, "--trace", "--name", name, "--tag", f"k{name}k=v{name}v", length="50ms")

    picture = Picture(export(rig, recording, "svg"))
    slices = thread_slices(read_perfetto(export(rig, recording, "perfetto")))
    rows = read_paje(export(rig, recording, "paje"))

    def unescaped(text):
        raw = re.sub(rb"\\x([0-9a-f]{2})", lambda byte: bytes([int(byte[1], 16)]), text.encode())
        return os.fsdecode(raw)

    assert f"tag k{name}k: v{name}v" in map(unescaped, picture.texts)
    named = [piece for piece in slices if unescaped(piece.name) == os.fsdecode(os.fsencode(name)[:15])]
    assert named and all(unescaped(piece.details["cgroup"]) == f"/{name}" for piece in named)
    states = [unescaped(row[7]) for row in rows if row[2] == "threads"]
    assert states.count(unescaped(named[0].name)) == len(named)
    assert not any(re.search("[\0-\x1f]", text) for text in picture.texts + [piece.name for piece in slices])


@needs_paje
def test_a_file_at_the_cap_is_valid_and_says_that_it_is_cut(rig):
    recording = simulate(rig, "--trace", "-i", "100ms")

    path = export(rig, recording, "perfetto", "--max-size", "200K", status=1)
    assert 200 << 10 <= path.stat().st_size < 210 << 10
    assert any(note.name.startswith("incomplete") for note in find(read_perfetto(path), "notes").instants)
    rows = read_paje(export(rig, recording, "paje", "--max-size", "200 kib", status=1))
    assert any(row[0] == "Event" and row[4].startswith("incomplete") for row in rows)


def test_a_long_recording_makes_a_small_picture(rig):
    path = export(rig, simulate(rig, "-i", "10s", topology="pu:2", length="2h"), "svg")

    assert any("in steps of 2" in text for text in Picture(path).texts)
    assert path.stat().st_size < 80_000


def test_pipes_and_file_names_choose_as_expected(rig):
    recording = simulate(rig)
    command = [rig.bin_dir / "topotop", "export", "-", "--to"]

    piped = subprocess.run([*command, "PAJE"], input=recording.read_bytes(), capture_output=True)
    refused = subprocess.run([*command, "svg"], input=recording.read_bytes(), capture_output=True)
    assert rig.run("topotop", "export", "-o", rig.directory / "a.Paje", recording).returncode == 0

    assert piped.stdout == (rig.directory / "a.Paje").read_bytes()
    assert (refused.returncode, refused.stdout) == (2, b"") and b"save it to a file" in refused.stderr


@pytest.mark.parametrize("args, cause", [
    ((), "--to svg"),
    (("--to", "png"), "the formats are"),
    (("--to", "svg", "-m", "bussy"), "busy"),
    (("--to", "paje", "--cpu", "8"), "unknown CPU 8"),
    (("--to", "paje", "--max-size", "much"), "not a size"),
    (("--to", "perfetto", "--since", "+1h"), "nothing was recorded"),
])
def test_wrong_usage_leaves_the_output_alone(rig, args, cause):
    output = rig.directory / "earlier"
    output.write_text("kept")

    result = rig.run("topotop", "export", simulate(rig), "-o", output, *args)

    assert (result.returncode, output.read_text()) == (2, "kept")
    assert cause in result.stderr


def test_the_recording_is_never_overwritten(rig):
    recording = simulate(rig)
    before = recording.read_bytes()
    (rig.directory / "link").symlink_to(recording)

    result = rig.run("topotop", "export", recording, "--to", "svg", "-o", rig.directory / "link")

    assert (result.returncode, recording.read_bytes()) == (2, before)


@pytest.mark.parametrize("form", ["svg", "perfetto", "paje"])
def test_a_full_disk_is_reported(rig, form):
    result = rig.run("topotop", "export", simulate(rig), "--to", form, "-o", "/dev/full")

    assert result.returncode == 1 and "No space left" in result.stderr
