"""Time is conserved: on each CPU, across groupings, and when the tables overflow."""

import pytest

from harness import assert_close, assert_time_is_conserved, keys, total
from kernel import WAKEUP_SLACK_S, steal_s
from wire import Repeater, connect, greeting

pytestmark = pytest.mark.usefixtures("root")

CPU_TIME = ("--by", "pu", "-m", "run_s,idle_s,unattributed_s,available_s")
ADDITIVE = ["run_s", "wait_s", "switches", "preemptions", "migrations", "page-faults"]
GROUPINGS = ["pu", "core", "numa", "package", "cgroup", "process", "thread", "command", "user",
             "core,cgroup", "pu,user,thread"]


def start_mixed_load(rig, cpu, cgroup):
    rig.spinner(cpu=cpu, cgroup=cgroup.child("spin"))
    rig.workload("ping-pong", 600, cpu=cpu, cgroup=cgroup.child("storm")).release()
    rig.workload("sleep", 100000, 0.0005, 0.002).release()
    rig.workload("forks", 100000, rig.program("brief"), "sleep", 1, 0.001, 0.004, cgroup=cgroup).release()


@pytest.mark.parametrize("loaded", [False, True], ids=["at-rest", "under-load"])
def test_every_cpu_accounts_for_the_whole_interval(rig, cpu, cgroup, loaded):
    if loaded:
        start_mixed_load(rig, cpu, cgroup)

    # A burst of hooks that the kernel skips can spoil a measurement. Time must add up even then.
    for _ in range(3):
        stolen = steal_s()
        report = rig.stat("-d", "2s", *CPU_TIME)
        stolen = steal_s() - stolen
        assert_time_is_conserved(report, stolen, unattributed=0.05)
        if not report["health"]["missed_switches"] or report["health"]["unattributed_s"] < 0.01:
            break

    assert report["health"]["collector"] == "bpf"
    assert_time_is_conserved(report, stolen)
    if loaded:
        assert total(report, "idle_s", pu=cpu) < 0.005 * report["seconds"]


@pytest.mark.parametrize("metrics, groupings", [
    (ADDITIVE, GROUPINGS),
    (["wait_s"], ["culprit-cgroup", "culprit-process", "cgroup,culprit-cgroup", "pu,thread,culprit-process"]),
], ids=["work", "blame"])
def test_every_grouping_sums_to_the_machine_total(rig, cpu, cgroup, metrics, groupings):
    daemon = rig.daemon("--interval", "100ms")
    start_mixed_load(rig, cpu, cgroup)
    columns = ("-m", ",".join(metrics))

    with connect(daemon, greeting()) as upstream:
        same_frames = Repeater(rig, upstream)
        machine = same_frames.stat("-d", "500ms", "--by", "machine", *columns)
        grouped = [same_frames.stat("-d", "10ms", "--by", by, *columns) for by in groupings]

    assert total(machine, "wait_s") > 0
    for metric in metrics:
        sums = {by: total(report, metric) for by, report in zip(groupings, grouped)}
        # The margin is for rounding in the output.
        assert sums == pytest.approx(dict.fromkeys(groupings, total(machine, metric)), abs=1e-5), metric


@pytest.mark.parametrize("threads", [4096, 8], ids=["few-rows", "few-rows-and-threads"])
def test_tiny_tables_keep_the_totals_and_say_so(rig, cpu, cgroup, threads):
    loads = [rig.workload("sleep", 30, 0.001, 0.01, cpu=cpu, cgroup=cgroup) for _ in range(30)]
    daemon = rig.daemon("--interval", "200ms", "--rows", 8, "--threads", threads)
    watch = rig.watch("--socket", daemon.socket, "--by", "cgroup,thread", "-m", "run_s,wait_s,switches")
    stolen = steal_s()
    cpus = rig.job("--socket", daemon.socket, "-d", "2s", *CPU_TIME)

    truths = [load.finish() for load in [load.release() for load in loads]]

    reports = watch.catch_up()
    slack = WAKEUP_SLACK_S * sum(truth.switches for truth in truths) + max(t.steal_s for t in truths)
    assert_close(total(reports, "run_s", cgroup=cgroup.path), sum(t.run_s for t in truths), 0.03, slack)
    assert_close(total(reports, "switches", cgroup=cgroup.path), sum(t.switches for t in truths), 0.02)
    assert_close(total(reports, "wait_s", cgroup=cgroup.path), sum(t.wait_s for t in truths), 0.05, slack)
    assert_time_is_conserved(cpus.report(), steal_s() - stolen, unattributed=0.05)
    assert "(other)" in keys(reports, "thread")

    def health(name):
        return sum(report["health"][name] for report in reports)

    if threads < len(loads):
        assert health("untracked_switches") > 0
    else:
        assert health("merged_rows") > 0
