"""What a context switch costs under topotop and under the tools it replaces. See docs/benchmarks.md."""

import argparse
import contextlib
import os
import platform
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from kernel import Cgroup, wait_until  # noqa: E402

BASELINE = "nothing"
PLACEMENTS = ("one cgroup", "two cgroups")
CGROUPS = 20
PERF_EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"
# The hooks count context-switches without perf. These four are all perf events, and none fires on a switch.
QUIET_EVENTS = "cpu-clock,page-faults,minor-faults,major-faults"
SETTLE_S = 0.3


@dataclass
class Tool:
    argv: list[str]
    # A kind of descriptor that the tool holds only once it is attached.
    attached_sign: str


@dataclass
class Sample:
    ratio: float
    switch_ns: float


def make_tools(bin_dir: Path, scratch: Path, cgroups: list[Cgroup]) -> dict[str, Tool]:
    names = ",".join(cgroup.path.lstrip("/") for cgroup in cgroups)
    # perf mounts tracefs where it is missing. The namespace keeps that from outliving the run.
    record = ["unshare", "--mount", "perf", "sched", "record", "--no-buildid", "-o", f"{scratch}/perf.data"]
    stat = [str(bin_dir / "topotop"), "stat", "-i", "1s", "-d", "1h", "-e", PERF_EVENTS]
    return {
        "topotop": Tool(stat, "bpf_link"),
        "topotop --exact": Tool([*stat, "--exact"], "bpf_link"),
        "topotop, quiet events": Tool([*stat[:-1], QUIET_EVENTS], "bpf_link"),
        "runqlat": Tool(["runqlat"], "bpf_link"),
        "perf stat --for-each-cgroup":
            Tool(["perf", "stat", "-a", "-e", PERF_EVENTS, "--for-each-cgroup", names], "perf_event"),
        "perf sched record": Tool(record, "perf_event"),
    }


def holds(pid: int, kind: str) -> bool:
    """Whether the process or one of its children has such a descriptor open."""
    with contextlib.suppress(FileNotFoundError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return (any(kind in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
                or any(holds(int(child), kind) for child in children))
    return False


@contextlib.contextmanager
def attached(tool: Tool, scratch: Path) -> Iterator[None]:
    log = scratch / "tool.log"
    environment = {**os.environ, "TOPOTOP_SOCKET": str(scratch / "absent.sock")}
    with log.open("w") as output:
        process = subprocess.Popen(tool.argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                   env=environment)

    def check_running() -> None:
        if process.poll() is not None:
            sys.exit(f"{' '.join(tool.argv)} ended early:\n{log.read_text()}")

    def is_attached() -> bool:
        check_running()
        return holds(process.pid, tool.attached_sign)

    try:
        wait_until(is_attached, f"{tool.argv[0]} to attach")
        time.sleep(SETTLE_S)
        yield
        check_running()
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        time.sleep(SETTLE_S)


def probe(bin_dir: Path, seconds: float, ends: tuple[Cgroup, Cgroup]) -> Sample:
    argv = [str(bin_dir / "switch-probe"), str(max(os.sched_getaffinity(0))), str(seconds),
            *(str(end.directory / "cgroup.procs") for end in ends)]
    lines = subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    batches = [tuple(map(float, line.split())) for line in lines]
    return Sample(statistics.median(switching / plain for switching, plain in batches),
                  statistics.median(switching for switching, _ in batches))


def measure(options: argparse.Namespace, scratch: Path,
            cgroups: list[Cgroup]) -> dict[str, dict[str, list[Sample]]]:
    """Returns the samples of each round, by tool and placement."""
    bin_dir = options.build / "bin"
    tools = make_tools(bin_dir, scratch, cgroups)
    names = [BASELINE, *(name for name in tools if not options.tool or name in options.tool)]
    samples: dict[str, dict[str, list[Sample]]] = {name: defaultdict(list) for name in names}
    for round_index in range(options.rounds):
        print(f"round {round_index + 1} of {options.rounds}", file=sys.stderr)
        for name in reversed(names) if round_index % 2 else names:
            with contextlib.nullcontext() if name == BASELINE else attached(tools[name], scratch):
                for placement, peer in zip(PLACEMENTS, cgroups):
                    samples[name][placement].append(probe(bin_dir, options.seconds, (cgroups[0], peer)))
    return samples


def slowdowns(samples: list[Sample], baseline: list[Sample]) -> list[float]:
    return [sample.ratio / base.ratio - 1 for sample, base in zip(samples, baseline)]


def print_table(samples: dict[str, dict[str, list[Sample]]]) -> None:
    baseline = samples[BASELINE]
    switch_ns = {where: statistics.median(s.switch_ns for s in baseline[where]) for where in PLACEMENTS}
    print(f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} CPUs. "
          "Median slowdown (least to most), and time added per switch.\n")
    print("| Attached | " + " | ".join(f"Ends in {where}" for where in PLACEMENTS) + " |\n|---|---|---|")
    print(f"| {BASELINE} | " + " | ".join(f"{switch_ns[where]:.0f} ns" for where in PLACEMENTS) + " |")
    for name in list(samples)[1:]:
        cells = []
        for where in PLACEMENTS:
            rounds = slowdowns(samples[name][where], baseline[where])
            median = statistics.median(rounds)
            cells.append(f"{median:.0%} ({min(rounds):.0%} to {max(rounds):.0%}), "
                         f"{median * switch_ns[where]:+.0f} ns")
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--rounds", type=int, default=41, help="default: 41")
    parser.add_argument("--seconds", type=float, default=0.5, help="length of one probe; default: 0.5")
    parser.add_argument("--tool", action="append", help="measure only this tool; repeatable",
                        choices=list(make_tools(Path(), Path(), [])))
    options = parser.parse_args()
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be above zero")
    if os.geteuid() != 0:
        sys.exit("The benchmark needs root, for BPF and cgroups.")

    with tempfile.TemporaryDirectory(prefix="topotop-bench-") as scratch:
        parent = Cgroup(f"/{Path(scratch).name}")
        try:
            cgroups = [parent.child(f"group{i:02}") for i in range(CGROUPS)]
            print_table(measure(options, Path(scratch), cgroups))
        finally:
            parent.remove()


if __name__ == "__main__":
    main()
