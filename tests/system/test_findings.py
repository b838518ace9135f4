"""Findings of real and simulated loads in the log, in Prometheus and on the dashboard."""

import json
import time

import pytest

from harness import json_lines
from kernel import wait_until
from scraped import Exporter, promtool

pytestmark = pytest.mark.any_load

# The shipped rules give way to each other, so on a loaded machine it is not known which would speak.
QUIET = "[rule waiting]\nenabled = no\n[rule anomaly]\nenabled = no\n[rule trend]\nenabled = no\n"
RULE = """[rule held-up]
on = process
when = wait_s > 0
lost = wait_s
culprit = cgroup
message = {subject} was held up
advice = Look at {culprit}.
"""


def test_one_finding_in_the_log_and_in_prometheus(root, rig, cgroup, cpu):
    victim, hog = cgroup.child("victim"), cgroup.child("hog")
    rig.spinner(cpu=cpu, cgroup=hog, nice=-5)
    # Scoped, so that a busy machine's other processes do not use up the log's budget.
    text = f"[collect]\ninclude = {cgroup.path}\n{QUIET}{RULE}"
    exporter = Exporter(rig, config=text)
    load = rig.spinner(name="a\nb", cpu=cpu, cgroup=victim)

    def logged():
        return [entry for entry in json_lines(exporter.daemon.stderr)
                if entry.get("TOPOTOP_RULE") == "held-up" and entry["TOPOTOP_CGROUP"] == victim.path]

    wait_until(logged, "the finding")
    page = exporter.reload(f"[prometheus]\n{text}[journal]\nrate = 100\n")
    ((labels, severity),) = page.select("finding_severity_ratio", rule="held-up", cgroup=victim.path)
    culprits = hog.path, "(excluded)"  # other loads may take more of the CPU than the hog
    assert 0.5 < severity <= 1 and labels["culprit"] in culprits
    assert page.total("findings_active", rule="held-up") >= 1
    assert exporter.daemon.stop() == 0

    begin, end = logged()
    assert (begin["TOPOTOP_STATE"], end["TOPOTOP_STATE"]) == ("begin", "end")
    assert end["TOPOTOP_REASON"] == "unwatched"
    assert begin["TOPOTOP_SINCE"] == end["TOPOTOP_SINCE"]
    assert end["MESSAGE"] == f"[held-up] ends: a\\x0ab ({load.pid}) was held up"
    assert end["TOPOTOP_PROCESS"] == load.pid and end["TOPOTOP_CULPRIT_CGROUP"] in culprits
    assert end["TOPOTOP_CPUS"] == str(cpu) and end["TOPOTOP_ADVICE"] == f"Look at {end['TOPOTOP_CULPRIT']}."
    promtool("check", "metrics", text=page.text)


def test_a_replay_lists_its_findings_and_goes_to_one(rig, terminal):
    recording = rig.directory / "planted.tt"
    made = rig.run("topotop-simulate", "--topology", "pack:2 core:4 pu:2", "-d", "30s", "-o", recording)
    assert made.returncode == 0, made.stderr
    explained = rig.run("topotop", "explain", "--replay", recording, "--format", "json")
    top = json.loads(explained.stdout)["findings"][0]

    terminal.start("--replay", recording)
    terminal.press("n", "7")
    terminal.wait_for(rf"BEGAN.*\n.* {top['rule']} ")
    wait_until(lambda: top["message"] in " ".join(terminal.text().split()), "the message of explain")
    terminal.press("Enter")
    began = time.strftime("%H:%M:%S", time.localtime(top["start"] + 1))
    terminal.wait_for(rf"PAUSED .* {began}$")


def test_a_wrong_findings_section_is_refused(rig):
    path = rig.directory / "findings.conf"
    path.write_text("[findings]\nenabled = perhaps\n")
    done = rig.run("topotopd", "--check", "--config", path)
    assert done.returncode == 2 and "findings.conf:2: enabled takes yes or no" in done.stderr
