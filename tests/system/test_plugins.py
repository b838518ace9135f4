"""Plugins, built against the installed header and run by the installed programs."""

import ctypes
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import assert_close
from kernel import wait_until

SOURCE = Path(__file__).resolve().parents[2]
NOBODY = 65534


@pytest.fixture(scope="module")
def prefix(bin_dir):
    with tempfile.TemporaryDirectory(prefix="topotop-") as directory:
        os.chmod(directory, 0o755)
        subprocess.run(["cmake", "--install", bin_dir.parent, "--prefix", directory], check=True)
        for name, *arguments in (("load", "examples/load_plugin.c"),
                                 ("clock", "tests/plugins/clock_plugin.c"),
                                 ("future", "tests/plugins/clock_plugin.c", "-DVERSION=99")):
            subprocess.run(["cc", "-shared", "-fPIC", f"-I{directory}/include", *arguments,
                            "-o", f"{directory}/{name}.so"], cwd=SOURCE, check=True, umask=0o022)
        yield Path(directory)


@pytest.fixture
def rig(rig, prefix):
    rig.bin_dir = prefix / "bin"
    return rig


@pytest.fixture
def configure(rig, monkeypatch):
    """Sets the system's configuration, which a private daemon reads too."""
    monkeypatch.setenv("TOPOTOP_CONFIG_DIR", str(rig.directory))
    return (rig.directory / "topotopd.conf").write_text


def clock(prefix, settings=""):
    return f"[plugin clock]\npath = {prefix}/clock.so\n[source clock]\n{settings}\n"


def reading(report, metric):
    (row,) = report["rows"]
    return row["values"][metric], row.get("quality", {}).get(metric, "exact")


def test_the_example_source_runs(rig, prefix, configure):
    (rig.directory / "loadavg").write_text("1.25 0.50 0.25 1/99 1234\n")
    configure(f"[plugin example]\npath = {prefix}/load.so\n"
              f"[source load]\npath = {rig.directory}/loadavg\nperiod = 1min\n")
    watch = rig.watch("-m", "load_average", collector="bpf" if os.geteuid() == 0 else "proc")
    assert reading(watch.catch_up()[-1], "load_average") == (pytest.approx(1.25), "exact")


def test_the_example_function_works_across_objects_and_time(rig, prefix, configure):
    configure(f"[plugin example]\npath = {prefix}/load.so\n")
    report = rig.stat("-d", 0.1, "-m", "a=spread(busy),b=max(busy) - min(busy),c=spread_over(busy, 1s)")
    assert reading(report, "a") == reading(report, "b")
    assert reading(report, "c")[0] == 0


def test_the_example_function_computes(prefix):
    doubles = ctypes.POINTER(ctypes.c_double)

    class Function(ctypes.Structure):
        _fields_ = [("name", ctypes.c_char_p), ("description", ctypes.c_char_p),
                    ("compute", ctypes.CFUNCTYPE(ctypes.c_double, doubles, ctypes.c_size_t))]

    class Plugin(ctypes.Structure):
        """The layout of version 1, which plugins that are already built rely on."""
        _fields_ = [("version", ctypes.c_uint), ("sources", ctypes.c_void_p),
                    ("source_count", ctypes.c_size_t), ("functions", ctypes.POINTER(Function)),
                    ("function_count", ctypes.c_size_t)]

    plugin = Plugin.in_dll(ctypes.CDLL(str(prefix / "load.so")), "topotop_plugin")
    assert (plugin.version, plugin.function_count, plugin.functions[0].name) == (1, 1, b"spread")
    assert plugin.functions[0].compute((ctypes.c_double * 3)(4, -1, 2.5), 3) == 5


@pytest.mark.parametrize("collector", ["auto", "proc"])
@pytest.mark.parametrize("span", [["-d", "200ms"], ["--", "true"]], ids=["short", "command"])
def test_a_counter_is_right_for_a_short_span_or_marked(rig, prefix, configure, collector, span):
    configure(clock(prefix))
    daemon = rig.daemon("--collector", collector)

    def exact_report():
        report = rig.stat("--socket", daemon.socket, "-m", "clock_s", *span)
        return reading(report, "clock_s")[1] == "exact" and report

    report = wait_until(exact_report, "a span that was sampled at both ends")
    assert_close(reading(report, "clock_s")[0], report["seconds"], 0.05, 0.001)


def test_a_counter_with_its_own_period_is_estimated(rig, prefix, configure):
    configure(clock(prefix, "period = 150ms"))
    daemon = rig.daemon("-i", "50ms")

    def estimate():
        report = rig.stat("--socket", daemon.socket, "-m", "clock_s", "-d", "20ms")
        value, quality = reading(report, "clock_s")
        assert quality != "exact"
        return quality == "estimated" and value == pytest.approx(report["seconds"], 0.1)

    wait_until(estimate, "the second sample")


def test_a_plugin_that_hangs_for_ten_seconds_costs_no_frame(root, rig, prefix, configure):
    trigger = rig.directory / "hang"
    configure(clock(prefix, f"hang_in = sample\nhang_if = {trigger}") + "[source steady]\ntype = clock\n")
    watch = rig.watch("-m", "clock_s,steady_s")
    wait_until(lambda: reading(watch.reports()[-1], "clock_s")[1] == "exact", "a reading")

    def last_qualities():
        return [reading(report, "clock_s")[1] for report in watch.reports()[-3:]]

    trigger.touch()
    wait_until(lambda: last_qualities() == ["stale"] * 3, "the reading to go stale")
    trigger.unlink()
    wait_until(lambda: last_qualities()[-1] == "exact", "the plugin to come back")

    reports = watch.reports()
    during = [report for report in reports if reading(report, "clock_s")[1] == "stale"]
    assert sum(report["seconds"] for report in during) > 9
    # 50 are due. The margin is for a busy machine, on which the viewer itself skips a boundary.
    assert len(during) >= 45
    assert sum(reading(report, "steady_s")[1] == "exact" for report in during) > len(during) / 2
    assert all(report["health"]["dropped_frames"] == 0 for report in reports)
    assert max(reading(report, "clock_s")[0] or 0 for report in reports) < 5, "the hang came out as a spike"


@pytest.mark.parametrize("call", ["open", "sample", "close"])
def test_a_hang_delays_neither_start_nor_exit(rig, prefix, configure, call):
    configure(clock(prefix, f"hang_in = {call}\nhang_if = /"))
    start = time.monotonic()
    daemon = rig.daemon()
    report = rig.stat("--socket", daemon.socket, "-m", "clock_s", "-d", "50ms")
    assert daemon.stop() == 0
    assert time.monotonic() - start < 9
    if call != "close":
        assert reading(report, "clock_s") == (None, "not-counted")


def refusal(rig, configure, path):
    configure(f"[plugin p]\n\npath = {path}\n")
    result = rig.run("topotopd", "--socket", rig.directory / "refused.sock")
    assert result.returncode == 2, result.stderr
    assert "topotopd.conf:3: cannot load the plugin p" in result.stderr
    return result.stderr


def test_what_is_no_plugin_is_refused_with_the_cause(rig, prefix, configure):
    assert "No such file" in refusal(rig, configure, "absent.so")
    assert "not a regular file" in refusal(rig, configure, prefix)
    assert "version 99" in refusal(rig, configure, prefix / "future.so")
    assert "plugin.h: invalid ELF" in refusal(rig, configure, prefix / "include/topotop/plugin.h")


@pytest.fixture
def folder(root, rig, prefix):
    """Holds p.so, and link.so that points to it."""
    folder = rig.directory / "plugins"
    folder.mkdir(0o755)
    shutil.copy(prefix / "clock.so", folder / "p.so")
    (folder / "link.so").symlink_to("../plugins/p.so")
    return folder


@pytest.mark.parametrize("culprit, change, cause", [
    ("p.so", lambda path: path.chmod(0o757), "is writable by others"),
    ("p.so", lambda path: path.chmod(0o775), "is writable by others"),
    ("p.so", lambda path: os.chown(path, NOBODY, 0), "does not belong to root"),
    ("link.so", lambda path: os.lchown(path, NOBODY, 0), "does not belong to root"),
    ("", lambda path: path.chmod(0o777), "is writable by others"),
    ("", lambda path: os.chown(path, NOBODY, 0), "does not belong to root"),
])
def test_root_refuses_what_others_can_change(rig, configure, folder, culprit, change, cause):
    change(folder / culprit)
    assert f"{Path(folder.name, culprit)} {cause}" in refusal(rig, configure, folder / "link.so")


def test_a_sticky_folder_is_fine_except_for_hard_links(rig, configure, folder):
    folder.chmod(0o1777)
    configure("[plugin p]\npath = plugins/link.so\n[source clock]\n")
    assert "clock_s" in rig.stat("-m", "clock_s", "-d", "20ms")["rows"][0]["values"]
    os.link(folder / "p.so", folder / "hard.so")
    assert "hard link" in refusal(rig, configure, folder / "hard.so")


def test_an_unreadable_plugin_does_not_stop_an_ordinary_user(rig, configure, folder, monkeypatch):
    configure(f"[plugin p]\npath = {folder}/p.so\n[source clock]\n")
    folder.chmod(0o700)
    rig.directory.chmod(0o777)
    monkeypatch.setenv("TOPOTOP_SOCKET", str(rig.directory / "absent.sock"))
    rig.prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    result = rig.run("topotop", "stat", "-d", "20ms")
    assert result.returncode == 0, result.stderr
    assert "[source clock] is left out" in result.stderr and "Permission denied" in result.stderr
