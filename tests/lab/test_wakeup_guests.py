"""Interrupts are told from tasks in another way on each architecture, and distances take a larger machine."""

import json

from harness import assert_close, rows, total
from lab import Machine, scenario
from machines import TWO_SOCKETS

ARM64_PAIR = Machine("arm64-pair", "arm64", {"CORES": 2, "ICOUNT": "off"}, "arm64/bin", kernels=("6.12",))

CALLS = """
    start_daemon
    grep -h tp_name /proc/$daemon/fdinfo/* >hooks
    last=$(($(nproc) - 1))
    topotop stat --format json -o calls.json --by process,waker-process \\
        -- workload --cpu 0 call 100 $last >calls
    workload --cpu 0 spin 600 &
    spinner=$!
    echo $spinner >spinner
    topotop stat --format json -o alarms.json --by waker-process -- workload alarms 20 0 $last
    kill $spinner
"""


def assert_wakers_are_known(guest):
    """Returns the values of the pair that calls and listens."""
    truths = {line["role"]: line for line in map(json.loads, guest.text("calls").splitlines())}
    listener, calls, alarms = truths["listener"], guest.report("calls"), guest.report("alarms")
    (pair,) = rows(calls, process=listener["pid"], waker_process=truths["main"]["pid"])

    assert_close(pair["values"]["wakeups_cpu"], listener["switches"] - listener["preemptions"], 0,
                 3 + calls["health"]["missed_switches"])
    assert ("sched_waking" if guest.kernel == "6.1" else "csd_queue_cpu") in guest.text("hooks")
    assert not rows(alarms, waker_process=guest.number("spinner"))
    assert total(alarms, "wakeups_cpu", waker_process="(interrupt)") > 0
    return pair["values"]


@scenario(TWO_SOCKETS, CALLS)
def test_wakeups_cross_sockets_on_x86(guest):
    values = assert_wakers_are_known(guest)
    assert values["wakeups_cpu"] == values["wakeups_core"] == values["wakeups_llc"] == values["wakeups_numa"]


@scenario(TWO_SOCKETS, """
    echo 0 >/proc/sys/net/core/bpf_jit_enable
    start_daemon
    echo 1 >/proc/sys/net/core/bpf_jit_enable
    topotop stat --format json -o calls.json --by process,waker-process -- workload --cpu 0 call 100 1 >calls
""")
def test_wakers_are_known_without_the_jit_compiler(guest):
    assert total(guest.report("calls"), "wakeups_cpu") > 0


@scenario(ARM64_PAIR, CALLS)
def test_wakeups_stay_in_the_node_on_arm64(guest):
    assert assert_wakers_are_known(guest)["wakeups_numa"] == 0
