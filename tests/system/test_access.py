"""What users other than root see through a shared daemon, and what no client can do to it."""

import contextlib
import itertools
import os
import random
import socket

import pytest

from harness import assert_close, keys, open_to_all, rows, total
from kernel import wait_until
from peers import CUT, HISTORY, TAG, as_user, connect_as, error_of, frame_of, numbers, payload, request, table
from wire import EPOCH, FRAME, RECORD_MAGIC, REPLY, greeting, records

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.any_load]

ALICE, BOB, WATCHERS = 61001, 61002, 61900
NO_UID = 0xffffffff
OTHERS = "(other users)"


@pytest.fixture
def daemon(rig):
    open_to_all(rig)
    config = rig.directory / "service.conf"
    config.write_text(f"[access]\ngroup = {WATCHERS}\n"
                      f"[source gauge]\ntype = file\npath = {rig.directory}/hush-file\n"
                      "description = hush-text\n")
    (rig.directory / "hush-file").write_text("7\n")
    return rig.daemon("--interval", "100ms", "--config", config)


def spin_as(rig, uid, name, cpu, cgroup):
    rig.program(name)
    rig.prefix = as_user(uid)
    load = rig.start(name, "--cpu", cpu, "spin", 600)
    rig.prefix = []
    cgroup.add(load.pid)
    wait_until(lambda: os.readlink(f"/proc/{load.pid}/exe").endswith("workload"), "the load to start")
    return load


@pytest.fixture
def rivals(rig, daemon, cgroup, cpu):
    """Alice's and Bob's loads on one CPU. All that is private has "hush" in it."""
    return (spin_as(rig, ALICE, "alice-load", cpu, cgroup.child("alice")),
            spin_as(rig, BOB, "hush-load", cpu, cgroup.child("hush-cgroup")))


def live(client):
    """All records, until Alice's load has been in five frames."""
    heard, frames = [], 0
    for kind, record in records(client):
        heard.append((kind, record))
        frames += kind == FRAME and b"alice-load" in payload(record)
        if frames == 5:
            return heard
    raise AssertionError("the daemon hung up")


def past(daemon, uid):
    with connect_as(daemon, uid, first_bytes=greeting() + request(HISTORY, 0, 1, 0)) as client:
        heard = list(records(client))
    return heard[[kind for kind, _ in heard].index(REPLY):]


def text_of(heard):
    return b"".join(payload(record) for _, record in heard)


def assert_holds_only_what_is_alices(frame):
    threads, work = table("threads", *frame["threads"]), table("work", *frame["work"])
    own = {i for i, thread in enumerate(threads) if thread["uid"] == ALICE}
    names = [b"", *b"".join(frame["names"]).split(b"\0")[:-1]]

    assert not b"".join(frame["readings"] + frame["samples"] + frame["instances"])
    assert not any(numbers(*frame["health"]))
    for thread in threads:
        if thread["uid"] != ALICE:
            assert thread["uid"] == NO_UID
            assert {key for key in thread if thread[key]} <= {"kind", "uid", "name", "command"}
    counts = [table("counts", column) for column in frame["counts"]]
    for i, row in enumerate(work):
        if row["thread"] not in own:
            assert {key for key in row if row[key]} <= {"cpu", "thread", "cgroup", "run_ns", "flags"}
            assert not any(any(column[i].values()) for column in counts if column)
    assert len({(row["cpu"], row["thread"]) for row in work if row["thread"] not in own}) == \
        sum(row["thread"] not in own for row in work)
    for part in ("waits", "blame", "moves", "wakes", "pages"):
        assert {row["thread"] for row in table(part, b"".join(frame[part]))} <= own
    own_names = {threads[i][key] for i in own for key in ("name", "command", "affinity")}
    own_names |= {row["cgroup"] for row in work if row["thread"] in own}
    own_names |= {row["cgroup"] for row in table("waits", b"".join(frame["waits"]))}
    assert {name for i, name in enumerate(names) if i not in own_names} <= {b"", OTHERS.encode()}
    for cpu in table("cpus", *frame["cpus"]):
        assert_close(sum(row["run_ns"] for row in work if row["cpu"] == cpu["cpu"]), cpu["covered_ns"], 0.02)


def test_no_request_gives_away_anothers_names_cgroups_or_counters(daemon, rivals):
    bob = rivals[1]
    probes = request(CUT) + request(TAG, bob.pid) + request(TAG, 1) + request(99, bob.pid) + request(CUT)
    with connect_as(daemon, 0) as root, connect_as(daemon, ALICE, first_bytes=greeting() + probes) as alice:
        everything, heard = live(root), live(alice)
    wait_until(lambda: b"hush-cgroup" in text_of(past(daemon, 0)), "the loads to be in the history")
    remembered = past(daemon, ALICE)

    for secret in (b"hush-load", b"hush-cgroup", b"hush-text", b"HostName"):
        assert secret in text_of(everything)
    refused = [bool(error_of(record)) for kind, record in heard if kind == REPLY]
    assert refused == [False, True, True, True, False]
    for stream in (heard, remembered):
        assert {kind for kind, _ in stream} == {EPOCH, FRAME, REPLY}
        assert b"alice-load" in text_of(stream)
        for secret in (b"hush", b"HostName", b"DMI", b"LinuxCgroup"):
            assert secret not in text_of(stream)
        for kind, record in stream:
            if kind == FRAME:
                assert_holds_only_what_is_alices(frame_of(record))


def test_the_group_sees_everything_as_first_or_supplementary_group(daemon, rivals):
    for credentials, sees_all in [({"gid": WATCHERS}, True), ({"groups": [*range(100, 400), WATCHERS]}, True),
                                  ({"groups": [0, WATCHERS + 1]}, False)]:
        with connect_as(daemon, ALICE, **credentials) as client:
            assert (b"hush-load" in text_of(live(client))) == sees_all


def test_stat_shows_what_is_withheld_as_withheld(rig, daemon, rivals, cpu):
    alice, bob = rivals
    rig.prefix = as_user(ALICE)
    common = ["--socket", daemon.socket, "-d", "500ms", "-m", "run_s,wait_s,page-faults,gauge"]
    by_cpu, by_process, own, by_culprit, *of_bob = [rig.job(*common, *args) for args in (
        ["--by", "pu"], ["--by", "process"], ["--by", "pu", "--user", ALICE], ["--by", "culprit-cgroup"],
        ["--user", BOB], ["--pid", bob.pid], ["--cgroup", f"/{rig.directory.name}/hush-cgroup"])]

    (busy,) = rows(by_cpu.report(), pu=cpu)
    assert busy["quality"] == dict.fromkeys(["wait_s", "page-faults", "gauge"], "withheld")
    assert_close(busy["values"]["run_s"], by_cpu.report()["seconds"], 0.1)
    assert by_cpu.report()["health"]["merged_rows"] is None
    assert "sudo" in by_cpu.stderr.read_text() and "group topotop" in by_cpu.stderr.read_text()

    assert bob.pid not in keys(by_process.report(), "process")
    assert rows(by_process.report(), process=OTHERS)[0]["quality"]["wait_s"] == "withheld"
    assert total(by_process.report(), "wait_s", process=alice.pid) > 0
    assert total(own.report(), "wait_s", pu=cpu) > 0
    assert total(by_culprit.report(), "wait_s", culprit_cgroup=OTHERS) > 0
    for job in of_bob:
        assert {row["quality"]["run_s"] for row in rows(job.report())} == {"withheld"}


def test_the_dashboard_says_what_is_withheld(rig, daemon, rivals, terminal):
    terminal.launch("--socket", daemon.socket, env=as_user(ALICE))

    terminal.wait_for(r"(?s)(?=.*alice-load)(?=.*\(other users\) +\S+% +-)(?=.*others withheld)")
    assert "hush" not in terminal.text()
    terminal.press("?")
    terminal.wait_for("use sudo or join")


def test_an_ordinary_users_command_is_measured_by_the_service(rig, daemon):
    rig.prefix = as_user(ALICE)
    job = rig.job("--socket", daemon.socket, "-m", "run_s,page-faults,wait_s", "--",
                  rig.bin_dir / "workload", "touch", 5000)

    report = job.report()
    assert report["health"]["collector"] == "bpf"
    assert 5000 <= total(report, "page-faults") < 5500
    assert "withheld" not in rows(report)[0].get("quality", {}).values()


def test_a_recording_remembers_what_was_withheld(rig, daemon):
    rig.prefix = as_user(ALICE)
    path = rig.directory / "alice.tt"
    done = rig.run("topotop", "record", "--socket", daemon.socket, "-d", "200ms", "-o", path)
    assert done.returncode == 0, done.stderr

    assert rows(rig.stat("--replay", path, "-m", "switches"))[0]["quality"] == {"switches": "withheld"}


def first_record(client):
    return next(records(client))


def test_ordinary_users_cannot_take_the_places_of_others(daemon):
    with contextlib.ExitStack() as stack:
        def admit(uid, **credentials):
            return first_record(stack.enter_context(connect_as(daemon, uid, **credentials)))

        assert [admit(ALICE)[0] for _ in range(32)] == [EPOCH] * 32
        assert "32 connections" in error_of(admit(ALICE)[1])
        assert [admit(BOB + i // 32)[0] for i in range(224)] == [EPOCH] * 224
        assert "as many clients" in error_of(admit(BOB + 100)[1])
        assert admit(BOB + 100, gid=WATCHERS)[0] == admit(0)[0] == EPOCH


def test_a_flood_of_requests_ends_the_connection(daemon):
    with connect_as(daemon, ALICE, first_bytes=greeting() + request(99) * 100) as client:
        errors = [error_of(record) for kind, record in records(client) if kind == REPLY]

    assert len(errors) == 65 and "64 requests" in errors[-1]


def test_with_a_hundred_clients_good_and_bad_the_good_miss_no_frame(rig):
    open_to_all(rig)
    daemon = rig.daemon("--interval", "10ms")
    chance = random.Random(7)
    users = itertools.cycle([0, ALICE, BOB, BOB + 1])

    with contextlib.ExitStack() as stack:
        def join(first_bytes):
            return stack.enter_context(connect_as(daemon, next(users), first_bytes=first_bytes))

        readers = [records(join(greeting())) for _ in range(40)]
        deaf = [join(greeting() + request(CUT) * chance.choice([0, 100])) for _ in range(30)]
        for _ in range(10):
            join(greeting()[:5])
        babblers = [join(greeting()) for _ in range(20)]

        sequences = [[] for _ in readers]
        for turn in range(400):
            if turn % 20 == 0:
                babblers.pop().sendall(chance.randbytes(3000))
            for reader, seen in zip(readers, sequences):
                kind, record = next(reader)
                if kind == FRAME:
                    seen += frame_of(record)["sequence"]
        # The kernel's buffer has long been full: it holds fewer frames than were made.
        assert deaf[0].recv(1 << 24, socket.MSG_PEEK).count(RECORD_MAGIC) < 390

    for seen in sequences:
        assert len(seen) > 390 and seen == list(range(seen[0], seen[0] + len(seen)))
