"""Restate's server, from its makers' npm package."""

import platform
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

VERSION = "1.8.1"
_FOLDER = Path(__file__).parents[1] / ".tools" / f"restate-{VERSION}"


@cache
def restate_server():
    """None, with a message, where it cannot be had."""
    machine = {"aarch64": "arm64", "x86_64": "x64"}.get(platform.machine(), platform.machine())
    try:
        if not (server := _FOLDER / "package/bin/restate-server").exists():
            _FOLDER.mkdir(parents=True, exist_ok=True)
            package = f"@restatedev/restate-server-{sys.platform}-{machine}@{VERSION}"
            packed = subprocess.check_output(["npm", "pack", "--silent", package], cwd=_FOLDER, text=True).strip()
            with tarfile.open(_FOLDER / packed) as archive:
                archive.extractall(_FOLDER)
            server.chmod(0o755)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"  Restate is left out, since its server could not be had from npm: {error}")
        return None
    return server
