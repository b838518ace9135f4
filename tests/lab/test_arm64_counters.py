"""Hardware counters, on an emulated PMU that counts exactly: 6 general counters and one for cycles."""

from harness import assert_close, rows
from lab import Machine, scenario

# With a second CPU, QEMU lets counts leak from one to the other.
# With ICOUNT an idle guest leaps to its next timer, so that a wait for a file can set off a timeout.
PMU = Machine("pmu", "arm64", {"SOCKETS": 1, "ICOUNT": "off", "QEMU_ARGS": "-icount shift=0,sleep=on"},
              programs="arm64/bin")
LOOPS = {"/small": 100e6, "/large": 300e6}
TWELVE = [f"e{number}" for number in range(12)]
TWELVE_EVENTS = " ".join(f"-e {name}=instructions:u" for name in TWELVE)

PAIR = """
    cat >pair <<'END'
    . /run/bin/steps.sh
    in_cgroup small workload instructions 100 &
    in_cgroup large workload instructions 300 &
    wait
    END
"""


def loop_rows(report):
    """Each loop's row and its true count."""
    assert report["health"]["collector"] == "bpf"
    assert report["health"]["counter_errors"] == 0
    for cgroup, truth in LOOPS.items():
        (row,) = rows(report, cgroup=cgroup, command="workload")
        yield row, truth


def by_name(report, section, field):
    return {record[field]: record for record in report[section]}


@scenario(PMU, PAIR + """
    topotop stat --format json -o pair.json --by cgroup,command -e generic=instructions:u \\
        -e vendor=INST_RETIRED:u -m generic,vendor,instructions,ipc,preemptions -- sh pair
""")
def test_two_threads_on_one_cpu_are_each_charged_their_own_instructions(guest):
    for row, truth in loop_rows(guest.report("pair")):
        assert row["values"]["preemptions"] >= 10, "the two did not take turns"
        assert not row.get("quality")
        assert_close(row["values"]["generic"], truth, 0.01)
        assert_close(row["values"]["vendor"], truth, 0.01)
        assert row["values"]["instructions"] > row["values"]["generic"], "the kernel's share is missing"
        # The emulator takes one cycle for an instruction.
        assert_close(row["values"]["ipc"], 1, 0.01)


MULTIPLEXED = PAIR + f"""
    start_daemon {TWELVE_EVENTS}
    topotop stat --format json -o pair.json --by cgroup,command -m {",".join(TWELVE)} -- sh pair
    topotop stat --format json -o brief.json --by process,command -m {",".join(TWELVE)} \\
        -- workload forks 12 /run/bin/workload instructions 2
"""


@scenario(PMU, MULTIPLEXED)
def test_twelve_events_take_turns_and_are_scaled(guest):
    for row, truth in loop_rows(guest.report("pair")):
        for event in TWELVE:
            assert_close(row["values"][event], truth, 0.05)
            assert row["quality"][event] == "scaled"
            assert 0.2 < row["coverage"][event] < 0.8


@scenario(PMU, MULTIPLEXED)
def test_a_thread_shorter_than_a_turn_is_counted_or_missing_and_never_zero(guest):
    values = [(row["values"][event], row.get("quality", {}).get(event))
              for row in rows(guest.report("brief")) for event in TWELVE]

    assert {value for value, quality in values if quality == "not-counted"} == {None}
    whole = [value for value, quality in values if quality is None and value > 1e6]
    assert len(whole) >= 12
    for value in whole:
        # The dynamic linker adds its own.
        assert_close(value, 2e6, 0.15)


def held(count):
    """The holder has a cgroup because the next scenario waits for cgroups to empty."""
    return PAIR + f"""
    in_cgroup holder workload pin-pmu {count} /run/bin/sh -c 'touch held; exec sleep 3600' &
    await test -e held
    topotop stat --format json -o pair.json --by cgroup,command -e user=instructions:u \\
        -m user,instructions,cycles,run_s -- sh pair
    topotop doctor --format json -o doctor.json
"""


@scenario(PMU, held(6))
def test_with_one_counter_left_by_others_events_are_scaled(guest):
    for row, truth in loop_rows(guest.report("pair")):
        # These two are a group, which has to be split to fit.
        for event in ("user", "instructions", "cycles"):
            assert row["quality"][event] == "scaled"
            assert_close(row["values"][event], truth, 0.1)

    counters = by_name(guest.report("doctor"), "checks", "check")["counters"]
    assert counters["status"] == "limited"
    assert counters["finding"].startswith("1 free on each CPU; others hold 5")


@scenario(PMU, held(7))
def test_with_no_running_time_events_are_not_counted(guest):
    for row, truth in loop_rows(guest.report("pair")):
        for event in ("user", "instructions", "cycles"):
            assert (row["values"][event], row["quality"][event]) == (None, "not-counted")
        # An instruction takes a nanosecond.
        assert_close(row["values"]["run_s"], truth / 1e9, 0.05)

    assert by_name(guest.report("doctor"), "checks", "check")["counters"]["status"] == "failed"


@scenario(PMU, """
    start_daemon
    workload pin-pmu 7 /run/bin/echo all >pinned || true
""")
def test_topotopd_pins_nothing_so_others_get_every_counter(guest):
    assert guest.text("pinned") == "all\n"


EXAMINED = """
    topotop doctor --format json -o doctor.json
    topotop doctor --calibrate --format json -o calibration.json
    topotop list events 'inst*' --format json -o events.json
"""


@scenario(PMU, EXAMINED)
def test_the_doctor_finds_the_pmu_and_its_counters(guest):
    checks = by_name(guest.report("doctor"), "checks", "check")

    assert [checks[name]["status"] for name in ("bpf", "perf-events", "pmu", "counters")] == ["ok"] * 4
    assert checks["counters"]["finding"].startswith("6 free on each CPU")


@scenario(PMU, EXAMINED)
def test_calibration_finds_the_known_counts(guest):
    events = by_name(guest.report("calibration"), "calibration", "event")

    for name in ("instructions", "page-faults", "context-switches"):
        assert events[name]["status"] == "ok"
        assert_close(events[name]["counted"], events[name]["expected"], 0.01)
        assert 0 < events[name]["bpf_read_ns"] < events[name]["syscall_read_ns"]
    # The emulator has no such counter.
    assert events["branches"]["status"] != "ok"


@scenario(PMU, EXAMINED)
def test_the_list_has_generic_and_vendor_names_that_open(guest):
    events = by_name(guest.report("events"), "events", "name")

    assert events["instructions"]["opens"]
    assert (events["INST_RETIRED"]["origin"], events["INST_RETIRED"]["opens"]) == ("libpfm4", True)
