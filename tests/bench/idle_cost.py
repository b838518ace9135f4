"""What the service costs with nobody watching, beside htop. See docs/benchmarks.md."""

import argparse
import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from kernel import cpu_clock_s, wait_until  # noqa: E402

SETTLE_S = 12  # past the log's first period and the first thinned step
MIB = 1 << 20


@contextlib.contextmanager
def running(argv: list[object], env: dict[str, str], fd: int) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen([str(word) for word in argv], env={**os.environ, **env},
                               stdin=fd, stdout=fd, stderr=fd)
    try:
        yield process
        if process.poll() is not None:
            raise SystemExit(f"{argv[0]} ended early")
    finally:
        process.terminate()
        process.wait()


def discard_output(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 1 << 16)


def resident_mib(pid: int) -> float:
    """Without the BPF maps that it has mapped, which bpf_mib() counts whole."""
    mappings = re.findall(r"^[0-9a-f]+-(.*)\n(?:.*\n)*?Rss: +(\d+) kB",
                          Path(f"/proc/{pid}/smaps").read_text(), re.M)
    return sum(int(size) for heading, size in mappings if "bpf-map" not in heading) / 1024


def bpf_mib(pid: int) -> float:
    sizes = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            fields = dict(re.findall(r"^(\w+):\s+(\S+)$", path.read_text(), re.M))
            if "memlock" in fields:
                sizes[fields.get("map_id"), fields.get("prog_id")] = int(fields["memlock"])
    return sum(sizes.values()) / MIB


def machine_so_far() -> tuple[float, int]:
    """The idle seconds of the average CPU, and the context switches."""
    idle_s = float(Path("/proc/uptime").read_text().split()[1]) / os.sysconf("SC_NPROCESSORS_ONLN")
    return idle_s, int(re.findall(r"^ctxt (\d+)", Path("/proc/stat").read_text(), re.M)[0])


def measure(pids: dict[str, int], terminal: int, seconds: float) -> None:
    discard_output(terminal, SETTLE_S)
    idle_before_s, switches_before = machine_so_far()
    before_s = {name: cpu_clock_s(pid) for name, pid in pids.items()}
    discard_output(terminal, seconds)
    used_s = {name: cpu_clock_s(pid) - before_s[name] for name, pid in pids.items()}
    idle_s, switches = machine_so_far()

    print(f"the machine: {1 - (idle_s - idle_before_s) / seconds:.0%} busy, "
          f"{(switches - switches_before) / seconds:.0f} switches a second")
    for name, pid in pids.items():
        print(f"{name}: {used_s[name] / seconds:.3%} of a CPU ({used_s[name] / used_s['htop']:.2f} of htop), "
              f"{resident_mib(pid):.1f} MiB resident and {bpf_mib(pid):.1f} MiB in BPF")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()

    terminal, screen = pty.openpty()
    with tempfile.TemporaryDirectory(prefix="topotop-") as scratch, contextlib.ExitStack() as stack:
        env = {"TOPOTOP_CONFIG_DIR": f"{scratch}/absent", "HTOPRC": f"{scratch}/htoprc", "TERM": "xterm"}
        socket = Path(scratch, "socket")
        daemon = stack.enter_context(running([args.build / "bin/topotopd", "--collector", "bpf", "--socket",
                                              socket, "--state-dir", scratch], env, subprocess.DEVNULL))
        htop = stack.enter_context(running(["htop", "--delay=10"], env, screen))
        wait_until(socket.exists, "topotopd, which needs root")
        measure({"topotopd": daemon.pid, "htop": htop.pid}, terminal, args.seconds)


if __name__ == "__main__":
    main()
