"""Seeded plans: a shell script that plants one fault, or none, and what `explain` should make of it."""

import random
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# Longer than any run. The loads are stopped from outside.
LONG_S = 600
# The last two would do harm in a command that did not quote them.
CULPRIT_NAMES = ("batch", "jobs/backup", "night shift", "it's;touch injected;$(touch injected)")


@dataclass(frozen=True)
class Site:
    """Where a plan runs. `nodes` has the CPUs of each node."""

    name: str
    nodes: tuple[tuple[int, ...], ...]
    seconds: float
    intervals: tuple[str, ...]

    @property
    def cpus(self) -> list[int]:
        return [cpu for node in self.nodes for cpu in node]


@dataclass
class Plan:
    """`subject` and `culprit` name a role, "machine", or nobody. `truth` is where `lost_s` can be checked."""

    kind: str
    seed: int
    site: str
    top: str
    rule: str | None = None
    subject: str | None = None
    culprit: str | None = None
    truth: str | None = None
    applies_advice: bool = False
    cgroups: dict[str, list[str]] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.seed}"

    @property
    def script(self) -> str:
        return "\n".join(self.lines) + "\n"

    def add(self, *words: object) -> None:
        self.lines.append(shlex.join(str(word) for word in words))

    def plant(self, role: str, cgroup: str, *mode: object, under: tuple[object, ...] = ()) -> None:
        self.cgroups.setdefault(role, []).append(f"{self.top}/{cgroup}")
        self.add("plant", role, cgroup, *under, "workload", "--gate", *mode)


def on(*cpus: int) -> tuple[str, ...]:
    return "taskset", "-c", ",".join(map(str, cpus))


def team(threads: int, run_s: float = 0.01, sleep_s: float = 0) -> tuple[object, ...]:
    return "team", LONG_S, threads, f"{run_s:.5f}", f"{sleep_s:.5f}"


def bystander(plan: Plan, dice: random.Random) -> None:
    """Half of the faults have an innocent, light service beside them."""
    if dice.random() < 0.5:
        plan.plant("bystander", "cron", *team(1, dice.uniform(0.0001, 0.0003), dice.uniform(0.02, 0.05)))


def noisy_neighbour(plan: Plan, site: Site, dice: random.Random) -> None:
    cpu = dice.choice(site.cpus)
    run_s = dice.uniform(0.002, 0.008)
    plan.plant("subject", "svc", *team(1, run_s, run_s * dice.uniform(0.3, 1.5)), under=on(cpu))
    # A single hog: two on that CPU would be stacked, which is a second fault and the costlier one.
    plan.plant("culprit", dice.choice(CULPRIT_NAMES),
               *team(1, dice.uniform(0.02, 0.05), dice.choice((0, 0, 0.003))),
               under=("nice", "-n", dice.choice((0, 0, -3, -5)), *on(cpu)))
    bystander(plan, dice)
    plan.subject, plan.culprit, plan.truth, plan.applies_advice = "subject", "culprit", "wait", True


def stacked(plan: Plan, site: Site, dice: random.Random) -> None:
    """As by a launcher's mask, by OMP_PLACES, or by ranks that are all bound to one core."""
    cpu = dice.choice(site.cpus)
    count = dice.randint(2, min(4, len(site.cpus)))
    load = team(count, dice.uniform(0.02, 0.05), dice.choice((0, 0, 0.002)))
    match dice.choice(("mask", "places", "ranks")):
        case "mask":
            plan.plant("subject", "solver", *load, under=on(cpu))
        case "places":
            plan.plant("subject", "solver", *load, *[cpu] * count)
        case _:
            for _ in range(count):
                plan.plant("subject", "solver", *team(1), under=on(cpu))
    bystander(plan, dice)
    plan.subject, plan.truth, plan.applies_advice = "subject", "wait", True


def oversubscribed(plan: Plan, site: Site, dice: random.Random) -> None:
    """No CPU is free: one program with too many threads, or several that would each fit."""
    cpus = len(site.cpus)
    if dice.random() < 0.5:
        plan.plant("load", "solver", *team(cpus * dice.randint(2, 4) + dice.randint(0, 1)))
    else:
        for number in range(dice.randint(2, 4)):
            plan.plant("load", dice.choice(("jobs", f"job{number}")), *team(cpus))
    plan.subject, plan.truth = "machine", "wait"


def migration_churn(plan: Plan, site: Site, dice: random.Random) -> None:
    cpus = dice.sample(site.cpus, dice.randint(2, min(4, len(site.cpus))))
    plan.plant("subject", "roamer", "roam", LONG_S, f"{dice.uniform(0.00005, 0.0004):.6f}", *cpus)
    bystander(plan, dice)
    plan.subject = "subject"


def fault_storm(plan: Plan, site: Site, dice: random.Random) -> None:
    pin = on(dice.choice(site.cpus)) if dice.random() < 0.5 else ()
    plan.plant("subject", "allocator", "refault", LONG_S, 2 ** dice.randint(6, 14), under=pin)
    bystander(plan, dice)
    plan.subject = "subject"


def throttled(plan: Plan, site: Site, dice: random.Random) -> None:
    """Half of them share their CPU with a hog, which is then the obvious suspect and the wrong one."""
    cpu = dice.choice(site.cpus)
    cgroup = dice.choice(("svc", "svc/container"))
    plan.plant("subject", cgroup, *team(1), under=on(cpu))
    plan.cgroups["subject"].append(f"{plan.top}/svc")
    period_us = dice.choice((50000, 100000, 100000))
    plan.add("limit", "svc", int(period_us * dice.uniform(0.1, 0.3)), period_us)
    if dice.random() < 0.5:
        plan.plant("bystander", "batch", *team(1), under=("chrt", "--idle", 0, *on(cpu)))
    plan.subject, plan.truth = "subject", "throttled"


def remote_memory(plan: Plan, site: Site, dice: random.Random) -> None:
    memory, cpus = dice.sample(range(len(site.nodes)), 2)
    plan.plant("subject", "solver", "sweep", LONG_S, dice.randint(10000, 20000),
               under=("numactl", f"--membind={memory}", f"--cpunodebind={cpus}"))
    # Touching the pages for the first time is another story.
    plan.add("run_for", 3)
    plan.subject = "subject"


def idle(plan: Plan, site: Site, dice: random.Random) -> None:
    del plan, site, dice


def busy(plan: Plan, site: Site, dice: random.Random) -> None:
    places = site.cpus if dice.random() < 0.5 else []
    plan.plant("load", "solver", *team(len(site.cpus)), *places)


def build(plan: Plan, site: Site, dice: random.Random) -> None:
    """Compiles topotop's own library, in a shuffled order."""
    sources = sorted(SOURCE.glob("lib/[bfmq]*/*.c")) * len(site.cpus)
    dice.shuffle(sources)
    level = dice.choice(("-O0", "-O2"))
    plan.add("printf", r"%s\n", f"all: {' '.join(map(str, range(len(sources))))}",
             *(f"{number}: ; cc {level} -w -D_GNU_SOURCE -I{SOURCE} -c {source} -o /dev/null"
               for number, source in enumerate(sources)))
    plan.lines[-1] += " >Makefile"
    plan.plant("load", "build", "exec", 0, "/usr/bin/make", "-s", f"-j{len(site.cpus)}")


def service(plan: Plan, site: Site, dice: random.Random) -> None:
    for name in dice.sample(("web", "db", "queue"), dice.randint(1, 3)):
        run_s = dice.uniform(0.0001, 0.001)
        plan.plant("load", name, *team(dice.randint(1, len(site.cpus)), run_s, run_s * dice.uniform(10, 30)))


Recipe = Callable[[Plan, Site, random.Random], None]
FAULTS: dict[str, Recipe] = {
    "noisy-neighbour": noisy_neighbour, "stacked": stacked, "oversubscribed": oversubscribed,
    "migration-churn": migration_churn, "fault-storm": fault_storm, "throttled": throttled,
    "remote-memory": remote_memory,
}
HEALTHY: dict[str, Recipe] = {"idle": idle, "busy": busy, "build": build, "service": service}
# They need the cpu controller on cgroup v2, or two nodes.
IN_GUEST = ("throttled", "remote-memory")


def make_plan(kind: str, seed: int, site: Site, top: str, *explain_options: str) -> Plan:
    """The same arguments give the same plan."""
    dice = random.Random(f"{kind} {seed}")
    plan = Plan(kind, seed, site.name, top, rule=kind if kind in FAULTS else None)
    plan.lines.append(f"top={shlex.quote(top)}")
    plan.add(".", SOURCE / "tests/scenarios/steps.sh")
    (FAULTS | HEALTHY)[kind](plan, site, dice)
    interval = dice.choice(site.intervals)
    plan.add("measure", "run", site.seconds, interval)
    if plan.applies_advice:
        plan.add("follow_advice", "run", *explain_options)
        plan.add("measure", "after", site.seconds, interval)
    return plan
