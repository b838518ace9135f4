"""How soon the dashboard answers, and how little it sends, beside htop. See docs/benchmarks.md."""

import argparse
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from typing import Iterator, Sequence

TOPOLOGY = "pack:2 numa:2 l3:4 core:8 pu:2"
SIZES = (80, 24), (240, 67)
VIEWS = "detail", "processes", "cgroups", "contention", "heat", "migrations", "findings"
UP, DOWN, RIGHT, LEFT = b"\x1bOA", b"\x1bOB", b"\x1bOC", b"\x1bOD"
KEY_LIMIT_MS, START_LIMIT_MS, STILL_LIMIT_BYTES = 16, 1000, 16
QUIET_S, PATIENCE_S, STILL_S = 0.03, 30, 3
ROUNDS = 8


class Screen:
    """The far end of a program's terminal."""

    def __init__(self, pid: int, fd: int) -> None:
        self.pid, self.fd = pid, fd

    def read(self, timeout_s: float) -> bytes:
        return os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], timeout_s)[0] else b""

    def wait_for(self, pattern: bytes) -> None:
        seen = b""
        deadline = time.monotonic() + PATIENCE_S
        while not re.search(pattern, seen):
            if time.monotonic() > deadline:
                raise SystemExit(f"{pattern!r} did not appear")
            seen += self.read(1)

    def is_asleep(self) -> bool:
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2].startswith("S")

    def settle(self) -> None:
        while self.read(QUIET_S) or not self.is_asleep():
            pass

    def press(self, key: bytes) -> float:
        """Milliseconds to the last byte of the redraw. NaN if the key changed nothing."""
        self.settle()
        start = time.perf_counter()
        os.write(self.fd, key)
        end = float("nan")
        while self.read(QUIET_S if end > 0 else 0.3):
            end = time.perf_counter()
        return 1000 * (end - start)

    def bytes_per_second(self) -> float:
        self.settle()
        count, end = 0, time.monotonic() + STILL_S
        while (left := end - time.monotonic()) > 0:
            count += len(self.read(left))
        return count / STILL_S


@contextlib.contextmanager
def launch(scratch: Path, size: Sequence[int], *argv: object) -> Iterator[Screen]:
    pid, fd = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        os.execvpe(str(argv[0]), [str(word) for word in argv],
                   {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LC_ALL": "C.UTF-8",
                    "HOME": str(scratch), "TOPOTOP_SOCKET": str(scratch / "absent"),
                    "TOPOTOP_CONFIG_DIR": str(scratch / "absent")})
    try:
        yield Screen(pid, fd)
    finally:
        os.kill(pid, signal.SIGTERM)
        os.close(fd)
        os.waitpid(pid, 0)


def time_keys(screen: Screen, *keys: bytes) -> list[float]:
    times = [ms for key in keys * ROUNDS if (ms := screen.press(key)) > 0]
    if len(times) < ROUNDS:
        raise SystemExit(f"{keys} changed nothing on the screen")
    return times


def measure_keys(topotop: Path, scratch: Path, size: Sequence[int]) -> bool:
    with launch(scratch, size, "htop", "--delay=100") as screen:
        screen.wait_for(b"Quit")
        peer = statistics.median(time_keys(screen, DOWN, UP))
        whole = statistics.median(time_keys(screen, b"P", b"N"))
    print(f"{size[0]}x{size[1]}, median ms (most). htop on this machine: move {peer:.1f}, sort {whole:.1f}")
    worst = 0.0
    with launch(scratch, size, topotop, "--replay", scratch / "simulated.tt") as screen:
        screen.wait_for(b"quit")
        screen.press(b" n")
        for number, view in enumerate(VIEWS, 1):
            digit, other = b"%d" % number, b"%d" % (number % len(VIEWS) + 1)
            opened = []
            for _ in range(ROUNDS):
                screen.press(other)
                opened.append(screen.press(digit))
            times = {"open": opened, "move": time_keys(screen, DOWN, RIGHT, UP, LEFT),
                     "metric": time_keys(screen, b"\t", b"\x1b[Z"), "step": time_keys(screen, b"[", b"]")}
            slowest = max(map(statistics.median, times.values()))
            worst = max(worst, slowest)
            cells = (f"{name} {statistics.median(ms):4.1f} ({max(ms):4.1f})" for name, ms in times.items())
            print(f"  {view:11}", *cells, f"slowest/htop's sort {slowest / whole:.1f}", sep="  ", flush=True)
        screen.press(b"1---")
        print(f"  a step of ten intervals: {statistics.median(time_keys(screen, b'[', b']')):.1f}")
    return worst < KEY_LIMIT_MS


def start_ms(scratch: Path, data: bytes, *argv: object) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        with launch(scratch, SIZES[0], *argv) as screen:
            screen.wait_for(data)
            times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure_start(topotop: Path, scratch: Path) -> bool:
    # The clock is drawn only with data.
    clock = rb"\d\d:\d\d:\d\d"
    peer = start_ms(scratch, rb"\d\.\d%", "htop")
    live = start_ms(scratch, clock, topotop)
    replay = start_ms(scratch, clock, topotop, "--replay", scratch / "simulated.tt")
    print(f"first data: htop {peer:.0f} ms; with a private daemon {live:.0f} ms ({live / peer:.1f} times); "
          f"a replay {replay:.0f} ms ({replay / peer:.1f} times)")
    return max(live, replay) < START_LIMIT_MS


def measure_bytes(topotop: Path, scratch: Path) -> bool:
    for name, argv, pause in ("htop", ["htop", "--delay=10"], b"Z"), ("topotop", [topotop], b" "):
        with launch(scratch, SIZES[0], *argv) as screen:
            screen.wait_for(rb"\d%")
            running = screen.bytes_per_second()
            screen.press(pause)
            print(f"bytes a second, {name}: live {running:.0f}, paused {screen.bytes_per_second():.0f}")
    with launch(scratch, SIZES[0], topotop, "--replay", scratch / "simulated.tt") as screen:
        screen.wait_for(b"quit")
        screen.press(b"n")
        still = screen.bytes_per_second()
    print(f"bytes a second, topotop on an unchanged screen: {still:.0f}")
    return still < STILL_LIMIT_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--only", choices=("keys", "start", "bytes"))
    options = parser.parse_args()
    topotop = options.build.resolve() / "bin" / "topotop"
    met = {}
    with tempfile.TemporaryDirectory(prefix="topotop-") as directory:
        scratch = Path(directory)
        subprocess.run([topotop.with_name("topotop-simulate"), "--topology", TOPOLOGY, "-d", "1min",
                        "-o", scratch / "simulated.tt"], check=True)
        if options.only in (None, "keys"):
            met["keys"] = all([measure_keys(topotop, scratch, size) for size in SIZES])
        if options.only in (None, "start"):
            met["start"] = measure_start(topotop, scratch)
        if options.only in (None, "bytes"):
            met["bytes"] = measure_bytes(topotop, scratch)
    if missed := [name for name, good in met.items() if not good]:
        sys.exit(f"over the limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
