"""Short-lived work and cgroups that come and go."""

import pytest

from harness import assert_close, keys, total
from kernel import heap_kib_and_descriptors, most_stolen_s


def test_500_short_processes_show_under_their_command_and_cgroup(rig, cgroup):
    load = rig.workload("forks", 500, rig.program("brief"), "burn", 0.002, name="brief", cgroup=cgroup)
    watch = rig.watch("--by", "command,cgroup,process", "-m", "run_s")
    usage_before = cgroup.usage_s()

    truth = load.run()

    reports = watch.catch_up()
    usage_s = cgroup.usage_s() - usage_before
    assert usage_s > 1
    assert_close(total(reports, "run_s", command="brief", cgroup=cgroup.path), usage_s, 0.05, truth.steal_s)
    pids = {line["pid"] for line in load.reports()}
    assert len(pids) == 501
    assert pids <= keys(reports, "process")


def watch_subtree(rig, cgroup):
    return rig.watch("--cgroup", cgroup.path, "--by", "cgroup", "-m", "run_s")


def test_filter_follows_children_created_later_and_nothing_else(rig, cgroup):
    service = cgroup.child("svc")
    watch = watch_subtree(rig, service)
    child = service.child("late")
    grandchild = child.child("later")
    same_prefix = cgroup.child("svc2")

    truths = {group.path: rig.workload("burn", 0.3, cgroup=group).run() for group in (child, grandchild)}
    rig.workload("burn", 0.05, cgroup=same_prefix).run()

    reports = watch.catch_up()
    assert keys(reports, "cgroup") == truths.keys()
    for path, truth in truths.items():
        assert_close(total(reports, "run_s", cgroup=path), truth.run_s, 0.03, truth.short_run_slack_s)


def test_filter_follows_a_path_that_is_removed_and_created_again(rig, cgroup):
    service = cgroup.child("svc")
    watch = watch_subtree(rig, service)

    first = rig.workload("burn", 0.2, cgroup=service).run()
    service.remove()
    watch.catch_up()
    second = rig.workload("burn", 0.3, cgroup=cgroup.child("svc")).run()

    reports = watch.catch_up()
    assert keys(reports, "cgroup") == {service.path}
    slack = most_stolen_s(first.slack_s + second.slack_s)
    assert_close(total(reports, "run_s"), first.run_s + second.run_s, 0.03, slack)


def test_cgroups_that_live_milliseconds_keep_their_names(rig, cgroup):
    load = rig.workload("cgroups", cgroup.directory / "step", 50, 0.003)
    watch = watch_subtree(rig, cgroup)

    load.run()

    reports = watch.catch_up()
    assert keys(reports, "cgroup") == {f"{cgroup.path}/step{i}" for i in range(50)}
    for i in range(50):
        assert total(reports, "run_s", cgroup=f"{cgroup.path}/step{i}") >= 0.97 * 0.003


def test_a_long_span_does_not_grow_with_threads_that_it_does_not_show(rig, cpu, root):
    daemon = rig.daemon("--interval", "50ms")
    job = rig.job("--socket", daemon.socket, "-d", "10min", "--by", "command", "-m", "switches")
    watch = rig.watch("--socket", daemon.socket, "-m", "run_s", interval="100ms")

    def churn(count):
        rig.workload("threads", count, 0, name="churn", cpu=cpu).run()
        watch.catch_up()
        return heap_kib_and_descriptors(job.pid)[0]

    warm_kib = churn(5000)
    later_kib = churn(20000)

    # With rows of their own, these threads take 8 MB.
    assert later_kib - warm_kib < 3072
    job.stop()
    assert total(job.report(), "switches", command="churn") >= 20000


FORGETFUL = "[history]\nenabled = no\n[rule anomaly]\nenabled = no\n[rule trend]\nenabled = no\n"


# The history and the rules' windows take minutes to reach their bounds. The soak sees them flat.
@pytest.mark.parametrize("text, growth_kib", [(FORGETFUL, 2048), ("", 100 * 1024)], ids=["bare", "defaults"])
def test_cgroup_churn_leaves_memory_and_descriptors_flat(rig, cgroup, text, growth_kib):
    config = rig.directory / "topotopd.conf"
    config.write_text(text)
    daemon = rig.daemon("--interval", "100ms", "--config", config)
    watch = rig.watch("--socket", daemon.socket, "-m", "run_s", interval="100ms")

    def churn(letter, count):
        # Long names make a leak plain: those of 10,000 cgroups come to 2.5 MB.
        rig.workload("cgroups", cgroup.directory / (letter * 240), count, 0).run()
        watch.catch_up()
        return [heap_kib_and_descriptors(process.pid) for process in (daemon, watch)]

    warm = churn("a", 4000)
    later = churn("b", 10000)

    for (warm_kib, warm_descriptors), (later_kib, later_descriptors) in zip(warm, later):
        assert later_kib - warm_kib < growth_kib
        # A file may be open for a moment while they are counted.
        assert later_descriptors <= warm_descriptors + 2
