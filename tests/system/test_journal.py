"""The daemon's log: as JSON lines, and in a real journald that has a /run of its own."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import assert_close, json_lines
from kernel import PATIENCE_S, wait_until

pytestmark = pytest.mark.any_load

JOURNALD = Path("/lib/systemd/systemd-journald")
# Few frames make a lot of text: each entry has every metric of a row.
FLOOD = "[journal]\nrate = 1000000\n" + "".join(
    f"[log {'flood' * 7}{n}]\nby = pu\nevery = 10ms\n"
    "metrics = run_s wait_s idle_s busy waits switches preemptions migrations seconds\n" for n in range(60))


def configure(rig, text):
    path = rig.directory / "log.conf"
    path.write_text(text)
    return path


def start(rig, text, *args, interval="50ms"):
    return rig.daemon("--config", configure(rig, text), "-i", interval, *args)


def select(entries, **fields):
    return [entry for entry in entries
            if all(entry.get(f"TOPOTOP_{name.upper()}") == value for name, value in fields.items())]


def awaited(path, **fields):
    return wait_until(lambda: path.exists() and select(json_lines(path), **fields), f"an entry with {fields}")


def assert_serves(rig, daemon, seconds=0.3):
    assert rig.stat("--socket", daemon.socket, "-d", seconds)["seconds"] >= seconds * 0.9


def test_samples_add_up_to_what_the_kernel_booked(rig, cgroup):
    container = cgroup.child(f"docker-{'3f' * 32}.scope")
    left_out = cgroup.child("left-out")
    scope = f"include = {cgroup.path}\nexclude = {left_out.path}\nevery = 150ms\nmetrics = run_s\n"
    daemon = start(rig, f"[log each]\nby = cgroup\ndepth = 2\n{scope}[log cpus]\nby = pu\n{scope}"
                        f"[log clock]\n{scope}")
    loads = [rig.workload("spin", 0.2, cgroup=group) for group in (container.child("inner"), left_out)]
    truth, _ = [load.run() for load in loads]
    now = len(json_lines(daemon.stderr))
    wait_until(lambda: len(select(json_lines(daemon.stderr)[now:], log="clock")) > 2,
               "the periods that hold the loads")

    entries = json_lines(daemon.stderr)
    assert {(e["TOPOTOP_CGROUP"], e["TOPOTOP_CGROUP_NAME"]) for e in select(entries, log="each")} == {
        (container.path, "docker:3f3f3f3f3f3f")}
    for log in ("each", "cpus"):
        logged = sum(entry["TOPOTOP_VALUE_RUN_S"] for entry in select(entries, log=log))
        assert_close(logged, truth.run_s, 0.05, truth.short_run_slack_s)


def test_a_missing_value_has_a_quality_and_no_number(rig):
    daemon = start(rig, "[LOG m]\r\nMetrics = run_s,  ipc\r\nevery = 50ms\r\n", "--collector", "proc")
    sample = awaited(daemon.stderr, log="m")[0]
    assert sample["TOPOTOP_QUALITY_IPC"] == "unsupported" and "TOPOTOP_VALUE_IPC" not in sample
    assert sample["TOPOTOP_QUALITY_RUN_S"] == "estimated" and sample["TOPOTOP_VALUE_RUN_S"] >= 0
    assert daemon.stop() == 0
    entries = json_lines(daemon.stderr)
    assert [entries[0]["TOPOTOP_EVENT"], entries[-1]["TOPOTOP_EVENT"]] == ["start", "stop"]
    assert [e["TOPOTOP_EVENT"] for e in entries if "estimated from /proc" in e["MESSAGE"]] == ["fallback"]


def test_a_condition_outlasts_a_reload_that_rotates_the_file(rig):
    log, level = rig.directory / "log.json", rig.directory / "level"
    level.write_text("9\n")
    text = (f"[journal]\nto = {log}\n[source level]\ntype = file\npath = {level}\n"
            "[log high]\nwhen = level >= 5\nevery = 200ms\nfor = 400ms\n")
    daemon = start(rig, text)
    (begin,) = awaited(log, log="high")
    assert (begin["TOPOTOP_STATE"], begin["PRIORITY"]) == ("begin", 4)
    assert begin["TOPOTOP_VALUE_LEVEL"] == pytest.approx(9)

    old = log.rename(log.with_suffix(".1"))
    os.kill(daemon.pid, signal.SIGHUP)
    awaited(log, event="reload", result="done")
    configure(rig, text + "top = 3\n")
    os.kill(daemon.pid, signal.SIGHUP)
    assert "log.conf:10: top" in awaited(log, event="reload", result="failed")[0]["MESSAGE"]
    level.write_text("1\n")
    awaited(log, log="high")
    daemon.stop()
    states = [entry["TOPOTOP_STATE"] for entry in select(json_lines(old) + json_lines(log), log="high")]
    assert states == ["begin", "end"]
    assert "log.conf:10: top" in daemon.stderr.read_text()


def test_a_failing_source_and_a_condition_that_cannot_be_met_are_said(rig):
    daemon = start(rig, f"[source queue]\ntype = file\npath = {rig.directory}/absent\n"
                        "[log slow]\nwhen = ipc < 1\n", "--collector", "proc")
    assert awaited(daemon.stderr, event="source", subject="queue")[0]["TOPOTOP_STATE"] == "begin"
    wait_until(lambda: "[log slow] gets no value of ipc" in daemon.stderr.read_text(), "the warning")


def test_what_is_over_the_rate_is_counted(rig):
    daemon = start(rig, "[journal]\nrate = 5\n[log summary]\nenabled = no\n"
                        "[log fast]\nmetrics = busy\nevery = 10ms\n", interval="10ms")
    awaited(daemon.stderr, event="held-back")
    assert_serves(rig, daemon)
    daemon.stop()
    entries = json_lines(daemon.stderr)
    assert len(select(entries, event="sample")) == 5 and select(entries, event="stop")
    first, last = select(entries, event="held-back")
    assert first["TOPOTOP_OVER_RATE"] == 1 and last["TOPOTOP_OVER_RATE"] >= 1


def test_a_pipe_that_nobody_reads_stalls_nothing(root, rig):
    pipe = rig.directory / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        daemon = start(rig, FLOOD.replace("\n", f"\nto = {pipe}\n", 1), interval="10ms")
        watch = rig.watch("--socket", daemon.socket, interval="10ms")
        wait_until(lambda: len(watch.reports()) > 55, "enough frames to fill the queue")
        os.set_blocking(reader.fileno(), True)
        held = next(entry for entry in map(json.loads, reader) if entry["TOPOTOP_EVENT"] == "held-back")
        assert held["TOPOTOP_UNWRITTEN"] > 0 and held["TOPOTOP_OVER_RATE"] == 0


def test_a_full_disk_is_said_once_and_tears_no_line(root, rig):
    disk = rig.directory / "disk"
    disk.mkdir()
    rig.prefix = ["unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs -o size=64k tmpfs "$0" && head -c 60k /dev/zero >"$0/filler" && exec "$@"',
                  disk]
    daemon = start(rig, f"[journal]\nto = {disk}/log\n[log fast]\nmetrics = busy\nevery = 10ms\n",
                   interval="10ms")
    rig.prefix = []
    inside = Path(f"/proc/{daemon.pid}/root{disk}")
    wait_until(lambda: "No space left" in daemon.stderr.read_text(), "the complaint")
    assert_serves(rig, daemon)
    assert daemon.stderr.read_text().count("No space left") == 1

    (inside / "filler").unlink()
    wait_until(lambda: len(json_lines(inside / "log")) > 30, "the queued entries")
    samples = select(json_lines(inside / "log"), log="fast")
    for earlier, later in zip(samples, samples[1:]):
        assert_close(later["TOPOTOP_START"] - earlier["TOPOTOP_START"], earlier["TOPOTOP_SECONDS"], 0, 0.005)


@pytest.mark.parametrize("text, complaint", [
    ("[log a]\nmetrics = bussy", ":2: unknown metric 'bussy'; nearest: busy"),
    ("[log a]\nmetrics = busy\nby = l33", ":3: "),
    ("[log a]\nby = pu", ":1: [log a] needs metrics or when"),
    ("[log a]\nwhen = busy => 1", ":2: when takes"),
    ("[log a]\nwhen = busy > 1 and ipc < 1", ":2: when takes"),
    ("[log a]\nmetrics = busy\nfor = 1s", ":3: for takes"),
    ("[log a]\nmetrics = busy\nevery = 0", ":3: every takes"),
    ("[log a]\nmetrics = page-faults page_faults", "would share a field"),
    ("[journal]\nto = log.json", ":2: to is auto"),
    ("[journal]\nrate = 0", ":2: rate takes"),
])
def test_mistakes_are_named(rig, text, complaint):
    result = rig.run("topotopd", "--check", "--config", configure(rig, text + "\n"))
    assert result.returncode == 2 and complaint in result.stderr


class Journal:
    """An instance for a namespace of logs, which leaves the kernel's log and auditing alone."""

    def __init__(self, rig):
        self.directory = rig.directory / "journal"
        self.directory.mkdir()
        script = 'mount -t tmpfs tmpfs /run && mkdir -p "$RUNTIME_DIRECTORY" && exec "$0" test'
        self.popen = subprocess.Popen(
            ["unshare", "--mount", "--net", "sh", "-c", script, JOURNALD], stderr=subprocess.DEVNULL,
            env={"PATH": os.environ["PATH"], "RUNTIME_DIRECTORY": "/run/systemd/journal",
                 "LOGS_DIRECTORY": str(self.directory), "SYSTEMD_LOG_TARGET": "null"})
        # As systemd starts a service: stderr is a stream to the journal, and JOURNAL_STREAM names it.
        self.prefix = ["nsenter", "--mount", "--target", self.popen.pid, "systemd-cat", "sh", "-c",
                       'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/self/fd/2) exec "$0" "$@"']

    def is_ready(self):
        assert self.popen.poll() is None
        return any(self.directory.glob("**/*.journal"))

    def entries(self):
        text = subprocess.check_output(["journalctl", "-q", "--all", "-o", "json", "--file",
                                        self.directory / "system.journal"], timeout=PATIENCE_S)
        return [json.loads(line) for line in text.splitlines()]

    def awaited(self, **fields):
        return wait_until(lambda: select(self.entries(), **fields), f"an entry with {fields}")


@pytest.fixture
def journal(root, rig):
    machine_id = Path("/etc/machine-id")
    if not JOURNALD.exists() or not machine_id.exists() or not machine_id.read_text().strip():
        pytest.skip("needs systemd-journald and a machine id")
    journal = Journal(rig)
    try:
        wait_until(journal.is_ready, "journald")
        yield journal
    finally:
        journal.popen.kill()
        journal.popen.wait()


def test_journald_gets_fields_priorities_and_names_as_text(rig, journal):
    rig.prefix = journal.prefix
    assert rig.run("topotopd", "--config", configure(rig, "[log a]\nby = pu\n")).returncode == 2
    start(rig, "[log tasks]\nmetrics = run_s\nby = process\ntop = all\nevery = 200ms\n")
    odd = rig.python("import time\nopen('/proc/self/comm', 'wb').write(b'a\\nPRIORITY=0\\x1b\\xff')\n"
                     "while True: time.sleep(0.01)")

    entry = journal.awaited(process=str(odd.pid), process_name=r"a\x0aPRIORITY=0\x1b\xff")[0]
    assert (entry["PRIORITY"], entry["_TRANSPORT"]) == ("6", "journal")
    assert float(entry["TOPOTOP_VALUE_RUN_S"]) > 0 and entry["TOPOTOP_PROCESS_NAME"] in entry["MESSAGE"]
    (refusal,) = (entry for entry in journal.entries() if "needs metrics or when" in entry["MESSAGE"])
    assert refusal["PRIORITY"] == "3"


def test_a_stopped_journald_stalls_nothing(rig, journal):
    rig.prefix = journal.prefix
    daemon = start(rig, FLOOD, interval="10ms")
    rig.prefix = []
    journal.popen.send_signal(signal.SIGSTOP)
    assert_serves(rig, daemon, seconds=0.2)
    assert daemon.stop() == 0
