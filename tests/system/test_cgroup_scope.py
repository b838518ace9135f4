"""[collect]'s include, exclude and depth, and readable names, on real cgroups."""

import signal

import pytest

from harness import assert_close, keys, rows, total
from kernel import wait_until

CONTAINER = "docker-" + "3f2a9c1b2d4e".ljust(64, "0") + ".scope"


def test_what_is_left_out_is_folded_and_nothing_is_lost(rig, cgroup, cpu):
    kept, dropped = cgroup.child("kept"), cgroup.child("dropped")
    config = rig.directory / "scope.conf"
    config.write_text(f"[collect]\r\nExclude = {dropped.directory}/\r\ndepth = 2\r\n")
    path = rig.directory / "traced.tt"
    loads = [rig.workload("spin", 0.2, name=name, cpu=cpu, cgroup=group.child(name))
             for name, group in (("first", kept), ("second", kept), ("hidden", dropped))]
    before = kept.usage_s(), dropped.usage_s()
    watch = rig.watch("--config", config, "--by", "cgroup,command", "-m", "run_s")
    for load in loads:
        load.release()
    slack_s = sum(load.finish().short_run_slack_s for load in loads)
    reports = watch.catch_up()

    assert {key for key in keys(reports, "cgroup") if cgroup.path in str(key)} == {kept.path}
    assert "folds some cgroups" in watch.stderr.read_text()
    assert "hidden" not in keys(reports, "command")
    assert_close(total(reports, "run_s", cgroup=kept.path), kept.usage_s() - before[0], 0.05, slack_s)
    assert_close(total(reports, "run_s", cgroup="(excluded)"), dropped.usage_s() - before[1], 0.05, slack_s)

    rig.spinner(name="hidden", cgroup=dropped)
    recorded = rig.run("topotop", "record", "--config", config, "--trace", "-d", "200ms", "-o", path)
    assert recorded.returncode == 0, recorded.stderr
    exported = rig.run("topotop", "export", path, "--to", "paje", "-o", "-")
    assert "(excluded)" in exported.stdout and "hidden" not in exported.stdout, exported.stderr


@pytest.mark.any_load
def test_a_reload_changes_the_scope_and_its_notice(rig, cgroup):
    rig.spinner(cgroup=cgroup)
    config = rig.directory / "scope.conf"
    config.write_text("")
    daemon = rig.daemon("--config", config, "-i", "100ms")
    watch = rig.watch("--socket", daemon.socket, "--by", "cgroup", "-m", "run_s", interval="100ms")

    def shows(folded):
        report = watch.reports()[-1]
        told = "folds some cgroups" in report["health"].get("notice", "")
        seen = keys(report, "cgroup")
        return ("(excluded)" in seen, cgroup.path not in seen, told) == (folded,) * 3

    for text in (f"[collect]\nexclude = {cgroup.path}\n", ""):
        config.write_text(text)
        daemon.popen.send_signal(signal.SIGHUP)
        wait_until(lambda: shows(bool(text)), "the new scope")


@pytest.mark.any_load
def test_a_container_has_its_name_beside_its_path(rig, cgroup, terminal):
    container = cgroup.child(CONTAINER)
    rig.spinner(name="worker", cgroup=container)
    path = rig.directory / "run.tt"
    assert rig.run("topotop", "record", "-d", "200ms", "-o", path).returncode == 0
    source = ["--replay", path, "--cgroup", cgroup.path]

    (row,) = rows(rig.stat(*source, "--by", "cgroup"), cgroup=container.path)
    assert row["name"] == "docker:3f2a9c1b2d4e"
    (row,) = rows(rig.stat(*source, "--by", "process,cgroup"), cgroup=container.path)
    assert (row["name"], row["cgroup_name"]) == ("worker", "docker:3f2a9c1b2d4e")
    assert f"docker:3f2a9c1b2d4e  {container.path}" in rig.run("topotop", "stat", *source, "--by",
                                                               "cgroup").stdout
    terminal.launch(*source)
    terminal.wait_for(r"topotop .* \d\d:\d\d:\d\d")
    terminal.press("3")
    terminal.wait_for(r"^ +docker:3f2a9c1b2d4e +\d")
