"""Regions on each kernel's verifier, with real counters and a real quota."""

from harness import assert_close, total
from lab import scenario
from machines import TWO_SOCKETS
from test_arm64_counters import PMU

ITERATIONS = """
    topotop record -o run.tt --region workload:iterate_once -- workload iterate 0.05 nnndnnn
    topotop stat --replay run.tt --by region -m instances --format json -o regions.json
    topotop explain --replay run.tt --format json -o explained.json
"""


def slow_steps(guest, name="step"):
    (region,) = (region for region in guest.report("explained")["regions"] if region["region"] == name)
    return {instance["number"]: instance for instance in region["slow"]}


@scenario(TWO_SOCKETS, ITERATIONS)
def test_markers_and_probes_nest(guest):
    assert total(guest.report("regions"), "instances", region="step/iterate_once/solve") == 7


@scenario(PMU, ITERATIONS)
def test_counters_tell_more_work_from_slower_work(guest):
    double = slow_steps(guest)[4]

    assert double["cause"] == "more-work"
    assert_close(double["more_work_s"], double["excess_s"], 0.1)


@scenario(PMU, """
    mkdir /sys/fs/cgroup/capped
    echo 100000 1000000 >/sys/fs/cgroup/capped/cpu.max
    steps="$(for i in 1 2 3 4 5 6 7 8; do echo -n "+step b0.002 -step "; done) +step b0.25 -step"
    topotop explain --format json -o explained.json \\
        -- sh -c ". /run/bin/steps.sh; in_cgroup capped workload mark $steps"
""")
def test_a_quota_is_told_from_a_neighbour(guest):
    assert slow_steps(guest)[9]["cause"] == "throttling"
