"""What takes a setting that only a guest may change."""

from collections import Counter

from harness import rows
from lab import scenario
from machines import TWO_SOCKETS

REUSED_PIDS = scenario(TWO_SOCKETS, """
    start_daemon
    # Pids wrap around to 300, so this leaves ten.
    echo 300 >/proc/sys/kernel/ns_last_pid
    echo 310 >/proc/sys/kernel/pid_max
    trap 'echo 32768 >/proc/sys/kernel/pid_max' EXIT
    topotop stat --format json -o threads.json --by thread -m page-faults \\
        -- workload threads 30 0.001 >threads
    topotop stat --format json -o processes.json --by process -m page-faults \\
        -- workload forks 30 /run/bin/workload touch 300 >processes
""")


@REUSED_PIDS
def test_a_reused_tid_is_another_thread(guest):
    report = guest.report("threads")
    assert len(rows(report)) == 31
    assert max(Counter(row["key"]["thread"] for row in rows(report)).values()) >= 3


@REUSED_PIDS
def test_a_reused_pid_inherits_no_totals(guest):
    children = [row for row in rows(guest.report("processes")) if row["values"]["page-faults"] >= 300]
    assert len(children) == 30
    assert len({row["key"]["process"] for row in children}) <= 10
    assert all(row["values"]["page-faults"] < 600 for row in children)
