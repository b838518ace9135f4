"""What sampling takes from a CPU-bound program, beside perf record. See docs/sampling.md."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from switch_cost import BASELINE, Tool, attached

WINDOWS = 20


def make_tools(bin_dir: Path, scratch: Path) -> dict[str, Tool]:
    stat = [str(bin_dir / "topotop"), "stat", "-i", "1s", "-d", "1h"]
    record = ["perf", "record", "-a", "-F", "251", "--no-buildid", "-o", f"{scratch}/perf.data"]
    return {
        "topotop stat": Tool(stat, "bpf_link"),
        "topotop stat --sample": Tool([*stat, "--sample"], "bpf_link"),
        "perf record -a -F 251": Tool(record, "perf_event"),
    }


def probe(bin_dir: Path) -> tuple[float, float]:
    """The median window's lost share and speed."""
    argv = [str(bin_dir / "sample-probe"), str(max(os.sched_getaffinity(0))), str(WINDOWS)]
    lines = subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    lost, speeds = zip(*(map(float, line.split()) for line in lines))
    return statistics.median(lost), statistics.median(speeds)


def spread(shares: list[float]) -> str:
    return f"{statistics.median(shares):.2%} ({min(shares):.2%} to {max(shares):.2%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--rounds", type=int, default=7, help="default: 7")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be above zero")
    if os.geteuid() != 0:
        sys.exit("The benchmark needs root, for BPF.")

    with tempfile.TemporaryDirectory(prefix="topotop-bench-") as scratch:
        tools = make_tools(options.build / "bin", Path(scratch))
        results: dict[str, list[tuple[float, float]]] = {name: [] for name in (BASELINE, *tools)}
        for index in range(options.rounds):
            for name in reversed(results) if index % 2 else results:
                with contextlib.nullcontext() if name == BASELINE else attached(tools[name], Path(scratch)):
                    results[name].append(probe(options.build / "bin"))

    print("| Attached | More time in interruptions | Loop slower by |\n|---|---|---|")
    for name in tools:
        pairs = list(zip(results[name], results[BASELINE]))
        print(f"| `{name}` | {spread([own[0] - base[0] for own, base in pairs])} "
              f"| {spread([base[1] / own[1] - 1 for own, base in pairs])} |")


if __name__ == "__main__":
    main()
