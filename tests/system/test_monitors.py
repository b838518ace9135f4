"""Monitors on live data, and what is said of mistakes in the configuration."""

import json

import pytest
from chain import ARGUMENTS, CONFIGURATION, assert_chain_adds_up
from harness import keys, rows, total


@pytest.fixture
def write(rig):
    def to_file(text, name="test.conf"):
        path = rig.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path
    return to_file


def test_the_chain_equals_sums_by_cpu(root, rig, write, cpu):
    report = rig.stat("--config", write(CONFIGURATION), *ARGUMENTS,
                      "--", rig.program("workload"), "--cpu", cpu, "touch", 20000)
    if None in keys(report, "l3"):
        pytest.skip("this machine shows no level 3 cache")
    assert_chain_adds_up(report)
    assert total(report, "page-faults", pu=cpu) == pytest.approx(20000, rel=0.02)


def test_without_by_there_is_a_row_for_each_object_of_the_monitor(rig, write):
    report = rig.stat("--config", write(CONFIGURATION), "-d", 0.1, "-m", "core_faults")
    assert {tuple(row["key"]) for row in rows(report)} == {("core",)}


def test_one_offs_keep_their_commas_and_slashes(rig):
    (row,) = rows(rig.stat("-d", 0.1, "-m", "a=max(1, 6) / 2, seconds, b = a / 0", "-m", "c=`seconds`"))
    assert row["values"] == {"a": 3, "seconds": row["values"]["c"], "b": None, "c": row["values"]["seconds"]}
    assert row["quality"] == {"b": "undefined"}


def test_an_event_that_a_monitor_needs_is_collected_unasked(root, rig):
    daemon = rig.daemon()
    job = rig.job("--socket", daemon.socket, "-m", "thousands=minor-faults / 1000",
                  "--", rig.program("workload"), "touch", 20000)
    assert total(job.report(), "thousands") == pytest.approx(20, rel=0.02)
    assert "does not count minor-faults" in job.stderr.read_text()


def test_a_daemon_collects_for_the_monitors_of_its_configuration(root, rig, write):
    path = write("[event small]\nnames = minor-faults\n[monitor x]\nvalue = small + major-faults\n")
    job = rig.job("--socket", rig.daemon("--config", path).socket, "--config", path, "-d", 0.1, "-m", "x")
    assert total(job.report(), "x") >= 0
    assert job.stderr.read_text() == ""


def test_history_has_a_sample_for_each_interval(rig):
    watch = rig.watch("-m", "n=count_over(1, 1min)", interval="100ms",
                      collector=rig.stat("-d", 0.01)["health"]["collector"])
    reports = watch.catch_up()
    assert [total(report, "n") for report in reports] == list(range(1, len(reports) + 1))


def test_one_report_still_samples_each_interval(rig, write):
    report = rig.stat("--config", write("[collect]\ninterval = 100ms\n"), "-d", 1,
                      "-m", "n=count_over(1, 1min),covered=sum_over(seconds, 1min)")
    assert total(report, "n") >= 3
    assert total(report, "covered") == pytest.approx(report["seconds"], abs=0.06)


def test_a_monitor_of_threads_sees_them_in_any_view(root, rig):
    report = rig.stat("-m", "busy_threads=sum(run_s > 15ms, thread)",
                      "--", rig.program("workload"), "threads", 5, 0.03)
    assert total(report, "busy_threads") == 5


def test_what_this_machine_lacks_is_unsupported_and_not_a_mistake(rig, write):
    path = write("[monitor a]\non = l5\nvalue = busy\n[monitor b]\nvalue = `absent_pmu/event=1/`\n"
                 "[monitor c]\nvalue = RETIRED_UOPS + `UOPS_ISSUED:ANY`\n[monitor d]\nvalue = 1\n")
    assert rig.run("topotopd", "--check", "--config", path).returncode == 0
    (row,) = rows(rig.stat("--config", path, "-d", 0.1, "--by", "machine", "-m", "a,b,c,d"))
    assert row["values"] == {"a": None, "b": None, "c": None, "d": 1}
    assert set(row["quality"].values()) == {"unsupported"}


def test_later_files_replace_earlier_ones(rig, write, monkeypatch):
    layers = ["etc/topotopd.conf", "etc/conf.d/a.conf", "etc/conf.d/b.conf", "home/topotop/topotop.conf",
              "home/topotop/conf.d/a.conf", "given.conf"]
    for layer, name in enumerate(layers):
        given = write("".join(f"[monitor m{n}]\nvalue = {layer}\n" for n in range(layer, len(layers))), name)
    write("nonsense", "etc/conf.d/a.conf.dpkg-old")
    monkeypatch.setenv("TOPOTOP_CONFIG_DIR", str(rig.directory / "etc"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(rig.directory / "home"))
    (row,) = rows(rig.stat("--config", given, "-d", 0.05, "-m", "m0,m1,m2,m3,m4,m5"))
    assert row["values"] == {f"m{n}": n for n in range(len(layers))}


def test_a_file_as_people_save_it_means_the_same(rig, write):
    text = ("\ufeff; note\r\n\r\n [ Monitor\tX ] # note\r\n\tON\t=\tPU : 0 \r\n  Value = 1 + \\\r\n\t2\r\n"
            'unit = "/s"\r\n[monitor y]\r\non = L3\r\nvalue = x')
    listed = rig.run("topotop", "list", "metrics", "[xy]", "--format", "json", "--config", write(text))
    assert [(m["name"], m["on"], m["unit"]) for m in json.loads(listed.stdout)["metrics"]] == \
        [("X", "pu:0", "/s"), ("y", "l3", None)]
    assert total(rig.stat("--config", write(text), "-d", 0.05, "-m", "x"), "X") == 3


def test_the_list_of_events_has_the_users_own(rig, write):
    path = write("[event my_faults]\nnames = minor-faults\n")
    listed = rig.run("topotop", "list", "events", "my_faults", "--format", "json", "--config", path)
    assert [event["name"] for event in json.loads(listed.stdout)["events"]] == ["my_faults"]


def long_chain(length):
    return "".join(f"[monitor m{n}]\nvalue = m{n + 1}\n" for n in range(length))


CORE = "[monitor c]\non = core\nvalue = 1\n"
MISTAKES = {
    "syntax": ("\n[monitor a]\nvalue = 1 +\n", 3, "expected a value at the end"),
    "parenthesis": ("[monitor a]\nvalue = (1\n", 2, "expected ')'"),
    "chained": ("[monitor a]\nvalue = 1 < 2 < 3\n", 2, "do not chain"),
    "comment": ("[monitor a]\nvalue = 1 # one\n", 2, "a line of its own"),
    "comment after a level": ("[monitor a]\non = core # one\nvalue = 1\n", 2, "a line of its own"),
    "line": ("[monitor a]\nvalue 1\n", 2, "expected KEY = VALUE"),
    "no section": ("value = 1\n", 1, "before any [section]"),
    "section": ("[moniter a]\n", 1, "nearest: monitor"),
    "key": ("[monitor a]\nvaleu = 1\n", 2, "nearest: value"),
    "no value": ("[monitor a]\n[monitor b]\nvalue = 1\n", 1, "needs a value"),
    "twice": ("[monitor a]\nvalue = 1\n[monitor A]\nvalue = 2\n", 3, "already defined on line 1"),
    "key twice": ("[monitor a]\nvalue = 1\nvalue = 2\n", 3, "already set on line 2"),
    "name": ("[monitor a]\n\nvalue = page-fualts\n", 3, "nearest: page-faults"),
    "monitor's name": (CORE + "[monitor abc]\nvalue = 1\n[monitor d]\nvalue = abd\n", 7, "nearest: abc"),
    "hyphen": ("[monitor a]\nvalue = run_s-wait_s\n", 2, "subtraction takes spaces"),
    "function": ("[monitor a]\nvalue = meen_over(busy, 3s)\n", 2, "nearest: mean_over"),
    "no window": ("[monitor a]\nvalue = mean_over(busy)\n", 2, "a window such as 30s"),
    "share": ("[monitor a]\nvalue = quantile(busy, 99)\n", 2, "from 0 to 1"),
    "level": ("[monitor a]\non = cores\nvalue = 1\n", 2, "nearest: core"),
    "object": ("[monitor a]\non = thread:1\nvalue = 1\n", 2, "such as l3:1"),
    "range": ("[monitor a]\nvalue = 1\nrange = 3\n", 3, "two different numbers"),
    "cycle": ("[monitor a]\nvalue = b\n[monitor b]\nvalue = 1 + a\n", 2, "a -> b -> a"),
    "finer level": (CORE + "[monitor a]\non = l3\nvalue = c\n", 6, "as in sum(c)"),
    "indirectly": (CORE + "[monitor b]\nvalue = c\n[monitor a]\non = l3\nvalue = b\n", 8, "wrong level"),
    "coarser level": (CORE + "[monitor a]\non = pu\nvalue = sum(c)\n", 6, "core is not below pu"),
    "no parent": (CORE + "[monitor a]\non = core\nvalue = parent(c)\n", 6, "core is not above core"),
    "setting": ("[collect]\ninterval = 1ms\n", 2, "from 10ms to 1min"),
    "utf-16": ("[monitor a]\n".encode("utf-16"), 1, "save the file as UTF-8"),
    "header limit": (f"[monitor {'a' * 42}]\nvalue = 1\n", 1, "limit of 49 bytes"),
    "line limit": (f"[monitor a]\nvalue = {'1' * 9000}\n", 2, "limit of 8192 bytes"),
    "nesting limit": (f"[monitor a]\nvalue = {'(' * 99}1{')' * 99}\n", 2, "limit of 64 levels"),
    "size limit": (f"[monitor a]\nvalue = 1{'+1' * 600}\n", 2, "limit of 1000 operands"),
    "depth limit": (long_chain(3000), 2002, "limit of 1000 levels"),
    "window limit": ("[monitor a]\nvalue = mean_over(busy, 2d)\n", 2, "limit of 24h"),
}


@pytest.mark.parametrize("command", [("topotopd", "--check"), ("topotop", "stat")], ids=lambda c: c[0])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_with_file_and_line(rig, write, command, mistake):
    text, line, cause = MISTAKES[mistake]
    result = rig.run(*command, "--config", write(text))
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{write(text)}:{line}: " in result.stderr and cause in result.stderr


def test_the_shipped_monitors_use_only_names_that_exist(rig, request):
    shipped = request.path.parents[2] / "config" / "monitors.conf"
    result = rig.run("topotopd", "--check", "--config", shipped)
    assert (result.returncode, result.stderr) == (0, "")
