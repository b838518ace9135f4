"""topotop record on the running kernel."""

import os
import pwd
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import assert_time_is_conserved, json_lines, keys, rows, total
from kernel import wait_until
from recorded import described, plain_text, replay, split, succeed
from wire import FRAME, Repeater, connect, greeting

pytestmark = pytest.mark.usefixtures("root")

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
CPU_TIME = ("--by", "pu", "-m", "run_s,idle_s,unattributed_s,available_s")


@pytest.fixture
def path(rig):
    return rig.directory / "run.tt"


def frame_count(path):
    return sum(kind == FRAME for kind, _, _ in split(path)) if path.exists() else 0


def test_a_replay_gives_exactly_what_stat_gave_live(rig, path, cpu, cgroup):
    rig.spinner(cpu=cpu, cgroup=cgroup.child("a"))
    rig.spinner(cpu=cpu, name="hog")
    views = [("--by", "pu"), ("--by", "core,cgroup"), ("--by", "thread"), ("--by", "user,command"),
             ("--cgroup", cgroup.path, "--by", "process,culprit-process"),
             ("--user", "root", "--cpu", cpu, "-m", "wait_p50_s,share=wait_s / run_s")]

    with connect(rig.daemon("--interval", "100ms"), greeting()) as upstream:
        same_frames = Repeater(rig, upstream)
        recorder = same_frames.serve(lambda socket: rig.start(
            "topotop", "record", "--socket", socket, "-i", "1min", "-d", "400ms", "-o", path))
        live = [same_frames.stat("-d", "10ms", *view) for view in views]

    assert recorder.wait() == 0
    assert all(report["rows"] for report in live)
    assert [replay(rig, path, *view)[0] for view in views] == live


def test_each_interval_replays_as_it_was_shown(rig, path):
    shown = rig.directory / "live.json"
    view = ("-i", "100ms", "--by", "pu,thread")

    with connect(rig.daemon("--interval", "100ms"), greeting()) as upstream:
        same_frames = Repeater(rig, upstream)
        for command in (("record", "-i", "100ms", "-o", path), ("stat", *view, "--format=json", "-o", shown)):
            client = same_frames.serve(
                lambda socket: rig.start("topotop", *command, "--socket", socket, "-d", "500ms"))
            assert client.wait() == 0

    # A client that is held up asks for fewer intervals.
    pairs = list(zip(replay(rig, path, *view), json_lines(shown)))
    assert pairs and all(replayed == live for replayed, live in pairs)


def test_a_command_and_its_metadata(rig, path, monkeypatch):
    settings = {"OMP_NUM_THREADS": "3", "SLURM_JOB_ID": "77", "OMPI_COMM_WORLD_SIZE": "4"}
    private = {"SLURM_JWT": "hush-hush", "OMP_API_TOKEN": "hush-hush", "ANYTHING": "hush-hush"}
    for name, value in {**settings, **private}.items():
        monkeypatch.setenv(name, value)
    rig.spinner(name="bystander")
    began = time.monotonic()
    done = rig.run("topotop", "record", "-o", path, "--tag", "n=5", "--", "sh", "-c", "sleep 0.2; exit 3")
    took = time.monotonic() - began
    assert done.returncode == 3

    run = described(rig, path)
    program = os.path.realpath(shutil.which("sh"))
    elf = subprocess.run(["readelf", "-nd", program], capture_output=True, text=True, check=True).stdout
    expected = {**settings, "host": os.uname().nodename, "kernel": os.uname().release, "exit_status": "3",
                "command": "sh -c 'sleep 0.2; exit 3'", "program": program}
    assert {key: run["metadata"][key] for key in expected} == expected
    assert f"Build ID: {run['metadata']['build_id']}\n" in elf
    assert all(f"[{library}]" in elf for library in run["metadata"]["libraries"].split(" "))
    assert 0.2 <= float(run["metadata"]["wall_s"]) <= took
    assert run["tags"] == {"n": "5"}
    assert b"hush-hush" not in plain_text(path)
    assert keys(replay(rig, path, "--by", "command"), "command") == {"sh", "sleep"}
    assert "bystander" in keys(replay(rig, path, "--whole-machine", "--by", "command"), "command")


def test_a_filtered_recording_names_culprits_and_conserves_time(rig, path, cpu, other_cpu, cgroup):
    rig.spinner(cpu=cpu, cgroup=cgroup.child("victim"), name="victim")
    rig.spinner(cpu=cpu, name="hog")
    rig.spinner(cpu=other_cpu, name="bystander")
    succeed(rig, "record", "-o", path, "--cgroup", cgroup.path, "-d", "500ms")

    blame = replay(rig, path, "--cgroup", cgroup.path, "--by", "culprit-process")
    assert sum(row["values"]["wait_s"] for row in rows(blame) if row.get("culprit_name") == "hog") > 0
    assert_time_is_conserved(replay(rig, path, *CPU_TIME)[0], stolen=0.5)
    by_command = replay(rig, path, "--by", "command")
    assert total(by_command, "run_s", command="(not recorded)") > 0
    assert b"bystander" not in plain_text(path)


def test_anonymizing_leaves_no_name_and_every_number(rig, path, cgroup, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_NAME", "classified")
    rig.spinner(cgroup=cgroup.child("classified.service"), name="classified")
    rig.prefix = ["unshare", "--uts", "sh", "-c", 'hostname classified-host && exec "$@"', "sh"]
    command = ("--", *AS_NOBODY, "env", "WHAT=classified", "sleep", "0.2")
    live, copy = rig.directory / "live.tt", rig.directory / "copy.tt"
    succeed(rig, "record", "-o", path, *command)
    succeed(rig, "record", "-o", live, "--anonymize", "--cgroup", cgroup.path + "/classified*", *command)
    succeed(rig, "record", "-o", copy, "--anonymize", "--replay", path)

    names = [b"classified-host", b"classified", cgroup.path.encode(), pwd.getpwuid(65534).pw_name.encode(),
             b"setpriv", Path("/proc/sys/kernel/random/boot_id").read_bytes().strip(), b"HostName"]
    assert [name for name in names if name not in plain_text(path)] == []
    assert [name for name in names if name in plain_text(live) + plain_text(copy)] == []
    for by in ("cgroup", "command", "user", "pu"):
        original, anonymous = (sorted(str(row["values"]) for row in rows(
            replay(rig, file, "--whole-machine", "--by", by))) for file in (path, copy))
        assert original == anonymous
    assert any(user.startswith("user-") for user in keys(replay(rig, copy, "--by", "user"), "user"))


def test_a_killed_recording_opens_read_only_and_without_privileges(rig):
    daemon = rig.daemon("--interval", "10ms")
    moments = random.Random(5)
    paths = [rig.directory / f"{number}.tt" for number in range(5)]
    for path in paths:
        recorder = rig.start("topotop", "record", "--socket", daemon.socket, "-o", path)
        wait_until(lambda: frame_count(path) >= 2, "two intervals")
        time.sleep(moments.uniform(0, 0.1))
        recorder.popen.kill()
        recorder.wait()
        path.chmod(0o444)

    rig.directory.chmod(0o755)
    rig.bin_dir = Path(shutil.copy(rig.bin_dir / "topotop", rig.directory)).parent
    rig.prefix = AS_NOBODY
    for path in paths:
        assert len(replay(rig, path, "-i", "10ms")) == frame_count(path)
        assert "has no summary" in succeed(rig, "stat", "--replay", path).stderr


def test_a_full_disk_keeps_all_but_the_last_interval(rig, path):
    disk = rig.directory / "disk"
    disk.mkdir()
    script = f'mount -t tmpfs -o size=24k none {disk} && "$@"; status=$?; cp {disk}/* {path}; exit $status'
    rig.prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    done = rig.run("topotop", "record", "-i", "10ms", "-o", disk / "run.tt")
    rig.prefix = []

    assert done.returncode == 1 and "No space left" in done.stderr
    assert path.stat().st_size == 24 * 1024
    assert f"in {frame_count(path)} intervals" in done.stderr
    assert len(replay(rig, path, "-i", "10ms")) == frame_count(path) > 0


def test_a_signal_ends_the_recording_with_its_summary(rig, path):
    recorder = rig.start("topotop", "record", "-i", "50ms", "-o", path)
    wait_until(lambda: frame_count(path), "an interval")
    assert recorder.stop() == 0
    assert described(rig, path)["status"] == "complete"


def test_a_commands_output_stays_out_of_a_recording_on_stdout(rig):
    recorder = rig.start("topotop", "record", "-o", "-", "--", "echo", "spoken")
    assert recorder.wait() == 0
    assert "spoken" in recorder.stderr.read_text()
    assert succeed(rig, "stat", "--replay", recorder.stdout).stderr == ""
