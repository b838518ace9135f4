"""The programs that trace are loaded only on request, so each kernel's verifier has to see them too."""

from exported import read_perfetto
from harness import total
from lab import scenario
from machines import TWO_SOCKETS
from test_arm64_counters import PMU

NAPS = """
    topotop record --trace -o naps.tt -- workload sleep 20 0.001 0.02
    topotop stat --replay naps.tt --format json -o naps.json -m run_s,switches
    topotop export naps.tt -o naps.pftrace
"""


def assert_slices_add_up(guest):
    report = guest.report("naps")
    slices = [piece for track in read_perfetto(guest.directory / "naps.pftrace")
              if track.path[-1] == "threads" for piece in track.slices]
    switches = sum(piece.details["ending"] != "continued" for piece in slices)

    assert abs(sum(piece.end - piece.start for piece in slices) / 1e9 - total(report, "run_s")) < 1e-8
    assert 0 <= total(report, "switches") - switches <= report["health"]["missed_switches"]
    assert sum(bool(piece.cause) for piece in slices) >= 10


@scenario(TWO_SOCKETS, NAPS)
def test_a_trace_adds_up_on_x86(guest):
    assert_slices_add_up(guest)


@scenario(PMU, NAPS)
def test_a_trace_adds_up_on_arm64(guest):
    assert_slices_add_up(guest)
