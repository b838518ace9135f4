"""What the dashboard does to its terminal, and how it goes through time and outlives its daemon."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import total
from kernel import wait_until

pytestmark = pytest.mark.any_load

CLOCK = r"\d\d:\d\d:\d\d$"
FLAGS = "alternate_on cursor_flag keypad_cursor_flag mouse_any_flag mouse_sgr_flag".split()


@pytest.fixture
def terminal(rig, terminal):
    """With dash, as bash would mend the modes that a stopped or killed program leaves behind."""
    terminal.enter(f"cd {rig.directory}; export TZ=UTC PS1='dash> '; exec -a bash dash -i")
    terminal.wait_for("^dash>")
    return terminal


@pytest.fixture
def recording(rig):
    """Its clock shows the seconds since its start."""
    path = rig.directory / "simulated.tt"
    made = rig.run("topotop-simulate", "--topology", "pack:2 core:4 pu:2", "-d", "101s", "-o", path)
    assert made.returncode == 0, made.stderr
    return path


def flags(terminal):
    return {name: terminal.ask(name) for name in FLAGS}


def state(terminal):
    return terminal.modes(), flags(terminal)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")


def wait_for_second(terminal, second):
    terminal.wait_for(f"PAUSED .* 00:{second // 60:02}:{second % 60:02}$")


def rewind(terminal):
    terminal.press(*"{" * 11)
    wait_for_second(terminal, 1)


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 0), ("C-\\", 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
    (signal.SIGSEGV, 128 + signal.SIGSEGV), (signal.SIGABRT, 128 + signal.SIGABRT),
    (signal.SIGUSR1, 128 + signal.SIGUSR1),
], ids=str)
def test_exits_and_crashes_restore_the_terminal(terminal, recording, ending, status):
    before = state(terminal)
    pid = terminal.start("--replay", recording)
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    assert all(value != before[1][name] for name, value in flags(terminal).items())
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(pid, ending)
    assert terminal.exit_status() == status
    assert state(terminal) == before


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(terminal, recording):
    before = state(terminal)
    pid = terminal.start("--replay", recording)
    taken = flags(terminal)
    for width in 100, 90:
        terminal.press("C-z")
        wait_until(lambda: is_stopped(pid), "topotop to stop")
        assert state(terminal) == before
        terminal.resize(width, 30)
        wait_until(lambda: terminal.enter("stty size") or f"30 {width}" in terminal.text(), "the new size")
        terminal.enter("fg")
        terminal.wait_for(rf"^(?=.{{{width}}}$).*topotop .*{CLOCK}")
        rewind(terminal)
        assert flags(terminal) == taken
    terminal.press("q")
    assert terminal.exit_status() == 0
    assert state(terminal) == before


def test_a_suspended_dashboard_can_be_killed(terminal, recording):
    before = state(terminal)
    pid = terminal.start("--replay", recording)
    terminal.press("C-z")
    wait_until(lambda: is_stopped(pid), "topotop to stop")
    # As bash's `kill %1` does.
    os.kill(pid, signal.SIGTERM)
    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: has_ended(pid), "topotop to end")
    assert state(terminal) == before


def test_the_screen_is_mended_after_sigstop(terminal, recording):
    pid = terminal.start("--replay", recording)
    os.kill(pid, signal.SIGSTOP)
    terminal.wait_for("dash>")
    terminal.press("-l", "stty sane; clear; fg\n")
    terminal.wait_for("SIMULATED")
    rewind(terminal)
    assert "dash>" not in terminal.text()


@pytest.mark.parametrize("suspended", [False, True], ids=["running", "suspended"])
def test_it_ends_with_its_daemon_when_the_terminal_goes_away(terminal, suspended):
    pid = terminal.start()
    (daemon,) = children(pid)
    if suspended:
        terminal.press("C-z")
        wait_until(lambda: is_stopped(pid), "topotop to stop")
    terminal.close()
    wait_until(lambda: has_ended(pid) and has_ended(daemon), "both to end")


def test_it_ends_when_the_terminal_goes_away_without_a_signal(terminal, recording):
    # In a session of its own, nobody tells it of the hang-up.
    pid = terminal.start("--replay", recording, env=["setsid", "--wait"])
    (pid,) = children(pid)
    terminal.close()
    wait_until(lambda: has_ended(pid), "topotop to end")


def test_the_mouse_reaches_every_column(terminal, recording):
    terminal.resize(300, 40)
    terminal.start("--replay", recording)
    bar = re.search("[━●─]+", terminal.wait_for("^(?=.{250}).*●.*")[0])
    first, last = bar.start() + 1, bar.end()
    # A press and its release, as one burst.
    terminal.press("-l", f"\x1b[<0;{last};2M\x1b[<0;{last};2m")
    wait_for_second(terminal, 101)
    terminal.press("-H", *(f"{byte:x}" for byte in (*b"\x1b[M", 32, 32 + first, 32 + 2)))
    wait_for_second(terminal, 1)
    # The right button, a release, a place off the screen and an unknown key mean nothing.
    terminal.press("-l", f"\x1b[<2;{last};2M\x1b[<0;{last};2m\x1b[<0;99999999999;0M\x1b[27;5;9q]")
    wait_for_second(terminal, 2)


def test_the_wheel_and_foreign_keys_do_what_the_arrows_do(terminal, recording):
    terminal.start("--replay", recording)
    rewind(terminal)
    for sequence in "\x1b[<65;9;9M", "\x1b[B":
        terminal.wait_for("Arrows select")
        terminal.press("-l", sequence)
        terminal.wait_for("Esc back")
        terminal.press("Escape")


def inks(terminal):
    """The colours of the scale's glyphs, from cold to hot, by their number."""
    line = re.search(".*Scale.*", terminal.text("-e"))[0]
    codes = re.findall(r"\x1b\[(?:\d+;)*?(?:38;5;(\d+)|([39][0-7]))m(?:\x1b\[[\d;]*m)* ?([▁-█])?", line)
    return [int(rich) if rich else int(basic) % 10 + 8 * (basic[0] == "9")
            for rich, basic, glyph in codes if glyph]


@pytest.mark.parametrize("env, colours, is_ascii", [
    (["TERM=xterm-256color"], 256, False),
    (["TERM=xterm-16color"], 16, False),
    (["TERM=xterm"], 8, False),
    (["TERM=xterm-256color", "NO_COLOR=1"], 0, False),
    (["TERM=vt100", "LC_ALL=C"], 0, True),
    (["TERM=linux"], 8, True),
], ids=["256", "16", "8", "no-color", "vt100", "console"])
def test_it_uses_what_the_terminal_has(terminal, recording, env, colours, is_ascii):
    terminal.start("--replay", recording, env=env)
    terminal.wait_for("q quit")
    assert terminal.text().isascii() == is_ascii
    assert bool(re.search(r"\x1b\[(\d+;)*([349][0-8]|10[0-7])[;m]", terminal.text("-e"))) == bool(colours)
    if colours and not is_ascii:
        assert colours // 2 <= max(inks(terminal)) + 1 <= colours
        assert len(set(inks(terminal))) >= (8 if colours == 256 else 4)


def linear_rgb(number):
    levels = ((number - 16) // weight % 6 for weight in (36, 6, 1))
    return [level and (((55 + 40 * level) / 255 + 0.055) / 1.055) ** 2.4 for level in levels]


def test_heat_shows_on_dark_and_light_and_without_red_and_green(terminal, recording):
    terminal.start("--replay", recording, env=["TERM=xterm-256color"])
    terminal.wait_for("q quit")
    scale = [linear_rgb(number) for number in inks(terminal)]
    assert len(scale) == 8
    for level, (red, green, blue) in enumerate(scale):
        # WCAG asks graphics for a contrast of 3.
        luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
        assert min((luminance + 0.05) / 0.05, 1.05 / (luminance + 0.05)) >= 3, level
        # Blue against yellow is what protanopes and deuteranopes see.
        assert (blue > (red + green) / 2) == (level < 4)


def test_a_replay_steps_scrubs_zooms_and_plays(terminal, recording):
    terminal.start("--replay", recording)
    rewind(terminal)
    for keys, second in ("]]]", 4), ("[", 3), ("}}", 23), ("---", 30), ("]", 40), ("+++", 33), ("n", 101):
        terminal.press("-l", "--", keys)
        wait_for_second(terminal, second)
    rewind(terminal)
    terminal.press("Space")
    terminal.wait_for(r"REPLAY +topotop .*:(?!01)\d\d$")


def test_a_replay_follows_a_growing_file(rig, terminal, recording):
    whole = recording.read_bytes()
    recording.write_bytes(whole[:len(whole) // 2])
    terminal.start("--replay", recording)
    terminal.press("n")
    second = int(terminal.wait_for(r"00:00:(\d\d)\n.* the end$")[1])
    with recording.open("ab") as file:
        file.write(whole[len(whole) // 2:])
    assert 30 < second < 60
    wait_until(lambda: terminal.press("n") or "00:01:41" in terminal.text(), "the new end")


def test_the_live_past_is_kept_and_saved(rig, terminal, cpu):
    spinner = rig.spinner(name="shortlived", cpu=cpu)
    config = rig.directory / "quick.conf"
    config.write_text("[collect]\ninterval = 200ms\n")
    terminal.start("--config", config, "--pid", spinner.pid)
    terminal.wait_for(r"\d shortlived ")
    terminal.press("Space")
    terminal.wait_for(r"(?s)PAUSED.* ago$.*\d shortlived ")
    spinner.stop()
    terminal.press("n")
    wait_until(lambda: " live" in (text := terminal.text()) and "shortlived" not in text, "the present")
    wait_until(lambda: terminal.press("[") or "shortlived" in terminal.text(), "the past")

    terminal.press("w")
    saved = rig.directory / terminal.wait_for(r"Saved .*: topotop --replay (\S+\.tt)")[1]
    report = rig.stat("--replay", saved, "--by", "process", "-m", "run_s")
    assert total(report, "run_s", process=spinner.pid) > 0
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_a_lost_daemon_shows_and_is_found_again(rig, terminal):
    daemon = rig.daemon()
    terminal.start("--socket", daemon.socket)
    daemon.popen.kill()
    daemon.wait()
    terminal.wait_for("(?s)DAEMON LOST.*%.*closed the connection; reconnecting")
    rig.start("topotopd", "--socket", daemon.socket)
    terminal.wait_for(r"(?s)\Atopotop .* live$")
    terminal.press("[")
    terminal.wait_for(" ago$")


def test_a_silent_daemon_shows_and_is_waited_for(rig, terminal):
    daemon = rig.daemon()
    terminal.start("--socket", daemon.socket)
    daemon.popen.send_signal(signal.SIGSTOP)
    terminal.wait_for("(?s)DAEMON LOST.*has not answered")
    daemon.popen.send_signal(signal.SIGCONT)
    terminal.wait_for(r"(?s)\Atopotop .* live$")


def test_a_private_daemon_is_started_again(terminal):
    pid = terminal.start()
    (first,) = children(pid)
    os.kill(first, signal.SIGKILL)
    (second,) = wait_until(lambda: set(children(pid)) - {first}, "another daemon")
    terminal.wait_for(r"(?s)\Atopotop .* live$")
    terminal.press("q")
    assert terminal.exit_status() == 0
    wait_until(lambda: has_ended(second), "it to end too")
