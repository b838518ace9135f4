"""Fixtures of the system tests. TOPOTOP_BUILD names the build directory."""

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("chain", "exported", "harness", "kernel", "scraped", "peers", "wire")

from harness import Rig  # noqa: E402
from kernel import Cgroup, cgroup_mount  # noqa: E402
from tmux import Terminal  # noqa: E402


@pytest.fixture(scope="session")
def bin_dir():
    build = os.environ.get("TOPOTOP_BUILD")
    if not build or not Path(build, "bin", "topotop").exists():
        pytest.exit("Set TOPOTOP_BUILD to a finished build directory, or use tests/run.sh.", returncode=2)
    return Path(build, "bin").resolve()


@pytest.fixture(autouse=True)
def no_service(monkeypatch, tmp_path):
    """Keeps every test away from a topotopd that may be serving this machine, and from its files."""
    monkeypatch.setenv("TOPOTOP_CONFIG_DIR", str(tmp_path / "absent"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "absent"))
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    monkeypatch.setenv("TOPOTOP_SOCKET", str(tmp_path / "absent.sock"))


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root, for BPF and cgroups")


@pytest.fixture
def rig(bin_dir):
    # Not tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="topotop-") as directory:
        rig = Rig(bin_dir, Path(directory))
        yield rig
        rig.close()


@pytest.fixture
def terminal(rig):
    terminal = Terminal(rig)
    yield terminal
    terminal.close()


@pytest.fixture
def cgroup(root, rig):
    """An empty cgroup. Its children have no cpu controller, so they do not change who gets to run."""
    if not cgroup_mount():
        pytest.skip("needs cgroup v2")
    group = Cgroup(f"/{rig.directory.name}")
    yield group
    group.remove()


@pytest.fixture
def cpu():
    """The CPU to pin loads to."""
    return max(os.sched_getaffinity(0))


@pytest.fixture
def other_cpu(cpu):
    other = min(os.sched_getaffinity(0))
    if other == cpu:
        pytest.skip("needs two CPUs")
    return other
