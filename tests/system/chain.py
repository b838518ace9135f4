"""The chain of monitors from cores over caches to the machine, and its answers from rows by CPU."""

from statistics import mean, pstdev

import pytest
from harness import keys, rows, total

CONFIGURATION = """\
[monitor imbalance]
on = machine
value = cv(cache_faults)

[monitor cache_faults]
on = l3
value = sum(core_faults)

[monitor core_faults]
on = core
value = page-faults / seconds
unit = /s
"""

ARGUMENTS = ["--by", "pu,core,l3", "-m", "page-faults,core_faults,cache_faults,imbalance"]


def assert_chain_adds_up(report):
    def rate(**key):
        return total(report, "page-faults", **key) / report["seconds"]

    caches = [rate(l3=cache) for cache in keys(report, "l3")]
    assert sum(caches) > 0
    for row in rows(report):
        assert row["values"]["core_faults"] == pytest.approx(rate(core=row["key"]["core"]))
        assert row["values"]["cache_faults"] == pytest.approx(rate(l3=row["key"]["l3"]))
        assert row["values"]["imbalance"] == pytest.approx(pstdev(caches) / mean(caches))
        assert row["quality"] == {}
