"""The overhead budget: counts under a switch storm, against getrusage."""

import pytest

from harness import assert_close, rows, total

EVENTS = "-e", "page-faults,context-switches,cpu-clock,cpu-migrations"


def storm(rig, cpu, *options, faults=(1, 4)):
    """The job's own start is left out by making it a small part."""
    job = rig.job(*options, *EVENTS, "--by", "thread", "-m", "run_s,page-faults,context-switches,cpu-clock",
                  "--", rig.program("workload"), "--cpu", cpu, "volley", 2, *faults)
    return job, job.report()


@pytest.mark.parametrize("faults", [(1, 4), (0, 2)])
def test_each_thread_keeps_its_own_counts(root, rig, cpu, faults):
    job, report = storm(rig, cpu, faults=faults)

    assert report["health"]["unread_slices"] > job.truth("peer")["switches"]
    for truth in job.truth("main"), job.truth("peer"):
        (row,) = rows(report, thread=truth["tid"])
        assert row["quality"]["page-faults"] == "estimated"
        assert "run_s" not in row["quality"]
        # The slack is for the faults before the exec, which getrusage has too.
        assert_close(row["values"]["page-faults"], truth["faults"], 0.05, 300)
        assert_close(row["values"]["context-switches"], truth["switches"], 0.05)


def test_counts_that_vary_from_slice_to_slice_average_out(root, rig, cpu):
    job = rig.job(*EVENTS, "--by", "thread", "-m", "page-faults",
                  "--", rig.program("workload"), "--cpu", cpu, "volley", 5, 1, 3, "uneven")
    report = job.report()

    assert report["health"]["unread_slices"] > 0
    for truth in job.truth("main"), job.truth("peer"):
        assert_close(total(report, "page-faults", thread=truth["tid"]), truth["faults"], 0.05, 300)


def test_exact_reads_every_slice(root, rig, cpu):
    job, report = storm(rig, cpu, "--exact")

    assert report["health"]["unread_slices"] == 0
    (row,) = rows(report, thread=job.truth("peer")["tid"])
    assert "page-faults" not in row.get("quality", {})
    assert_close(row["values"]["page-faults"], job.truth("peer")["faults"], 0.001, 10)


def test_switches_count_as_perf_does_in_each_mode(root, rig, cpu):
    job = rig.job("--exact", "-e", "all=context-switches,user=context-switches:u", "--by", "thread",
                  "-m", "all,user", "--", rig.program("workload"), "--cpu", cpu, "volley", 0.3, 0, 0)
    report, truth = job.report(), job.truth("peer")

    (row,) = rows(report, thread=truth["tid"])
    assert_close(row["values"]["all"], truth["switches"], 0.01, 10)
    assert row["values"]["user"] == 0, "only the kernel switches"


def test_a_cpus_total_stays_exact(root, rig, cpu):
    load = rig.workload("volley", 1, 2, 0, cpu=cpu)
    watch = rig.watch(*EVENTS, "--by", "pu", "-m", "page-faults,switches,context-switches")

    load.run()

    reports = watch.catch_up()
    assert sum(report["health"]["unread_slices"] for report in reports) > 0
    assert not any(row.get("quality", {}).get("page-faults") == "estimated" for row in rows(reports, pu=cpu))
    assert_close(total(reports, "context-switches", pu=cpu), total(reports, "switches", pu=cpu), 0.01)


def test_a_quiet_thread_beside_a_storm_is_counted_right(root, rig, cpu):
    rig.workload("volley", 600, 0, 0, cpu=cpu).release()
    quiet = rig.workload("touch", 20000, cpu=cpu)
    watch = rig.watch(*EVENTS, "--by", "thread", "-m", "page-faults")

    truth = quiet.run()

    assert_close(total(watch.catch_up(), "page-faults", thread=quiet.pid), truth.faults, 0.05)


def test_the_hooks_cost_is_reported(root, rig, cpu):
    _, report = storm(rig, cpu, faults=(0, 0))

    assert 0 < report["health"]["hooks_cpu_s"] < total(report, "run_s")


@pytest.mark.parametrize("budget", ["1", "0%", "26%", "fast", "nan%", ""])
def test_a_bad_budget_is_refused(rig, budget):
    result = rig.run("topotopd", "--budget", budget)

    assert result.returncode == 2
    assert "from 0.01% to 25%" in result.stderr
