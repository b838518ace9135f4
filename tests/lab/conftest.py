"""Fixtures of the lab. TOPOTOP_BUILD names the build directory, TOPOTOP_LAB what prepare.sh filled."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))
pytest.register_assert_rewrite("harness", "lab")

from lab import Boot, Outcome  # noqa: E402

Boots = dict[tuple[str, str], Boot]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "scenario(machine, script): see lab.py")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if mark := metafunc.definition.get_closest_marker("scenario"):
        metafunc.parametrize("kernel", mark.args[0].kernels)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """A script that changes its machine for good runs after the others."""
    items.sort(key=lambda item: any(mark.kwargs["last"] for mark in item.iter_markers("scenario")))


@pytest.fixture(scope="session")
def boots(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Boots]:
    """Starts the guests that the selected tests need, as many at once as there are CPUs."""
    if not os.environ.get("TOPOTOP_BUILD"):
        pytest.exit("Set TOPOTOP_BUILD to a finished build directory, or use tests/run.sh.", returncode=2)
    build = Path(os.environ["TOPOTOP_BUILD"]).resolve()
    planned: Boots = {}
    for item in request.session.items:
        if mark := item.get_closest_marker("scenario"):
            machine, script = mark.args
            key = (machine.name, item.callspec.params["kernel"])
            if key not in planned:
                directory = tmp_path_factory.mktemp("-".join(key), numbered=False)
                planned[key] = Boot(machine, key[1], build, directory)
            assert planned[key].machine == machine, f"two machines are called {machine.name}"
            planned[key].add(script)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for boot in planned.values():
            if (boot.programs / "topotop").exists():
                pool.submit(boot.run)
        yield planned
        for boot in planned.values():
            boot.cancel()


@pytest.fixture
def guest(request: pytest.FixtureRequest, boots: Boots, kernel: str) -> Outcome:
    """What the test's scenario left behind."""
    machine, script = request.node.get_closest_marker("scenario").args
    boot = boots[machine.name, kernel]
    if not (boot.programs / "topotop").exists():
        pytest.fail(f"{boot.programs} is not built; use tests/run.sh lab", pytrace=False)
    return boot.outcome(script)
