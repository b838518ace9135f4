"""The sampling program is loaded only on request, so each kernel's verifier has to see it too."""

from harness import rows, total
from lab import scenario
from machines import TWO_SOCKETS
from test_arm64_counters import PMU


@scenario(TWO_SOCKETS, """
    topotop stat --by function --format json -o split.json -- workload split 0.6
""")
def test_the_cpu_clock_finds_functions_on_x86(guest):
    report = guest.report("split")

    large, small = (total(report, "run_s", function=name) for name in ("three_quarters", "one_quarter"))
    assert large > small > 0
    assert rows(report, function="three_quarters")[0]["file"].endswith("split.c")


# A loop without system calls: with them, the emulated PMU's interrupts all land in the kernel.
@scenario(PMU, """
    topotop stat --by function --format json -o loop.json -- workload instructions 300
""")
def test_cycles_find_functions_on_arm64(guest):
    assert total(guest.report("loop"), "run_share", function="mode_instructions") > 0.8
