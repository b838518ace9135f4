"""Without privileges, topotop estimates from /proc and says so."""

import os
import re
import signal

import pytest

from harness import assert_close, json_lines, open_to_all, rows, total
from kernel import cpu_clock_s, wait_until

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
REMEDY = re.compile(r"sudo|root|CAP_")


@pytest.fixture(params=[NOBODY, NO_CAPABILITIES], ids=["ordinary-user", "root-without-capabilities"])
def weak_rig(request, rig, monkeypatch):
    if os.geteuid() != 0:
        if request.param is NO_CAPABILITIES:
            pytest.skip("needs root, to drop its capabilities")
        return rig
    open_to_all(rig)
    monkeypatch.setenv("TOPOTOP_SOCKET", str(rig.directory / "absent.sock"))
    rig.prefix = request.param
    return rig


def test_run_time_is_estimated_and_one_line_gives_the_remedy(weak_rig):
    load = weak_rig.workload("burn", 0.6)
    watch = weak_rig.watch("--by", "process", "-m", "run_s", collector="proc")

    truth = load.run()

    watch.catch_up()
    # A scan of /proc takes a while, so the last of the work may fall into one more interval.
    reports = watch.catch_up()
    assert_close(total(reports, "run_s", process=load.pid), truth.run_s, 0.05)
    assert {row["quality"]["run_s"] for row in rows(reports, process=load.pid)} == {"estimated"}
    notice = watch.stderr.read_text()
    assert notice.count("\n") == 1, notice
    assert REMEDY.search(notice)


def test_what_proc_cannot_tell_is_missing_and_not_zero(weak_rig):
    weak_rig.spinner()

    (row,) = weak_rig.stat("-d", "300ms", "-m", "run_s,wait_p99_s,wait_max_s")["rows"]

    assert row["values"]["run_s"] > 0
    for metric in ("wait_p99_s", "wait_max_s"):
        assert row["values"][metric] is None
        assert metric in row["quality"]


def test_a_daemon_told_to_use_bpf_fails_with_the_remedy(weak_rig):
    socket = weak_rig.directory / "refused.sock"

    result = weak_rig.run("topotopd", "--collector", "bpf", "--socket", socket)

    assert result.returncode == 1
    assert REMEDY.search(result.stderr)
    assert not socket.exists()


BURN_THEN_APPEAR = """
import ctypes, os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
while time.process_time() < 0.3:
    pass
print(0, flush=True)
signal.sigwait([signal.SIGUSR1])
os.setresgid(65534, 65534, 65534)
os.setresuid(65534, 65534, 65534)
ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE
while True:
    time.sleep(0.05)
"""


def test_a_thread_that_earlier_scans_missed_does_not_bring_its_past(root, rig):
    late = rig.python(BURN_THEN_APPEAR)
    wait_until(lambda: json_lines(late.stdout), "it to burn its time")
    open_to_all(rig)
    hide_others = 'mount -t proc -o hidepid=2 proc /proc && exec "$@"'
    rig.prefix = ["env", f"TOPOTOP_SOCKET={rig.directory}/absent.sock",
                  "unshare", "--mount", "sh", "-c", hide_others, "sh", *NOBODY]
    watch = rig.watch("--pid", late.pid, "--by", "process", "-m", "run_s", collector="proc")
    assert not rows(watch.catch_up())
    before = cpu_clock_s(late.pid)

    late.popen.send_signal(signal.SIGUSR1)

    wait_until(lambda: rows(watch.reports()), "it to appear")
    assert total(watch.catch_up(), "run_s") <= cpu_clock_s(late.pid) - before
