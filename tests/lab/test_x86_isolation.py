"""Isolated CPUs are measured without being interrupted. On this machine they are CPUs 1 and 3."""

import pytest
from harness import rows, total
from lab import scenario
from machines import ODD

ISOLATED = (1, 3)
INTERVALS = 40

SPINNERS = scenario(ODD, f"""
    start_daemon -i 50ms
    grep Cpus_allowed_list /proc/$daemon/status >affinity
    taskset -pc 0,2 $$
    measure() {{
        watch $1 -i 50ms --by pu -m busy,page-faults $2
        grep CAL: /proc/interrupts >$1.before
        await_reports $1 {INTERVALS}
        grep CAL: /proc/interrupts >$1.after
        stop_watches
    }}
    for cpu in 1 3; do
        workload --gate --cpu $cpu spin 600 &
        await_gate $!
        kill -CONT $!
    done
    measure default
    kill $daemon
    wait $daemon
    measure asked "--undisturbed none"
""")

SHARING = scenario(ODD, """
    taskset -pc 0,2 $$
    start_daemon
    watch threads -i 1 --cpu 1 --by cgroup -m run_s,wait_s
    in_cgroup hog chrt -f 1 workload --cpu 1 spin 4 &
    hog=$!
    await grep -q '^Cpus_allowed_list:.1$' /proc/$hog/status
    in_cgroup starved workload --cpu 1 spin 600 &
    wait $hog
    catch_up threads
    awk '$1 == "usage_usec" { print $2 }' /sys/fs/cgroup/hog/cpu.stat >hog_us

    set_online 0 3
    topotop stat --format json -o gone.json -d 0.1 --cpu 3 -m busy
    set_online 1 3
    workload --gate --cpu 3 spin 600 &
    await_gate $!
    kill -CONT $!
    topotop stat -d 0.1
    topotop stat --format json -o back.json -d 0.3 --cpu 3 -m busy

    if [ -e /sys/fs/cgroup/cpuset.cpus.isolated ]; then
        echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/partition
        echo 4 >/sys/fs/cgroup/partition/cpuset.cpus
        echo isolated >/sys/fs/cgroup/partition/cpuset.cpus.partition
        topotop stat --format json -o partition.json -d 0.1 --by pu -m busy
        echo member >/sys/fs/cgroup/partition/cpuset.cpus.partition
        topotop stat --format json -o dissolved.json -d 0.1 --by pu -m busy
    fi
""")


def calls(guest, name, cpu):
    """The function-call interrupts that a CPU took, which is how flushes and counter reads reach it."""
    before, after = (int(guest.text(f"{name}.{when}").split()[1 + cpu]) for when in ("before", "after"))
    return after - before


@SPINNERS
def test_a_spinner_on_an_isolated_cpu_is_busy_in_every_interval(guest):
    reports = guest.reports("default")
    assert len(reports) >= INTERVALS
    for cpu in ISOLATED:
        for row in rows(reports, pu=cpu):
            assert 0.99 < row["values"]["busy"] <= 1.0001
            assert row["quality"]["busy"] == "estimated"
            assert row["quality"]["page-faults"] == "stale"
    assert not any(row.get("quality") for row in rows(reports, pu=2))


@SPINNERS
def test_isolated_cpus_get_no_interrupts(guest):
    # The kernel sends one of its own now and then. Ours would come with every interval.
    assert all(calls(guest, "default", cpu) < INTERVALS / 2 for cpu in ISOLATED)
    assert guest.text("affinity").split()[1].startswith("0,2,4")


@SPINNERS
def test_isolated_cpus_are_measured_exactly_when_asked(guest):
    for cpu in ISOLATED:
        assert calls(guest, "asked", cpu) >= INTERVALS - 2
        for row in rows(guest.reports("asked"), pu=cpu):
            assert row["values"]["busy"] > 0.99
            assert not row.get("quality")


@SHARING
def test_an_open_slice_is_credited_once_and_an_open_wait_as_it_goes(guest):
    reports = guest.reports("threads")
    # What it used beyond its 4 s of spinning was its start, on another CPU.
    assert abs(total(reports, "run_s", cgroup="/hog") - min(guest.number("hog_us") / 1e6, 4)) < 0.5
    waits = [total(report, "wait_s", cgroup="/starved") / report["seconds"] for report in reports]
    assert sum(0.7 < share < 1.3 for share in waits) >= 2


@SHARING
def test_an_isolated_cpu_goes_offline_and_comes_back(guest):
    assert rows(guest.report("gone"))[0]["quality"] == {"busy": "offline"}
    assert total(guest.report("back"), "busy") == pytest.approx(1, abs=0.01)


@SHARING
def test_isolated_partitions_are_followed(guest):
    if not (guest.directory / "partition.json").exists():
        pytest.skip("this kernel does not list isolated partitions")
    assert rows(guest.report("partition"), pu=4)[0]["quality"] == {"busy": "estimated"}
    assert rows(guest.report("dissolved"), pu=4)[0]["quality"] == {}
