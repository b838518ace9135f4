"""Replays a run's recording through `topotop explain`, and holds the findings to the plan and the kernel."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plans import Plan

LOST_TOLERANCE = 0.15
WAIT_REMOVED_MIN = 0.8

Finding = dict[str, Any]


@dataclass
class Verdict:
    """`faults` says what is wrong with the findings, and `advice_faults` with the outcome of their advice."""

    plan: Plan
    findings: list[Finding] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    advice_faults: list[str] = field(default_factory=list)
    blames_neighbour: bool = False
    lost_error: float | None = None
    wait_removed: float | None = None

    def has(self, rule: str) -> bool:
        return any(finding["rule"] == rule for finding in self.findings)


class Run:
    """`options` go to `topotop explain`."""

    def __init__(self, plan: Plan, directory: Path, topotop: Path, *options: str) -> None:
        self.plan = plan
        self.directory = directory
        self._explain = [str(topotop), "explain", "--format", "json", *options]

    def findings(self, name: str) -> list[Finding]:
        replay = ["--replay", str(self.directory / f"{name}.tt")]
        return json.loads(subprocess.run(self._explain + replay, stdout=subprocess.PIPE, check=True).stdout)[
            "findings"]

    def pids(self, role: str) -> set[int]:
        return {int(word) for word in (self.directory / f"{role}.pids").read_text().split()}

    def _waits_s(self, books: str, role: str) -> dict[int, float]:
        """By tid, from lines such as "/proc/7/task/8/schedstat:100 200 3"."""
        pids = self.pids(role)
        lines = (line.split("/") for line in (self.directory / f"{books}.schedstat").read_text().splitlines())
        return {int(tid): int(rest.split()[1]) / 1e9 for _, _, pid, _, tid, rest in lines if int(pid) in pids}

    def waited_s(self, name: str) -> float:
        role = "load" if self.plan.subject == "machine" else "subject"
        start, end = (sum(self._waits_s(f"{name}-{edge}", role).values()) for edge in ("start", "end"))
        return end - start

    def throttled_s(self) -> float:
        start, end = (dict(line.split() for line in (self.directory / f"run-{edge}.cpu.stat").open())
                      for edge in ("start", "end"))
        return (int(end["throttled_usec"]) - int(start["throttled_usec"])) / 1e6

    def names(self, party: dict[str, Any] | None, role: str | None) -> bool:
        """A role is named by its cgroup, or by its process if it has but one."""
        if role is None or not party:
            return role is None and not party
        if role == "machine":
            return "machine" in party
        if "thread" in party:
            return party["thread"] in self._waits_s("run-end", role) and len(self.pids(role)) == 1
        if "process" in party:
            return {party["process"]} == self.pids(role)
        return party.get("cgroup") in self.plan.cgroups[role]

    def _judge_top(self, verdict: Verdict, top: Finding) -> None:
        if not self.names(top["subject"], self.plan.subject):
            verdict.faults.append(f"the subject is {top['subject']}")
        if not self.names(top.get("culprit"), self.plan.culprit):
            verdict.faults.append(f"the culprit is {top.get('culprit')}")
        if self.plan.truth:
            truth_s = self.throttled_s() if self.plan.truth == "throttled" else self.waited_s("run")
            verdict.lost_error = top["lost_s"] / truth_s - 1
            if abs(verdict.lost_error) > LOST_TOLERANCE:
                verdict.faults.append(f"lost_s is {top['lost_s']:.3f}, and the kernel has {truth_s:.3f}")

    def _judge_advice(self, verdict: Verdict) -> None:
        faults = verdict.advice_faults
        if (self.directory / "injected").exists():
            faults.append("a name was run as a command")
        if not (self.directory / "advice.sh").read_text().strip():
            faults.append("the advice had no command")
            return
        if (self.directory / "advice.failed").exists():
            faults.append(f"the command failed: {(self.directory / 'advice.log').read_text()}")
        verdict.wait_removed = 1 - self.waited_s("after") / self.waited_s("run")
        if verdict.wait_removed < WAIT_REMOVED_MIN:
            faults.append(f"the advice removed {verdict.wait_removed:.0%} of the wait")
        if any(finding["rule"] == self.plan.rule for finding in self.findings("after")):
            faults.append("the finding outlived its advice")

    def judge(self) -> Verdict:
        verdict = Verdict(self.plan)
        if int((self.directory / "status").read_text()) != 0:
            verdict.faults.append(f"the script failed; see {self.directory / 'log'}")
            verdict.advice_faults.append("it was not tried")
            return verdict

        verdict.findings = self.findings("run")
        top = verdict.findings[0] if verdict.findings else None
        if (top and top["rule"]) != self.plan.rule:
            verdict.faults.append(f"found {top['rule']}: {top['message']}" if top else "found nothing")
        elif top:
            self._judge_top(verdict, top)
        verdict.blames_neighbour = self.plan.rule == "throttled" and any(
            finding["rule"] == "noisy-neighbour" and self.names(finding["subject"], "subject")
            for finding in verdict.findings)
        if verdict.blames_neighbour:
            verdict.faults.append("throttling was called a noisy neighbour")
        if self.plan.applies_advice:
            self._judge_advice(verdict)
        return verdict
