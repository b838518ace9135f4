"""Emulated machines, and the scenarios that tests run in them.

A test names a machine and a shell script with @scenario. All the scripts for one machine and kernel run in
one boot, in the order of their tests. Each test then judges the files that its script left.
"""

import json
import os
import re
import shlex
import subprocess
import textwrap
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

HERE = Path(__file__).resolve().parent
KERNELS = tuple(os.environ.get("TOPOTOP_LAB_KERNELS", "6.1 6.12").split())
# Only a hung guest takes this long.
BOOT_PATIENCE_S = 600
SCRIPT_PATIENCE_S = 40


@dataclass(frozen=True)
class Machine:
    """`settings` are those of vm.sh. `programs` is the directory to run from, below the build directory."""

    name: str
    architecture: str
    settings: dict[str, object]
    programs: str = "bin"
    kernels: tuple[str, ...] = KERNELS


def scenario(machine: Machine, script: str, last: bool = False) -> pytest.MarkDecorator:
    """For a test that takes the `guest` fixture. Tests with the same script share one run of it."""
    return pytest.mark.scenario(machine, textwrap.dedent(script), last=last)


class Outcome:
    """The directory that a scenario ran in."""

    def __init__(self, directory: Path, kernel: str) -> None:
        self.directory = directory
        self.kernel = kernel

    def text(self, name: str) -> str:
        return (self.directory / name).read_text(errors="replace")

    def number(self, name: str) -> int:
        return int(self.text(name))

    def reports(self, name: str) -> list[dict[str, Any]]:
        """The complete lines of NAME.json."""
        return [json.loads(line) for line in self.text(f"{name}.json").split("\n")[:-1]]

    def report(self, name: str) -> dict[str, Any]:
        (report,) = self.reports(name)
        return report


class Boot:
    """One machine on one kernel, and its scripts."""

    def __init__(self, machine: Machine, kernel: str, build: Path, directory: Path) -> None:
        self.machine = machine
        self.kernel = kernel
        self.programs = build / machine.programs
        self.directory = directory
        self._names: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._over = threading.Event()

    def add(self, script: str) -> None:
        name = self._names.setdefault(script, f"{len(self._names):03}")
        (self.directory / f"{name}.sh").write_text(script)

    def run(self) -> None:
        patience_s = BOOT_PATIENCE_S + SCRIPT_PATIENCE_S * len(self._names)
        settings = {"KERNEL": self.kernel, "SHARE": self.directory, "TIMEOUT": patience_s,
                    "CONSOLE": self.directory / "console", **self.machine.settings}
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        command = shlex.join(["sh", f"/host{HERE}/guest/scenarios.sh", f"/host{self.programs}"])
        try:
            with self._lock, (self.directory / "output").open("w") as output:
                if self._over.is_set():
                    return
                self._process = subprocess.Popen([HERE / "vm.sh", self.machine.architecture, command],
                                                 env=environment, stdout=output, stderr=subprocess.STDOUT)
            self._process.wait()
        finally:
            self._over.set()

    def cancel(self) -> None:
        with self._lock:
            self._over.set()
            if self._process:
                self._process.terminate()

    def outcome(self, script: str) -> Outcome:
        """Waits for the script, and fails the test unless it ran to its end on a healthy kernel."""
        directory = self.directory / self._names[script]
        while not directory.exists() and not self._over.wait(0.1):
            continue
        if not directory.exists():
            pytest.fail(f"The guest ended early:\n{(self.directory / 'output').read_text()}", pytrace=False)
        outcome = Outcome(directory, self.kernel)
        print(f"{directory}, on Linux {(self.directory / 'release').read_text()}{outcome.text('log')}")
        assert outcome.number("status") == 0, "the scenario failed"
        assert not re.search("WARNING:|BUG:", outcome.text("kernel.log"))
        return outcome
