"""The dashboard in a real terminal: tmux shows what a user would see."""

import os
import re
from pathlib import Path

import pytest

from kernel import wait_until


@pytest.fixture
def replay(rig):
    path = rig.directory / "simulated.tt"
    made = rig.run("topotop-simulate", "--topology", "pack:2 core:4 pu:2", "-d", "20s", "-o", path)
    assert made.returncode == 0, made.stderr
    return path


def test_a_pinned_spinner_lights_up_its_cpu(root, rig, terminal, cpu, other_cpu):
    spinner = rig.spinner(name="spinner", cpu=cpu)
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
    lit = wait_until(lambda: (seen := bars()).get(cpu, (0, 0))[1] > 5 and seen, "its CPU to light up")
    assert lit[cpu][0] == pytest.approx(lit[cpu][1] / 100, abs=0.13)
    assert lit[other_cpu] == (0, 0)
    terminal.wait_for(rf"^ *{spinner.pid} spinner .*%")

    os.sched_setaffinity(spinner.pid, {other_cpu})
    wait_until(lambda: (seen := bars()).get(cpu) == (0, 0) and seen[other_cpu][1] > 5, "the light to move")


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


def test_one_key_names_who_delays_a_starved_cgroup(rig, terminal, cgroup, cpu):
    service, batch = cgroup.child("service"), cgroup.child("batch")
    # With several threads it waits more than anything else that shares the machine.
    victims = [rig.workload("spin", 600, name="victim", cpu=cpu, cgroup=service) for _ in range(6)]
    for victim in victims:
        victim.release()
    rig.spinner(name="hog", cpu=cpu, cgroup=batch, nice=-20)
    terminal.resize(80, 24)
    terminal.start()
    terminal.press(terminal.wait_for(r"waited \d+% of the time\. Press (\d) to see behind whom")[1])
    terminal.wait_for(rf"/service +\d+%.? .*/batch +[\d.]+%.? +{cpu}\b")


# Each step is a key as tmux names it, and what the screen shows after it but not before. Tours start paused
# at the end of a replay of 20 s. DETAIL finds the title of the detail pane.
DETAIL = r"Detail .*\n"
TOURS = {
    "views": [
        ("2", r"PID PROCESS"), ("v", r"^CGROUP"), ("6", "MOVES/s"), ("8", "WOKEN BY|wakeups|woken"),
        ("4", "THAT WAITED"), ("z", r"the end\n 1 Detail"),
        ("z", r"Detail .*\n.*\n q quit"), ("1", "WHO RAN HERE"), ("?", "Tab +Colour by"),
        ("Escape", "WHO RAN HERE"),
    ],
    "moves": [
        ("Down", DETAIL + "Package 0 "), ("Right", DETAIL + "Package 1 "), ("Left", DETAIL + "Package 0 "),
        ("l", DETAIL + "Package 1 "), ("h", DETAIL + "Package 0 "), ("j", DETAIL + ".*Core 0 "),
        ("k", DETAIL + "Package 0 +CPUs"), ("Up", DETAIL + "Machine"), ("End", DETAIL + ".*CPU 15 "),
        ("Home", DETAIL + ".*CPU 0 "), ("G", DETAIL + ".*CPU 15 "), ("g", DETAIL + ".*CPU 0 "),
        ("PPage", DETAIL + ".*Core 0 "), ("Enter", "Zoomed to .*Core 0"), ("NPage", DETAIL + ".*CPU 0 "),
        ("Escape", "╭ Machine"), ("Enter", "Zoomed to .*Core 0"), ("BSpace", "╭ Machine"),
    ],
    "metrics": [
        ("Tab", "^ wait_s  "), ("BTab", "^ busy  "), ("m", "COLOUR THE MAP BY"), ("mpki", r"MEANING \(\d of"),
        ("Enter", "^ mpki  Cache"),
    ],
    "tables": [
        ("2", "RUN↓"), ("s", "WAIT↓"), ("r", "WAIT↑"), ("/", "Search: +_"), ("solv", r"▸ solver .*\n\n"),
        ("Enter", "q quit"), ("Escape", r"▸ nginx "), ("b", "THREAD"), ("3", r"^▾ / "),
        ("o", r"▸ / "),
    ],
    "filters": [
        ("G", DETAIL + ".*CPU 15 "), ("f", "Filter: cpu 15 "), ("x", "Filter: none"),
        ("c", "Cgroup path or glob"), ("batch.slice", "batch.slice_"),
        ("Enter", "Filter: cgroup /batch.slice "), ("p", "PID: +_"), ("12", "PID: +12_"),
        ("BSpace", "PID: +1_"), ("C-u", "PID: +_"), ("7", "7_"), ("Enter", "slice pid 7 "),
    ],
    "time": [
        ("[", ":19$"), ("{", ":17$"), ("]", ":18$"), ("}", ":20$"), ("-", "every 2s"), ("+", "every 1s"),
        ("-", "every 2s"), ("=", "every 1s"), ("{", ":18$"), ("n", ":20$"), ("w", r"\.tt|already"),
        *[("{", f":{second:02}$") for second in range(18, 0, -2)], ("Space", r"REPLAY +topotop"),
    ],
}


@pytest.mark.any_load
@pytest.mark.parametrize("tour", TOURS)
def test_keys_do_what_the_help_says(terminal, replay, tour):
    terminal.start("--replay", replay)
    terminal.press("[", "n")
    terminal.wait_for("PAUSED .*:20$")
    for key, outcome in TOURS[tour]:
        assert not re.search(outcome, terminal.text(), re.MULTILINE), f"{outcome} came before {key}"
        terminal.press("--", key)
        terminal.wait_for(outcome)
    terminal.press("q")
    assert terminal.exit_status() == 0


@pytest.mark.any_load
def test_ctrl_l_mends_the_screen_and_a_digit_without_a_view_does_nothing(terminal, replay):
    terminal.start("--replay", replay)
    terminal.press("[", "n")
    terminal.wait_for("PAUSED .*:20$")
    Path(terminal.ask("pane_tty")).write_text("\x1b7\x1b[4;90Hscribble\x1b8")
    terminal.wait_for("scribble")
    terminal.press("9", "C-l")
    terminal.wait_for(r"(?s)\A(?!.*scribble).*WHO RAN HERE")


@pytest.mark.any_load
def test_the_tests_press_every_key_of_the_bindings_table():
    in_tmux = {"' '": "Space", "INPUT_TAB": "Tab", "INPUT_BACK_TAB": "BTab", "INPUT_CONTROL_L": "C-l",
               "INPUT_BACKSPACE": "BSpace", "INPUT_PAGE_UP": "PPage", "INPUT_PAGE_DOWN": "NPage"}
    source = (Path(__file__).resolve().parents[2] / "tui/screens/keys.c").read_text()
    rows = re.findall(r"ACTION_\w+,\s*\{ (.+?) \},", source)
    bound = {in_tmux.get(key) or (key[1] if key[0] == "'" else key.removeprefix("INPUT_").title())
             for row in rows for key in row.split(", ")}
    assert len(rows) == source.count("SECTION_")
    toured = {key for tour in TOURS.values() for key, _ in tour}
    assert bound <= toured | {"q", "C-l"}


@pytest.mark.any_load
def test_resizing_redraws_to_the_new_size(terminal, replay):
    terminal.start("--replay", replay)
    for width, height in (80, 24), (2, 1), (240, 67), (20, 5), (100, 30):
        terminal.resize(width, height)

        def fills_the_window():
            lines = terminal.text().splitlines()
            if height == 1:
                return re.fullmatch("[▁-█]+", lines[0])
            return lines[-1].startswith(" q quit") and (width < 80 or len(lines[0]) == width)

        wait_until(fills_the_window, f"a screen of {width}x{height}")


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
    terminal.press("2")
    terminal.wait_for(rf"PID PROCESS.*\n *{spinner.pid} .*{re.escape(shown)}")
    assert "pwned" not in terminal.ask("pane_title")


@pytest.mark.parametrize("args, env, message, status", [
    (["-m", "bussy"], [], "nearest: busy", 2),
    ([], ["TERM=dumb"], 'terminal of type "dumb"', 1),
], ids=["metric", "terminal"])
def test_what_cannot_be_shown_is_refused(terminal, args, env, message, status):
    terminal.launch(*args, env=env)
    terminal.wait_for(message)
    assert terminal.exit_status() == status
