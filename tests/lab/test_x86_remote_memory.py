"""remote-memory on real pages, which numactl puts on a node of its choice."""

from lab import scenario
from machines import TWO_SOCKETS

NEAR_AND_FAR = scenario(TWO_SOCKETS, """
    start_daemon -i 500ms
    watch pages -i 500ms --by process -m page_node
    numactl --membind=0 workload --cpu 6 sweep 600 12000 >/dev/null &
    far=$!
    numactl --membind=0 workload --cpu 2 sweep 600 12000 >/dev/null &
    near=$!
    is_resident() { [ "$(cut -d' ' -f2 "/proc/$1/statm")" -ge 12000 ]; }
    await is_resident $far
    await is_resident $near
    echo $far >far
    has_pages() { tail -n 1 pages.json | grep -q "\\"process\\": *$1}[^}]*\\"page_node\\": *0"; }
    await has_pages $far
    await has_pages $near
    stop_watches
    topotop explain --format json -o explained.json -d 3
    kill $far $near
""")


@NEAR_AND_FAR
def test_only_the_process_away_from_its_pages_has_remote_memory(guest):
    report = guest.report("explained")

    # Under emulation the daemon is busy too, and may be away from its own pages.
    (finding,) = (finding for finding in report["findings"]
                  if finding["rule"] == "remote-memory" and finding["subject"]["name"] == "workload")
    assert finding["subject"]["process"] == guest.number("far")
    assert finding["where"] == {"pu": 6}
    assert "of its pages are on node 0" in finding["message"]
    assert "The cost was not measured" in finding["message"]


@NEAR_AND_FAR
def test_contention_is_not_checked_without_counters(guest):
    unchecked = {entry["rule"] for entry in guest.report("explained")["not_checked"]}

    assert {"cache-contention", "smt-contention", "slow-core"} <= unchecked
    assert "remote-memory" not in unchecked
