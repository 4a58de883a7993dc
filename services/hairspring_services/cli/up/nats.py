"""A private nats-server on loopback. A client with no credentials may publish events and signals, and nothing else."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
from pathlib import Path

from hairspring_core.bus.link import HEADER_ALLOWANCE
from hairspring_core.config import ConfigError
from hairspring_core.values import limits
from hairspring_services.cli.up.processes import Child


def find_binary() -> str:
    found = shutil.which(
        "nats-server", path=os.pathsep.join((os.environ.get("PATH", ""), "/usr/sbin", "/opt/homebrew/bin"))
    )
    if found is None:
        raise ConfigError(
            "nats-server is not installed; run `sudo apt install nats-server` or `brew install nats-server`, "
            "or set HAIRSPRING_NATS_URL."
        )
    return found


class Nats:
    def __init__(self, folder: Path, port: int, events_prefix: str, signals_prefix: str = "signals") -> None:
        binary = find_binary()
        self._port = port
        password = "p" + secrets.token_hex(24)
        self.url = f"nats://hairspring:{password}@127.0.0.1:{port}"
        local = {
            "publish": {"allow": [f"{events_prefix}.>", f"{signals_prefix}.*"]},
            "subscribe": {"allow": ["_INBOX.>"]},
        }
        jetstream = {"store_dir": str(folder / "nats")}
        version = subprocess.run([binary, "--version"], capture_output=True, text=True).stdout
        if tuple(map(int, re.findall(r"\d+", version)[:2])) >= (2, 10):
            jetstream["sync_interval"] = "always"
        config = {
            "listen": f"127.0.0.1:{port}",
            "max_payload": limits.VALUE_BYTES + HEADER_ALLOWANCE,
            "jetstream": jetstream,
            "no_auth_user": "local",
            "authorization": {
                "users": [
                    {"user": "hairspring", "password": password},
                    {"user": "local", "password": "local", "permissions": local},
                ]
            },
        }
        file = folder / "nats.conf"
        file.touch(mode=0o600)
        file.write_text(json.dumps(config, indent=2, ensure_ascii=False), "utf-8")
        self.child = Child("nats-server", [binary, "--config", str(file)], folder / "nats.log")

    async def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
