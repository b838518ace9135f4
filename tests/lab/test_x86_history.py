"""History while the clock is set and a CPU goes."""

from harness import rows
from lab import scenario
from machines import TWO_SOCKETS

CLOCK_STEPS = scenario(TWO_SOCKETS, """
    start_daemon -i 500ms
    watch live -i 500ms -m busy
    await_reports live 2
    date -s @$(($(date +%s) - 3600))
    await_reports live 3
    set_online 0 3
    await_reports live 3
    set_online 1 3
    date -s @$(($(date +%s) + 3600))
    await_reports live 4
    stop_watches
    topotop stat --format json --since -10min --by pu -m run_s,idle_s >whole.json 2>said
    topotop stat --format json --since -10min -i 500ms -m busy >steps.json
""", last=True)


@CLOCK_STEPS
def test_a_clock_step_makes_no_gap_and_no_spike(guest):
    assert guest.text("said").count("the clock jumped") == 2
    assert "gap" not in guest.text("said")
    steps = guest.reports("steps")
    assert max(step["start"] for step in steps) - min(step["start"] for step in steps) > 3500
    assert guest.report("whole")["seconds"] < 600
    for row in rows(steps + guest.reports("live")):
        assert 0 <= row["values"]["busy"] <= 1.01


@CLOCK_STEPS
def test_a_cpu_has_no_time_while_it_is_offline(guest):
    times = {row["key"]["pu"]: sum(row["values"].values()) for row in rows(guest.report("whole"))}
    assert len(times) == 8
    assert 0 < times[3] < times[0] - 0.5
