"""A recording's size beside perf's, and the time and memory of a replay. See docs/benchmarks.md."""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TOPOLOGY = "pack:1 l3:1 core:4 pu:2"
LENGTHS_S = {"a minute": 60, "an hour": 3600, "a day": 86400}
SEEKS = 50
MESSAGING = "perf bench sched messaging"
LOADS = {"one long run": f"{MESSAGING} -l 100000000", "short runs": f"while :; do {MESSAGING}; done"}


def run(*argv: object) -> None:
    done = subprocess.run([str(word) for word in argv], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode != 0:
        raise SystemExit(f"{argv[0]} failed: {done.stderr.decode(errors='replace')}")


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.2f} MB"


def compare_sizes(bin_dir: Path, scratch: Path, seconds: int) -> None:
    ours, theirs = scratch / "load.tt", scratch / "perf.data"
    for name, load in LOADS.items():
        # perf mounts tracefs where it is missing. The namespace keeps that from outliving the run.
        run(bin_dir / "topotop", "record", "--force", "-o", ours, "--",
            "unshare", "--mount", "perf", "sched", "record", "--no-buildid", "-o", theirs, "--",
            "sh", "-c", f"timeout {seconds} sh -c '{load}'; test $? = 124")
        share = theirs.stat().st_size / ours.stat().st_size
        print(f"{name}: topotop {megabytes(ours)}, perf sched record {megabytes(theirs)}, 1/{share:.0f}")
        theirs.unlink()


def peak_memory_mb(scratch: Path, *argv: object) -> float:
    # Not wait4(): a child of this process would start with Python's memory as its peak.
    run("time", "--format=%M", "--output", scratch / "peak", *argv)
    return int((scratch / "peak").read_text()) * 1024 / 1e6


def time_seeks(bin_dir: Path, recording: Path, name: str) -> None:
    places = random.Random(1)
    times_ms = []
    for _ in range(SEEKS):
        since = f"+{places.randrange(LENGTHS_S['a day'] - 10)}s"
        start = time.perf_counter()
        run(bin_dir / "topotop", "stat", "--replay", recording, "--since", since, "-d", "1s")
        times_ms.append(1000 * (time.perf_counter() - start))
    print(f"seek {name}: median {statistics.median(times_ms):.0f} ms, most {max(times_ms):.0f} ms")


def measure_replays(bin_dir: Path, scratch: Path) -> None:
    recording = scratch / "simulated.tt"
    for name, seconds in LENGTHS_S.items():
        run(bin_dir / "topotop-simulate", "--topology", TOPOLOGY, "-d", seconds, "-o", recording)
        start = time.perf_counter()
        peak = peak_memory_mb(scratch, bin_dir / "topotop", "stat", "--replay", recording, "--by", "cgroup")
        took = time.perf_counter() - start
        print(f"replay of {name}, {megabytes(recording)}: {took:.2f} s, peak memory {peak:.1f} MB")
    time_seeks(bin_dir, recording, "with a summary")
    os.truncate(recording, recording.stat().st_size - 100_000)
    time_seeks(bin_dir, recording, "in a torn file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--only", choices=("size", "replay"))
    parser.add_argument("--seconds", type=int, default=60, help="of each load; perf needs much disk")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="topotop-") as scratch:
        if options.only != "replay":
            compare_sizes(options.build / "bin", Path(scratch), options.seconds)
        if options.only != "size":
            measure_replays(options.build / "bin", Path(scratch))


if __name__ == "__main__":
    main()
