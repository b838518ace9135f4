"""A CPU quota's doing is told from a neighbour's."""

from harness import assert_close, rows, total
from lab import scenario
from machines import TWO_SOCKETS

# The quota is on the victim's parent, as a pod's is. Frames shorter than its period are the hard case.
THROTTLED = scenario(TWO_SOCKETS, """
    start_daemon -i 50ms
    measure() {
        mkdir -p /sys/fs/cgroup/$1/victim
        echo 20000 100000 >/sys/fs/cgroup/$1/cpu.max
        workload --gate --cpu 5 spin 4 >/dev/null &
        victim=$!
        await_gate $victim
        echo $victim >/sys/fs/cgroup/$1/victim/cgroup.procs
        watch $1 -i 1 --cgroup $1 --by cgroup -m throttled_s
        watch $1-blame -i 1 --cgroup $1 --by culprit-cgroup -m wait_s,wait_throttled_s
        kill -CONT $victim
        await_gate $victim
        catch_up $1 $1-blame
        awk '$1 == "throttled_usec" { print $2 }' /sys/fs/cgroup/$1/cpu.stat >$1.throttled_us
        stop_watches
    }
    measure alone
    in_cgroup hog workload --cpu 5 spin 600 &
    measure crowded
""")


def throttled_s(guest, name):
    return guest.number(f"{name}.throttled_us") / 1e6


@THROTTLED
def test_throttled_time_is_what_the_kernel_booked(guest):
    for name in "alone", "crowded":
        assert throttled_s(guest, name) > 1
        measured = total(guest.reports(name), "throttled_s", cgroup=f"/{name}")
        assert_close(measured, throttled_s(guest, name), 0.01)


@THROTTLED
def test_throttling_on_an_idle_machine_has_no_culprit(guest):
    reports = guest.reports("alone-blame")
    assert_close(total(reports, "wait_s", culprit_cgroup=None), total(reports, "wait_s"), 0.1)
    assert_close(total(reports, "wait_throttled_s"), throttled_s(guest, "alone"), 0.1)


@THROTTLED
def test_a_hog_is_not_blamed_for_throttled_time(guest):
    reports = guest.reports("crowded-blame")
    throttled = throttled_s(guest, "crowded")
    assert_close(total(reports, "wait_s", culprit_cgroup=None), throttled, 0.1)
    assert_close(total(reports, "wait_s", culprit_cgroup="/hog"), total(reports, "wait_s") - throttled, 0,
                 0.1 * throttled)
    assert any(row.get("quality", {}).get("wait_s") == "estimated"
               for row in rows(reports, culprit_cgroup="/hog"))
