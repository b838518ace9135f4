"""Anomalies and trends on simulated recordings, and the phases of real programs."""

import json

import pytest
from harness import json_lines
from planted import START, explain, only_finding, simulate, unchecked
from recorded import succeed

INTERVAL_S = 0.2


@pytest.mark.any_load
@pytest.mark.parametrize("plant, words, lost_s", [("wait-jump", "more than usual", 3),
                                                  ("fault-jump=0.25", "page faults jumped", 0)])
def test_an_anomaly_is_dated_and_comes_with_what_changed(rig, plant, words, lost_s):
    finding = only_finding(explain(rig, simulate(rig, plant)))

    assert (finding["rule"], finding["subject"]["cgroup"]) == ("anomaly", "/victim.service")
    assert (finding["start"] - START, finding["end"] - START) == (60, 70)
    assert finding["lost_s"] == pytest.approx(lost_s, rel=0.15, abs=0.05)
    assert words in finding["message"]
    assert "command suspect appeared" in finding["message"]


@pytest.mark.any_load
@pytest.mark.parametrize("plant, words", [("wait-ramp", "it waits"), ("run-ramp", "command victim grew")])
def test_a_trend_comes_with_what_drifted(rig, plant, words):
    finding = only_finding(explain(rig, simulate(rig, plant, seconds=120)))

    assert (finding["rule"], finding["subject"]["cgroup"]) == ("trend", "/victim.service")
    assert words in finding["message"]


@pytest.mark.any_load
@pytest.mark.parametrize("plant", ["wait-jump=0.02", "fault-jump=0.02", "wait-ramp=0.02", "run-ramp=0.1"])
def test_small_changes_and_the_tides_of_services_are_no_findings(rig, plant):
    report = explain(rig, simulate(rig, plant, seconds=200))

    assert report["findings"] == []
    assert not {"anomaly", "trend"} & set(unchecked(report))


@pytest.mark.any_load
def test_a_short_span_has_no_past_to_compare_with(rig):
    assert {"anomaly", "trend"} <= set(unchecked(explain(rig, simulate(rig, "nothing", seconds=15))))


@pytest.mark.any_load
@pytest.mark.parametrize("plant, value, when, message, words", [
    ("phase-change=0.5", "cycles / instructions",
     "outlier(own, 1min) > 6 and own > 1.5 * median_over(own, 1min)", "{change}",
     "command suspect appeared"),
    ("run-ramp", "branches / seconds", "kendall(own, 1min) > 0.9 and drift(own, 1min) > 1e6",
     "{drift}", "command victim grew"),
])
def test_any_monitor_can_have_anomalies_and_trends(rig, plant, value, when, message, words):
    config = rig.directory / "own.conf"
    config.write_text(f"[monitor own]\nvalue = {value}\n"
                      f"[rule own]\non = cgroup\nwhen = {when}\nfor = 15s\nmessage = {message}\n")

    report = explain(rig, simulate(rig, plant, seconds=60), "--config", config)

    (finding,) = (finding for finding in report["findings"] if finding["rule"] == "own")
    assert finding["subject"]["cgroup"] == "/victim.service"
    assert words in finding["message"]


def phases_of(rig, cpu, seconds, *kinds):
    """The phases that topotop finds, and when the program says that each began."""
    output, truth = rig.directory / "explained.json", rig.directory / "truth.json"
    done = succeed(rig, "explain", "--format", "json", "-o", output, "-i", INTERVAL_S, "--",
                   rig.bin_dir / "workload", "--cpu", cpu, "phases", seconds, *kinds)
    truth.write_text(done.stdout)
    return (json.loads(output.read_text())["phases"],
            [line["start"] for line in json_lines(truth) if line["role"] == "phase"])


def test_the_boundaries_of_four_phases_are_found_within_an_interval(root, rig, cpu):
    phases, starts = phases_of(rig, cpu, 1.1, "compute", "fault", "rest", "switch")

    assert [phase["start"] for phase in phases] == pytest.approx(starts, abs=INTERVAL_S, rel=0), phases
    assert len({phase["label"] for phase in phases}) == 4


def test_a_steady_program_has_one_phase(root, rig, cpu):
    phases, _ = phases_of(rig, cpu, 2, "compute")

    assert len(phases) == 1, phases
