"""A daemon among storms, rude clients and shortages. TOPOTOP_SOAK_SECONDS turns the storms into a soak."""

import contextlib
import os
import random
import resource
import signal
import statistics
import time

import pytest

from harness import assert_close, assert_time_is_conserved, total
from kernel import heap_kib_and_descriptors, steal_s, wait_until
from wire import connect, greeting

SOAK_S = float(os.environ.get("TOPOTOP_SOAK_SECONDS", 0))
TIMES = "--by", "pu", "-m", "run_s,idle_s,unattributed_s,available_s"
FOREVER = 10**7


@contextlib.contextmanager
def stopped(process):
    process.popen.send_signal(signal.SIGSTOP)
    yield
    process.popen.send_signal(signal.SIGCONT)


def start_storms(rig, cgroup):
    storms = [rig.workload("forks", FOREVER, "/bin/true", cgroup=cgroup),
              rig.workload("threads", FOREVER, 0, cgroup=cgroup),
              rig.workload("cgroups", cgroup.directory / "churn", FOREVER, 0.001, cgroup=cgroup),
              rig.workload("volley", 3600, 0, 1, cgroup=cgroup)]
    return [storm.release() for storm in storms]


def be_rude(rig, daemon, chance):
    """For about two seconds: one client is killed, one stops reading, and the daemon may be stopped."""
    killed, stalled = (rig.start("topotop", "stat", "--socket", daemon.socket, "-d", "1h", "-i", "1s",
                                 "--by", "thread,cgroup") for _ in range(2))
    time.sleep(chance.uniform(0, 1))
    killed.popen.kill()
    stalled.popen.send_signal(signal.SIGSTOP)
    with stopped(daemon) if chance.random() < 0.2 else contextlib.nullcontext():
        time.sleep(chance.uniform(1, 2))
    stalled.popen.kill()
    killed.wait()
    stalled.wait()


def assert_each_follows_the_last(reports):
    for before, after in zip(reports, reports[1:]):
        assert_close(after["start"] - before["start"], before["seconds"], 0.01, 0.005)


def test_time_is_conserved_and_nothing_leaks_in_storms(rig, cgroup):
    daemon = rig.daemon("-e", "context-switches,cpu-clock", "--interval", "1s")
    watch = rig.watch("--socket", daemon.socket, *TIMES, interval="1s")
    stolen = steal_s()
    storms = start_storms(rig, cgroup)
    chance = random.Random(1)

    footprints = []
    end = time.monotonic() + (SOAK_S or 8)
    while time.monotonic() < end:
        be_rude(rig, daemon, chance)
        footprints.append(heap_kib_and_descriptors(daemon.pid))
        for storm in storms:
            os.truncate(storm.stdout, 0)  # their reports would come to gigabytes

    reports = watch.catch_up()
    for storm in storms:
        storm.assert_running()
    for report in reports:
        assert_time_is_conserved(report, steal_s() - stolen + 0.02, unattributed=0.05)
    assert total(reports, "unattributed_s") < 0.005 * total(reports, "available_s")
    assert_each_follows_the_last(reports)
    if SOAK_S:
        quarter = len(footprints) // 4
        kib, descriptors = ([statistics.median(column[i * quarter:(i + 1) * quarter]) for i in range(4)]
                            for column in zip(*footprints))
        print(f"\nby quarter: heap {kib} KiB, descriptors {descriptors}; "
              f"unattributed {total(reports, 'unattributed_s') / total(reports, 'available_s'):.4%}")
        assert kib[3] < 1.1 * kib[1]
        assert descriptors[3] <= descriptors[1] + 2
    assert daemon.stop() == 0


def test_a_stopped_daemon_loses_no_time(root, rig, cpu):
    daemon = rig.daemon("--interval", "100ms")
    load = rig.workload("burn", 1, cpu=cpu)
    watch = rig.watch("--socket", daemon.socket, "--by", "thread", "-m", "run_s", interval="100ms")

    with stopped(daemon):
        truth = load.run()

    reports = watch.catch_up()
    assert_close(total(reports, "run_s", thread=load.pid), truth.run_s, 0.03, truth.slack_s)
    assert_each_follows_the_last(reports)


@pytest.mark.any_load
def test_a_daemon_that_runs_out_of_descriptors_goes_on_and_recovers(root, rig):
    daemon = rig.daemon("--interval", "100ms")
    watch = rig.watch("--socket", daemon.socket, *TIMES, interval="100ms")
    _, in_use = heap_kib_and_descriptors(daemon.pid)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (in_use + 4, in_use + 4))

    with contextlib.ExitStack() as crowd:
        for _ in range(12):
            crowd.enter_context(connect(daemon, greeting()))
        wait_until(lambda: heap_kib_and_descriptors(daemon.pid)[1] >= in_use + 4, "descriptors to run out")
        for _ in range(5):
            watch.catch_up()

    assert total(rig.stat("--socket", daemon.socket, "-d", "200ms", *TIMES), "available_s") > 0
    assert_each_follows_the_last(watch.catch_up())


@pytest.mark.any_load
@pytest.mark.parametrize("limit", [6, 12, 18, 24, 32, 48])
def test_with_few_descriptors_it_measures_or_names_the_cause(root, rig, limit):
    rig.prefix = ["prlimit", f"--nofile={limit}"]

    result = rig.run("topotop", "stat", "-d", "200ms", "-m", "run_s,page-faults", "--format", "json")

    assert result.returncode in (0, 1)
    is_whole = '"collector": "bpf"' in result.stdout and '"page-faults": null' not in result.stdout
    assert is_whole or "Too many open files" in result.stderr + result.stdout
