"""How long the command line takes to be of use."""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from hairspring_services.cli.up.processes import claim_port

PROGRAM = Path(sys.executable).with_name("hairspring")
QUICKSTART = Path(__file__).parent.parent / "examples" / "quickstart"


def _seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([PROGRAM, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


async def _up(folder):
    ports = ("--port", str(claim_port(0, "")), "--nats-port", str(claim_port(0, "")))
    started = time.perf_counter()
    up = await asyncio.create_subprocess_exec(
        PROGRAM, "up", QUICKSTART, "--data", folder, *ports, stdout=subprocess.PIPE
    )
    try:
        await up.stdout.readuntil(b"Ctrl-C")
        return time.perf_counter() - started
    finally:
        up.terminate()
        await up.wait()


async def commands(_):
    """Medians of three. `up` starts its own PostgreSQL and NATS, and is timed until it has applied the quickstart."""
    with tempfile.TemporaryDirectory() as folder:
        first, *later = [await _up(folder) for _ in range(4)]
    return {
        "first_up_s": round(first, 2),
        "up_s": round(median(later), 2),
        "help_s": round(median(_seconds("--help") for _ in range(3)), 2),
        "validate_s": round(median(_seconds("validate", QUICKSTART) for _ in range(3)), 2),
    }
