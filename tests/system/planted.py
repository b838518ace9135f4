"""Simulated recordings with a planted fault, and what `topotop explain` makes of them."""

import json

from recorded import succeed

TWO_NODES = "pack:2 [numa] l3:1 core:8 pu:2"
# The simulator's clock starts on 2024-01-01.
START = 1704067200


def simulate(rig, plant, *options, topology=TWO_NODES, seconds=90, seed=0):
    path = rig.directory / f"{plant}-{seed}.topotop"
    done = rig.run("topotop-simulate", "--topology", topology, "--calm", "--threads", 16, "--plant", plant,
                   "--seed", seed, "-d", seconds, "-o", path, *options)
    assert done.returncode == 0, done.stderr
    return path


def explain(rig, path, *options):
    return json.loads(succeed(rig, "explain", "--format", "json", "--replay", path, *options).stdout)


def only_finding(report):
    assert len(report["findings"]) == 1, report["findings"]
    return report["findings"][0]


def unchecked(report):
    return {entry["rule"]: entry["why"] for entry in report["not_checked"]}
