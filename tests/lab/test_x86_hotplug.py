"""CPUs go and come under load."""

import itertools

import pytest
from harness import assert_close, rows, total
from lab import scenario
from machines import ODD, TWO_SOCKETS

METRICS = "run_s,idle_s,unattributed_s,available_s,wait_s,page-faults"

GOING_AND_COMING = scenario(TWO_SOCKETS, f"""
    # Without a past, whose growth would look like a leak.
    printf '[%s]\\nenabled = no\\n' history 'rule anomaly' 'rule trend' >forgetful.conf
    # So would a huge page, or a new thread's own heap.
    echo never >/sys/kernel/mm/transparent_hugepage/enabled
    export MALLOC_ARENA_MAX=1
    start_daemon --config forgetful.conf -i 1min 2>daemon.log # only the clients end intervals
    reloaded() {{
        [ $(grep -c 'reloaded the configuration' daemon.log) = $1 ]
    }}
    # A reload gives back the heap's free pages, whose number varies by hundreds.
    resources() {{
        kill -HUP $daemon
        await reloaded $1
        echo $(ls /proc/$daemon/fd | wc -l) $(awk '$1 == "RssAnon:" {{ print $2 }}' /proc/$daemon/status)
    }}
    touch_pages() {{
        taskset -c $2 topotop stat --format json -o $1.json -m page-faults -- workload touch 1000
    }}
    load() {{
        workload sleep 1000000 0.001 0.02 &
        taskset -pc $1 $!
    }}
    load 2
    load 4-7
    load 4-7

    watch cpus -i 1 --by pu -m {METRICS}
    watch sockets -i 1 --by package -m busy
    set_online 0 2 4 5 6 7
    await_reports cpus 2
    await_reports sockets 2
    set_online 1 2 4 5 6 7
    catch_up cpus sockets
    stop_watches
    touch_pages cpu-back 2
    touch_pages socket-back 7

    blink() {{
        topotop stat --format json --by pu -m {METRICS} -o blink$1.json \\
            -- sh -c '. /run/bin/steps.sh; set_online 0 3; sleep 0.7; set_online 1 3'
    }}
    resources 1 # the heap grows to hold two configurations, and the tables to their size
    blink 0
    resources 2 >before
    for round in 1 2 3; do
        load 3
        blink $round
    done
    touch_pages after-blinking 3
    resources 3 >after
    echo always >/sys/kernel/mm/transparent_hugepage/enabled
""")

ADDED = scenario(ODD, """
    start_daemon
    watch places -i 1 --by pu,l3,package,numa -m run_s
    set_online 1 5
    added=5
    if [ "$(cat /sys/devices/system/cpu/possible)" = 0-7 ]; then
        tell_qemu device_add Nehalem-x86_64-cpu,socket-id=3,core-id=0,thread-id=0
        await test -e /sys/devices/system/cpu/cpu6/online
        set_online 1 6
        added="5 6"
    fi
    catch_up places
    for cpu in $added; do
        taskset -c $cpu topotop stat --format json -o on$cpu.json --by pu,l3,package,numa -m page-faults \\
            -- workload touch 1000
    done
""", last=True)


def is_offline(row):
    return row.get("quality", {}).get("run_s", row.get("quality", {}).get("busy")) == "offline"


def phases(reports, **key):
    return [offline for offline, _ in itertools.groupby(is_offline(row) for row in rows(reports, **key))]


def assert_counts_exactly(report, **key):
    (row,) = rows(report, **key)
    assert 1000 <= row["values"]["page-faults"] < 1200
    assert not row.get("quality")


@GOING_AND_COMING
def test_a_cpu_and_a_socket_show_as_offline_and_come_back(guest):
    for cpu in range(8):
        expected = [False, True, False] if cpu in (2, 4, 5, 6, 7) else [False]
        assert phases(guest.reports("cpus"), pu=cpu) == expected
    assert phases(guest.reports("sockets"), package=0) == [False]
    assert phases(guest.reports("sockets"), package=1) == [False, True, False]
    for row in filter(is_offline, rows(guest.reports("cpus"))):
        assert set(row["values"].values()) == {None}


@GOING_AND_COMING
def test_counters_count_again(guest):
    for name in "cpu-back", "socket-back", "after-blinking":
        assert_counts_exactly(guest.report(name))


@GOING_AND_COMING
def test_hotplug_makes_no_spike(guest):
    for report in guest.reports("cpus"):
        for row in itertools.filterfalse(is_offline, rows(report)):
            values = row["values"]
            assert_close(values["run_s"] + values["idle_s"] + values["unattributed_s"], values["available_s"],
                         0.005)
            assert (values["page-faults"] or 0) < 100_000
    for cpu in range(8):
        online = [report for report in guest.reports("cpus") if not is_offline(rows(report, pu=cpu)[0])]
        assert total(online, "available_s", pu=cpu) < sum(report["seconds"] for report in online) + 0.5
    # A wait whose end was missed would go on for ever.
    last = guest.reports("cpus")[-1]
    assert all(row["values"]["wait_s"] < 0.9 * last["seconds"] for row in rows(last))


@GOING_AND_COMING
def test_time_offline_within_one_interval_is_not_time_online(guest):
    for name in "blink1", "blink2", "blink3":
        report = guest.report(name)
        (row,) = rows(report, pu=3)
        assert row["values"]["available_s"] < total(report, "available_s", pu=2) - 0.35
        assert row["values"]["unattributed_s"] == 0
        assert row["quality"]["run_s"] == "estimated"


@GOING_AND_COMING
def test_hotplug_leaks_nothing(guest):
    (files_before, kb_before), (files_after, kb_after) = (map(int, guest.text(when).split())
                                                          for when in ("before", "after"))
    assert files_after <= files_before + 1  # a client that has left, but not been noticed yet
    assert kb_after < kb_before + 256


@ADDED
def test_a_cpu_beyond_maxcpus_takes_its_place(guest):
    assert_counts_exactly(guest.report("on5"), pu=5, l3=2, package=2, numa=1)
    assert rows(guest.reports("places")[-1], pu=5, l3=2, package=2, numa=1)


@ADDED
def test_a_socket_that_is_plugged_in_takes_its_place(guest):
    if not (guest.directory / "on6.json").exists():
        pytest.skip("this kernel keeps no room for the absent CPUs of an emulated machine")
    assert_counts_exactly(guest.report("on6"), pu=6, l3=3, package=3, numa=1)
