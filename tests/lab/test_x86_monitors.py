"""Monitors of monitors, on a machine with two caches."""

import pytest
from chain import ARGUMENTS, CONFIGURATION, assert_chain_adds_up
from harness import total
from lab import scenario
from machines import TWO_SOCKETS

CHAIN = scenario(TWO_SOCKETS, f"""
    printf '{CONFIGURATION.encode("unicode_escape").decode()}' > chain.conf
    start_daemon
    taskset -c 0 topotop stat --format json -o chain.json --config chain.conf {" ".join(ARGUMENTS)} -- sh -c '
        workload --cpu 1 touch 2000; workload --cpu 2 touch 4000; workload --cpu 7 touch 18000'
""")


@CHAIN
def test_the_chain_equals_sums_by_cpu(guest):
    report = guest.report("chain")
    assert_chain_adds_up(report)
    assert total(report, "page-faults", l3=1) == pytest.approx(18000, rel=0.02)
    assert report["rows"][0]["values"]["imbalance"] == pytest.approx(0.5, abs=0.06)
