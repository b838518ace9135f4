"""Loads and moves show where they happened, on machines with sockets, SMT and odd NUMA nodes."""

import pytest
from harness import keys, rows, total
from lab import scenario
from machines import ODD, TWO_SOCKETS

PINNED_AND_MOVED = scenario(TWO_SOCKETS, """
    start_daemon
    for cpu in 0 3 5 6; do
        taskset -c $cpu topotop stat --format json -o on$cpu.json --by pu,core,l3,package,numa \\
            -m run_s,page-faults -- workload exec 0.2 /run/bin/workload touch 1000
    done
    for level in core l3 package numa; do
        taskset -c 6 topotop stat --format json -o $level.json --by $level -m run_s -- workload burn 0.1
    done
    count_moves within-core 20 2 3
    count_moves within-cache 20 4 6
    count_moves across-nodes 20 3 4
""")

ODD_NODES = scenario(ODD, """
    start_daemon
    taskset -c 4 topotop stat --format json -o job.json --by numa -m run_s -- workload burn 0.2
    topotop stat --format json -o numa.json -d 1.5 --by numa -m available_s
    topotop stat --format json -o pu.json -d 0.3 --by pu -m run_s
    count_moves across-caches 20 0 2
    count_moves into-node-without-memory 20 2 4
""")


def busy_places(report):
    return [row["key"] for row in report["rows"] if row["values"]["run_s"]]


def moves(guest, name):
    values = guest.report(name)["rows"][0]["values"]
    return values["migrations"], values["migrations_llc"], values["migrations_numa"]


@PINNED_AND_MOVED
def test_pinned_loads_show_under_their_core_cache_package_and_node(guest):
    for cpu in 0, 3, 5, 6:
        report = guest.report(f"on{cpu}")
        socket = cpu // 4
        place = {"pu": cpu, "core": cpu // 2, "l3": socket, "package": socket, "numa": socket}
        assert busy_places(report) == [place]
        assert total(report, "run_s", pu=cpu) > 0.1
        assert 1000 <= total(report, "page-faults", pu=cpu) < 1300
        assert report["health"]["collector"] == "bpf"


@PINNED_AND_MOVED
def test_each_level_alone_has_all_its_objects(guest):
    for level, count in {"core": 4, "l3": 2, "package": 2, "numa": 2}.items():
        report = guest.report(level)
        assert keys(report, level) == set(range(count))
        assert busy_places(report) == [{level: count - 1}]


@PINNED_AND_MOVED
def test_moves_are_classed_by_what_they_leave(guest):
    assert moves(guest, "within-core") == (20, 0, 0)
    assert moves(guest, "within-cache") == (20, 0, 0)
    assert moves(guest, "across-nodes") == (20, 20, 20)


@ODD_NODES
def test_a_move_can_leave_the_cache_and_stay_in_the_node(guest):
    assert moves(guest, "across-caches") == (20, 20, 0)
    assert moves(guest, "into-node-without-memory") == (20, 20, 20)


@ODD_NODES
def test_a_node_without_memory_has_the_work_of_its_cpus(guest):
    assert busy_places(guest.report("job")) == [{"numa": 1}]


@ODD_NODES
def test_all_nodes_show_and_no_cpu_counts_twice(guest):
    report = guest.report("numa")
    assert [row["key"]["numa"] for row in report["rows"]] == [0, 1, 2]
    assert rows(report, numa=2)[0]["quality"] == {"available_s": "undefined"}
    assert total(report, "available_s", numa=0) + total(report, "available_s", numa=1) == \
        pytest.approx(5 * report["seconds"], rel=0.15)


@ODD_NODES
def test_a_cpu_that_was_never_online_shows_as_offline(guest):
    report = guest.report("pu")
    assert keys(report, "pu") == set(range(6))
    assert rows(report, pu=5)[0]["values"] == {"run_s": None}
    assert rows(report, pu=5)[0]["quality"] == {"run_s": "offline"}
