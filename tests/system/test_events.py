"""Events of every form count on the running kernel: against known answers, getrusage and perf."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import assert_close, rows, total
from kernel import steal_s

pytestmark = pytest.mark.usefixtures("root")

PMUS = Path("/sys/bus/event_source/devices")


def test_a_tracepoint_is_charged_to_the_thread_that_hit_it(rig):
    event = "syscalls:sys_enter_getpriority"
    script = "import os\nfor _ in range(5000): os.getpriority(os.PRIO_PROCESS, 0)"
    job = rig.job("-e", f"calls={event}", "-m", "calls", "--", sys.executable, "-c", script)
    (row,) = job.report()["rows"]

    if row.get("quality", {}).get("calls") == "unsupported":
        pytest.skip(job.stderr.read_text())
    assert_close(row["values"]["calls"], 5000, 0.002)


def test_software_events_and_presets_agree_with_getrusage(rig, cpu):
    config = rig.directory / "events.conf"
    config.write_text("[event touched]\nnames = absent/event=1/ minor-faults*4096\nunit = B\n")
    daemon = rig.daemon("--config", config, "-i", "100ms", "-e", "user=faults:u,kernel=faults:k,cs")
    load = rig.workload("touch", 20000, cpu=cpu)
    watch = rig.watch("--socket", daemon.socket, "--by", "thread", "-m", "touched,user,kernel,cs,switches")

    truth = load.run()

    reports = watch.catch_up()
    assert_close(total(reports, "user", thread=load.pid), truth.faults, 0.02)
    assert total(reports, "kernel", thread=load.pid) < 0.02 * truth.faults
    assert_close(total(reports, "touched", thread=load.pid), 4096 * truth.faults, 0.02)
    assert_close(total(reports, "cs", thread=load.pid), truth.switches, 0.02, 2)


def test_the_msr_pmu_agrees_with_perf(rig, cpu):
    if not (PMUS / "msr/events/tsc").exists() or not shutil.which("perf"):
        pytest.skip("needs the msr PMU and perf")
    perf = subprocess.run(["perf", "stat", "-x,", "-C", str(cpu), "-e", "msr/tsc/", "sleep", "0.3"],
                          capture_output=True, text=True, check=True)
    count, _, _, running_ns = perf.stderr.splitlines()[-1].split(",")[:4]
    hertz = int(count) / int(running_ns) * 1e9
    stolen = steal_s()

    report = rig.stat("-e", "msr/tsc/,raw=msr/event=0/", "--by", "thread", "-m", "run_s,msr/tsc/,raw", "--",
                      rig.program("job"), "--cpu", cpu, "burn", 0.3)

    for metric in ("msr/tsc/", "raw"):
        assert_close(total(report, metric) / hertz, total(report, "run_s"), 0.02, steal_s() - stolen)


def test_an_absent_event_is_unsupported_and_an_unknown_one_an_error(rig):
    job = rig.job("-d", "100ms", "-e", "x=absent/event=1/", "-m", "x")
    (row,) = job.report()["rows"]
    unknown = rig.run("topotop", "stat", "-d", "100ms", "-e", "Page-Fault")

    assert (row["values"], row["quality"]) == ({"x": None}, {"x": "unsupported"})
    assert "no PMU called absent" in job.stderr.read_text()
    assert unknown.returncode == 2
    assert "nearest: page-faults" in unknown.stderr


@pytest.mark.parametrize("alias", ["run_s", "Wait_S", "ipc"])
def test_an_alias_may_not_take_a_built_in_name(rig, alias):
    refused = rig.run("topotop", "stat", "-d", "100ms", "-e", f"{alias}=minor-faults")

    assert refused.returncode == 2
    assert f"'{alias}' is a built-in name" in refused.stderr


@pytest.fixture
def one_watt_package(rig):
    """Shows the programs a RAPL PMU that is really the kernel's cpu-clock: a joule for each second."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("needs a mount namespace")
    first_cpus = {}
    for path in sorted(Path("/sys/devices/system/cpu").glob("cpu*/topology/physical_package_id")):
        first_cpus.setdefault(path.read_text(), path.parts[-3].removeprefix("cpu"))
    files = {"type": (PMUS / "software/type").read_text(), "cpumask": ",".join(first_cpus.values()),
             "format/event": "config:0-7", "events/energy-pkg": "event=0x00",
             "events/energy-pkg.scale": "1e-9", "events/energy-pkg.unit": "Joules"}
    for name, text in files.items():
        path = rig.directory / "pmus/power" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    rig.prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind "$0" {PMUS} && exec "$@"',
                  rig.directory / "pmus"]


@pytest.mark.usefixtures("one_watt_package")
def test_energy_belongs_to_packages_and_never_to_threads(rig):
    daemon = rig.daemon("-i", "100ms", "-e", "package_energy")
    measure = ("--socket", daemon.socket, "-d", "500ms", "-m", "package_energy")
    stolen = steal_s()

    by_package = rig.stat(*measure, "--by", "package")
    by_thread = rig.stat(*measure, "--by", "thread")

    assert rows(by_package)
    for row in rows(by_package):
        # The packages are read after the CPUs, and the daemon may have to wait in between.
        assert_close(row["values"]["package_energy"], by_package["seconds"], 0.1, steal_s() - stolen)
    assert {row["quality"]["package_energy"] for row in rows(by_thread)} == {"undefined"}
