"""Loads show where they ran, on a machine with sockets, SMT and NUMA."""

from harness import keys
from lab import Machine, scenario


@scenario(Machine("numa", "x86", {}), """
    workload --cpu 5 spin 600 &
    topotop stat --format json -d 1 --by pu --pid $! >pu.json
""")
def test_a_pinned_load_shows_on_its_cpu(guest):
    report = guest.report("pu")
    assert report["health"]["collector"] == "bpf"
    assert 5 in keys(report, "pu")
