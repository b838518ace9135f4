"""Markers and probed functions, against the program's own timers."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest

from exported import read_paje, read_perfetto
from harness import assert_close, json_lines, keys, open_to_all, rows, total
from kernel import most_stolen_s, steal_s
from peers import as_user

pytestmark = pytest.mark.usefixtures("root")

INCLUDE = Path(__file__).resolve().parents[2] / "lib" / "include"
DOUBLE, INTRUDED, ASLEEP = 7, 12, 17


def record(rig, *args):
    """The recording, and the program's own lines."""
    path = rig.directory / "run.tt"
    job = rig.start("topotop", "record", "--force", "-o", path, *args)
    assert job.wait() == 0, job.stderr.read_text()
    return path, json_lines(job.stdout)


def marked(rig, *steps):
    return rig.stat("--by", "region", "-m", "run_s,sleep_s,instances", "--",
                    rig.bin_dir / "workload", "mark", *steps)


def test_slow_iterations_are_named_with_their_causes(rig, cpu):
    kinds = "".join({DOUBLE: "d", INTRUDED: "i", ASLEEP: "s"}.get(number, "n") for number in range(1, 21))
    stolen_s = steal_s(cpu)
    path, steps = record(rig, "--", rig.bin_dir / "workload", "--cpu", cpu, "iterate", 0.1, kinds)
    stolen_s = steal_s(cpu) - stolen_s
    seconds = [step["seconds"] for step in steps if step["role"] == "step"]

    explained = json.loads(rig.run("topotop", "explain", "--replay", path, "--format", "json").stdout)
    text = rig.run("topotop", "explain", "--replay", path).stdout

    (region,) = (region for region in explained["regions"] if region["region"] == "step")
    slow = {instance["number"]: instance for instance in region["slow"]}
    assert region["instances"] == 20
    for number, part in ((DOUBLE, "running_s"), (INTRUDED, "waiting_s"), (ASLEEP, "blocking_s")):
        assert_close(slow[number]["seconds"], seconds[number - 1], 0.1)
        assert_close(slow[number][part], seconds[number - 1] - statistics.median(seconds), 0.1, stolen_s)
    assert slow[DOUBLE]["cause"] in ("own-work", "more-work")
    assert (slow[INTRUDED]["cause"], slow[INTRUDED]["culprit"]["name"]) == ("waiting", "intruder")
    assert slow[ASLEEP]["cause"] == "blocking"
    assert all(seconds[number - 1] > 1.15 * statistics.median(seconds) for number in slow)
    assert f"step #{INTRUDED} took" in text and "behind intruder" in text


def test_nested_regions_have_their_own_time(rig):
    stolen_s = steal_s()
    report = marked(rig, "b0.05", "+outer", "b0.1", "+inner", "b0.2", "s0.1", "-inner", "-outer")
    slack_s = most_stolen_s(steal_s() - stolen_s)

    assert keys(report, "region") == {None, "outer", "outer/inner"}
    assert_close(total(report, "run_s", region="outer"), 0.1, 0.03, slack_s)
    assert_close(total(report, "run_s", region="outer/inner"), 0.2, 0.03, slack_s)
    assert_close(total(report, "sleep_s", region="outer/inner"), 0.1, 0.05, slack_s)
    assert rows(report, region=None)[0]["values"]["sleep_s"] is None


@pytest.mark.parametrize("steps, warning", [
    (["-never", "+a", "+b", "b0.02", "-a", "-b"], "unbalanced_markers"),
    (["[", "+dies", "b0.02", "]"], "unbalanced_markers"),
    ([*"+" * 12, "b0.02", *"-" * 12], "lost_regions"),
    (["f100000"], None),
    (["[", "n20000", "]"], "lost_regions"),
], ids=["unbalanced", "thread-dies", "too-deep", "flood", "flood-of-names"])
def test_misused_markers_spoil_nothing_else(rig, cpu, other_cpu, steps, warning):
    watch = rig.watch("--markers", "--by", "thread,region", "-m", "run_s,instances", interval="1s")
    bystander = rig.workload("mark", "+calm", "b0.2", "-calm", cpu=other_cpu).release()
    load = rig.workload("mark", *steps, "+after", "b0.1", "-after", cpu=cpu)

    truth, calm = load.run(), bystander.finish()
    reports = watch.catch_up()

    assert_close(total(reports, "run_s", thread=load.pid, region="after"), 0.1, 0.03, truth.short_run_slack_s)
    assert total(reports, "instances", thread=load.pid, region="after") == 1
    assert_close(total(reports, "run_s", thread=bystander.pid, region="calm"), 0.2, 0.03,
                 calm.short_run_slack_s)
    if "[" not in steps:
        assert_close(total(reports, "run_s", thread=load.pid), truth.run_s, 0.03, truth.short_run_slack_s)
    if warning:
        assert sum(report["health"][warning] for report in reports) > 0
    else:
        assert total(reports, "instances", region="flood") == 100000
    assert sum(report["health"]["merged_rows"] for report in reports) == 0


@pytest.mark.any_load
def test_a_function_is_a_region_and_goes_into_exports(rig):
    workload = rig.bin_dir / "workload"
    path, _ = record(rig, "--region", f"{workload}:iterate_once", "--", workload, "iterate", 0.01, "nnn")
    missing = rig.run("topotop", "stat", "--region", f"{workload}:iterate_onec", "--", "true")
    for kind in ("perfetto", "paje"):
        assert rig.run("topotop", "export", path, "--to", kind, "-o",
                       rig.directory / kind).returncode == 0

    report = rig.stat("--replay", path, "--by", "region", "-m", "instances")
    assert total(report, "instances", region="step/iterate_once/solve") == 3
    (track,) = (track for track in read_perfetto(rig.directory / "perfetto")
                if track.path[-1] == "step/iterate_once")
    assert [piece.details["number"] for piece in track.slices] == [1, 2, 3]
    assert sum(row[0] == "State" and "step/iterate_once" in row
               for row in read_paje(rig.directory / "paje")) == 3
    assert missing.returncode == 2 and "nearest: iterate_once" in missing.stderr


PROGRAMS = {
    "c": ("cc -std=c99 -pedantic", '#include <topotop/regions.h>\n'
          'int main(void) { topotop_begin("a"); topotop_begin("b"); topotop_end("b"); topotop_end("a"); }\n'),
    "cc": ("c++ -std=c++11 -pedantic", '#include <topotop/regions.h>\n'
           'int main() { topotop::region a("a"); topotop::region b("b"); }\n'),
    "f90": (f"gfortran -std=f2003 {INCLUDE}/topotop/regions.f90", 'use topotop_regions\n'
            'call topotop_begin("a  ")\ncall topotop_begin("b")\n'
            'call topotop_end("b")\ncall topotop_end("a")\nend\n'),
}


@pytest.mark.any_load
@pytest.mark.parametrize("language", PROGRAMS)
def test_the_header_serves_each_language(rig, language):
    compiler, source = PROGRAMS[language]
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"needs {compiler.split()[0]}")
    (rig.directory / f"main.{language}").write_text(source)
    subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}", f"main.{language}"],
                   cwd=rig.directory, check=True)

    report = rig.stat("--by", "region", "-m", "instances", "--", rig.directory / "a.out")

    assert total(report, "instances", region="a") == total(report, "instances", region="a/b") == 1
    assert report["health"]["unbalanced_markers"] == 0


@pytest.mark.any_load
def test_a_service_shows_users_their_own_regions_if_it_is_set_to(rig):
    open_to_all(rig)
    config = rig.directory / "service.conf"
    config.write_text("[collect]\nmarkers = yes\n")
    marking, plain = rig.daemon("--config", config), rig.daemon()
    rig.start("workload", "mark", "+hush", "b600")
    rig.prefix = as_user(61001)
    job = ("--by", "region", "--whole-machine", "--", rig.bin_dir / "workload", "mark", "+\x1b[2J", "b0.1",
           "-\x1b[2J")

    report = rig.stat("--socket", marking.socket, *job)
    table = rig.run("topotop", "stat", "--socket", marking.socket, *job).stdout
    refused = rig.run("topotop", "stat", "--socket", plain.socket, *job)

    assert any("[2J" in (key or "") for key in keys(report, "region")) and "hush" not in json.dumps(report)
    assert "[2J" in table and "\x1b" not in table
    assert refused.returncode == 1 and "'markers = yes'" in refused.stderr
