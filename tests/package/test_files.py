"""What the package and `cmake --install` hold."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def test_lintian_finds_nothing_wrong(built):
    result = subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", built / "topotop.deb"],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_package_asks_for_what_the_build_needs():
    needed = " ".join(re.findall("^build:(.*)", (SOURCE / "packaging/packages.txt").read_text(), re.M))
    declared = re.search(r"Build-Depends:(.*?)\n\S", (SOURCE / "packaging/debian/control").read_text(), re.S)
    build_essential = {"gcc", "libc6-dev", "make"}
    assert set(needed.split()) - build_essential <= set(re.split(r"[\s,]+", declared[1]))


def test_a_prefix_gets_every_part(built):
    prefix = built / "any prefix"
    for part in ("bin/topotop", "bin/topotopd", "include/topotop/plugin.h", "lib/sysusers.d/topotop.conf",
                 "lib/systemd/system/topotopd.socket", "share/topotop/topotopd.conf",
                 "share/topotop/prometheus/*.yml", "share/topotop/prometheus/*.json",
                 "share/man/man1/topotop.1", "share/man/man5/topotopd.conf.5", "share/man/man8/topotopd.8",
                 "share/bash-completion/completions/topotopd", "share/zsh/site-functions/_topotop",
                 "share/doc/topotop/README.md", "share/doc/topotop/docs/service.md"):
        assert list(prefix.glob(part)), part
    assert not (built / "etc").exists()


def test_the_installed_configuration_is_valid_and_sets_nothing(built):
    settings = built / "any prefix/share/topotop/topotopd.conf"
    subprocess.run([built / "any prefix/bin/topotopd", "--check", "--config", settings], check=True)
    assert not re.search(r"^[^#\[\n]", settings.read_text(), re.M)
