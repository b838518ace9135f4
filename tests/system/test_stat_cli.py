"""The command line of topotop: arguments, sources, spans and formats."""

import contextlib
import csv
import io
import json
import os
import pwd
import select
import signal
import socket
import struct
import subprocess
import threading
import unicodedata
from pathlib import Path

import pytest

from harness import json_lines, keys, rows
from kernel import PATIENCE_S, cgroup_mount, wait_until

pytestmark = pytest.mark.any_load

BRIEFLY = ("-d", "100ms")
EPOCH, FRAME = 1, 2


@pytest.fixture
def start(bin_dir):
    """Starts topotop with pipes, in a process group of its own."""
    with contextlib.ExitStack() as stack:
        def start(*args, **options):
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = subprocess.Popen([bin_dir / "topotop", *map(str, args)], encoding="utf-8",
                                       start_new_session=True, **{**pipes, **options})
            stack.enter_context(process)
            stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
            return process

        yield start


def finish(process, status=0):
    out, err = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == status, err
    return out, err


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def children(pid):
    return [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/stat") if parent_in(path) == pid]


def parent_in(stat_file):
    with contextlib.suppress(OSError):
        return int(stat_file.read_bytes().rpartition(b")")[2].split()[1])


@pytest.mark.parametrize("args, hint", [
    (["sta"], "nearest: stat"),
    (["--by", "pu"], "another command"),
    (["stat", "--cgruop=/"], "nearest: --cgroup"),
    (["stat", "--by"], "--by needs DIMENSION"),
    (["stat", "--by", "pu,cgrop"], "nearest: cgroup"),
    (["stat", "-m", "run_s,wiat_s"], "wait_s"),
    (["stat", "-m", " , "], "empty"),
    (["stat", "-e", "minor-fautls"], "minor-faults"),
    (["stat", "-e", "alias="], "[ALIAS=]EVENT"),
    (["stat", "--format", "jsno"], "json"),
    (["stat", "--user", "roott"], "nearest: root"),
    (["stat", "--cpu", "8191"], "unknown CPU 8191"),
    (["stat", "--cpu", "3-1"], "not a list of CPUs"),
    (["stat", "--pid", "2147483647"], "no process"),
    (["stat", "--pid", "init"], "not a process id"),
    (["stat", "-d", "0"], "above zero"),
    (["stat", "-d", "2 parsecs"], "not a duration"),
    (["stat", "-i", "9ms"], "10ms"),
    (["stat", "sleep", "1"], "put -- before it"),
    (["stat", "--"], "needs a command"),
])
def test_wrong_usage_gets_status_2_and_a_hint(rig, args, hint):
    result = rig.run("topotop", *args)

    assert (result.returncode, result.stdout) == (2, "")
    assert hint.lower() in result.stderr.lower()


def test_an_unknown_cgroup_or_unit_gets_the_nearest_ones(rig, cgroup):
    service = cgroup.child("checkout.service")

    by_path = rig.run("topotop", "stat", "--cgroup", f"{cgroup.path}/chekout.service")
    by_unit = rig.run("topotop", "stat", "--unit", "chekout")

    assert by_path.returncode == by_unit.returncode == 2
    assert f"nearest: {service.path}" in by_path.stderr
    assert "nearest: checkout.service" in by_unit.stderr


def test_without_any_units_the_message_names_other_filters(rig, cgroup):
    # In a namespace of its own, topotop sees only this empty cgroup.
    enter = f'echo $$ > {cgroup.directory}/cgroup.procs && exec unshare --cgroup --mount "$@"'
    mount = f'umount {cgroup_mount()} && mount -t cgroup2 none {cgroup_mount()} && exec "$@"'
    rig.prefix = ["sh", "-c", enter, "sh", "sh", "-c", mount, "sh"]

    result = rig.run("topotop", "stat", "--unit", "nginx")

    assert result.returncode == 2
    assert "use --cgroup or --pid" in result.stderr


def test_a_glob_that_matches_nothing_only_warns(rig, cgroup):
    job = rig.job(*BRIEFLY, "--cgroup", f"{cgroup.path}/later-*", "--by", "cgroup")

    assert job.report()["rows"] == []
    assert "no cgroup matches" in job.stderr.read_text()


def test_help_and_version(start):
    assert "stat" in finish(start("--help"))[0]
    assert "--by" in finish(start("stat", "--help"))[0]
    assert finish(start("--version"))[0].startswith("topotop 0.")


def test_wrong_usage_leaves_the_file_alone_and_runs_nothing(rig, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("precious")

    result = rig.run("topotop", "stat", "-o", kept, "-m", "nonsense", "--", "rm", kept)

    assert (result.returncode, kept.read_text()) == (2, "precious")


@pytest.mark.parametrize("path, cause", [("/dev/full", "No space"), ("/no/such/file", "No such file")])
def test_a_failed_write_is_reported(start, path, cause):
    _, err = finish(start("stat", *BRIEFLY, "-o", path), status=1)
    assert err.count(f"cannot write to {path}: {cause}") == 1


def test_a_closed_pipe_ends_it_quietly(start):
    process = start("stat", "-i", "50ms", "--format", "json")
    notice = json.loads(process.stdout.readline())["health"].get("notice")

    process.stdout.close()

    assert process.wait(PATIENCE_S) == 0
    assert process.stderr.read() == (f"topotop: {notice}\n" if notice else "")


def test_json_has_the_documented_shape(rig):
    report = rig.stat(*BRIEFLY, "-m", "RUN_S, switches", "-m", "run_s,ipc")

    assert list(report) == ["start", "seconds", "rows", "health"]
    assert report["seconds"] >= 0.1
    assert {"collector", "unattributed_s", "merged_rows", "daemon_cpu_s"} <= set(report["health"])
    (row,) = report["rows"]
    assert row["key"] == {}
    assert list(row["values"]) == ["run_s", "switches", "ipc"]
    assert isinstance(row["values"]["switches"], int)
    assert row["values"]["ipc"] is not None or "ipc" in row["quality"]


def test_an_unsupported_metric_is_explained_once_and_only_if_asked_for(start):
    out, err = finish(start("stat", *BRIEFLY, "-i", "50ms", "-m", "ipc", "--format", "json"))
    if parse_lines(out)[0]["rows"][0]["quality"].get("ipc") != "unsupported":
        pytest.skip("needs a machine without hardware counters")

    assert err.count("ipc is unsupported: ") == 1
    assert "ipc is unsupported: " not in finish(start("stat", *BRIEFLY))[1]


@pytest.mark.parametrize("args, present, absent", [
    (["--by", "pu"], {"run_s", "idle_s", "wait_p99_s", "page-faults", "ipc"}, set()),
    (["--user", "0"], {"wait_p99_s"}, {"idle_s"}),
    (["--by", "thread"], {"run_s", "wait_max_s"}, {"idle_s", "wait_p99_s"}),
    (["--by", "pu,culprit-process"], {"wait_s"}, {"run_s", "switches", "ipc"}),
    (["-e", "soft=minor-faults, major-faults"], {"run_s", "soft", "major-faults"}, {"minor-faults"}),
])
def test_default_metrics_suit_the_view(start, args, present, absent):
    out, _ = finish(start("stat", *BRIEFLY, "--format", "csv", *args))

    header = set(out.splitlines()[0].split(","))
    assert present <= header and not absent & header


def test_keys_carry_names(rig, root):
    spinner = rig.spinner(name="whirl")

    report = rig.stat(*BRIEFLY, "--by", "Process, user", "--by", "command", "--pid", spinner.pid)

    (row,) = report["rows"]
    assert row["key"] == {"process": spinner.pid, "user": pwd.getpwuid(0).pw_name, "command": "whirl"}
    assert row["name"] == "whirl"


def test_culprits_carry_names(rig, root, cpu):
    victim, hog = rig.spinner(name="victim", cpu=cpu), rig.spinner(name="hog", cpu=cpu)

    report = rig.stat("-d", "500ms", "--by", "process,culprit-process", "--pid", victim.pid)

    (row,) = rows(report, culprit_process=hog.pid)
    assert (row["name"], row["culprit_name"]) == ("victim", "hog")


def test_the_idle_task_has_no_row_without_an_amount(rig):
    assert None not in keys(rig.stat(*BRIEFLY, "--by", "thread", "-m", "run_s,busy,seconds"), "thread")


def test_rows_are_sorted_by_place_and_then_by_the_first_metric(rig):
    report = rig.stat("-d", "300ms", "--by", "thread,pu", "-m", "run_s")

    order = [(row["key"]["pu"], -row["values"]["run_s"]) for row in report["rows"]]
    assert len(order) > 1 and order == sorted(order)


def test_csv_has_one_header_and_empty_cells_for_missing_values(start):
    out, _ = finish(start("stat", "-d", "300ms", "-i", "100ms", "--by", "thread", "-m", "run_s,wait_p50_s",
                          "--format", "csv", env={**os.environ, "LC_ALL": "de_DE.UTF-8"}))

    header, *lines = csv.reader(io.StringIO(out))
    assert header == ["start", "seconds", "thread", "run_s", "wait_p50_s"]
    assert lines and all(float(line[3]) >= 0 and line[4] == "" for line in lines)


@pytest.mark.parametrize("name", ["start", "PU"])
def test_csv_refuses_a_second_column_of_one_name(start, name):
    out, said = finish(start("stat", *BRIEFLY, "--by", "pu", "-m", f"{name}=busy", "--format", "csv"), 2)

    assert out == "" and f"already has a column '{name}'" in said


HOSTILE_NAME = os.fsdecode(b'=a,"b\n\x1b[2J\xff')


@pytest.mark.parametrize("form, read, expected", [
    ("json", lambda out: json.loads(out)["rows"][0]["key"]["command"], '=a,"b\n\x1b[2J\\xff'),
    ("csv", lambda out: next(csv.DictReader(io.StringIO(out)))["command"], "'=a,\"b\\x0a\\x1b[2J\\xff"),
    ("table", lambda out: out.splitlines()[2].split()[0], '=a,"b\\x0a\\x1b[2J\\xff'),
])
def test_a_hostile_name_stays_text(rig, root, start, form, read, expected):
    spinner = rig.spinner(name=HOSTILE_NAME)

    out, _ = finish(start("stat", *BRIEFLY, "--by", "command", "--pid", spinner.pid, "--format", form))

    assert read(out) == expected
    assert "\x1b" not in out


def test_a_table_aligns_wide_characters_and_explains_dashes(rig, root, start):
    pids = ",".join(str(rig.spinner(name=name).pid) for name in ("計算する", "abc"))

    out, _ = finish(start("stat", "-d", "300ms", "--by", "command", "-m", "run_s,wait_p50_s", "--pid", pids,
                          env={**os.environ, "LC_ALL": "C.UTF-8"}))

    table = out.splitlines()[1:4]
    assert {line.split()[0] for line in table} == {"command", "計算する", "abc"}
    assert len({sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in table}) == 1
    assert table[1].endswith(" -") and table[2].endswith(" -")
    assert "- undefined (wait_p50_s): " in out


def test_without_a_terminal_topotop_prints_a_row_for_each_cpu(start):
    _, header, *lines = finish(start())[0].splitlines()

    assert header.split()[:2] == ["pu", "run_s"]
    assert {str(cpu) for cpu in os.sched_getaffinity(0)} <= {line.split()[0] for line in lines}


def test_intervals_follow_each_other_without_gaps(start):
    reports = parse_lines(finish(start("stat", "-d", "1s", "-i", "250ms", "--format", "json"))[0])

    # A stalled machine may skip a boundary, but never adds one.
    assert 1 < len(reports) <= 4
    assert sum(report["seconds"] for report in reports) >= 1
    for earlier, later in zip(reports, reports[1:]):
        assert later["start"] == pytest.approx(earlier["start"] + earlier["seconds"], abs=0.005)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_prints_the_rest_and_leaves_no_daemon(start, number):
    process = start("stat", "-i", "1s", "--format", "json")
    process.stdout.readline()
    (daemon,) = children(process.pid)

    os.killpg(process.pid, number)

    assert process.wait(PATIENCE_S) == 0
    assert parse_lines(process.stdout.read())[-1]["seconds"] > 0
    assert not Path(f"/proc/{daemon}").exists()


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_the_status_of_a_command_is_passed_on(rig, script, status):
    assert rig.job("--", "sh", "-c", script).report(status)["seconds"] > 0


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_gets_no_report(start, program, status):
    out, err = finish(start("stat", "--", program), status)

    assert out == ""
    assert f"cannot run {program}" in err


def test_a_command_inherits_what_it_would_without_topotop(start, tmp_path):
    def unusual_signals():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    (tmp_path / "in").write_text("typed\n")
    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["cat"]):
        with (tmp_path / "in").open() as first, (tmp_path / "in").open() as second:
            alone = subprocess.check_output(command, stdin=first, preexec_fn=unusual_signals, text=True)
            process = start("stat", "-o", os.devnull, "--", *command, stdin=second,
                            preexec_fn=unusual_signals)
            assert finish(process)[0] == alone


def test_a_duration_ends_the_measurement_but_not_the_command(start):
    process = start("stat", *BRIEFLY, "--format", "json", "--", "sh", "-c", "read status; exit $status",
                    stdin=subprocess.PIPE)

    assert json.loads(process.stdout.readline())["seconds"] >= 0.1
    process.stdin.write("5\n")
    finish(process, status=5)


def test_a_signal_to_topotop_reaches_the_command(rig):
    job = rig.job("--", "sh", "-c", "echo 1; exec sleep 600")
    wait_until(lambda: json_lines(job.stdout), "the command to start")

    job.popen.terminate()

    assert job.report(status=128 + signal.SIGTERM)["seconds"] > 0


def test_a_named_socket_must_have_a_daemon(rig):
    result = rig.run("topotop", "stat", "--socket", rig.directory / "none.sock")

    assert result.returncode == 1
    assert "cannot connect" in result.stderr


@pytest.mark.parametrize("args, private", [
    (["-i", "200ms"], False),
    (["-i", "200ms", "-e", "soft=minor-faults"], False),
    (["-i", "200ms", "-e", "soft=major-faults"], True),
    (["-i", "200ms", "-e", "major-faults"], True),
    (["-i", "100ms"], True),
])
def test_a_private_daemon_starts_only_for_what_the_running_one_lacks(rig, start, monkeypatch, args, private):
    daemon = rig.daemon("--interval", "200ms", "-e", "soft=minor-faults")
    monkeypatch.setenv("TOPOTOP_SOCKET", str(daemon.socket))

    process = start("stat", "--format", "json", *args)

    assert json.loads(process.stdout.readline())["rows"]
    assert bool(children(process.pid)) == private


@pytest.fixture
def listener(rig):
    with socket.socket(socket.AF_UNIX) as server:
        server.settimeout(PATIENCE_S)
        server.bind(str(rig.directory / "fake.sock"))
        server.listen()
        yield server


@pytest.mark.parametrize("greeting, message", [
    (b"", "has not answered"),
    (b"HTTP/1.1 400 Bad Request\r\n\r\n", "cannot read from topotopd"),
    (b"TOPOTOP\n" + struct.pack("<I", 99), "version 99"),
])
def test_a_peer_that_is_no_working_daemon_is_a_failure(start, listener, greeting, message):
    process = start("stat", "--socket", listener.getsockname())

    with listener.accept()[0] as client:
        client.sendall(greeting)
        assert message in finish(process, status=1)[1]


def relay(listener, daemon, rewrite):
    """Joins one client to the daemon. rewrite(type, record) gives the bytes that stand in for a record."""
    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as upstream:
        upstream.connect(str(daemon.socket))
        greeted = False
        with contextlib.suppress(ConnectionError):
            while True:
                if client in select.select([client, upstream], [], [])[0]:
                    if not (request := client.recv(4096)):
                        return
                    upstream.sendall(request)
                elif not greeted:
                    client.sendall(upstream.recv(12, socket.MSG_WAITALL))
                    greeted = True
                else:
                    header = upstream.recv(24, socket.MSG_WAITALL)
                    kind, size = struct.unpack_from("<II", header, 4)
                    client.sendall(rewrite(kind, header + upstream.recv(size, socket.MSG_WAITALL)))


def stat_through_relay(rig, listener, rewrite, *args):
    daemon = rig.daemon("--interval", "20ms")
    thread = threading.Thread(target=relay, args=(listener, daemon, rewrite), daemon=True)
    thread.start()
    result = rig.run("topotop", "stat", "--socket", listener.getsockname(), "-d", "1s", *args)
    thread.join(PATIENCE_S)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("form, expected", [
    ("json", '"dropped_frames": 2,'),
    ("table", "warning: frames not read in time or damaged, and left out: 2"),
])
def test_lost_frames_are_reported(rig, listener, form, expected):
    frames = []

    def lose_two(kind, record):
        frames.extend([record] if kind == FRAME else [])
        return b"" if kind == FRAME and len(frames) in (10, 11) else record

    assert expected in stat_through_relay(rig, listener, lose_two, "--format", form)


def test_a_span_goes_on_across_epochs(rig, listener):
    epochs = []

    def repeat_the_epoch(kind, record):
        epochs.extend([record] if kind == EPOCH else [])
        return epochs[-1] + record if kind == FRAME else record

    report = json.loads(stat_through_relay(rig, listener, repeat_the_epoch, "--format", "json"))

    assert report["seconds"] >= 1
    assert report["rows"][0]["values"]["run_s"] > 0
