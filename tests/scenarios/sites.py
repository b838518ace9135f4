"""Runs plans on this machine or in a guest. Each leaves a directory that judge.py can read at any time."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from plans import SOURCE, Plan, Site

sys.path += [str(SOURCE / "tests/system"), str(SOURCE / "tests/lab")]

from harness import Rig  # noqa: E402
from kernel import PATIENCE_S, Cgroup  # noqa: E402
from lab import Boot, Machine  # noqa: E402

HOST = Site("host", (tuple(sorted(os.sched_getaffinity(0))),), 1.5, ("100ms", "200ms", "300ms"))
HOST_INTERVAL = "100ms"
# An emulator runs its CPUs in turn, so a guest gets few of them, and more time.
GUEST_MACHINE = Machine("scenarios", "x86", {"SOCKETS": 2, "CORES": 2, "THREADS": 1})
GUEST = Site("guest", ((0, 1), (2, 3)), 3, ("500ms",))


def guest_script(plan: Plan) -> str:
    return f"start_daemon -i 500ms\n{plan.script}"


def keep_plan(plan: Plan, directory: Path) -> None:
    (directory / "plan.json").write_text(json.dumps(asdict(plan), indent=1))


class Host:
    """One daemon for all of its runs."""

    def __init__(self, rig: Rig) -> None:
        self.top = f"/{rig.directory.name}-run"
        self._environment = os.environ | {
            "PATH": f"{rig.bin_dir}:{os.environ['PATH']}",
            "TOPOTOP_SOCKET": str(rig.daemon("--collector", "bpf", "-i", HOST_INTERVAL).socket),
        }

    def run(self, plan: Plan, directory: Path) -> None:
        directory.mkdir()
        script = f". '{SOURCE}/tests/lab/guest/steps.sh'\necho $$ >\"$1\"\n{plan.script}"
        cgroup = Cgroup(plan.top)
        try:
            with (directory / "log").open("w") as log:
                status = subprocess.run(["dash", "-ec", script, plan.name, cgroup.child("harness").directory /
                                         "cgroup.procs"], cwd=directory, env=self._environment,
                                        stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                        timeout=PATIENCE_S).returncode
        finally:
            cgroup.remove()
        (directory / "status").write_text(str(status))
        keep_plan(plan, directory)


def run_in_guest(plans: list[Plan], build: Path, results: Path) -> None:
    """All in one boot."""
    with tempfile.TemporaryDirectory(prefix="topotop-") as share:
        boot = Boot(GUEST_MACHINE, "6.12", build, Path(share))
        for plan in plans:
            boot.add(guest_script(plan))
        boot.run()
        for number, plan in enumerate(plans):
            left = Path(share, f"{number:03}")
            if not left.exists():
                raise RuntimeError(f"The guest ended early:\n{Path(share, 'output').read_text()}")
            keep_plan(plan, Path(shutil.copytree(left, results / plan.name)))
