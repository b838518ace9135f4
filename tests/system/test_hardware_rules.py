"""The rules about caches, cores and nodes, on simulated recordings."""

from pathlib import Path

import pytest
from planted import explain, only_finding, simulate, unchecked
from recorded import replay

pytestmark = pytest.mark.any_load

RULES = {"cache-contention", "smt-contention", "remote-memory", "slow-core"}


def hybrid(rig, fast, slow):
    """A machine whose first cores run at 5 GHz, and the others at 3."""
    def sets(mask):
        return f'cpuset="{mask:#x}" complete_cpuset="{mask:#x}" nodeset="0x1" complete_nodeset="0x1"'

    def kind(mask, megahertz):
        return f'<cpukind cpuset="{mask:#x}"><info name="FrequencyMaxMHz" value="{megahertz}"/></cpukind>'

    every, fastest = 2 ** (fast + slow) - 1, 2 ** fast - 1
    cores = "".join(f'<object type="Core" os_index="{cpu}" {sets(1 << cpu)}>'
                    f'<object type="PU" os_index="{cpu}" {sets(1 << cpu)}/></object>'
                    for cpu in range(fast + slow))
    path = rig.directory / "hybrid.xml"
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n'
                    f'<object type="Machine" {sets(every)}>'
                    f'<object type="NUMANode" os_index="0" {sets(every)}/>'
                    f'{cores}</object>{kind(every - fastest, 3000)}{kind(fastest, 5000)}</topology>\n')
    return path


def process(rig, path, name):
    """Its pid and its run time."""
    (report,) = replay(rig, path, "--by", "process", "-m", "run_s")
    (row,) = (row for row in report["rows"] if row.get("name") == name)
    return row["key"]["process"], row["values"]["run_s"]


@pytest.mark.parametrize("seed, size", [(1, 0.2), (2, 0.35), (3, 0.5)])
@pytest.mark.parametrize("rule, where", [("cache-contention", {"l3": 1}), ("smt-contention", {"core": 15})])
def test_contention_names_the_neighbour_whose_bursts_slow_the_victim(rig, rule, where, seed, size):
    path = simulate(rig, f"{rule}={size}", seed=seed)

    finding = only_finding(explain(rig, path))

    assert (finding["rule"], finding["where"]) == (rule, where)
    assert finding["subject"]["process"] == process(rig, path, "victim")[0]
    assert finding["culprit"]["process"] == process(rig, path, "suspect")[0]
    assert finding["confidence"] > 0.9
    assert "while suspect" in finding["message"]
    moved = "suspect" if rule == "cache-contention" else "victim"
    assert f"{moved}.service AllowedCPUs=" in finding["advice"]
    truth = 0
    for report in replay(rig, path, "-i", "1s", "--cgroup", "/victim.service", "-m", "run_s,ipc"):
        values = report["rows"][0]["values"]
        if report["start"] >= finding["start"] and values["ipc"] < 1.8 * (1 - size / 2):
            truth += size * values["run_s"]
    assert finding["lost_s"] == pytest.approx(truth, rel=0.15)


def test_a_filter_on_the_victim_still_names_the_culprit(rig):
    path = simulate(rig, "cache-contention")

    finding = only_finding(explain(rig, path, "--cgroup", "/victim.service"))

    assert finding["culprit"]["process"] == process(rig, path, "suspect")[0]
    assert explain(rig, path, "--cgroup", "/suspect.service")["findings"] == []


@pytest.mark.parametrize("plant", ["nothing", "cache-contention=0", "smt-contention=0", "phase-change",
                                   "lockstep", "constant-sibling", "remote-memory=0.1"])
def test_a_neighbour_is_not_blamed_without_evidence(rig, plant):
    assert explain(rig, simulate(rig, plant))["findings"] == []


def test_a_sibling_that_never_rests_cannot_be_checked(rig):
    assert "smt-contention" in unchecked(explain(rig, simulate(rig, "constant-sibling")))


def test_remote_memory_says_where_the_pages_are(rig):
    path = simulate(rig, "remote-memory=0.8", seconds=10)
    pid, run_s = process(rig, path, "victim")

    finding = only_finding(explain(rig, path))

    assert (finding["rule"], finding["subject"]["process"]) == ("remote-memory", pid)
    assert "80% of its pages are on node 0" in finding["message"]
    assert "By its cache misses" in finding["message"]
    assert 0 < finding["lost_s"] <= 0.8 * run_s / 3


def test_slow_core_prices_the_run_time_by_the_cores_speeds(rig):
    path = simulate(rig, "slow-core", topology=hybrid(rig, 2, 6), seconds=10)
    pid, run_s = process(rig, path, "victim")

    finding = only_finding(explain(rig, path))

    assert (finding["rule"], finding["subject"]["thread"], finding["where"]) == ("slow-core", pid, {"pu": 7})
    assert finding["lost_s"] == pytest.approx(run_s * (1 - 3 / 5), rel=0.01)
    assert "taskset" in finding["advice"]


def test_a_light_thread_may_stay_on_a_slow_core(rig):
    report = explain(rig, simulate(rig, "slow-core=0.3", topology=hybrid(rig, 2, 6), seconds=10))

    assert report["findings"] == []
    assert "slow-core" not in unchecked(report)


def test_a_slow_core_is_no_fault_while_the_fast_ones_are_busy(rig):
    path = rig.directory / "full.topotop"
    # Without --calm, the solver has the first half of the CPUs.
    rig.run("topotop-simulate", "--topology", hybrid(rig, 2, 6), "--plant", "slow-core", "-d", 10, "-o", path)

    report = explain(rig, path)

    assert "slow-core" not in {finding["rule"] for finding in report["findings"]} | set(unchecked(report))


def test_rules_say_which_hardware_they_lack(rig):
    why = unchecked(explain(rig, simulate(rig, "nothing", topology="core:4 pu:1", seconds=5)))

    assert "no l3" in why["cache-contention"]
    assert "only one node" in why["remote-memory"]
    assert "of one kind" in why["slow-core"]


def test_a_real_recording_without_counters_or_pages_checks_none_of_them(rig):
    assert RULES <= set(unchecked(explain(rig, Path(__file__).parents[1] / "data/version1.tt")))
