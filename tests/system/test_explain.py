"""topotop explain and list rules: sources, formats and users' rules. tests/scenarios has real faults."""

import csv
import io
import json

import pytest

from harness import assert_close
from kernel import wait_until
from recorded import succeed

pytestmark = pytest.mark.any_load

RAN = """
[rule ran]
on = process
when = run_s > 0 and minor-faults >= 0
lost = run_s
message = {subject} ran for {lost}
advice = topotop stat {subject_filter}
"""


def write_rules(rig, text):
    path = rig.directory / "rules.conf"
    path.write_text(text)
    return path


def explain(rig, *args, status=0):
    path = rig.directory / "explained.json"
    result = rig.run("topotop", "explain", "--format", "json", "-o", path, *args)
    assert result.returncode == status, result.stderr
    return json.loads(path.read_text())


def of_rule(report, rule):
    return [finding for finding in report["findings"] if finding["rule"] == rule]


def test_a_command_is_explained_by_a_users_rule_and_keeps_its_status(root, rig):
    name = "\x1b[2J=\"x"
    command = ("--", "sh", "-c", '"$0" burn 0.1 >/dev/null; exit 3', rig.program(name))
    rules = write_rules(rig, RAN)

    report = explain(rig, "--config", rules, *command, status=3)
    top = of_rule(report, "ran")[0]
    assert top["subject"]["name"] == name and top["culprit"] is None
    assert top["lost_s"] >= 0.09
    assert top["advice"] == f"topotop stat --pid {top['subject']['process']}"
    assert_close(report["phases"][0]["start"], report["start"], 0, 0.001)
    assert all(entry["why"] for entry in report["not_checked"])

    table = rig.run("topotop", "explain", "--config", rules, *command).stdout
    assert "\x1b" not in table and "\\x1b[2J" in table


def test_a_recording_and_the_history_are_explained_alike(root, rig):
    rules = write_rules(rig, RAN)
    daemon = rig.daemon("--config", rules, "--interval", "100ms")
    load = rig.workload("burn", 0.2)
    truth = load.run()
    past = ("--socket", daemon.socket, "--config", rules, "--since", "+0s")

    def whole_run():
        result = rig.run("topotop", "explain", "--format", "json", "--pid", load.pid, *past)
        found = result.returncode == 0 and of_rule(json.loads(result.stdout), "ran")
        return found and sum(finding["lost_s"] for finding in found) > 0.95 * truth.run_s and found

    from_history = wait_until(whole_run, "the history")
    succeed(rig, "record", "-o", rig.directory / "past.tt", *past)
    replayed = explain(rig, "--replay", rig.directory / "past.tt", "--config", rules, "--pid", load.pid)
    assert of_rule(replayed, "ran")[0]["start"] == from_history[0]["start"]
    assert sum(finding["lost_s"] for finding in of_rule(replayed, "ran")) > 0.95 * truth.run_s


def test_stolen_time_in_each_format(rig):
    path = rig.directory / "steal.tt"
    made = rig.run("topotop-simulate", "--topology", "core:8 pu:1", "--threads", 4, "--plant", "steal=0.3",
                   "-d", "10s", "-o", path)
    assert made.returncode == 0, made.stderr

    report = explain(rig, "--replay", path)
    (finding,) = of_rule(report, "steal")
    assert report["collector"] == "simulated" and finding["where"] == {"pu": 7}
    assert_close(finding["lost_s"], 3, 0.15)

    rows = list(csv.DictReader(io.StringIO(rig.run("topotop", "explain", "--replay", path, "--format",
                                                   "csv").stdout)))
    assert all(row["simulated"] == "true" for row in rows)
    for kind, key in ("finding", "findings"), ("phase", "phases"), ("not_checked", "not_checked"):
        assert sum(row["type"] == kind for row in rows) == len(report[key])
    table = rig.run("topotop", "explain", "--replay", path).stdout
    assert finding["message"] in table and "simulated" in table


def test_the_list_says_why_a_rule_cannot_be_checked(rig):
    rules = write_rules(rig, "[rule far]\non = l5\nwhen = 1\nmessage = x\n[rule steal]\nenabled = no\n")
    result = rig.run("topotop", "list", "rules", "--config", rules, "--format", "json")
    listed = {rule["name"]: rule for rule in json.loads(result.stdout)["rules"]}

    assert listed["oversubscribed"]["available"] and listed["oversubscribed"]["refines"] == "waiting"
    assert listed["far"]["reason"] == "this machine has no l5"
    assert not listed["steal"]["available"]


@pytest.mark.parametrize("command", [("topotopd", "--check"), ("topotop", "explain")], ids=" ".join)
def test_a_wrong_name_in_a_rule_is_refused_with_its_line(rig, command):
    result = rig.run(*command, "--config", write_rules(rig, "[rule r]\nwhen = 1\nmessage = {mean: wiat_s}\n"))
    assert result.returncode == 2
    assert "rules.conf:3: unknown metric 'wiat_s'; nearest: wait_s" in result.stderr
