"""The processes in which sandboxes run. Each has servers of its own, and is kept for the next test."""

import asyncio
import atexit
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from hairspring import _json
from hairspring._errors import UserError

_idle: list[tuple[subprocess.Popen[bytes], str]] = []


def _end(process: subprocess.Popen[bytes]) -> None:
    process.communicate()  # which closes its standard input


def _start() -> tuple[subprocess.Popen[bytes], str]:
    if find_spec("hairspring_services") is None:
        raise UserError("A Sandbox runs the real engine, so it needs all of Hairspring, and not only hairspring-sdk.")
    command = [sys.executable, "-P", "-m", "hairspring_services.cli.sandbox"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    atexit.register(_end, process)
    assert process.stdout
    started = _json.decode(process.stdout.readline() or b'{"error": "The sandbox\'s engine did not start."}')
    if "error" in started:
        raise UserError(started["error"])
    return process, started["socket"]


@asynccontextmanager
async def engine() -> AsyncIterator[str]:
    """The path of its socket."""
    _idle[:] = [each for each in _idle if each[0].poll() is None]
    taken = _idle.pop() if _idle else await asyncio.to_thread(_start)
    try:
        yield taken[1]
    finally:
        _idle.append(taken)
