"""A real terminal for the dashboard: tmux shows what a user would see."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from kernel import wait_until

PROMPT = "ready>"


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, rig):
        self._rig = rig
        self._tmux("new-session", "-d", "-c", rig.directory, "-x", 132, "-y", 43,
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
