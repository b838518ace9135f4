"""What daemon and dashboard cost among 10,000 sleeping threads, beside htop. See docs/benchmarks.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dashboard_speed import Screen, launch
from idle_cost import running

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from kernel import cpu_clock_s, wait_until  # noqa: E402

SIZE = 120, 40
SLEEPING, ACTIVE = 10000, 100
SETTLE_S = 2


def shares_of_cpu(screen: Screen, pids: list[int], seconds: float) -> list[float]:
    def watch(span_s: float) -> None:
        end = time.monotonic() + span_s
        while (left := end - time.monotonic()) > 0:
            screen.read(left)

    watch(SETTLE_S)
    before = [cpu_clock_s(pid) for pid in pids]
    watch(seconds)
    return [(cpu_clock_s(pid) - start) / seconds for pid, start in zip(pids, before)]


def measure(bin_dir: Path, scratch: Path, options: argparse.Namespace, daemon: int) -> None:
    rounds = []
    for _ in range(options.rounds):
        with launch(scratch, SIZE, "htop", "--delay=10") as screen:
            screen.wait_for(b"Quit")
            peer = shares_of_cpu(screen, [screen.pid], options.seconds)
        with launch(scratch, SIZE, bin_dir / "topotop", "--socket", scratch / "socket") as screen:
            screen.wait_for(rb"\d\d:\d\d:\d\d")
            rounds.append((*peer, *shares_of_cpu(screen, [daemon, screen.pid], options.seconds)))
    htop, service, dashboard = map(statistics.median, zip(*rounds))
    ratio = statistics.median(peer / (first + second) for peer, first, second in rounds)
    print(f"Of a CPU: htop {htop:.1%}, topotopd {service:.2%}, the dashboard {dashboard:.2%}. "
          f"Together they take 1/{ratio:.0f} of htop's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--seconds", type=float, default=10, help="of each tool in a round; default: 10")
    options = parser.parse_args()
    bin_dir = options.build.resolve() / "bin"
    workload = bin_dir / "workload"

    with tempfile.TemporaryDirectory(prefix="topotop-") as directory:
        scratch = Path(directory)
        service: list[object] = [bin_dir / "topotopd", "--collector", "bpf", "--socket", scratch / "socket",
                                 "--state-dir", scratch]
        with running(service, {"TOPOTOP_CONFIG_DIR": f"{scratch}/absent"}, subprocess.DEVNULL) as daemon:
            # The sleepers come second, which is the dearer order: the daemon then has a slot for each.
            wait_until((scratch / "socket").exists, "topotopd, which needs root")
            with running([workload, "sleepers", 3600, SLEEPING], {}, subprocess.DEVNULL) as sleepers, \
                    running([workload, "team", 3600, ACTIVE, 0.0001, 0.02], {}, subprocess.DEVNULL):
                wait_until(lambda: len(os.listdir(f"/proc/{sleepers.pid}/task")) > SLEEPING, "the threads")
                measure(bin_dir, scratch, options, daemon.pid)


if __name__ == "__main__":
    main()
