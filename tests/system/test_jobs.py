"""`topotop stat -- COMMAND` measures the command and its descendants, and nothing else."""

import pytest

from harness import assert_close, json_lines, keys, total
from kernel import TICK_S, most_stolen_s, steal_s

pytestmark = pytest.mark.usefixtures("root")

BY_PROCESS = ("--by", "process", "-m", "run_s")


@pytest.fixture(params=["private-daemon", "shared-daemon"])
def source(request, rig):
    return ["--socket", rig.daemon().socket] if request.param == "shared-daemon" else []


def measure(rig, source, *work, role):
    """Returns topotop's report, what the thread with that role said of itself, and the steal time."""
    before = steal_s()
    job = rig.job(*source, *BY_PROCESS, "--", rig.program("job"), *work)
    return job.report(), job.truth(role), steal_s() - before


def test_a_5_ms_command_is_caught(rig, source):
    report, truth, stolen = measure(rig, source, "burn", 0.005, role="main")

    assert keys(report, "process") == {truth["pid"]}
    # Its exit, and steal time too short for /proc/stat to show, come on top of what the command saw.
    assert 0.97 * 0.005 <= total(report, "run_s") <= truth["run_s"] + stolen + TICK_S


def test_the_orphan_of_a_double_fork_is_caught(rig, source):
    report, orphan, stolen = measure(rig, source, "detach", 0.3, role="orphan")

    assert len(keys(report, "process")) == 3
    assert_close(total(report, "run_s", process=orphan["pid"]), orphan["run_s"], 0.03, most_stolen_s(stolen))


def test_concurrent_jobs_are_kept_apart(rig, cpu, source):
    twin = rig.program("twin")
    rig.spinner(name="twin", cpu=cpu)
    stolen = steal_s()
    jobs = [rig.job(*source, *BY_PROCESS, "--", twin, "--cpu", cpu, "forks", 2, twin, "burn", seconds)
            for seconds in (0.15, 0.25)]
    reports = [job.report() for job in jobs]
    stolen = steal_s() - stolen

    for job, report in zip(jobs, reports):
        truths = json_lines(job.stdout)
        assert keys(report, "process") == {truth["pid"] for truth in truths}
        assert_close(total(report, "run_s"), sum(truth["run_s"] for truth in truths), 0.03, stolen)
