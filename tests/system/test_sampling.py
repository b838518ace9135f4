"""--sample and --by function, against a program with a known profile and against perf."""

import csv
import io
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import assert_close, keys, open_to_all, rows, total
from peers import as_user

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.any_load]

SHARES = {"three_quarters": 0.75, "one_quarter": 0.25}
SOURCE = Path(__file__).resolve().parents[1] / "workloads" / "split.c"


def copy_of_workload(rig, name):
    return Path(shutil.copy(rig.bin_dir / "workload", rig.directory / name))


def record(rig, *command):
    path = rig.directory / "run.tt"
    result = rig.run("topotop", "record", "--sample", "-o", path, "--", *command)
    assert result.returncode == 0, result.stderr
    return path


def by_function(rig, path):
    return rig.stat("--replay", path, "--by", "function")


def test_two_functions_have_their_shares_as_in_perf_report(rig):
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    data = rig.directory / "perf.data"
    report = rig.stat("--by", "command,function", "--", "perf", "record", "-q", "-N", "-B", "--no-bpf-event",
                      "-F", "997", "-o", data, rig.bin_dir / "workload", "split", 1)
    listing = subprocess.run(["perf", "report", "-i", data, "--stdio", "--sort", "symbol"], check=True,
                             capture_output=True, text=True).stdout
    source = SOURCE.read_text().splitlines()

    for function, truth in SHARES.items():
        (row,) = rows(report, command="workload", function=function)
        share = row["values"]["run_s"] / total(report, "run_s", command="workload")
        assert share == pytest.approx(truth, abs=0.05)
        assert share == pytest.approx(float(re.search(rf"([\d.]+)% .* {function}", listing)[1]) / 100,
                                      abs=0.05)
        assert row["quality"]["run_s"] == "estimated"
        assert row["binary"] == str(rig.bin_dir / "workload") and row["file"].endswith("split.c")
        assert any(f"void {function}(" in line for line in source[row["line"] - 4:row["line"]])


def test_binaries_of_exited_processes_are_told_apart_until_they_change(rig, monkeypatch):
    kept, changed, removed, plain = (copy_of_workload(rig, name) for name in ("\x1b[2J", "b", "c", "d"))
    subprocess.run(["objcopy", "--remove-section", ".note.gnu.build-id", plain], check=True)
    path = record(rig, "sh", "-c", 'for program; do "$program" split 0.1; done', "-", kept, changed, removed,
                  plain)

    def named(report):
        return {row["binary"] for row in rows(report, function="three_quarters")}

    report = by_function(rig, path)
    assert named(report) == {str(kept), str(changed), str(removed), str(plain)}
    assert_close(total(report, "run_s"), total(rig.stat("--replay", path), "run_s"), 1e-9)
    assert "\x1b" not in rig.run("topotop", "stat", "--replay", path, "--by", "function").stdout
    sheet = rig.run("topotop", "stat", "--replay", path, "--by", "function", "--format", "csv").stdout
    assert next(csv.DictReader(io.StringIO(sheet)))["file"].endswith("split.c")

    os.utime(kept, (0, 0))
    os.utime(plain, (0, 0))
    shutil.copy(rig.bin_dir / "topotop", changed)
    removed.unlink()
    os.mkfifo(removed)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.getsockname()[1]}")
        report = by_function(rig, path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert named(report) == {str(kept)}
    assert {key[0] for key in keys(report, "function") if re.fullmatch(r".\+0x[0-9a-f]+", key)} == set("bcd")

    anonymous = rig.directory / "anonymous.tt"
    assert rig.run("topotop", "record", "--replay", path, "--anonymize", "-o", anonymous).returncode == 0
    binaries = {row["binary"] for row in rows(by_function(rig, anonymous))} - {None}
    assert len(binaries) >= 4 and all(re.fullmatch(r"binary-\d+|\(\w+\)", name) for name in binaries)


def test_a_separate_debug_file_is_found(rig):
    program = copy_of_workload(rig, "stripped")
    debug = rig.directory / "stripped.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)
    path = record(rig, program, "split", 0.1)

    assert rows(by_function(rig, path), function="three_quarters")[0]["file"].endswith("split.c")
    debug.unlink()
    assert rows(by_function(rig, path))[0]["key"]["function"].startswith("stripped+0x")


def test_a_service_shows_users_their_own_code_if_it_is_set_to(rig, cpu):
    open_to_all(rig)
    rig.start(copy_of_workload(rig, "hush").name, "split", 600)
    config = rig.directory / "service.conf"
    config.write_text("[collect]\nsample = yes\n")
    sampling, plain = rig.daemon("--config", config), rig.daemon()
    rig.prefix = as_user(61001)
    job = ("--by", "function", "--whole-machine", "--", rig.bin_dir / "workload", "split", 0.2)

    report = rig.stat("--socket", sampling.socket, *job)
    assert {"three_quarters", "(other users)"} <= keys(report, "function")
    assert "hush" not in json.dumps(report)
    refused = rig.run("topotop", "stat", "--socket", plain.socket, *job)
    assert refused.returncode == 1 and "'sample = yes' under [collect]" in refused.stderr


def test_findings_and_the_dashboard_name_the_hot_code(rig, terminal):
    path = record(rig, rig.bin_dir / "workload", "split", 0.3)
    rules = rig.directory / "rules.conf"
    rules.write_text("[rule ran]\non = process\nwhen = run_s > 0\nlost = run_s\nmessage = {subject} ran.\n")

    result = rig.run("topotop", "explain", "--replay", path, "--config", rules, "--format", "json")
    finding = next(found for found in json.loads(result.stdout)["findings"] if found["rule"] == "ran")
    assert finding["subject_code"]["function"] == "three_quarters"
    assert re.search(r"\d+% are in three_quarters \(split\.c:\d+\)", finding["message"])

    load = rig.workload("split", 600).release()
    terminal.start("--sample", "--pid", load.pid)
    terminal.wait_for(r"%~three_quarters +split\.c:\d+")
