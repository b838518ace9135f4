"""How long topotop runs takes over a folder of recordings. See docs/benchmarks.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TOPOLOGIES = {"16 CPUs": "pack:1 l3:1 core:8 pu:2", "256 CPUs": "pack:2 l3:8 core:8 pu:2"}
SEARCHES = {"by tag": ["--where", "threads>=8"],
            "by metric": ["--where", "run_s>0", "-m", "threads,run_s,ipc", "--sort=-run_s"]}
ROUNDS = 5


def median_run(argv: list[str | Path]) -> tuple[float, bytes]:
    times = []
    for _ in range(ROUNDS):
        start = time.monotonic()
        output = subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout
        times.append(time.monotonic() - start)
    return statistics.median(times), output


def fill(folder: Path, programs: Path, topology: str, count: int) -> list[Path]:
    files = [folder / f"run{number}.topotop" for number in range(count)]
    for number, file in enumerate(files):
        subprocess.run([programs / "topotop-simulate", "--topology", topology, "-d", "2s", "-o", file,
                        "--seed", str(number), "--tag", f"threads={number % 16}"], check=True)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--files", type=int, default=1000, help="recordings of each machine")
    options = parser.parse_args()
    programs = options.build / "bin"

    for machine, topology in TOPOLOGIES.items():
        with tempfile.TemporaryDirectory() as folder:
            files = fill(Path(folder), programs, topology, options.files)
            peer_s, _ = median_run(["sha256sum", *files])
            megabytes = sum(file.stat().st_size for file in files) / 1e6
            print(f"{len(files)} simulated runs on {machine}, {megabytes:.0f} MB: sha256sum {peer_s:.3f} s")
            for name, search in SEARCHES.items():
                seconds, output = median_run([programs / "topotop", "runs", folder, "--format=json", *search])
                found = len(json.loads(output)["runs"])
                print(f"  {name}: {seconds:.3f} s, {seconds / peer_s:.2f} times that, {found} found")


if __name__ == "__main__":
    main()
