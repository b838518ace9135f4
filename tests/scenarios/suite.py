"""Plants faults with real loads, and reports how often `explain` finds them. See docs/scenarios.md."""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from judge import Run, Verdict
from plans import FAULTS, HEALTHY, IN_GUEST, Plan, make_plan
from sites import GUEST, HOST, Host, Rig, run_in_guest

RIGHT_MIN = 0.95
FALSE_ALARMS_MAX = 0.02


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("results", type=Path, help="gets a directory for each run")
    parser.add_argument("--seed", type=int, default=1, help="that of the first run; the others count up")
    parser.add_argument("--faults", type=int, default=100, help="runs with a fault")
    parser.add_argument("--healthy", type=int, default=50, help="runs without")
    parser.add_argument("--only", action="append", choices=[*FAULTS, *HEALTHY], metavar="KIND")
    parser.add_argument("--replay", action="store_true", help="run nothing, and judge the results again")
    parser.add_argument("--config", type=Path, help="rules that replace or add to the shipped ones")
    return parser.parse_args()


def list_runs(arguments: argparse.Namespace) -> list[tuple[str, int]]:
    kinds: list[str] = []
    for recipes, count in (FAULTS, arguments.faults), (HEALTHY, arguments.healthy):
        chosen = [kind for kind in recipes if not arguments.only or kind in arguments.only]
        kinds += itertools.islice(itertools.cycle(chosen), count)
    return list(zip(kinds, itertools.count(arguments.seed)))


def run_all(arguments: argparse.Namespace, options: list[str]) -> None:
    runs = list_runs(arguments)
    with tempfile.TemporaryDirectory(prefix="topotop-") as directory:
        rig = Rig(arguments.build / "bin", Path(directory))
        try:
            host = Host(rig)
            for kind, seed in runs:
                if kind not in IN_GUEST:
                    plan = make_plan(kind, seed, HOST, host.top, *options)
                    print(plan.name, file=sys.stderr)
                    host.run(plan, arguments.results / plan.name)
        finally:
            rig.close()
    # Afterwards, since the emulator would be a neighbour itself.
    if plans := [make_plan(kind, seed, GUEST, "/run") for kind, seed in runs if kind in IN_GUEST]:
        print(f"{len(plans)} runs in a guest", file=sys.stderr)
        run_in_guest(plans, arguments.build, arguments.results)


def print_kinds(verdicts: list[Verdict]) -> None:
    print(f"\n{'planted':16} {'site':5} {'right':>7}  lost_s against the kernel: median, worst")
    for kind in FAULTS | HEALTHY:
        if own := [verdict for verdict in verdicts if verdict.plan.kind == kind]:
            right = f"{sum(not verdict.faults for verdict in own)}/{len(own)}"
            errors = [verdict.lost_error for verdict in own if verdict.lost_error is not None]
            spread = f"  {statistics.median(errors):+.1%}, {max(errors, key=abs):+.1%}" if errors else ""
            print(f"{kind:16} {own[0].plan.site:5} {right:>7}{spread}")


def print_goals(verdicts: list[Verdict]) -> bool:
    """Returns whether all are met."""
    faulty = [verdict for verdict in verdicts if verdict.plan.rule]
    healthy = [verdict for verdict in verdicts if not verdict.plan.rule]
    advised = [verdict for verdict in verdicts if verdict.plan.applies_advice]
    opposite = {"stacked": "oversubscribed", "oversubscribed": "stacked"}
    goals = (
        ("the top finding is the planted one", RIGHT_MIN, [not verdict.faults for verdict in faulty]),
        ("a healthy run has no finding", 1 - FALSE_ALARMS_MAX, [not verdict.faults for verdict in healthy]),
        ("throttling is no noisy neighbour", 1, [not verdict.blames_neighbour for verdict in faulty
                                                 if verdict.plan.kind == "throttled"]),
        ("stacked is told from full", 1, [not verdict.has(opposite[verdict.plan.kind]) for verdict in faulty
                                          if verdict.plan.kind in opposite]),
        ("the advice works", RIGHT_MIN, [not verdict.advice_faults for verdict in advised]),
    )
    print()
    all_met = True
    for title, share, outcomes in goals:
        if outcomes:
            met = sum(outcomes) / len(outcomes) >= share
            all_met &= met
            print(f"{'ok  ' if met else 'FAIL'} {title} in {sum(outcomes)} of {len(outcomes)} runs")
    if removed := [verdict.wait_removed for verdict in advised if verdict.wait_removed is not None]:
        print(f"     it removed {statistics.median(removed):.1%} of the wait in the median, "
              f"and {min(removed):.1%} at least")
    return all_met


def main() -> int:
    arguments = parse_arguments()
    arguments.build = arguments.build.resolve()
    arguments.results = arguments.results.resolve()
    options = ["--config", str(arguments.config.resolve())] if arguments.config else []
    # Only the shipped rules and --config count.
    os.environ["TOPOTOP_CONFIG_DIR"] = os.environ["XDG_CONFIG_HOME"] = str(arguments.results / "absent")

    if not arguments.replay:
        if os.geteuid() != 0 or len(HOST.cpus) < 2:
            sys.exit("Planting faults needs root and two CPUs.")
        arguments.results.mkdir(parents=True, exist_ok=True)
        if any(arguments.results.iterdir()):
            sys.exit(f"{arguments.results} is not empty. Name another directory, or add --replay.")
        run_all(arguments, options)

    verdicts = []
    for file in sorted(arguments.results.glob("*/plan.json")):
        plan = Plan(**json.loads(file.read_text()))
        if not arguments.only or plan.kind in arguments.only:
            verdicts.append(Run(plan, file.parent, arguments.build / "bin/topotop", *options).judge())
            for fault in verdicts[-1].faults + verdicts[-1].advice_faults:
                print(f"{plan.name}: {fault}")
    if not verdicts:
        sys.exit(f"{arguments.results} holds no runs.")
    print_kinds(verdicts)
    return 0 if print_goals(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
