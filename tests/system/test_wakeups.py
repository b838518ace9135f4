"""Who woke whom, against the kernel's counts of sleeps."""

import pytest

from harness import assert_close, rows, total

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.any_load]

PAIRS = ("--by", "process,waker-process,waker-pu,pu")


@pytest.mark.parametrize("busy", [False, True], ids=["idle-cpu", "busy-cpu"])
def test_each_sleep_of_a_listener_ends_with_its_caller(rig, cpu, other_cpu, busy):
    """The kernel hands a wakeup over to an idle CPU, and does it from afar for a busy one."""
    if busy:
        rig.workload("spin", 600, cpu=cpu).release()
    job = rig.job(*PAIRS, "--", rig.program("caller"), "--cpu", other_cpu, "call", 500, cpu)
    report = job.report()
    listener, caller = job.truth("listener"), job.truth("main")
    pair = {"process": listener["pid"], "waker_process": caller["pid"], "waker_pu": other_cpu, "pu": cpu}

    # One sleep is for its move to the other CPU.
    assert_close(total(report, "wakeups_cpu", **pair), listener["switches"] - listener["preemptions"], 0,
                 2 + report["health"]["missed_switches"])
    (row,) = rows(report, **pair)
    assert row["waker_name"] == "caller"
    assert set(row["values"]) == {"wakeups_cpu", "wakeups_core", "wakeups_llc", "wakeups_numa"}


def test_wakeups_within_a_cpu_are_left_out(rig, cpu):
    job = rig.job(*PAIRS, "--", rig.program("caller"), "--cpu", cpu, "call", 100, cpu)
    report = job.report()
    assert report["health"]["collector"] == "bpf"
    assert not rows(report, process=job.truth("listener")["pid"], waker_pu=cpu, pu=cpu)


@pytest.mark.parametrize("load", [("spin", 600), ("refault", 600, 1000), ("call", 10**6)],
                         ids=["user-mode", "kernel-mode", "mostly-idle"])
def test_an_interrupted_task_is_no_waker(rig, cpu, other_cpu, load):
    bystander = rig.workload(*load, *([other_cpu] if "call" in load else []), cpu=other_cpu).release()
    report = rig.stat(*PAIRS, "--", rig.program("sleeper"), "alarms", 30, other_cpu, cpu)

    assert not rows(report, waker_process=bystander.pid)
    # A timer that expires before the sleeper has moved wakes nobody.
    assert 0 < total(report, "wakeups_cpu", waker_process="(interrupt)", waker_pu=other_cpu, pu=cpu) <= 32
