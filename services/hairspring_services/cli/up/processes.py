"""Child processes that end with `up`, however it ends."""

import asyncio
import ctypes
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from hairspring_core.config import ConfigError

_PR_SET_PDEATHSIG = 1


@dataclass
class Child:
    name: str
    command: list[str]
    log: Path | None = None  # otherwise it shares standard error with `up`
    stop_signal: signal.Signals = signal.SIGTERM
    options: dict[str, Any] = field(default_factory=dict)
    prints: bool = False  # it shares standard output too
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        output = self.log.open("ab") if self.log else None
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=output or (None if self.prints else subprocess.DEVNULL),
            stderr=output,
            start_new_session=True,  # Ctrl-C reaches only `up`, which then stops them in order
            preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, int(self.stop_signal))),
            **self.options,
        )
        if output:
            output.close()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    async def wait_until(self, is_ready: Callable[[], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + 120
        while not await is_ready():
            if not self.is_running or time.monotonic() > deadline:
                lines = self.log.read_text(errors="replace").strip().splitlines() if self.log else []
                raise ConfigError(f"{self.name} did not start" + (f": {lines[-1]} (see {self.log})." if lines else "."))
            await asyncio.sleep(0.03)

    async def stop(self, patience: float) -> None:
        if self.process and self.is_running:
            self.process.send_signal(self.stop_signal)
            deadline = time.monotonic() + patience
            while self.is_running and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
            self.process.kill()
            self.process.wait()


class Ledger:
    """Notes each child by id and start time, so that the next `up` can end exactly those that this one left behind."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def write(self, children: list[Child]) -> None:
        lines = []
        for child in children:
            with suppress(psutil.Error):
                if child.process:
                    lines.append(
                        f"{child.process.pid} {psutil.Process(child.process.pid).create_time()} {child.stop_signal.value}\n"
                    )
        self._file.write_text("".join(lines))

    def end_leftovers(self) -> None:
        leftovers = []
        for line in self._file.read_text().splitlines() if self._file.exists() else []:
            with suppress(psutil.Error, ValueError):
                pid, created, number = line.split()
                if (process := psutil.Process(int(pid))).create_time() == float(created):
                    process.send_signal(int(number))
                    leftovers.append(process)
        for process in psutil.wait_procs(leftovers, timeout=5)[1]:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(leftovers, timeout=1)


def claim_port(port: int, option: str, host: str = "127.0.0.1") -> int:
    """Checks that the port is free. 0 finds one that is."""
    try:
        with socket.create_server((host, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise ConfigError(
            f"Port {port} is taken or not allowed; stop what uses it, or choose another with {option}."
        ) from None
