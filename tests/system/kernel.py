"""The kernel's own books, which the tests hold topotop against, and cgroups to run loads in."""

import errno
import os
import re
import time
from dataclasses import astuple, dataclass
from pathlib import Path

TICK_S = 1 / os.sysconf("SC_CLK_TCK")
# topotop's hooks and the scheduler read the clock at different points of a wakeup.
WAKEUP_SLACK_S = 15e-6
# Only a hung program takes this long; no test passes or fails by speed.
PATIENCE_S = 60


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def cpu_clock_s(pid):
    """The CPU clock of another process: the id is the one clock_getcpuclockid(3) gives."""
    return time.clock_gettime((~pid << 3) | 2)


def waited_s(tid):
    """Time on a run queue, in the waits that have ended."""
    return int(Path(f"/proc/{tid}/schedstat").read_text().split()[1]) / 1e9


def heap_kib_and_descriptors(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{pid}/fd"))


def steal_s(cpu=""):
    """Time the hypervisor took from one CPU, or from all. It moves in steps of TICK_S."""
    lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    return next(int(fields[8]) for fields in lines if fields[0] == f"cpu{cpu}") * TICK_S


def most_stolen_s(seen_s):
    """The steal time that a difference of two steal_s() may stand for."""
    return seen_s + (TICK_S if steal_s() else 0)


@dataclass(frozen=True)
class Truth:
    run_s: float
    wait_s: float
    switches: int
    preemptions: int
    faults: int
    steal_s: float

    def __sub__(self, earlier):
        return Truth(*(new - old for new, old in zip(astuple(self), astuple(earlier))))

    @property
    def slack_s(self):
        """Each switch away is followed by one return to a CPU. Only the kernel leaves steal time out."""
        return WAKEUP_SLACK_S * self.switches + self.steal_s

    @property
    def short_run_slack_s(self):
        """For a run so short that its tolerance is less than the steal time that /proc/stat can hide."""
        return most_stolen_s(self.slack_s)


def cgroup_mount():
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return next((Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"), None)


class Cgroup:
    """A v2 cgroup, created at once. `path` is its name in topotop, `directory` its place in the mount."""

    def __init__(self, path):
        self.path = path
        self.directory = cgroup_mount() / path.lstrip("/")
        self.directory.mkdir()

    def child(self, name):
        return Cgroup(f"{self.path}/{name}")

    def add(self, pid):
        (self.directory / "cgroup.procs").write_text(str(pid))

    def usage_s(self):
        fields = (self.directory / "cpu.stat").read_text().split()
        return int(fields[fields.index("usage_usec") + 1]) / 1e6

    def remove(self):
        """Ends what still runs in the subtree, and removes it."""
        (self.directory / "cgroup.kill").write_text("1")
        for directory, _, _ in os.walk(self.directory, topdown=False):
            wait_until(lambda: _try_rmdir(directory), f"{directory} to empty")


def _try_rmdir(directory):
    try:
        os.rmdir(directory)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True
