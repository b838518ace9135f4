"""One clone, one build and one boot for all the tests here. TOPOTOP_BUILD supplies only the workload."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
sys.path += [str(SOURCE / "tests/system"), str(SOURCE / "tests/lab")]
pytest.register_assert_rewrite("harness", "lab")

from lab import Boot, Machine, Outcome  # noqa: E402

MACHINE = Machine("systemd", "x86", {"SYSTEMD": 1, "SOCKETS": 1, "CORES": 2, "THREADS": 1})


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "step(script): runs in the guest, after the steps of the tests above")


@pytest.fixture(scope="session")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with topotop.deb, and the same build installed for "/any prefix". The clone is gone."""
    if not (SOURCE / ".git").exists():
        pytest.skip("needs a git checkout to clone")
    folder = tmp_path_factory.mktemp("built", numbered=False)
    clone = folder / "clone"
    subprocess.run(["git", "clone", "--quiet", "--depth=1", SOURCE.as_uri(), clone], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "TOPOTOP_BUILD"}
    package = subprocess.check_output([clone / "packaging/build-deb.sh"], env=environment, text=True)
    shutil.move(package.strip(), folder / "topotop.deb")
    subprocess.run(["cmake", "--install", clone / "build/deb/topotop/build", "--prefix", "/any prefix"],
                   env=environment | {"DESTDIR": str(folder)}, check=True)
    shutil.rmtree(clone)
    return folder


@pytest.fixture(scope="session")
def boot(built: Path, tmp_path_factory: pytest.TempPathFactory) -> Boot:
    """Each step builds on those before it, so all of them run, whichever tests were selected."""
    build = tmp_path_factory.mktemp("programs", numbered=False)
    (build / "bin").mkdir()
    shutil.copy(Path(os.environ["TOPOTOP_BUILD"], "bin/workload"), build / "bin")
    shutil.copy(SOURCE / "tests/package/service_steps.sh", build / "bin")
    subprocess.run(["cc", "-shared", "-fPIC", "-Iinclude", "-o", build / "bin/load_plugin.so",
                    "share/doc/topotop/examples/load_plugin.c"], cwd=built / "any prefix", check=True)
    (build / "bin/built").write_text(str(built))
    boot = Boot(MACHINE, "6.1", build, tmp_path_factory.mktemp("guest", numbered=False))
    for script in sys.modules["test_service"].STEPS:
        boot.add(script)
    boot.run()
    return boot


@pytest.fixture
def guest(request: pytest.FixtureRequest, boot: Boot) -> Outcome:
    return boot.outcome(request.node.get_closest_marker("step").args[0])
