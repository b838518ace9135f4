"""Who waited behind whom."""

import os
import time

import pytest

from harness import assert_close, keys, total
from kernel import cpu_clock_s, steal_s

pytestmark = pytest.mark.usefixtures("root")

BY_CULPRIT = ("--by", "process,culprit-process", "-m", "wait_s")


@pytest.mark.parametrize("filtered", [False, True], ids=["whole-machine", "victim-cgroup"])
def test_two_hogs_are_blamed_as_they_ran(rig, cpu, other_cpu, cgroup, filtered):
    service, heavy_group, light_group = (cgroup.child(name) for name in ("svc", "heavy", "light"))
    victim = rig.workload("spin", 2, cpu=cpu, cgroup=service)
    only = ["--cgroup", service.path] if filtered else []
    watch = rig.watch(*only, "--by", "process,culprit-process,culprit-cgroup", "-m", "wait_s")
    # The scheduler's weights for nice 0 and 5 are 1024 and 335.
    heavy = rig.spinner(cpu=cpu, cgroup=heavy_group)
    light = rig.spinner(cpu=cpu, cgroup=light_group, nice=5)
    bystander = rig.spinner(cpu=other_cpu)

    before = [cpu_clock_s(hog.pid) for hog in (heavy, light)]
    truth = victim.run()
    heavy_ran, light_ran = (cpu_clock_s(hog.pid) - start for hog, start in zip((heavy, light), before))

    reports = watch.catch_up()
    heavy_blame, light_blame = (
        total(reports, "wait_s", process=victim.pid, culprit_process=hog.pid, culprit_cgroup=group.path)
        for hog, group in ((heavy, heavy_group), (light, light_group)))
    assert_close(heavy_ran / (heavy_ran + light_ran), 0.75, 0, 0.1)
    assert_close(heavy_blame / (heavy_blame + light_blame), heavy_ran / (heavy_ran + light_ran), 0, 0.05)
    assert_close(heavy_blame + light_blame, heavy_ran + light_ran, 0.05, truth.slack_s)
    assert_close(total(reports, "wait_s", process=victim.pid), truth.wait_s, 0.05, truth.slack_s)
    assert total(reports, "wait_s", process=victim.pid, culprit_process=bystander.pid) == 0
    if filtered:
        assert keys(reports, "process") == {victim.pid}


def test_a_ping_pong_pair_is_blamed_despite_its_thousands_of_slices(rig, cpu, cgroup):
    victim = rig.workload("spin", 1.5, cpu=cpu)
    watch = rig.watch("--pid", victim.pid, "--by", "culprit-cgroup", "-m", "wait_s")
    rig.workload("ping-pong", 600, cpu=cpu, cgroup=cgroup).release()

    before = cgroup.usage_s()
    truth = victim.run()
    pair_ran = cgroup.usage_s() - before

    reports = watch.catch_up()
    assert_close(total(reports, "wait_s"), truth.wait_s, 0.05, truth.slack_s)
    assert_close(total(reports, "wait_s", culprit_cgroup=cgroup.path), pair_ran, 0.05, truth.slack_s)


def starvable(rig, cpu):
    """A spinner at its gate that gets a slice only every few seconds once a hog shares its CPU."""
    victim = rig.workload("spin", 600, cpu=cpu)
    os.sched_setscheduler(victim.pid, os.SCHED_IDLE, os.sched_param(0))
    return victim


def start_hog(rig, cpu, other_cpu):
    rig.prefix = ["taskset", "--cpu-list", other_cpu]
    return rig.spinner(cpu=cpu, nice=-10)


def test_a_victim_that_migrates_away_blames_those_it_waited_behind(rig, cpu, other_cpu):
    victim = starvable(rig, cpu)
    hog = start_hog(rig, cpu, other_cpu)
    # The interval is long so that the move, and no flush, ends the wait.
    watch = rig.watch("--pid", victim.pid, *BY_CULPRIT, interval="1s")

    before, stolen = cpu_clock_s(hog.pid), steal_s(cpu)
    victim.release()
    time.sleep(0.6)
    os.sched_setaffinity(victim.pid, {other_cpu})
    hog_ran, stolen = cpu_clock_s(hog.pid) - before, steal_s(cpu) - stolen
    os.sched_setscheduler(victim.pid, os.SCHED_OTHER, os.sched_param(0))
    truth = victim.freeze()

    reports = watch.catch_up()
    assert_close(total(reports, "wait_s", culprit_process=hog.pid), hog_ran, 0.05, stolen)
    assert_close(total(reports, "wait_s"), truth.wait_s, 0.05, truth.slack_s)


@pytest.mark.parametrize("starved_first", [False, True], ids=["while-watched", "before-topotop-starts"])
def test_a_starved_thread_shows_its_wait_while_it_lasts(rig, cpu, other_cpu, starved_first):
    victim = starvable(rig, cpu)
    hog = start_hog(rig, cpu, other_cpu)
    if starved_first:
        victim.release()
        time.sleep(0.3)
    watch = rig.watch("--pid", victim.pid, *BY_CULPRIT)
    first = 0
    if not starved_first:
        victim.release()
        first = len(watch.catch_up())

    victim_ran = -cpu_clock_s(victim.pid)
    for _ in range(3):
        reports = watch.catch_up()[first:]
    victim_ran += cpu_clock_s(victim.pid)

    seconds = sum(report["seconds"] for report in reports)
    assert victim_ran < 0.02 * seconds, "the victim was not starved"
    assert_close(total(reports, "wait_s"), seconds, 0.05)
    for report in reports:
        assert_close(total(report, "wait_s"), report["seconds"], 0.5)
        assert total(report, "wait_s", culprit_process=hog.pid) > 0
