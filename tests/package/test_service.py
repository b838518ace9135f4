"""The life of the package in a guest with systemd as its first process, from top to bottom."""

import re
import textwrap

import pytest

from harness import keys, rows, total

STEPS = []


def step(script):
    STEPS.append(". /run/bin/service_steps.sh\n" + textwrap.dedent(script))
    return pytest.mark.step(STEPS[-1])


def properties(text):
    return dict(line.split("=", 1) for line in text.splitlines())


def assert_burnt(measured, truth):
    """The kernel's figure also has what the process did before its exec, which is slow here."""
    assert 0.45 < measured < 1.1 * truth["run_s"] + 0.5


def assert_measured_the_job(guest, name):
    report = guest.report(name)
    assert report["health"]["collector"] == "bpf"
    assert_burnt(total(report, "run_s", command="workload"), guest.report(f"{name}-truth"))
    assert total(report, "page-faults", command="workload") > 0


@step("""
    cp -a "$built/any prefix" /
    "/any prefix/bin/topotop" stat --by command --format json -o job.json \\
        -- workload burn 0.5 >job-truth.json
""")
def test_a_prefix_runs_without_the_source_or_a_service(guest):
    assert_measured_the_job(guest, "job")


@step("""
    forget_host_files
    debian dpkg --install "$built/topotop.deb"
    systemctl show topotopd.service >service
    systemctl is-enabled topotopd.service topotopd.socket >enabled
    stat -c %a /run/topotop/topotopd.sock /var/lib/topotop >modes
    getent group topotop >group
    cat /proc/1/comm >first
    topotop stat --socket /run/topotop/topotopd.sock --by command --format json -o job.json \\
        -- workload burn 0.5 >job-truth.json
    journal >journal.json
""")
def test_the_package_installs_and_starts(guest):
    service = properties(guest.text("service"))
    assert guest.text("first") == "systemd\n"
    assert (service["Type"], service["SubState"], service["NRestarts"]) == ("notify", "running", "0")
    assert "bpf" in service["StatusText"].lower()
    assert guest.text("enabled").split() == ["enabled", "enabled"]
    assert guest.text("modes").split() == ["666", "700"]
    assert guest.text("group").startswith("topotop:")
    assert_measured_the_job(guest, "job")
    assert [entry["MESSAGE"] for entry in guest.reports("journal") if int(entry["PRIORITY"]) <= 4] == []


@step("""
    systemd-analyze verify --man=no topotopd.service topotopd.socket >verify 2>&1
    systemd-analyze security --offline=yes /lib/systemd/system/topotopd.service >security
    cat /proc/$(show MainPID)/status >process
""")
def test_the_units_are_sound_and_confined(guest):
    assert guest.text("verify") == ""
    assert float(re.search(r"exposure level for topotopd.service: ([\d.]+)", guest.text("security"))[1]) < 3.5
    assert re.search(r"NoNewPrivs:\s1\nSeccomp:\s2", guest.text("process"))


@step("""
    useradd plain
    useradd --groups topotop member
    cp /run/bin/workload /run/root-load
    cp /run/bin/workload /run/own-load
    /run/root-load sleep 100000 0.02 0.2 &
    as plain /run/own-load sleep 100000 0.02 0.2 &
    dashboard plain own-load
    dashboard member root-load
    for user in plain member; do
        as $user topotop stat --by command --format json >$user.json
    done
""")
def test_a_user_sees_their_own_and_a_member_everything(guest):
    assert "own-load" in guest.text("plain.screen")
    assert "root-load" not in guest.text("plain.screen") + guest.text("plain.json")
    assert "root-load" in guest.text("member.screen")
    assert guest.report("plain")["health"]["collector"] == "bpf"
    assert total(guest.report("plain"), "run_s", command="own-load") > 0
    assert {"own-load", "root-load"} <= keys(guest.report("member"), "command")


@step("""
    install -D /run/bin/load_plugin.so /usr/local/lib/topotop/load_plugin.so
    cat >/etc/topotop/conf.d/site.conf <<TEXT
    [event switch_points]
    names = sched:sched_switch
    [plugin example]
    path = /usr/local/lib/topotop/load_plugin.so
    [source load]
    [log nodes]
    metrics = run_s load_average
    by = pu
    every = 1s
    TEXT
    systemctl reload topotopd
    await has_logged reloaded

    trace=/sys/kernel/tracing
    echo "common_pid == $(show MainPID)" >$trace/events/syscalls/sys_exit_sched_setscheduler/filter
    echo 1 >$trace/events/syscalls/sys_exit_sched_setscheduler/enable
    topotop stat --socket /run/topotop/topotopd.sock -d 2s -m switch_points,load_average,mem_free_bytes \\
        --format json >site.json
    echo 0 >$trace/events/enable
    cat $trace/trace >scheduler
    journal >journal.json
""")
class TestAfterAReload:
    def test_tracepoints_plugins_and_sources_work_in_the_sandbox(self, guest):
        (row,) = rows(guest.report("site"))
        assert all(value > 0 for value in row["values"].values()), row

    def test_the_flush_is_real_time_in_the_sandbox(self, guest):
        assert set(re.findall(r"sys_sched_setscheduler -> (\w+)", guest.text("scheduler"))) == {"0x0"}

    def test_the_journal_has_the_fields(self, guest):
        entries = [entry for entry in guest.reports("journal") if entry.get("TOPOTOP_LOG") == "nodes"]
        assert {entry["TOPOTOP_PU"] for entry in entries} == {"0", "1"}
        assert all(entry["_SYSTEMD_UNIT"] == "topotopd.service" for entry in entries)
        assert sum(float(entry["TOPOTOP_VALUE_RUN_S"]) for entry in entries) > 0


@step("""
    show MainPID >pids
    printf '[collect]\\ninterval = soon\\n' >/etc/topotop/conf.d/typo.conf
    systemctl reload topotopd || echo $? >refused
    await has_logged typo.conf:2
    kill -HUP $(show MainPID)
    await has_logged 'old configuration'
    show StatusText >told
    rm /etc/topotop/conf.d/typo.conf
    topotop stat --socket /run/topotop/topotopd.sock -m switch_points --format json >after.json
    show MainPID >>pids
""")
def test_a_reload_with_a_bad_file_fails_and_changes_nothing(guest):
    assert guest.number("refused") != 0
    assert "typo.conf:2" in guest.text("told")
    assert len(set(guest.text("pids").split())) == 1
    assert total(guest.report("after"), "switch_points") > 0


@step("""
    cp /run/bin/workload /run/before-crash
    since=$(date '+%F %T')
    topotop stat -d 1s >/dev/null
    /run/before-crash burn 0.5 >truth.json
    topotop stat -d 2s >/dev/null
    past() { topotop stat --since "$since" --by command --format json >$1.json; }
    past before

    pid=$(show MainPID)
    kill -KILL $pid
    restarted() { [ "$(show NRestarts)" = 1 ] && is_running; }
    await restarted
    [ "$(show MainPID)" != $pid ]
    past after
""")
def test_a_killed_daemon_is_restarted_with_its_history(guest):
    before, after = (total(guest.report(name), "run_s", command="before-crash")
                     for name in ("before", "after"))
    assert_burnt(before, guest.report("truth"))
    assert after == pytest.approx(before)


@step("""
    mkdir /etc/systemd/system/topotopd.service.d
    cat >/etc/systemd/system/topotopd.service.d/override.conf <<TEXT
    [Service]
    Environment="OPTIONS=--listen 127.0.0.1:9477 --collector proc"
    TEXT
    systemctl daemon-reload
    mount -t proc -o remount,hidepid=invisible,gid=12345 proc /proc
    systemctl stop topotopd.service
    as plain /run/own-load sleep 100000 0.02 0.2 &
    topotop stat --socket /run/topotop/topotopd.sock -d 2s --by command --format json >proc.json
    fetch 9477 /metrics >metrics

    show WatchdogTimestampMonotonic >pings
    pinged_again() { sleep 1 && [ "$(show WatchdogTimestampMonotonic)" != "$(cat pings)" ]; }
    await pinged_again
    systemctl show topotopd.service >service
    rm -r /etc/systemd/system/topotopd.service.d /etc/topotop/conf.d/site.conf
""")
class TestStartedByTheSocketWithOptions:
    def test_other_users_hidden_processes_are_read(self, guest):
        assert guest.report("proc")["health"]["collector"] == "proc"
        assert total(guest.report("proc"), "run_s", command="own-load") > 0

    def test_prometheus_is_served(self, guest):
        assert re.search(r"^topotop_\w+_total\{", guest.text("metrics"), re.M)

    def test_the_watchdog_is_fed(self, guest):
        service = properties(guest.text("service"))
        assert service["WatchdogUSec"] == "30s"
        assert int(service["ActiveEnterTimestampMonotonic"]) <= guest.number("pings") + 1_000_000
        assert int(service["WatchdogTimestampMonotonic"]) > guest.number("pings")


@step("""
    leftovers() {
        find /etc/topotop /etc/systemd /lib/systemd/system /run/topotop /var/lib/topotop /var/log/topotop \\
            /var/lib/systemd /usr/bin/topotop* /usr/*/topotop /usr/share/doc/topotop /sys/fs/cgroup \\
            -name '*topotop*' -prune 2>/dev/null || true
    }
    debian dpkg --remove topotop
    pidof topotopd >running || true
    ls /var/lib/topotop >kept
    debian dpkg --purge topotop
    leftovers >left
    systemctl list-units --all --no-legend 'topotop*' >units
""")
def test_removal_is_clean(guest):
    assert guest.text("kept"), "only a purge deletes the history"
    assert guest.text("running") + guest.text("left") + guest.text("units") == ""


@step("""
    ln -s "/any prefix" /linked
    systemd-sysusers /linked/lib/sysusers.d/topotop.conf
    systemctl enable --now /linked/lib/systemd/system/topotopd.socket \\
        /linked/lib/systemd/system/topotopd.service
    readlink /proc/$(show MainPID)/exe >program
    /linked/bin/topotop stat --socket /run/topotop/topotopd.sock --by command --format json -o job.json \\
        -- workload burn 0.5 >job-truth.json
""")
def test_the_units_of_a_prefix_run_its_daemon(guest):
    assert guest.text("program") == "/any prefix/bin/topotopd\n"
    assert_measured_the_job(guest, "job")
