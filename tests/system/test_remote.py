"""--host, through a real ssh and sshd on loopback."""

import json
import os
import signal
import subprocess

import pytest

from harness import assert_close, json_lines, keys, total
from kernel import PATIENCE_S, cgroup_mount, wait_until
from sshd import PASSPHRASE, USER, Sshd, children
from test_terminal import has_ended

pytestmark = pytest.mark.any_load

LIVE = r"topotop .* \d\d:\d\d:\d\d$"


@pytest.fixture
def far(root, rig, monkeypatch):
    sshd = Sshd(rig)
    try:
        sshd.wait_until_ready()
        monkeypatch.setenv("PATH", f"{sshd.client_path}:{os.environ['PATH']}")
        monkeypatch.delenv("TOPOTOP_REMOTE_COMMAND", raising=False)
        yield sshd
    finally:
        sshd.close()


@pytest.fixture
def daemon(rig, far):
    daemon = rig.daemon("-i", "100ms")
    daemon.socket.chmod(0o666)
    far.socket.symlink_to(daemon.socket)
    return daemon


def burn(far, cgroup):
    """Uses CPU time as the remote user, and returns how much by the kernel's count."""
    def enter():
        cgroup.add(os.getpid())
        os.setuid(far.account.pw_uid)

    subprocess.run(["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"], preexec_fn=enter,
                   check=True, timeout=PATIENCE_S)
    return cgroup.usage_s()


def failure(rig, *args, status=1):
    result = rig.run("topotop", *args)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def test_stat_history_and_recordings_show_the_load_under_its_remote_name(rig, far, daemon, cgroup):
    far.on_login("echo Welcome; printf 'no newline'; echo 'module: loaded' >&2")
    source = ["--host", "far", "--cgroup", cgroup_mount() / cgroup.path[1:]]
    view = ["--by", "user", "-m", "run_s"]
    path = rig.directory / "far.tt"
    recorder = rig.start("topotop", "record", "-o", path, "-d", "10min", *source)
    wait_until(lambda: path.exists() and path.stat().st_size, "the recording")
    watch = rig.watch(*source, *view, interval="100ms")
    used = burn(far, cgroup)
    live = watch.catch_up()
    assert "far: module: loaded" in watch.stderr.read_text()
    recorder.popen.send_signal(signal.SIGINT)
    recorder.wait()

    past = rig.stat(*source, *view, "--since", "-1min", "--user", USER)
    recorded = rig.stat("--replay", path, "--cgroup", cgroup.path, *view)
    for reports in (live, past, recorded):
        assert USER in keys(reports, "user")
        assert_close(total(reports, "run_s", user=USER), used, 0.1, 0.05)


def test_the_filter_and_the_lists_are_that_machines(rig, far, daemon):
    host = ["--host", "far"]
    assert "far: unknown user 'daemon'" in failure(rig, "stat", *host, "--user", "daemon", status=2)
    odd = "/it's $(echo not) here"
    assert f"far: unknown cgroup '{odd}'" in failure(rig, "stat", *host, "--cgroup", odd, status=2)
    assert "far: the running daemon's interval" in failure(rig, "stat", *host, "-i", "10ms", status=2)
    for subject, name in (("metrics", "run_s"), ("events", "page-faults")):
        listed = rig.run("topotop", "list", subject, name, *host, "--format", "json")
        assert name in [item["name"] for item in json.loads(listed.stdout)[subject]], listed.stderr


@pytest.mark.parametrize("args, message", [
    (["--host", "-oBatchMode=yes"], "is not a host"),
    (["--host", "root@-v"], "is not a host"),
    (["--host", "a b"], "is not a host"),
    (["--host", "far", "--host", "far"], "one machine"),
    (["--host", "far", "--replay", "x.tt"], "does not go with --host"),
    (["--host", "far", "--", "true"], "-- COMMAND does not go with --host"),
    (["--host", "far"], "needs the program ssh"),
])
def test_mistakes_need_no_connection(rig, monkeypatch, args, message):
    monkeypatch.setenv("PATH", str(rig.directory))
    assert message in failure(rig, "stat", *args, status=1 if "program ssh" in message else 2)


def test_each_failure_to_connect_names_its_cause(rig, far, monkeypatch):
    assert "cannot log in to stranger" in failure(rig, "stat", "--host", "stranger")
    assert "Host key verification failed" in failure(rig, "stat", "--host", "impostor")
    assert f"far: no topotopd listens at {far.socket}" in failure(rig, "stat", "--host", "far")
    moved = (far.home / "bin/topotop").rename(far.home / "elsewhere")
    assert "cannot run topotop on far" in failure(rig, "stat", "--host", "far")
    monkeypatch.setenv("TOPOTOP_REMOTE_COMMAND", str(moved))
    named = rig.directory / "other.sock"
    assert f"no topotopd listens at {named}" in failure(rig, "stat", "--host", "far", "--socket", named)
    far.on_login("echo Down for maintenance; exit")
    assert "the login printed: Down for maintenance" in failure(rig, "stat", "--host", "far")
    far.process.stop()
    assert "ssh cannot reach far" in failure(rig, "stat", "--host", "far")


def test_ctrl_c_gets_its_last_report_and_a_dropped_link_is_an_error(rig, far, daemon):
    watch = rig.watch("--host", "far", interval="100ms")
    (ssh,) = children(watch.pid)
    for pid in (ssh, watch.pid):
        os.kill(pid, signal.SIGINT)
    watch.wait()
    assert "lost" not in watch.stderr.read_text()
    assert not os.path.exists(f"/proc/{ssh}")

    watch = rig.watch("--host", "far", interval="100ms")
    far.drop_connections()
    assert watch.wait() == 1
    assert "the connection to far was lost" in watch.stderr.read_text()
    assert json_lines(watch.stdout)


def test_the_dashboard_reconnects(far, daemon, terminal):
    terminal.start("--host", "far", env=[f"PATH={os.environ['PATH']}"])
    far.socket.unlink()
    far.drop_connections()
    terminal.wait_for("no topotopd listens")
    far.socket.symlink_to(daemon.socket)
    wait_until(lambda: "no topotopd" not in terminal.text(), "frames again")
    assert "reconnecting" not in terminal.text()
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_a_passphrase_is_asked_before_the_dashboard_and_never_over_it(far, daemon, terminal):
    terminal.launch("--host", "locked", env=[f"PATH={os.environ['PATH']}"])
    terminal.wait_for("Enter passphrase")
    assert terminal.ask("alternate_on") == "0"
    terminal.enter(PASSPHRASE)
    terminal.wait_for(LIVE)
    far.drop_connections()
    terminal.wait_for("cannot log in to locked without asking; start topotop again(?!; reconnecting)")
    assert "passphrase" not in terminal.text()
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_ctrl_c_at_the_prompt_leaves_the_terminal_as_it_was(far, terminal):
    modes = terminal.modes()
    terminal.launch("--host", "locked", env=[f"PATH={os.environ['PATH']}"])
    terminal.wait_for("Enter passphrase")
    (viewer,) = children(terminal.ask("pane_pid"))
    (ssh,) = children(viewer)
    terminal.press("C-c")
    assert terminal.exit_status() == 130
    wait_until(lambda: has_ended(ssh), "ssh to end")
    assert terminal.modes() == modes
