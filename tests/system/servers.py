"""The programs that tests/unpack_servers.sh unpacked."""
import os
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TREE = Path(os.environ.get("TOPOTOP_LAB") or CACHE / "topotop/lab").resolve() / "servers"


def program(path):
    """Such as "usr/bin/promtool". Skips the test if it is not there."""
    if not (TREE / path).exists():
        pytest.skip(f"needs {TREE / path}, which tests/unpack_servers.sh unpacks")
    return TREE / path


def library_path():
    """LD_LIBRARY_PATH for them: this machine's libraries, then those that it lacks."""
    triplet = f"{os.uname().machine}-linux-gnu"
    return ":".join(f"{root}/{lib}/{triplet}" for root in ("", TREE) for lib in ("lib", "usr/lib"))
