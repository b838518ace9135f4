"""Work and spinning under real Open MPI and OpenMP, against the workers' own clocks."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import assert_close, total
from kernel import PATIENCE_S

pytestmark = pytest.mark.usefixtures("root", "other_cpu")

SECONDS = 3


def run(rig, runtime, *weights):
    """The job's recordings, and what each worker said of itself."""
    program = rig.bin_dir / f"workload-{runtime}"
    if not program.exists() or (runtime == "mpi" and not shutil.which("mpirun")):
        pytest.skip(f"needs {program.name}, which takes {runtime}")
    record = [rig.bin_dir / "topotop", "record", "--sample", "-i", "500ms"]
    launch = {
        "mpi": ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread",
                "--mca", "btl", "self,vader", "-n", 2, *record, "-o", "run-%h-%r.topo"],
        "openmp": [*record, "-o", "run.topo"],
    }[runtime]
    result = subprocess.run([str(word) for word in (*launch, "--", program, SECONDS, *weights)],
                            cwd=rig.directory,
                            env={**os.environ, "OMP_WAIT_POLICY": "active", "OMP_PROC_BIND": "true"},
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 0, result.stderr
    workers = sorted(map(json.loads, result.stdout.splitlines()), key=lambda worker: worker["worker"])
    return sorted(rig.directory.glob("run*.topo")), workers


def imbalances(rig, files):
    explained = json.loads(rig.run("topotop", "explain", "--replay", *files, "--format", "json").stdout)
    assert "imbalance" not in {entry["rule"] for entry in explained["not_checked"]}
    return [finding for finding in explained["findings"] if finding["rule"] == "imbalance"]


@pytest.mark.parametrize("runtime", ["mpi", "openmp"])
def test_the_heavy_worker_is_named_although_both_are_busy(rig, runtime):
    files, (light, heavy) = run(rig, runtime, 7, 28)

    (finding,) = imbalances(rig, files)
    report = rig.stat("--replay", *files, "--by", "thread", "-m", "run_s,useful_s")

    assert light["run_s"] > 0.85 * heavy["run_s"]
    assert finding["subject"]["thread"] == heavy["tid"]
    assert finding["subject"].get("rank") == (1 if runtime == "mpi" else None)
    assert_close(float(re.search(r"had more work: ([\d.]+) times", finding["message"])[1]), 4, 0.2)
    assert_close(total(report, "useful_s", thread=light["tid"]), light["useful_s"], 0.2)


@pytest.mark.parametrize("runtime", ["mpi", "openmp"])
def test_a_balanced_run_has_no_finding(rig, runtime):
    files, _ = run(rig, runtime, 14, 14)

    assert imbalances(rig, files) == []


def test_a_delayed_worker_is_not_said_to_have_more_work(rig, cpu):
    rig.spinner(cpu=cpu)
    files, _ = run(rig, "openmp", 50, 50)

    (finding,) = imbalances(rig, files)

    assert "was delayed: it waited" in finding["message"]
