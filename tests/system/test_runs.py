"""topotop runs and topotop diff, on simulated recordings and on real ones."""

import csv
import json
import os
import subprocess

import pytest

from harness import assert_close
from kernel import steal_s

pytestmark = pytest.mark.any_load


def simulate(rig, name, *args, topology="pack:2 core:2 pu:1"):
    path = rig.directory / name
    done = rig.run("topotop-simulate", "--topology", topology, "-d", "10s", "-o", path, *args)
    assert done.returncode == 0, done.stderr
    return path


def ask(rig, *args, status=0):
    done = rig.run("topotop", *args, "--format", "json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def names(answer):
    return [os.path.basename(run["file"]) for run in answer["runs"]]


@pytest.fixture
def folder(rig):
    for seed, (threads, algorithm) in enumerate([(4, "quick"), (16, "merge"), (8, "quick-3way")]):
        simulate(rig, f"t{threads}", "--seed", seed, "--tag", f"threads={threads}",
                 "--tag", f"algo={algorithm}", topology=f"core:{threads} pu:1")
    return rig.directory


@pytest.mark.parametrize("options, expected", [
    (["--where", "threads>=8", "--sort", "threads"], ["t8", "t16"]),
    (["--where", "algo=QUICK*", "--where", "cpus != 4"], ["t8"]),
    (["--sort", "-available_s"], ["t16", "t8", "t4"]),
    (["--where", "available_s<100", "--sort", "algo"], ["t4", "t8"]),
    (["--where", "threads>100"], []),
])
def test_runs_are_found_by_tag_metadata_and_metric(rig, folder, options, expected):
    assert names(ask(rig, "runs", folder, *options)) == expected


def test_columns_from_the_summary_agree_with_the_frames(rig, folder):
    twin = simulate(rig, "twin", "--seed", 9, topology="core:4 pu:1")
    metrics = "run_s,switches,wait_p99_s,ipc,both=run_s + wait_s"

    runs = ask(rig, "runs", folder / "t4", folder / "t8", twin, "-m", metrics)["runs"]

    assert len(runs) == 3
    for run in runs:
        (row,) = ask(rig, "stat", "--replay", run["file"], "-m", metrics)["rows"]
        assert run["values"] == pytest.approx(row["values"])


def test_a_monitor_that_totals_cannot_answer_spoils_no_other_column(rig):
    (run,) = ask(rig, "runs", simulate(rig, "run"), "-m", "calm=mean_over(busy, 5s),run_s")["runs"]

    assert run["quality"] == {"calm": "undefined"} and run["values"]["run_s"] > 0


def test_killed_damaged_and_foreign_files_are_reported(rig):
    whole = simulate(rig, "whole", "--tag", "size=7").read_bytes()
    (rig.directory / "killed").write_bytes(whole[:len(whole) // 2])
    (rig.directory / "damaged").write_bytes(whole[:60] + bytes(8) + whole[68:])
    (rig.directory / "notes").write_text("These are no measurements at all, only words.\n")
    (rig.directory / "empty").touch()
    (rig.directory / "older").mkdir()
    os.mkfifo(rig.directory / "pipe")

    answer = ask(rig, "runs", rig.directory, "-m", "size,run_s")
    narrowed = rig.run("topotop", "runs", rig.directory, "--where", "size=8")

    runs = dict(zip(names(answer), answer["runs"]))
    assert {name: run["status"] for name, run in runs.items()} == {
        "whole": "complete", "killed": "unfinished", "damaged": "damaged"}
    assert runs["killed"]["values"] == {"size": "7", "run_s": None}
    assert 0 < runs["killed"]["seconds"] < 10
    skipped = {os.path.basename(file["file"]) for file in answer["skipped"]}
    assert skipped == {"notes", "empty", "older", "pipe"}
    for name in "killed", "damaged", "notes", "empty", "older", "pipe":
        assert f"/{name} is" in narrowed.stderr


def test_tags_stay_text(rig):
    simulate(rig, "odd", "--tag", "note==1+1,\"\x1b[2J", "--tag", "file=mine", "--tag", "n=-3")

    table = rig.run("topotop", "runs", rig.directory).stdout
    (row,) = csv.DictReader(rig.run("topotop", "runs", rig.directory, "--format", "csv").stdout.splitlines())

    assert "\x1b" not in table
    assert row["note"].startswith("'=1+1,\"")
    assert (row["tag.file"], row["n"], row["simulated"]) == ("mine", "-3", "yes")


@pytest.mark.parametrize("command, message", [
    ("runs . -m thraeds", "nearest: threads"),
    ("runs . --where threads=>8", "is not a condition"),
    ("runs . --where run_s>1s", "plain number"),
    ("diff t4 t8 --fail-on run_s", "is not a limit"),
    ("diff t4 t8 --fail-on rn_s>1%", "run_s"),
    ("diff t4 t8 --threshold 5", "percentage"),
    ("diff t4 t8 --by thread", "use command"),
    ("diff t4 t8 --cgroup /absent", "/absent"),
    ("diff t4 t8 --user absent", "absent"),
])
def test_wrong_usage_is_named(rig, folder, monkeypatch, command, message):
    monkeypatch.chdir(folder)

    refused = rig.run("topotop", *command.split())

    assert (refused.returncode, refused.stdout) == (2, "")
    assert message in refused.stderr


def test_diff_names_the_metadata_that_differ_and_ranks_by_effect(rig, folder):
    answer = ask(rig, "diff", folder / "t4", folder / "t16")

    differences = {entry["key"]: (entry["a"], entry["b"]) for entry in answer["metadata"]}
    assert (differences["tag.algo"], differences["cpus"]) == (("quick", "merge"), ("4", "16"))
    assert "host" not in differences
    effects = [change["effect"] for change in answer["changes"]]
    assert len(effects) > 3 and effects == sorted(effects, reverse=True)
    for output in "table", "csv":
        shown = rig.run("topotop", "diff", folder / "t4", folder / "t16", "--format", output)
        assert "simulated" in shown.stdout


def test_diff_filters_as_stat_does(rig, folder):
    selection = ("--cgroup", "/system.slice", "--cpu", "0-1", "-m", "run_s")

    answer = ask(rig, "diff", folder / "t4", folder / "t8", "--all", *selection)

    (whole,) = (change for change in answer["changes"] if not change["key"])
    (row,) = ask(rig, "stat", "--replay", folder / "t8", *selection)["rows"]
    assert whole["b"] == pytest.approx(row["values"]["run_s"] / 10)


def test_a_folder_compares_as_the_mean_of_its_runs(rig):
    reruns = rig.directory / "reruns"
    reruns.mkdir()
    other = simulate(rig, "other")
    files = [simulate(rig, "reruns/1", "--name", "once"), simulate(rig, "reruns/2", "--seed", 2)]
    assert "takes 3" in rig.run("topotop", "diff", reruns, other).stderr
    files.append(simulate(rig, "reruns/3", "--seed", 3))

    answer = ask(rig, "diff", reruns, other, "--all", "-m", "run_s", "--by", "command")

    rows = [row for file in files
            for row in ask(rig, "stat", "--replay", file, "--by", "command", "-m", "run_s")["rows"]]
    means = {change["key"].get("command"): change["a"] for change in answer["changes"]}
    assert (answer["a"]["runs"], answer["b"]["runs"]) == (3, 1)
    for command in "once", "api", "xz":
        run_s = sum(row["values"]["run_s"] for row in rows if row["key"]["command"] == command)
        assert means[command] == pytest.approx(run_s / 30) and run_s > 0
    assert "the mean of 3 runs" in rig.run("topotop", "diff", reruns, other).stdout


def test_a_limit_refuses_a_part_of_a_job_and_takes_a_whole_copy(root, rig):
    job, cut, piped = (rig.directory / name for name in ("job", "cut", "piped"))
    assert rig.run("topotop", "record", "-o", job, "--", "true").returncode == 0
    for copy, data in (piped, job.read_bytes()), (cut, job.read_bytes()[:-1]):
        subprocess.run([rig.bin_dir / "topotop", "record", "--replay", "-", "-o", copy], input=data,
                       check=True)

    refused = rig.run("topotop", "diff", job, cut, "--fail-on", "seconds>10%")
    copied = ask(rig, "diff", job, piped, "--fail-on", "seconds>10%")

    assert refused.returncode == 1 and "is not a whole job" in refused.stderr
    assert (copied["basis"], copied["metadata"]) == ("totals", [])


def test_diff_finds_a_real_slowdown_and_is_quiet_on_a_rerun(root, rig, cpu):
    """The load uses a set CPU time, which other work cannot change. Its waits it can, so they stay out."""
    def record(name, seconds):
        for _ in range(5):
            stolen = steal_s(cpu)
            done = rig.run("topotop", "record", "--force", "-o", rig.directory / name, "-i", "50ms", "--",
                           rig.program("solver"), "--cpu", cpu, "burn", seconds)
            assert done.returncode == 0, done.stderr
            # Only the load's own clock leaves out what the hypervisor takes.
            if steal_s(cpu) - stolen < 0.03 * seconds:
                return rig.directory / name
        pytest.skip("the hypervisor takes too much of the CPU")

    base, rerun, slower = record("base", 0.5), record("rerun", 0.5), record("slower", 0.6)
    gate = ("-m", "run_s", "--fail-on", "run_s>10%")

    assert ask(rig, "diff", base, rerun, *gate)["changes"] == []
    change = ask(rig, "diff", base, slower, *gate, status=1)["changes"][0]
    assert_close(change["b"] / change["a"], 1.2, 0.06)
    (run,) = ask(rig, "runs", slower, "--where", "exit_status=0", "-m", "run_s")["runs"]
    assert run["values"]["run_s"] == pytest.approx(change["b"])
