"""Starts topotop, topotopd and the workloads for a test, and reads what they say."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from kernel import PATIENCE_S, Truth, cpu_clock_s, steal_s, wait_until, waited_s


def rows(reports, **key):
    """The rows whose key has these values, from one report or a list. Write culprit-x as culprit_x."""
    wanted = {name.replace("_", "-"): value for name, value in key.items()}
    reports = [reports] if isinstance(reports, dict) else reports
    return [row for report in reports for row in report["rows"]
            if all(row["key"][name] == value for name, value in wanted.items())]


def total(reports, metric, **key):
    """The sum of a metric over rows(). A missing value is an error, not zero."""
    return sum(row["values"][metric] for row in rows(reports, **key))


def keys(reports, dimension):
    return {row["key"][dimension] for row in rows(reports)}


def assert_close(measured, truth, share, slack=0.0):
    __tracebackhide__ = True
    allowed = share * truth + slack
    assert abs(measured - truth) <= allowed, f"measured {measured:.6f}, truth {truth:.6f} ± {allowed:.6f}"


def assert_time_is_conserved(report, stolen=0.0, unattributed=0.005):
    """For a report with --by pu -m run_s,idle_s,unattributed_s.

    The CPUs end an interval one after the other, so steal time between two of them sets theirs apart.
    With `stolen`, the report needs available_s too: each CPU's own interval, which gets no slack.
    """
    assert len(report["rows"]) >= len(os.sched_getaffinity(0))
    for row in report["rows"]:
        if row.get("quality", {}).get("run_s") == "offline":
            continue
        values = row["values"]
        accounted = values["run_s"] + values["idle_s"] + values["unattributed_s"]
        assert_close(accounted, report["seconds"], 0.005, stolen)
        if stolen:
            assert_close(accounted, values["available_s"], 0.005)
        assert values["unattributed_s"] < unattributed * report["seconds"]


def open_to_all(rig):
    """The build directory and pytest's own may be closed to other users."""
    rig.directory.chmod(0o777)
    for program in ("topotop", "topotopd", "workload"):
        shutil.copy(rig.bin_dir / program, rig.directory)
    rig.bin_dir = rig.directory


def json_lines(path):
    """The complete lines of a file that may still be growing."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


class Process:
    """A child whose output goes to files, so that it never blocks on a pipe or wakes the test."""

    def __init__(self, argv, stem):
        self.stdout = stem.with_suffix(".out")
        self.stderr = stem.with_suffix(".err")
        with self.stdout.open("w") as out, self.stderr.open("w") as err:
            self.popen = subprocess.Popen([str(word) for word in argv], stdin=subprocess.DEVNULL,
                                          stdout=out, stderr=err)
        self.pid = self.popen.pid

    def assert_running(self):
        assert self.popen.poll() is None, f"{self.popen.args} ended early: {self.stderr.read_text()}"

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    def stop(self):
        self.popen.terminate()
        return self.wait()


class Workload(Process):
    """A load that stops before and after its work. While it stands, the kernel's figures for it are exact."""

    def __init__(self, argv, stem, cpu):
        super().__init__(argv, stem)
        self._cpu = "" if cpu is None else cpu
        self._start = self._truth_at_gate()

    def _truth_at_gate(self):
        flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT | os.WNOHANG
        event = wait_until(lambda: os.waitid(os.P_PID, self.pid, flags), "the workload to stop")
        assert event.si_code == os.CLD_STOPPED, self.stderr.read_text()
        # The parent hears of the stop before the last switch. Reading this file waits for that switch.
        Path(f"/proc/{self.pid}/syscall").read_text()
        _, _, usage = os.wait4(self.pid, os.WUNTRACED)
        return Truth(cpu_clock_s(self.pid), waited_s(self.pid), usage.ru_nvcsw + usage.ru_nivcsw,
                     usage.ru_nivcsw, usage.ru_minflt + usage.ru_majflt, steal_s(self._cpu))

    def release(self):
        os.kill(self.pid, signal.SIGCONT)
        return self

    def finish(self):
        """Waits for the work to end, and returns what the kernel booked for it."""
        return self._truth_at_gate() - self._start

    def run(self):
        return self.release().finish()

    def freeze(self):
        """Ends the work early, and returns what the kernel booked for it."""
        os.kill(self.pid, signal.SIGSTOP)
        return self.finish()

    def reports(self):
        return json_lines(self.stdout)


class Daemon(Process):
    def __init__(self, argv, stem):
        self.socket = stem.with_suffix(".sock")
        state = [] if "--state-dir" in argv else ["--state-dir", stem.with_suffix(".state")]
        super().__init__([*argv, *state, "--socket", self.socket], stem)

    def _listens(self):
        self.assert_running()
        # The file appears a moment before it takes connections.
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def wait_until_ready(self):
        wait_until(self._listens, "the daemon's socket")
        return self


class Watch(Process):
    """A running `topotop stat -i`, for measuring exactly the steps that a test takes."""

    def reports(self):
        self.assert_running()
        return json_lines(self.stdout)

    def catch_up(self):
        """Returns all reports, once they cover everything that has happened so far."""
        now = time.time()

        def covering():
            reports = self.reports()
            # The margin is for the CPUs that were read before the interval's end was stamped.
            return reports and reports[-1]["start"] + reports[-1]["seconds"] > now + 0.05 and reports

        return wait_until(covering, "the next report")


class Job(Process):
    """A `topotop stat` that prints one report. A command's own output is in `stdout`."""

    def __init__(self, argv, args, stem):
        self._output = stem.with_suffix(".json")
        super().__init__([*argv, "stat", "--format", "json", "-o", self._output, *args], stem)

    def report(self, status=0):
        assert self.wait() == status, self.stderr.read_text()
        (report,) = json_lines(self._output)
        return report

    def truth(self, role):
        """What the one workload thread with this role said of itself."""
        (line,) = (line for line in json_lines(self.stdout) if line["role"] == role)
        return line


class Rig:
    """Owns every process of one test. `prefix` is a wrapper command, such as setpriv and its options."""

    def __init__(self, bin_dir, directory):
        self.bin_dir = bin_dir
        self.directory = directory
        self.prefix = []
        self._processes = []
        self._serial = itertools.count()

    def _stem(self, name):
        return self.directory / f"{next(self._serial)}-{name}"

    def _own(self, process):
        self._processes.append(process)
        return process

    def _argv(self, program, *args):
        return [*self.prefix, self.bin_dir / program, *args]

    def program(self, name):
        """The workload program under another command name."""
        link = self.directory / name
        if not link.exists():
            link.symlink_to(self.bin_dir / "workload")
        return link

    def workload(self, *args, name="workload", cpu=None, cgroup=None, nice=0):
        """A workload standing at its gate: call release() or run()."""
        pin = [] if cpu is None else ["--cpu", cpu]
        load = self._own(Workload([self.program(name), "--gate", *pin, *args], self._stem("load"), cpu))
        if nice:
            os.setpriority(os.PRIO_PROCESS, load.pid, nice)
        if cgroup:
            cgroup.add(load.pid)
        return load

    def spinner(self, **placement):
        """A workload that is already spinning, until the test ends."""
        return self.workload("spin", 600, **placement).release()

    def python(self, script):
        return self._own(Process([sys.executable, "-c", script], self._stem("python")))

    def run(self, program, *args):
        """Runs topotop or topotopd to its end, and returns the CompletedProcess with its text."""
        return subprocess.run([str(word) for word in self._argv(program, *args)], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE_S)

    def start(self, program, *args):
        return self._own(Process(self._argv(program, *args), self._stem(Path(program).name)))

    def daemon(self, *args):
        return self._own(Daemon(self._argv("topotopd", *args), self._stem("daemon"))).wait_until_ready()

    def job(self, *args):
        return self._own(Job(self._argv("topotop"), args, self._stem("stat")))

    def stat(self, *args):
        return self.job(*args).report()

    def watch(self, *args, interval="200ms", collector="bpf"):
        """Returns once it is measuring."""
        argv = self._argv("topotop", "stat", "--format", "json", "-d", "24h", "-i", interval, *args)
        watch = self._own(Watch(argv, self._stem("watch")))
        first = wait_until(watch.reports, "the first report")[0]
        assert first["health"]["collector"] == collector, watch.stderr.read_text()
        return watch

    def close(self):
        # All are killed before any is waited for: a starved process cannot exit while its hog runs.
        for process in self._processes:
            process.popen.kill()
        for process in self._processes:
            process.wait()
