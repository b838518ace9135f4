"""/metrics, held to the kernel's books, to promtool and to a real Prometheus."""

import contextlib
import json
import os
import random
import re
import socket
import time

import pytest

from harness import assert_close
from kernel import PATIENCE_S, wait_until
from scraped import SHIPPED, Exporter, Prometheus, promtool, request

pytestmark = pytest.mark.any_load


def dashboard_queries():
    """With the values that Grafana gives its variables for "All"."""
    text = (SHIPPED / "grafana-dashboard.json").read_text()
    dashboard = json.loads(re.sub(r"\$(instance|cgroup)\b", ".*", text).replace("$__rate_interval", "1m"))
    targets = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    variables = [entry["query"] for entry in dashboard["templating"]["list"] if entry["type"] == "query"]
    return targets, [re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups() for query in variables]


def needs_what_is_missing(query, page):
    unsupported = {labels["metric"] for labels, _ in page.select("unsupported_info")}
    # Energy is counted only on request.
    return ("package_energy" in query or ("throttled" in query and "throttled_s" in unsupported)
            or ("cycles" in query and "cycles" in unsupported))


def test_prometheus_scrapes_two_daemons_and_answers_the_dashboard(rig, cgroup, cpu):
    exporters = [Exporter(rig), Exporter(rig, config="level = pu")]
    prometheus = Prometheus(rig, exporters)
    load = rig.workload("burn", 1, cpu=cpu, cgroup=cgroup)

    truth = load.run()

    done = time.time() + 0.05
    wait_until(lambda: len(prometheus.query(f"topotop_last_frame_timestamp_seconds > {done}")) == 2
               and prometheus.query("count(count_over_time(topotop_build_info[1m]) > 1)") == [2], "scrapes")
    for exporter in exporters:
        (measured,) = prometheus.query(f'sum(topotop_cgroup_run_seconds_total{{cgroup="{cgroup.path}", '
                                       f'instance="127.0.0.1:{exporter.port}"}})')
        assert_close(measured, truth.run_s, 0.05, truth.slack_s)
    assert prometheus.query("min(min_over_time(up[1m]))") == [1]

    queries, variables = dashboard_queries()
    page = exporters[0].page()
    assert len(queries) > 10
    for query in queries:
        assert prometheus.query(query) or needs_what_is_missing(query, page), query
    for selector, label in variables:
        assert prometheus.ask(f"label/{label}/values", {"match[]": selector})


def test_promtool_accepts_the_rules_and_their_tests():
    promtool("check", "config", SHIPPED / "prometheus.yml")
    promtool("test", "rules", SHIPPED / "alerts.test.yml")


def test_waits_blame_events_and_monitors_match_the_kernel(rig, cgroup, cpu):
    exporter = Exporter(rig, config="level = pu\ncgroup_monitors = wait_share\n"
                                    "[monitor Own-Busy]\non = pu\nvalue = run_s / available_s")
    victim, hog = cgroup.child("victim"), cgroup.child("hog")
    rig.spinner(cpu=cpu, cgroup=hog)

    truth = rig.workload("burn", 0.2, cpu=cpu, cgroup=victim).run()

    page = exporter.page_after(time.time())
    promtool("check", "metrics", text=page.text)
    here = {"cgroup": victim.path, "cpu": str(cpu)}
    waited = page.total("cgroup_wait_seconds_total", **here)
    assert_close(waited, truth.wait_s, 0.05, truth.slack_s)
    assert_close(page.total("cgroup_switches_total", **here), truth.switches, 0.02, 2)
    assert_close(page.total("cgroup_events_total", event="page-faults", **here), truth.faults, 0.02, 2)
    assert_close(page.total("cgroup_blame_seconds_total", cgroup=victim.path), waited, 0.001)
    assert page.total("cgroup_blame_seconds_total", cgroup=victim.path, culprit=hog.path) > 0.1
    waits = page.total("cgroup_wait_duration_seconds_count", cgroup=victim.path)
    assert_close(waits, truth.switches, 0.05, 3)
    assert page.total("monitor_own_busy", cpu=str(cpu), monitor="Own-Busy") > 0.5
    assert 0 <= page.total("cgroup_monitor_wait_share_ratio", cgroup=hog.path) <= 1
    assert page.total("reading_mem_total_bytes") > 0


def test_what_is_not_measured_is_absent(rig):
    page = Exporter(rig, "--collector", "proc").page()

    promtool("check", "metrics", text=page.text)
    assert page.total("build_info", collector="proc") == 1
    assert page.total("inexact_frames_total", metric="topotop_cpu_seconds_total", quality="estimated") > 0
    assert page.total("unsupported_info", metric="migrations") == 1
    assert not re.search(r"^topotop_\w*(migrations|blame|wait_duration|missed_switches|ipc)", page.text, re.M)


def test_misused_markers_are_counted(root, rig):
    exporter = Exporter(rig, "--markers")

    rig.workload("mark", "+a", "-a", "-never").run()

    page = exporter.page_after(time.time())
    assert page.total("unbalanced_markers_total") == 1
    assert [value for _, value in page.select("lost_regions_total")] == [0]


def test_any_name_is_a_label_of_its_own(rig, cgroup):
    names = ['q"uo\\te} 1', r"a\x2db.service", "é", os.fsdecode(b"\xff"), r"\xff", "\x1b[2J", "\r",
             f"docker-{'0123456789abcdef' * 4}.scope"]
    exporter = Exporter(rig)
    deep = cgroup.child("d" * 250).child("e" * 250)
    for group in [*map(cgroup.child, names), deep.child("1"), deep.child("2")]:
        rig.workload("burn", 0.001, cgroup=group).run()

    page = exporter.page_after(time.time())

    promtool("check", "metrics", text=page.text)
    found = {path for path in page.cgroups() if path.startswith(cgroup.path + "/")}
    assert len(found) == len(names) + 2
    assert found >= {f"{cgroup.path}/{name}" for name in names[:3]}
    assert all(len(path) <= 512 and path.isprintable() for path in found)
    assert page.total("cgroup_run_seconds_total", cgroup_name="docker:0123456789ab") > 0


def test_scope_cap_and_expiry(rig, cgroup):
    exporter = Exporter(rig, config=f"include = {cgroup.path}\ndepth = 2\nlevel = machine\n"
                                    "max_cgroup_series = 60\nexpire = 1s")
    idle, *others = (cgroup.child(name) for name in ("idle", "1", "2", "3", "4", "5", "6", "7", "8", "9"))
    rig.workload("burn", 0.01, cgroup=idle.child("below")).run()
    exporter.page_after(time.time())
    for group in others:
        rig.workload("burn", 0.01, cgroup=group).run()

    full = exporter.page_after(time.time())
    assert {"(excluded)", "(overflow)", idle.path} <= full.cgroups() and others[-1].path not in full.cgroups()
    assert len(re.findall(r'^topotop.*(cgroup|culprit)="/', full.text, re.M)) <= 60
    assert full.total("export_overflows_total") > 0
    assert_close(full.total("cgroup_run_seconds_total"), full.total("cpu_seconds_total", mode="run"), 1e-9)

    for group in others:
        group.remove()
    wait_until(lambda: exporter.page().cgroups() == {"(excluded)", "(overflow)", idle.path}, "the expiry")
    rig.workload("burn", 0.01, cgroup=cgroup.child("late")).run()
    later = exporter.page_after(time.time())
    assert f"{cgroup.path}/late" in later.cgroups()
    assert later.total("export_expired_series_total") > 0
    for key, value in full.series.items():
        assert not key[0].endswith(("_total", "_bucket")) or later.series.get(key, value) >= value, key


def test_slow_and_garbage_clients_hold_up_nobody(rig, root):
    exporter = Exporter(rig)
    garbage = random.Random(1)
    openings = [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n", b"GET /" + b"a" * 50000,
                b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"]
    with contextlib.ExitStack() as stack:
        peers = []
        for i in range(240):
            peer = socket.create_connection(("127.0.0.1", exporter.port), PATIENCE_S)
            peers.append(stack.enter_context(peer))
            with contextlib.suppress(ConnectionError):
                peers[-1].sendall([*openings, garbage.randbytes(3000)][i % 6])

        page = exporter.page_after(time.time())

        assert page.total("export_dropped_connections_total") > 0
        with contextlib.suppress(ConnectionResetError):
            assert peers[0].recv(1) == b""
    assert request(exporter.port, "/")[0].status == 404
    assert request(exporter.port, "/metrics", "DELETE")[0].status == 405
    response, text = request(exporter.port, "/metrics?x=1", "HEAD")
    assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4") and text == ""
    assert exporter.daemon.stop() == 0


def test_readers_that_stop_in_a_large_page_are_closed(rig, root):
    exporter = Exporter(rig, config="".join(f"[monitor m{i}]\nvalue = 1\ndescription = {'x' * 500}\n"
                                            for i in range(2000)))

    with socket.socket() as stopped:
        stopped.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stopped.settimeout(PATIENCE_S)
        stopped.connect(("127.0.0.1", exporter.port))
        stopped.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        wait_until(lambda: exporter.page().total("export_dropped_connections_total") == 1, "the limit")
        with pytest.raises(ConnectionResetError):
            while stopped.recv(65536):
                pass

    assert len(exporter.page().text) > 1000000


def test_a_reload_takes_the_new_section_on_the_same_port(rig, root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    exporter = Exporter(rig, listen=f"127.0.0.1:{port}")

    page = exporter.reload("[prometheus]\nmax_cgroup_series = 77\n")

    assert page.select("export_cgroup_series_limit") == [({}, 77)] and exporter.port == port


def test_counters_outlive_reloads_that_leave_their_meaning_alone(rig, cgroup):
    section = "[prometheus]\nlisten = 127.0.0.1:{}\n[monitor m]\nvalue = {}\ndescription = {}\n".format
    exporter = Exporter(rig, config=section(0, 1, "first").removeprefix("[prometheus]"), listen=None)
    rig.workload("burn", 0.01, cgroup=cgroup).run()
    spent = exporter.page_after(time.time()).total("cgroup_run_seconds_total", cgroup=cgroup.path)

    page = exporter.reload(section(0, 2, "second"))
    assert page.total("cgroup_run_seconds_total", cgroup=cgroup.path) == spent
    assert "# HELP topotop_monitor_m second" in page.text and page.total("monitor_m") == 2
    assert exporter.daemon.stderr.read_text().count("http://") == 1

    with socket.create_server(("127.0.0.1", 0)) as taken:
        page = exporter.reload(section(taken.getsockname()[1], 3, "third"))
    assert page.total("cgroup_run_seconds_total", cgroup=cgroup.path) == spent
    assert page.total("monitor_m") == 2

    page = exporter.reload(f"{section(0, 2, 'second')}[collect]\nexclude = {cgroup.path}\n")
    assert cgroup.path not in page.cgroups()
    assert exporter.daemon.stop() == 0


def test_it_is_off_by_default_and_a_taken_port_is_an_error(rig):
    daemon = rig.daemon()
    sockets = {os.readlink(entry) for entry in os.scandir(f"/proc/{daemon.pid}/fd")}
    with open("/proc/net/tcp") as table:
        assert not sockets & {f"socket:[{line.split()[9]}]" for line in table}

    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = rig.run("topotopd", "--socket", rig.directory / "s", "--state-dir", rig.directory / "state",
                       "--listen", address)
    assert done.returncode == 1 and f"cannot listen on {address}: Address already in use" in done.stderr


@pytest.mark.parametrize("line, cause", [
    ("listen = :9477", "such as 127.0.0.1:9477"),
    ("listen = 127.0.0.1:65536", "such as 127.0.0.1:9477"),
    ("listen = ::1:9477", "such as 127.0.0.1:9477"),
    ("level = cgroup", "level takes"),
    ("max_cgroup_series = -1", "from 0 to"),
    ("expire = soon", "a duration"),
    ("monitors = ipc, imbalence", "nearest: imbalance"),
    ("depth = deep", "depth"),
    ("Listen = LocalHost:9477 \r", None),
    ("listen = [::1]:9477", None),
])
def test_check_of_the_section(rig, line, cause):
    path = rig.directory / "x.conf"
    path.write_text(f"[prometheus]\n{line}\n")

    done = rig.run("topotopd", "--check", "--config", path)

    assert done.returncode == (2 if cause else 0), done.stderr
    assert not cause or ("x.conf:2: " in done.stderr and cause in done.stderr)
