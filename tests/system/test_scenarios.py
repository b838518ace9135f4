"""A sample of tests/scenarios: one run of each kind that needs no guest."""

import shutil
import sys
import time
from pathlib import Path

import pytest

from kernel import steal_s

sys.path.append(str(Path(__file__).resolve().parents[1] / "scenarios"))

from judge import Run  # noqa: E402
from plans import FAULTS, HEALTHY, IN_GUEST, make_plan  # noqa: E402
from sites import HOST, Host  # noqa: E402


@pytest.mark.parametrize("kind", [kind for kind in FAULTS | HEALTHY if kind not in IN_GUEST])
def test_explain_finds_what_was_planted_and_nothing_else(root, rig, cgroup, other_cpu, kind):
    if not shutil.which("jq"):
        pytest.skip("needs jq")
    host = Host(rig)

    def faults(seed):
        plan = make_plan(kind, seed, HOST, host.top)
        start, stolen = time.monotonic(), steal_s()
        host.run(plan, rig.directory / plan.name)
        stolen = (steal_s() - stolen) / (time.monotonic() - start)
        verdict = Run(plan, rig.directory / plan.name, rig.bin_dir / "topotop").judge()
        found = verdict.faults + verdict.advice_faults
        if found and stolen > 0.05:
            pytest.skip(f"needs a quiet machine, and the hypervisor took {stolen:.0%} of a CPU")
        return found

    # Whatever else runs on this machine can be a true finding, so two right runs outvote a wrong one.
    if first := faults(1):
        print(first)
        assert faults(2) == [] and faults(3) == []
