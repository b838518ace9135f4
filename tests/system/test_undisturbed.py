"""CPUs that the daemon is told not to interrupt. The lab has those that the kernel isolates."""

import pytest
from harness import assert_close, rows, total


def test_an_undisturbed_cpu_is_still_charged_in_full(root, rig, cpu, other_cpu):
    load = rig.workload("burn", 0.6, cpu=cpu)
    watch = rig.watch("--undisturbed", cpu, "--by", "pu,thread", "-m", "run_s,page-faults", interval="100ms")

    truth = load.run()

    reports = watch.catch_up()
    assert_close(total(reports, "run_s", thread=load.pid), truth.run_s, 0.05, truth.slack_s)
    assert len(rows(reports, thread=load.pid)) >= 2
    assert all(row["quality"]["page-faults"] == "stale" for row in rows(reports, thread=load.pid))
    assert not any("stale" in row["quality"].values() for row in rows(reports, pu=other_cpu))


@pytest.mark.parametrize("cpus", ["3-1", "some", "0-99999"])
def test_a_bad_list_is_refused(rig, cpus):
    result = rig.run("topotop", "stat", "--undisturbed", cpus)
    assert result.returncode == 2
    assert "--undisturbed takes auto, none or CPUs" in result.stderr
