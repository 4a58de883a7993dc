"""A private PostgreSQL, reachable only through a socket in a folder that others cannot open."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hairspring_core.config import ConfigError
from hairspring_core.store.database import accepts_connections
from hairspring_services.cli.up.processes import Child

_OLDEST = 15
_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)
_SETTINGS = {
    "listen_addresses": "",
    "max_connections": "300",
    "shared_buffers": "256MB",
    "max_wal_size": "2GB",
    "autovacuum_naptime": "10s",
}


def find_binaries(data: Path) -> Path:
    """The newest server; or, for a folder that has data, one of the version that wrote it."""
    wanted = int((data / "PG_VERSION").read_text()) if (data / "PG_VERSION").exists() else None
    folders = [Path(folder) for place in _PLACES for folder in glob(place)]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    found = {}
    for folder in set(folders):
        if (folder / "initdb").exists():
            banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True).stdout
            if number := re.search(r"\d+", banner):
                found[int(number.group())] = folder
    version = wanted or max([_OLDEST, *found])
    if version not in found:
        raise ConfigError(
            f"PostgreSQL {wanted or f'{_OLDEST} or later'} is not installed; run `sudo apt install postgresql` or "
            f"`brew install postgresql@{wanted or 17}`, or set HAIRSPRING_DATABASE_URL."
        )
    return found[version]


class Postgres:
    def __init__(self, folder: Path, is_durable: bool = True) -> None:
        self._is_durable = is_durable
        self._home = folder / "postgres"
        self._binaries = find_binaries(self._home / "data")
        self._log = folder / "postgres.log"
        self._home.mkdir(mode=0o700, exist_ok=True)
        # A socket's path is limited to about 100 bytes, so it cannot be in a folder that the user chose.
        self._sockets = Path(tempfile.mkdtemp(prefix="hairspring-", dir="/tmp"))
        self.url = f"postgresql://hairspring@/postgres?host={quote(str(self._sockets))}"
        self._options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        self._seen_as = self._home
        if os.geteuid() == 0:
            self._drop_root()
        command = [str(self._binaries / "postgres"), "-D", str(self._seen_as / "data"), "-k", str(self._sockets)]
        command += [f"--{name}={value}" for name, value in _SETTINGS.items()]
        command += [] if is_durable else ["--fsync=off", "--synchronous_commit=off", "--full_page_writes=off"]
        self.child = Child("PostgreSQL", command, self._log, signal.SIGINT, self._options)

    def _drop_root(self) -> None:
        users = {user.pw_name: user for user in pwd.getpwall()}
        user = users.get("postgres") or users.get("nobody")
        if user is None:
            raise ConfigError(
                "PostgreSQL does not run as root; add a user named postgres, or run this as another user."
            )
        for folder in (self._home, self._sockets):
            os.chown(folder, user.pw_uid, user.pw_gid)
        self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        if sys.platform == "linux":
            # That user may not pass through the folders above, such as /root. An open descriptor needs no such right.
            descriptor = os.open(self._home, os.O_RDONLY)
            self._options["pass_fds"] = [descriptor]
            self._seen_as = Path(f"/proc/self/fd/{descriptor}")

    def prepare(self) -> None:
        if (self._home / "data").exists():
            return
        # Made under another name, so that an interrupted first start leaves nothing that looks like a database.
        shutil.rmtree(self._home / "new", ignore_errors=True)
        command = [str(self._binaries / "initdb"), "--pgdata", str(self._seen_as / "new")]
        command += ["--username=hairspring", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        command += [] if self._is_durable else ["--no-sync"]
        result = subprocess.run(command, capture_output=True, text=True, start_new_session=True, **self._options)
        if result.returncode:
            raise ConfigError(f"Cannot create a database in {self._home}: {' '.join(result.stderr.split())}")
        (self._home / "new").rename(self._home / "data")

    async def is_ready(self) -> bool:
        return await accepts_connections(self.url)

    def clean_up(self) -> None:
        shutil.rmtree(self._sockets, ignore_errors=True)
