"""Each thread's time, switches and faults, against the kernel's figures for it."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import assert_close, json_lines, keys, rows, total
from kernel import WAKEUP_SLACK_S, cpu_clock_s, most_stolen_s, steal_s, waited_s

pytestmark = pytest.mark.usefixtures("root")


def assert_matches_kernel(reports, tid, truth):
    assert_close(total(reports, "run_s", thread=tid), truth.run_s, 0.03, truth.slack_s)
    assert_close(total(reports, "wait_s", thread=tid), truth.wait_s, 0.05, truth.slack_s)
    assert_close(total(reports, "switches", thread=tid), truth.switches, 0.02)
    assert_close(total(reports, "preemptions", thread=tid), truth.preemptions, 0, 0.02 * truth.switches)


def watch_threads(rig):
    return rig.watch("--by", "thread", "-m", "run_s,wait_s,switches,preemptions")


@pytest.mark.parametrize("rivals", [0, 1], ids=["alone", "behind-a-spinner"])
@pytest.mark.parametrize("work", [("spin", 1), ("sleep", 400, 0.001, 0.001)], ids=["spinner", "sleeper"])
def test_thread_matches_the_kernel(rig, cpu, work, rivals):
    load = rig.workload(*work, cpu=cpu)
    watch = watch_threads(rig)
    for _ in range(rivals):
        rig.spinner(cpu=cpu)

    truth = load.run()

    assert_matches_kernel(watch.catch_up(), load.pid, truth)


def test_preemption_counts_as_waiting(rig, cpu):
    loads = [rig.workload("spin", 1, cpu=cpu) for _ in range(3)]
    watch = watch_threads(rig)

    truths = [load.finish() for load in [load.release() for load in loads]]

    reports = watch.catch_up()
    for load, truth in zip(loads, truths):
        assert truth.wait_s > truth.run_s
        assert_matches_kernel(reports, load.pid, truth)


@pytest.mark.parametrize("rivals", [0, 1], ids=["alone", "beside-a-switch-storm"])
def test_page_faults_match_getrusage(rig, cpu, rivals):
    load = rig.workload("touch", 50000, cpu=cpu)
    watch = rig.watch("--by", "thread", "-e", "page-faults", "-m", "page-faults")
    for _ in range(rivals):
        rig.workload("ping-pong", 600, cpu=cpu).release()

    truth = load.run()

    assert truth.faults >= 50000
    assert_close(total(watch.catch_up(), "page-faults", thread=load.pid), truth.faults, 0.02)


def test_a_thread_that_never_switches_is_charged_in_every_interval(rig, cpu, other_cpu):
    spinner = rig.workload("spin", 600, cpu=cpu)
    rig.prefix = ["taskset", "--cpu-list", other_cpu]
    spinner.release()
    watch = rig.watch("--pid", spinner.pid, "-m", "run_s,wait_s", interval="100ms")

    for _ in range(5):
        reports = watch.catch_up()

    # Other programs may take the CPU at times, but the spinner is always either on it or waiting for it.
    spent = [total(report, "run_s") + total(report, "wait_s") for report in reports]
    assert_close(sum(spent), sum(report["seconds"] for report in reports), 0.03)
    for report, seconds in zip(reports, spent):
        assert_close(seconds, report["seconds"], 0.5)


def test_threads_that_live_a_millisecond_are_all_charged(rig, cpu):
    load = rig.workload("threads", 300, 0.001, cpu=cpu)
    watch = rig.watch("--pid", load.pid, "--by", "thread", "-m", "run_s")

    process = load.run()

    reports = watch.catch_up()
    threads = [line for line in load.reports() if line["role"] == "thread"]
    assert len(threads) == 300
    for thread in threads:
        # A thread still has to exit after it reads its clock, so only the sum has an upper bound.
        least = 0.97 * thread["run_s"] - WAKEUP_SLACK_S * (thread["switches"] + 1)
        assert total(reports, "run_s", thread=thread["tid"]) >= least
    assert_close(total(reports, "run_s"), process.run_s, 0.03, process.short_run_slack_s)


@pytest.mark.parametrize("mode", ["exec", "thread-exec"])
def test_exec_splits_the_time_between_the_two_programs(rig, cpu, mode):
    stolen = steal_s(cpu)
    job = rig.job("--by", "thread,command", "-m", "run_s", "--",
                  rig.program("first"), "--cpu", cpu, mode, 0.2, rig.program("second"), "burn", 0.4)
    report = job.report()
    stolen = most_stolen_s(steal_s(cpu) - stolen)

    before, after = job.truth("before-exec"), job.truth("main")
    assert (before["tid"] == after["tid"]) == (mode == "exec")
    (first,) = rows(report, thread=before["tid"], command="first")
    (second,) = rows(report, thread=after["tid"], command="second")
    assert_close(first["values"]["run_s"], before["run_s"], 0.03, stolen)
    assert_close(second["values"]["run_s"], after["run_s"] - before["run_s"], 0.03, stolen)


def test_exec_makes_a_new_thread_but_not_a_new_process(rig):
    command = ["--", rig.program("first"), "exec", 0.02, rig.program("second"), "burn", 0.02]
    by_thread = rig.job("--by", "thread", *command)
    by_process = rig.job("--by", "process", *command)

    threads = by_thread.report()["rows"]
    tid = by_thread.truth("main")["tid"]
    assert sorted((row["key"]["thread"], row["name"]) for row in threads) == [(tid, "first"), (tid, "second")]
    assert len(by_process.report()["rows"]) == 1


TWO_CHILDREN_WITH_ONE_PID = """
import ctypes, json, os, time
CLONE3, SIGCHLD = 435, 17
pid = ctypes.c_int(0)
for seconds in (0.1, 0.3):
    set_tid = (ctypes.addressof(pid), 1) if pid.value else (0, 0)
    arguments = (ctypes.c_uint64 * 10)(0, 0, 0, 0, SIGCHLD, 0, 0, 0, *set_tid)
    pid.value = ctypes.PyDLL(None).syscall(CLONE3, arguments, ctypes.c_size_t(ctypes.sizeof(arguments)))
    assert pid.value >= 0
    while pid.value == 0:
        if time.process_time() > seconds:
            os._exit(0)
    usage = os.wait4(pid.value, 0)[2]
    print(json.dumps({"pid": pid.value, "run_s": usage.ru_utime + usage.ru_stime}))
"""


@pytest.mark.parametrize("dimension", ["thread", "process"])
def test_a_reused_id_is_another_task(rig, dimension):
    stolen = steal_s()
    job = rig.job("--by", dimension, "-m", "run_s", "--", sys.executable, "-c", TWO_CHILDREN_WITH_ONE_PID)
    report = job.report()
    stolen = most_stolen_s(steal_s() - stolen)

    first, second = json_lines(job.stdout)
    assert first["pid"] == second["pid"]
    longer, shorter = rows(report, **{dimension: first["pid"]})
    assert_close(shorter["values"]["run_s"], first["run_s"], 0.03, stolen)
    assert_close(longer["values"]["run_s"], second["run_s"], 0.03, stolen)


def resting_threads():
    """Wait and switches of each thread that is not runnable, and so has no wait still to be booked."""
    found = {}
    for task in Path("/proc").glob("[0-9]*/task/[0-9]*"):
        try:
            status = (task / "status").read_bytes()
            if b"\nState:\tR" not in status:
                switches = sum(map(int, re.findall(rb"_ctxt_switches:\t(\d+)", status)))
                found[int(task.name)] = waited_s(task.name), switches
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


def test_no_waits_are_invented_for_idle_cpus_or_sleeping_threads(rig, cpu):
    stopped = rig.workload("spin", 1)
    # Every wakeup of this one displaces the idle task, which must not look like a preempted thread.
    rig.workload("sleep", 100000, 0.002, 0.002, cpu=cpu).release()
    before, stolen = resting_threads(), steal_s()
    report = rig.stat("-d", "1s", "--by", "thread", "-m", "wait_s")
    after, stolen = resting_threads(), most_stolen_s(steal_s() - stolen)

    assert not keys(report, "thread") & {0, "(idle)", stopped.pid}
    checked = keys(report, "thread") & before.keys() & after.keys()
    assert checked
    for tid in checked:
        wait_s, wakeups = (new - old for new, old in zip(after[tid], before[tid]))
        # The usual slack is an average, and most of these threads wake once or twice. A wait that was
        # invented would be as long as a sleep or a slice: milliseconds.
        assert total(report, "wait_s", thread=tid) <= 1.05 * wait_s + 0.001 + 100e-6 * wakeups + stolen


def test_a_move_is_one_migration_and_splits_the_run_time(rig, cpu, other_cpu):
    load = rig.workload("spin", 600, cpu=cpu)
    watch = rig.watch("--pid", load.pid, "--by", "pu", "-m", "run_s,migrations")
    started = cpu_clock_s(load.pid)
    stolen = steal_s()

    load.release()
    watch.catch_up()
    load.freeze()
    moved = cpu_clock_s(load.pid)
    os.sched_setaffinity(load.pid, {other_cpu})
    load.release()
    watch.catch_up()
    slack = WAKEUP_SLACK_S * load.freeze().switches + most_stolen_s(steal_s() - stolen)

    reports = watch.catch_up()
    assert total(reports, "migrations") == 1
    assert_close(total(reports, "run_s", pu=cpu), moved - started, 0.03, slack)
    assert_close(total(reports, "run_s", pu=other_cpu), cpu_clock_s(load.pid) - moved, 0.03, slack)


# A slice goes to the user that it ends with, so the sleeps set the call's own slice apart.
DROP_TO_NOBODY = """
import os, time
time.sleep(0.001)
os.setuid(65534)
time.sleep(0.001)
start = time.process_time()
while time.process_time() < start + 0.05:
    pass
"""


def test_time_after_setuid_goes_to_the_new_user(rig):
    report = rig.stat("--by", "user", "-m", "run_s", "--", sys.executable, "-Sc", DROP_TO_NOBODY)

    assert total(report, "run_s", user="nobody") >= 0.048
    assert total(report, "run_s", user="root") > 0
