"""topotop doctor and topotop list events, held against what the machine and `topotop stat` then do."""

import csv
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import assert_close
from kernel import cgroup_mount
from test_fallback import REMEDY, weak_rig  # noqa: F401


def records(rig, section, field, *args):
    result = rig.run("topotop", *args, "--format", "json")
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)[section]
    named = {record[field]: record for record in found}
    assert len(named) == len(found), "a name is listed twice"
    return named


def checks(rig, *args):
    return records(rig, "checks", "check", "doctor", *args)


def calibration(rig):
    return records(rig, "calibration", "event", "doctor", "--calibrate")


def events(rig, *pattern):
    return records(rig, "events", "name", "list", "events", *pattern)


def test_the_doctor_agrees_with_what_stat_then_measures(root, rig):
    found = checks(rig)
    report = rig.stat("-d", "100ms", "-m", "instructions")

    assert (found["bpf"]["status"], report["health"]["collector"]) == ("ok", "bpf")
    has_pmu = report["rows"][0].get("quality", {}).get("instructions") != "unsupported"
    assert (found["pmu"]["status"] != "failed") == has_pmu
    assert os.uname().release in found["kernel"]["finding"]
    assert Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() in found["perf-events"]["finding"]
    assert str(cgroup_mount() or "not mounted") in found["cgroups"]["finding"]


def test_without_privileges_each_failure_has_its_remedy(weak_rig):  # noqa: F811
    found = checks(weak_rig)

    for name in ("privileges", "bpf"):
        assert found[name]["status"] == "failed"
        assert REMEDY.search(found[name]["remedy"])
    assert found["counter-reads"]["status"] == "unknown"


@pytest.mark.parametrize("option, check, word", [("--pid", "namespaces", "pid"),
                                                 ("--cgroup", "namespaces", "cgroup"),
                                                 ("--map-root-user", "privileges", "user")])
def test_a_container_is_noticed(root, rig, option, check, word):
    rig.prefix = ["unshare", "--fork", option]
    if subprocess.run([*rig.prefix, "true"]).returncode != 0:
        pytest.skip("needs namespaces")

    found = checks(rig)[check]

    assert found["status"] != "ok"
    assert f"{word} namespace" in found["finding"]
    assert found["remedy"]


def test_a_running_an_absent_and_a_dead_daemon_are_told_apart(rig):
    daemon = rig.daemon("--collector", "proc", "-i", "250ms")
    dead = rig.directory / "dead.sock"
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(dead))

    running = checks(rig, "--socket", daemon.socket)["daemon"]
    assert running["status"] == "limited"
    assert "collector proc, interval 0.25s" in running["finding"]
    assert checks(rig)["daemon"]["finding"].startswith("none at")
    assert checks(rig, "--socket", dead)["daemon"]["status"] == "failed"


def test_the_formats_say_the_same(rig):
    found = checks(rig)
    path = rig.directory / "checks.csv"

    assert rig.run("topotop", "doctor", "--format", "csv", "-o", path).stdout == ""
    table = rig.run("topotop", "doctor").stdout

    assert [(row["check"], row["remedy"]) for row in csv.DictReader(path.read_text().splitlines())] == [
        (name, check["remedy"] or "") for name, check in found.items()]
    for name, check in found.items():
        assert f"\n{name} " in table
        assert not check["remedy"] or f"remedy: {check['remedy']}\n" in table


def test_software_events_calibrate_and_their_reads_are_timed(root, rig):
    found = calibration(rig)

    assert found["page-faults"]["expected"] == 2000
    for name in ("page-faults", "context-switches"):
        assert_close(found[name]["counted"], found[name]["expected"], 0.02)
        assert found[name]["bpf_read_ns"] > 0 and found[name]["syscall_read_ns"] > 0


def test_what_calibration_could_not_measure_is_null(weak_rig):  # noqa: F811
    for event in calibration(weak_rig).values():
        assert event["bpf_read_ns"] is None
        if event["status"] in ("denied", "unsupported"):
            assert (event["counted"], event["error"]) == (None, None)
            assert event["note"]


def test_an_event_opens_in_the_list_exactly_when_stat_counts_it(root, rig):
    listed = events(rig)
    origins = {event["origin"]: name for name, event in listed.items() if event["tried"]}
    names = sorted({"cycles", "page-faults", "minor-faults", *origins.values()})

    (row,) = rig.stat("-d", "100ms", *(f"--event={name}" for name in names))["rows"]

    assert {"preset", "software", "cache"} <= set(origins)
    for name in names:
        assert listed[name]["opens"] == (row.get("quality", {}).get(name) != "unsupported"), name
        assert listed[name]["opens"] == (listed[name]["reason"] is None)


def test_few_tracepoints_are_opened_and_the_rest_say_so(root, rig):
    listed = events(rig, "sched:*")
    if not listed:
        pytest.skip("needs tracefs")

    assert all(event["opens"] for event in listed.values())
    assert sum(event["tried"] for event in listed.values()) == 4 < len(listed)
    assert events(rig, "sched:sched_switch")["sched:sched_switch"]["tried"]
    assert " likely" in rig.run("topotop", "list", "events", "sched:*").stdout


def test_without_privileges_events_are_listed_with_the_reason(weak_rig):  # noqa: F811
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("anybody may open events here")

    event = events(weak_rig, "minor-faults")["minor-faults"]

    assert event["description"] and not event["opens"]
    assert REMEDY.search(event["reason"])


@pytest.mark.parametrize("pattern", ["page-faults", " PAGE-Faults ", "page-*", "page fault", "preset"])
def test_a_pattern_is_part_of_a_name_or_description_a_glob_or_an_origin(rig, pattern):
    listed = events(rig, pattern)

    assert "page-faults" in listed
    assert "cpu-migrations" not in listed


def test_papi_names_and_the_administrators_presets_are_found(rig, monkeypatch):
    (rig.directory / "topotopd.conf").write_text("[event mine]\nnames = minor-faults\n"
                                                 "[event mistyped]\nnames = minor-fautls\n")
    monkeypatch.setenv("TOPOTOP_CONFIG_DIR", str(rig.directory))

    presets = events(rig, "preset")

    assert list(events(rig, "papi_tot_ins")) == ["instructions"]
    assert "mine" in presets
    assert "topotopd.conf:4" in presets["mistyped"]["reason"]


def test_no_match_is_an_empty_list_and_a_notice(rig):
    result = rig.run("topotop", "list", "--format", "json", "events", "--", "--no-such-event")

    assert (result.returncode, json.loads(result.stdout)) == (0, {"events": []})
    assert "no event matches" in result.stderr


@pytest.mark.parametrize("args, message", [(["list"], "missing"), (["list", "evnets"], "nearest: events"),
                                           (["list", "events", "a", "b"], "'b'"),
                                           (["doctor", "now"], "'now'"),
                                           (["stat", "--calibrate"], "another command")])
def test_wrong_usage_leaves_the_output_file_alone(rig, args, message):
    path = rig.directory / "kept"
    path.write_text("kept")

    result = rig.run("topotop", *args, "-o", path)

    assert (result.returncode, path.read_text()) == (2, "kept")
    assert message in result.stderr


def test_a_missing_topotopd_is_named(rig):
    shutil.copy(rig.bin_dir / "topotop", rig.directory)
    rig.bin_dir = rig.directory

    result = rig.run("topotop", "doctor")

    assert result.returncode == 1
    assert "topotopd, which belongs beside topotop" in result.stderr
