"""The built-in sources, against the kernel's own files."""

import os
import re
from pathlib import Path

import pytest

from harness import rows, total
from kernel import wait_until


def kernel_totals():
    stat = Path("/proc/stat").read_text().splitlines()
    cpus = [line.split() for line in stat if re.match(r"cpu\d", line)]
    totals = {name: sum(int(cpu[column]) for cpu in cpus) / os.sysconf("SC_CLK_TCK")
              for name, column in (("irq_s", 6), ("softirq_s", 7), ("steal_s", 8))}
    nodes = [path.read_text() for path in Path("/sys/devices/system/node").glob("node*/numastat")]
    if nodes:
        totals["numa_hits"] = sum(int(re.search(r"numa_hit (\d+)", text)[1]) for text in nodes)
    try:
        pressure = Path("/proc/pressure/cpu").read_text()
        totals["pressure_cpu_s"] = int(re.search(r"total=(\d+)", pressure)[1]) / 1e6
    except OSError:
        pass
    return totals


@pytest.mark.parametrize("collector", ["bpf", "proc"])
def test_counters_lie_between_the_kernels_own_readings(root, rig, cpu, collector):
    daemon = rig.daemon("--collector", collector, "-i", "200ms")
    loads = [rig.workload("burn", 0.1, cpu=cpu) for _ in range(2)]

    def sampled_on_time():
        before = kernel_totals()
        watch = rig.watch("--socket", daemon.socket, "-m", ",".join(before), collector=collector)
        start = kernel_totals()
        for load in [load.release() for load in loads]:
            load.finish()
        loads.clear()
        rig.python("b'x' * (64 << 20)").wait()
        end = kernel_totals()
        reports = watch.catch_up()
        after = kernel_totals()
        watch.stop()
        qualities = [row.get("quality", {}) for row in rows(reports)]
        if "numa_hits" in qualities[0] or any("stale" in quality.values() for quality in qualities):
            return False
        for name in before:
            assert end[name] - start[name] - 1e-6 <= total(reports, name) <= after[name] - before[name] + 1e-6
        return True

    wait_until(sampled_on_time, "a run without late samples")


def test_node_memory_is_the_kernels(rig):
    nodes = list(Path("/sys/devices/system/node").glob("node*/meminfo"))
    if not nodes:
        pytest.skip("needs CONFIG_NUMA")
    truth = {int(path.parent.name[4:]): 1024 * int(re.search(r"MemTotal: +(\d+)", path.read_text())[1])
             for path in nodes}
    report = rig.stat("--by", "numa", "-m", "mem_total_bytes", "-d", "300ms")
    assert {node: total(report, "mem_total_bytes", numa=node) for node in truth} == pytest.approx(truth)


def test_a_number_in_each_cgroups_file(rig, cgroup):
    config = rig.directory / "test.conf"
    config.write_text(f"[source children]\ntype = file\non = cgroup\npath = {cgroup.path}*/cgroup.stat\n"
                      "field = nr_descendants\n")
    cgroup.child("a")
    cgroup.child("b")
    daemon = rig.daemon("--config", config)
    report = rig.stat("--socket", daemon.socket, "--by", "cgroup", "-m", "children", "-d", "200ms")
    assert total(report, "children", cgroup=cgroup.path) == pytest.approx(2)
    assert [row["key"]["cgroup"] for row in rows(report) if row["values"]["children"] is not None] == [
        cgroup.path]


def test_a_quiet_cgroup_takes_part_only_where_its_reading_does(rig, cgroup):
    config = rig.directory / "test.conf"
    config.write_text(f"[source children]\ntype = file\non = cgroup\npath = {cgroup.path}/cgroup.stat\n"
                      "field = nr_descendants\n")
    cgroup.child("a")
    common = ("--socket", rig.daemon("--config", config).socket, "--cgroup", cgroup.path, "-d", "200ms")
    assert rows(rig.stat(*common, "--by", "cgroup", "-m", "run_s")) == []
    assert total(rig.stat(*common, "--by", "cgroup", "-m", "x=2 * children"), "x") == pytest.approx(2)
    (row,) = rows(rig.stat(*common, "-m", "ran=count(run_s, cgroup),all=sum(children, cgroup)"))
    assert row["values"] == {"ran": 0, "all": pytest.approx(1)}


def test_a_reading_that_a_filter_cannot_narrow_says_so(rig):
    config = rig.directory / "test.conf"
    config.write_text("[source up]\ntype = file\npath = /proc/uptime\n")
    common = ("topotop", "stat", "--config", config, "-m", "run_s,x=up / seconds")
    said = rig.run(*common, "--", "true").stderr
    assert "x: a reading of the hardware covers all tasks" in said and "run_s:" not in said
    assert "covers all tasks" not in rig.run(*common, "-d", "50ms").stderr


def test_a_failure_is_not_counted_and_logged_once(rig):
    config = rig.directory / "test.conf"
    config.write_text(f"[source queue]\ntype = file\npath = {rig.directory}/queue\n")
    daemon = rig.daemon("--config", config, "-i", "50ms")
    (row,) = rows(rig.stat("--socket", daemon.socket, "-m", "queue", "-d", "200ms"))
    assert row["values"]["queue"] is None and row["quality"]["queue"] == "not-counted"
    wait_until(lambda: "[source queue] failed" in daemon.stderr.read_text(), "the log's line")
    assert daemon.stderr.read_text().count("queue: No such file") == 1

    (rig.directory / "queue").write_text("7\n")
    report = rig.stat("--socket", daemon.socket, "-m", "queue", "-d", "200ms")
    assert total(report, "queue") == pytest.approx(7)
