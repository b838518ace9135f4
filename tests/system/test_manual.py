"""The manual pages and the shells' completions, against what the programs say of themselves."""

import re
import subprocess
from pathlib import Path

import pytest

from kernel import PATIENCE_S

pytestmark = pytest.mark.any_load

SOURCE = Path(__file__).resolve().parents[2]
MANUAL = SOURCE / "docs/man"
COMPLETIONS = SOURCE / "packaging/completions"

BASH = r"""
source /usr/share/bash-completion/bash_completion
source "$1/topotop.bash"
compopt() { :; }
shift
for COMP_LINE; do
    read -ra COMP_WORDS <<<"$COMP_LINE"
    [[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('')
    COMP_POINT=${#COMP_LINE} COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMPREPLY=()
    _topotop
    echo "${COMPREPLY[*]}"
done
"""

# zsh only completes in its line editor, so this types into one and notes what reaches compadd.
ZSH = r"""
ln -s $1/topotop.zsh _topotop
cat >.zshrc <<'TEXT'
fpath=($PWD $fpath)
autoload compinit && compinit -D -u
compadd() {
    local -a found
    if [[ ${@[1,(i)-(|-)]} != *-[OAD]\ * ]]; then
        builtin compadd -O found "$@"
        print -rn -- " $found" >>offered
    fi
    builtin compadd "$@"
}
try() { zle complete-word; print >>offered; BUFFER=; print FINISHED }
zle -N try
bindkey '^I' try
print READY
TEXT
shift
zmodload zsh/zpty
export ZDOTDIR=$PWD TERM=vt100
zpty shell zsh -d -i
zpty -r shell screen '*READY*'
for line; do
    zpty -wn shell "$line"$'\t'
    zpty -r shell screen '*FINISHED*'
done
zpty -d shell
cat offered
"""


def run(*argv, **options):
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_S,
                          **options).stdout


@pytest.fixture(autouse=True)
def programs_on_path(bin_dir, monkeypatch):
    monkeypatch.setenv("PATH", str(bin_dir), prepend=":")


@pytest.fixture
def commands():
    found = re.findall(r"^  ([a-z]+) ", run("topotop", "--help"), re.M)
    assert {"stat", "doctor"} <= set(found)
    return found


@pytest.fixture
def invocations(commands):
    return ["topotopd", "topotop", *(f"topotop {command}" for command in commands)]


@pytest.fixture(params=["bash", "zsh"])
def complete(request, tmp_path):
    """What the shell offers at the end of each line."""
    def offers(*lines):
        script = {"bash": BASH, "zsh": ZSH}[request.param]
        output = run(request.param, "-c", script, "-", COMPLETIONS, *lines, cwd=tmp_path)
        return [{word.rpartition(",")[2] for word in line.split()} for line in output.splitlines()]
    return offers


def options_in(text):
    return set(re.findall(r"(?<![\w\[<-])(?:--[a-z][a-z-]*|-[a-zA-Z]\b)", text))


def options_of(invocation):
    synopses = re.findall(r"^ +((?:-\w, )?--\S+)", run(*invocation.split(), "--help"), re.M)
    found = options_in(" ".join(synopses))
    assert {"--help", "--version"} <= found
    return found


def long_ones(options):
    return {option for option in options if option.startswith("--")}


def entries(page, section):
    """The heads of the entries in a section of a page."""
    text = (MANUAL / page).read_text().replace("\\-", "-").split(f"\n.SH {section}\n")[1].split("\n.SH ")[0]
    return re.findall(r"^\.TP\n\.\w+ (.*)", text, re.M)


def test_the_pages_have_exactly_the_commands_and_options(commands, invocations):
    assert [entry.split()[0] for entry in entries("topotop.1", "COMMANDS")] == commands
    assert options_in(" ".join(entries("topotop.1", "OPTIONS"))) == set().union(
        *map(options_of, invocations[1:]))
    assert options_in(" ".join(entries("topotopd.8", "OPTIONS"))) == options_of("topotopd")


def test_the_configuration_page_has_every_section_and_key():
    page = (MANUAL / "topotopd.conf.5").read_text()
    documented = {match[1]: match[2] for match in re.finditer(r"^\.SS \[(\w+)(.*?)^(?=\.S[SH] )", page,
                                                              re.M | re.S)}
    table = (SOURCE / "lib/config/sections.c").read_text()
    schemas = re.findall(r'\[SECTION_\w+\] = \{ "(\w+)",(.*?)\}', table, re.S)

    assert {name for name, _ in schemas} == set(documented) >= {"collect", "monitor"}
    for name, keys in schemas:
        heads = " ".join(re.findall(r"^\.TP\n(.*)", documented[name], re.M))
        assert set(re.findall(r'"(\w+)"', keys)) <= set(re.findall(r"\w+", heads)), name


def test_the_pages_are_well_formed():
    assert run("mandoc", "-T", "lint", "-W", "warning", *MANUAL.iterdir()) == ""


def test_completion_offers_exactly_the_commands_and_options(complete, commands, invocations):
    first, *others = complete("topotop ", *(f"{invocation} --" for invocation in invocations))

    assert first - options_of("topotop") == set(commands)
    for invocation, offered in zip(invocations, others, strict=True):
        assert offered == long_ones(options_of(invocation)), invocation


def test_completion_of_arguments(complete, tmp_path):
    (tmp_path / "night.tt").touch()
    expected = {
        "topotop stat --format j": {"json"},
        "topotop stat --by l3,culprit-": {"culprit-cgroup", "culprit-process"},
        "topotop stat -m run_s,wait_p5": {"wait_p50_s"},
        "topotop stat --user roo": {"root"},
        "topotop --replay ni": {"night.tt"},
        "topotop diff ni": {"night.tt"},
        "topotop list e": {"events"},
        "topotopd --collector b": {"bpf"},
        "topotopd -e minor-f": {"minor-faults"},
    }
    assert dict(zip(expected, complete(*expected))) == expected


def test_the_programs_and_the_package_have_one_version():
    version = re.match(r"topotop \((.*?)\)", (SOURCE / "packaging/debian/changelog").read_text())[1]
    for program in "topotop", "topotopd":
        assert run(program, "--version") == f"{program} {version}\n"
