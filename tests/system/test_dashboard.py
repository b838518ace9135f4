"""The dashboard in a real terminal: tmux shows what a user would see."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from kernel import wait_until

PROMPT = "ready>"


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, rig):
        self._rig = rig
        self._tmux("new-session", "-d", "-x", 132, "-y", 43,
                   "env", f"PS1={PROMPT} ", "LC_ALL=C.UTF-8", "NO_COLOR=", "HISTFILE=", "bash", "--norc")
        self.wait_for(PROMPT)

    def _tmux(self, *args):
        argv = ["tmux", "-u", "-f", os.devnull, "-S", self._rig.directory / "tmux", *args]
        return subprocess.run([str(word) for word in argv], check=True, capture_output=True, text=True).stdout

    def ask(self, variable):
        return self._tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def text(self, *flags):
        return self._tmux("capture-pane", "-p", *flags)

    def wait_for(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.text(), re.MULTILINE), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text()}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def enter(self, line):
        self.press("-l", line)
        self.press("Enter")

    def resize(self, width, height):
        self._tmux("resize-window", "-x", width, "-y", height)

    def launch(self, *args, env=()):
        self.enter(shlex.join(str(word) for word in ["env", *env, self._rig.bin_dir / "topotop", *args]))

    def start(self, *args, env=()):
        """Returns the pid, once the first interval is on the screen."""
        self.launch(*args, env=env)
        self.wait_for(r"topotop .* \d\d:\d\d:\d\d$")
        shell = self.ask("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def modes(self):
        """What a full-screen program changes. The shell's line editor is idle while stty runs."""
        path = self._rig.directory / "modes"
        path.write_text("")
        self.enter(f"stty -g > {path}")
        return wait_until(path.read_text, "stty"), self.ask("alternate_on"), self.ask("cursor_flag")

    def wait_for_shell(self):
        wait_until(lambda: self.ask("pane_current_command") == "bash", "the shell")

    def exit_status(self):
        self.wait_for_shell()
        self.enter("echo status $?")
        return int(self.wait_for(r"status (\d+)$")[1])

    def close(self):
        if self._rig:
            self._tmux("kill-server")
        self._rig = None


@pytest.fixture
def terminal(rig):
    terminal = Terminal(rig)
    yield terminal
    terminal.close()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_pinned_spinner_lights_up_its_cpu(root, rig, terminal, cpu, other_cpu):
    # With the highest weight it gets most of its CPU whatever else runs there.
    spinner = rig.spinner(name="spinner", cpu=cpu, nice=-20)
    terminal.start("--pid", spinner.pid)

    def bars():
        """Each CPU's bar and percentage, from its own line or the one below its title."""
        text = terminal.text()
        titles = [(match.start(), number, int(match[1])) for number, line in enumerate(text.splitlines())
                  for match in re.finditer(r"CPU (\d+)", line)]
        found = {}
        for column, number, name in titles:
            line = text.splitlines()[number]
            if "╭" in line[:column].rpartition("│")[2]:
                line, column = text.splitlines()[number + 1], line.rindex("╭", 0, column)
            else:
                column += len(f"CPU {name}")
            if bar := re.search(r"([■·]+) *([\d.]+)%", line[column:]):
                found[name] = (bar[1].count("■") / len(bar[1]), float(bar[2]))
        return found

    # Room for boxes on a large machine too.
    terminal.resize(400, 40 + os.cpu_count() // 2)
    lit = wait_until(lambda: (seen := bars()).get(cpu, (0, 0))[1] > 60 and seen, "its CPU to light up")
    assert lit[cpu][0] > 0.5
    assert lit[other_cpu] == (0, 0)
    terminal.wait_for(rf"^ *{spinner.pid} spinner .*%")

    os.sched_setaffinity(spinner.pid, {other_cpu})
    wait_until(lambda: (seen := bars()).get(cpu) == (0, 0) and seen[other_cpu][1] > 60, "the light to move")


def test_filters_are_set_and_cleared_from_the_screen(rig, terminal, cgroup, cpu):
    rig.spinner(name="inside", cpu=cpu, cgroup=cgroup)
    outside = rig.spinner(name="outside", cpu=cpu)
    terminal.start()
    terminal.wait_for(r"\d outside ")

    terminal.enter(f"c{cgroup.directory}/")
    terminal.wait_for(f"Filter: cgroup {cgroup.path}( |$)")
    assert "outside" not in terminal.wait_for(r"\d inside ").string
    terminal.enter(f"xp{outside.pid}")
    terminal.wait_for(f"Filter: pid {outside.pid}")
    assert "inside" not in terminal.wait_for(r"\d outside ").string
    terminal.press("x")
    terminal.wait_for(r"(?s)Filter: none.*\d inside ")


def test_keys_change_the_metric_pause_and_help(terminal):
    terminal.start("-m", "WAITS")
    terminal.wait_for("^ waits ")
    terminal.press("Tab")
    terminal.wait_for("^ switches ")
    terminal.press("BTab", "Space")
    terminal.wait_for("(?s)PAUSED.*^ waits ")
    terminal.press("?")
    terminal.wait_for("Tab +Colour by")
    terminal.press("Escape")
    terminal.wait_for("^ waits ")
    terminal.press("p", "1", "2", "BSpace")
    terminal.wait_for("PID: +1_")
    terminal.press("C-u", "Enter", "Space", "C-l")
    terminal.wait_for("^topotop ")


def test_resizing_redraws_to_the_new_size(terminal):
    terminal.start()
    for width, height in (80, 24), (2, 1), (240, 67), (20, 5), (100, 30):
        terminal.resize(width, height)

        def fills_the_window():
            lines = terminal.text().splitlines()
            if height == 1:
                return re.fullmatch("[▁-█]+", lines[0])
            return lines[-1].startswith(" q quit") and (width < 80 or len(lines[0]) == width)

        wait_until(fills_the_window, f"a screen of {width}x{height}")


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_every_exit_restores_the_terminal(terminal, ending):
    before = terminal.modes()
    pid = terminal.start()
    (daemon,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert terminal.ask("cursor_flag") == "0"
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(pid, ending)
    assert terminal.exit_status() == 0
    assert terminal.modes() == before
    wait_until(lambda: has_ended(daemon), "the private daemon to end")


def test_suspending_restores_the_terminal_until_resumed(terminal):
    before = terminal.modes()
    terminal.start()
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.modes() == before
    terminal.enter("fg")
    clock = terminal.wait_for(r"topotop .* (\d\d:\d\d:\d\d)$")[1]
    terminal.wait_for(rf"^topotop .* (?!{clock})\d\d:\d\d:\d\d$")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_it_ends_when_the_terminal_goes_away(terminal):
    pid = terminal.start()
    terminal.close()
    wait_until(lambda: has_ended(pid), "topotop to end")


@pytest.mark.parametrize("name, shown", [
    ("\x1b]2;pwned\x07", r"\x1b]2;pwned\x07"),
    ("\x1b[2Ja\nb", r"\x1b[2Ja\x0ab"),
    ("計算スレッド", r"計算スレッ"),
], ids=["title", "clear", "wide"])
def test_names_stay_text(rig, terminal, name, shown):
    spinner = rig.spinner(name=name)
    terminal.start("--pid", spinner.pid)
    row = terminal.wait_for(rf"^ *{spinner.pid} .*{re.escape(shown)} .*?%")
    heading = re.search("^.*PID.*? RUN", row.string, re.MULTILINE)
    wide_characters = sum(not character.isascii() for character in row[0])
    assert len(row[0]) + wide_characters == len(heading[0])
    assert "pwned" not in terminal.ask("pane_title")


@pytest.mark.parametrize("env, coloured, ascii_only", [
    ([], True, False),
    (["NO_COLOR=1"], False, False),
    (["LC_ALL=C"], True, True),
], ids=["full", "plain", "ascii"])
def test_colour_and_unicode_follow_the_environment(terminal, env, coloured, ascii_only):
    terminal.start(env=env)
    terminal.wait_for("q quit")
    assert bool(re.search(r"\x1b\[(\d+;)*3[0-8][;m]", terminal.text("-e"))) == coloured
    assert terminal.text().isascii() == ascii_only


def test_a_lost_daemon_is_shown(rig, terminal):
    daemon = rig.daemon()
    terminal.launch("--socket", daemon.socket)
    terminal.wait_for(r"\d\d:\d\d:\d\d$")
    daemon.popen.send_signal(signal.SIGSTOP)
    terminal.wait_for("(?s)DAEMON LOST.*has not answered")
    daemon.popen.send_signal(signal.SIGCONT)
    terminal.wait_for("^topotop ")
    daemon.popen.kill()
    terminal.wait_for("(?s)DAEMON LOST.*closed the connection.*%")
    terminal.press("q")
    assert terminal.exit_status() == 0


@pytest.mark.parametrize("args, env, message, status", [
    (["-m", "bussy"], [], "nearest: busy", 2),
    ([], ["TERM=dumb"], 'terminal of type "dumb"', 1),
], ids=["metric", "terminal"])
def test_what_cannot_be_shown_is_refused(terminal, args, env, message, status):
    terminal.launch(*args, env=env)
    terminal.wait_for(message)
    assert terminal.exit_status() == status
