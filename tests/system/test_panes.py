"""The dashboard's views of real loads whose answers are known."""

import os
import re

import pytest

from kernel import wait_until

pytestmark = pytest.mark.usefixtures("root")

SHARE = r"([\d.]+)%~?"


def wait_for_shares(terminal, pattern, holds):
    """Waits for a line whose percentages satisfy `holds`."""
    def seen():
        match = re.search(pattern, terminal.text(), re.MULTILINE)
        return match and holds(*map(float, match.groups()))

    try:
        wait_until(seen, pattern)
    except AssertionError as error:
        raise AssertionError(f"{error}\n{terminal.text()}") from None


@pytest.fixture
def starved(rig, cgroup, cpu):
    """The weights of nice -20 and -15 are 88761 and 29154, so the victim gets a quarter of the CPU."""
    hog = rig.spinner(name="hog", cpu=cpu, cgroup=cgroup.child("batch"), nice=-20)
    victim = rig.spinner(name="victim", cpu=cpu, cgroup=cgroup.child("web"), nice=-15)
    return victim, hog


def test_one_key_shows_who_delays_a_starved_cgroup(terminal, starved, cgroup, cpu):
    victim, hog = starved
    terminal.start("--cgroup", cgroup.path)
    terminal.press("4")
    top_row = rf"THAT WAITED.*\n. {cgroup.path}/web +{SHARE} +{cgroup.path}/batch +{SHARE} +{cpu} "
    wait_for_shares(terminal, top_row, lambda wait, blame: 70 < wait < 82 and blame > 85)
    terminal.wait_for(rf"Lit: CPU {cpu}\b")
    terminal.press("b")
    terminal.wait_for(rf"^ *{victim.pid} . victim .* hog \({hog.pid}\) ")


def test_a_cgroup_holds_its_children_and_a_row_becomes_the_filter(terminal, starved, cgroup):
    terminal.start("--cgroup", cgroup.path)
    terminal.press("z", "3")
    wait_for_shares(terminal, rf"{cgroup.path[1:]} +{SHARE} .*\n +batch +{SHARE} .*\n +web +{SHARE} ",
                    lambda both, batch, web: abs(both - batch - web) < 0.7 and 2.6 < batch / web < 3.5)
    terminal.press("End", "f", "2")
    terminal.wait_for(r"PROCESS .*\n +\d+ +victim .*\n *\n")


@pytest.mark.parametrize("collector", ["bpf", "proc"])
def test_affinity_and_place_follow_the_thread(rig, terminal, cpu, other_cpu, collector):
    spinner = rig.spinner(name="spinner", cpu=cpu)
    daemon = rig.daemon("--collector", collector, "--interval", "200ms")
    terminal.start("--socket", daemon.socket, "--pid", spinner.pid)
    terminal.press("2")
    terminal.wait_for(rf"^ *{spinner.pid} +spinner .* {cpu} +{cpu} ")
    os.sched_setaffinity(spinner.pid, {other_cpu})
    terminal.wait_for(rf"^ *{spinner.pid} +spinner .* {other_cpu} +{other_cpu} ")
    terminal.press("5", "z")
    terminal.resize(132, 20 + os.cpu_count())
    terminal.wait_for(rf"^CPU {cpu} .*[▂-█]▁+ +0\.0%")
    terminal.wait_for(rf"^CPU {other_cpu} .*▁[▂-█]+ +[\d.]+%")


def test_forced_moves_are_counted_once_at_one_distance(rig, terminal, cpu, other_cpu):
    mover = rig.python(f"""
import itertools, os, time
start = time.monotonic()
for count in itertools.count():
    os.sched_setaffinity(0, {{({cpu}, {other_cpu})[count % 2]}})
    time.sleep(max(0, start + count / 20 - time.monotonic()))
""")
    terminal.start("--pid", mover.pid)
    terminal.press("6")
    wait_for_shares(terminal, rf"^ *{mover.pid} +\S+" + r" +([\d.]+)" * 5,
                    lambda total, *distances: 18 < total < 22 and sorted(distances) == [0, 0, 0, total])
