"""What a marker and a probed function cost, watched and not. See docs/benchmarks.md."""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
from pathlib import Path

from switch_cost import BASELINE, Tool, attached

ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    bin_dir = parser.parse_args().build.resolve() / "bin"
    probe = bin_dir / "marker-probe"
    stat = [str(bin_dir / "topotop"), "stat", "-i", "1s", "-d", "1h"]
    tools = {"topotop stat": Tool(stat, "bpf_link"),
             "topotop stat --markers": Tool([*stat, "--markers"], "bpf_link"),
             "topotop stat --region": Tool([*stat, "--region", f"{probe}:probed"], "bpf_link")}
    results: dict[str, list[list[float]]] = {name: [] for name in (BASELINE, *tools)}

    with tempfile.TemporaryDirectory(prefix="topotop-bench-") as scratch:
        for _ in range(ROUNDS):
            for name, samples in results.items():
                with contextlib.nullcontext() if name == BASELINE else attached(tools[name], Path(scratch)):
                    samples.append([float(ns) for ns in subprocess.check_output([probe]).split()])
    print("| Attached | A marker | A call of the function |\n|---|---|---|")
    for name, samples in results.items():
        marker_ns, call_ns = map(statistics.median, zip(*samples))
        print(f"| {name} | {marker_ns:.1f} ns | {call_ns:.1f} ns |")


if __name__ == "__main__":
    main()
