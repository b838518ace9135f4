"""An sshd on loopback that stands for another machine.

It runs without privileges, as nobody. In its own mount namespace that user has another name, a shell and a
home in the test's directory, so nothing of this machine's accounts or ssh settings is read or changed.
"""

import os
import pwd
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import servers
from harness import Process
from kernel import wait_until

USER = "faraway"
PASSPHRASE = "open sesame"

ENTER = """set -e
mount --bind "$1/passwd" /etc/passwd
mount --bind "$2" "$1/tree"
exec setpriv --reuid "$3" --regid "$4" --clear-groups env LD_LIBRARY_PATH="$5" \
    "$1/tree/usr/sbin/sshd" -D -e -f "$1/sshd_config"
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def children(pid):
    try:
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


class Sshd:
    """With `client_path` first in PATH, ssh knows the hosts far, locked, stranger and impostor."""

    def __init__(self, rig):
        servers.program("usr/sbin/sshd")
        self.account = pwd.getpwnam("nobody")
        self.directory = rig.directory / "ssh"
        self.home = self.directory / "home"
        self.client_path = self.directory / "client"
        self.socket = rig.directory / "far.sock"
        self.port = free_port()
        rig.directory.chmod(0o755)
        for directory in (self.home / "bin", self.client_path, self.directory / "tree"):
            directory.mkdir(parents=True)
        for program in ("topotop", "topotopd"):
            shutil.copy(rig.bin_dir / program, self.home / "bin")
        for name in ("host", "far", "locked", "stranger"):
            self._make_key(name, PASSPHRASE if name == "locked" else "")
        self._configure_client()
        self._configure_server()
        libraries = servers.library_path().replace(str(servers.TREE), str(self.directory / "tree"))
        self.process = Process(["unshare", "--mount", "sh", "-c", ENTER, "sh", self.directory, servers.TREE,
                                self.account.pw_uid, self.account.pw_gid, libraries], self.directory / "sshd")

    def wait_until_ready(self):
        def listens():
            self.process.assert_running()
            return "Server listening" in self.log()

        wait_until(listens, "sshd")

    def log(self):
        return self.process.stderr.read_text()

    def _make_key(self, name, passphrase):
        subprocess.run([servers.program("usr/bin/ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N",
                        passphrase, "-f", self.directory / name], check=True,
                       env={"LD_LIBRARY_PATH": servers.library_path()})

    def _public(self, name):
        return (self.directory / f"{name}.pub").read_text()

    def _configure_client(self):
        here = self.directory
        (here / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {self._public('host')}")
        (here / "ssh_config").write_text(f"""
            Host far impostor
                IdentityFile {here}/far
            Host locked stranger
                IdentityFile {here}/%n
            Host impostor
                UserKnownHostsFile /dev/null
            Host *
                HostName 127.0.0.1
                Port {self.port}
                User {USER}
                IdentitiesOnly yes
                IdentityAgent none
                UserKnownHostsFile {here}/known_hosts
                GlobalKnownHostsFile /dev/null
                StrictHostKeyChecking yes
                KexAlgorithms curve25519-sha256
                RequestTTY force
                RemoteCommand echo meant for logins by hand
            """)
        words = ["env", f"LD_LIBRARY_PATH={servers.library_path()}", str(servers.program("usr/bin/ssh")),
                 "-F", str(here / "ssh_config")]
        (self.client_path / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (self.client_path / "ssh").chmod(0o755)

    def _configure_server(self):
        here, account = self.directory, self.account
        (here / "passwd").write_text(f"{USER}:*:{account.pw_uid}:{account.pw_gid}::{self.home}:/bin/bash\n")
        (here / "authorized_keys").write_text(self._public("far") + self._public("locked"))
        os.chown(here / "host", account.pw_uid, account.pw_gid)
        (here / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {here}/host
            AuthorizedKeysFile {here}/authorized_keys
            AuthenticationMethods publickey
            PidFile none
            StrictModes no
            SetEnv PATH={self.home}/bin TOPOTOP_SOCKET={self.socket} TOPOTOP_CONFIG_DIR={here}/absent
            """)

    def on_login(self, script):
        (self.home / ".bashrc").write_text(script)

    def drop_connections(self):
        for monitor in children(self.process.pid):
            for pid in [*children(monitor), monitor]:
                try:
                    os.kill(pid, signal.SIGKILL)
                except ProcessLookupError:
                    pass

    def close(self):
        self.drop_connections()
        self.process.stop()
