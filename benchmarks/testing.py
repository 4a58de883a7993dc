"""How long tests with skipped time take, and a reload."""

import asyncio
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from hairspring import Client
from hairspring_services.cli.up.processes import claim_port
from starting import PROGRAM

_LOOKUP = {"id": "lookup", "http": {"url": "https://shop.example.com/orders"}}
_WAIT = {
    "id": "paid",
    "wait_for": {"topic": "paid", "key": "{{ event.data.id }}"},
    "timeout": "3d",
    "on_error": "continue",
}
_DEFINITIONS = {
    "workflows": {
        "chase": {"steps": [_WAIT, _LOOKUP, {"id": "grace", "wait": {"for": "7d"}}, _LOOKUP | {"id": "again"}]},
        "report": {"steps": [_LOOKUP]},
    },
    "triggers": {
        "orders": {"workflow": "chase", "event": {"topic": "created"}, "key": "{{ event.data.id }}"},
        "daily": {"workflow": "report", "schedule": {"daily": {"at": "09:00"}}},
    },
}
_APP = """
from hairspring import Context, Worker

worker = Worker()


@worker.workflow
async def version(ctx: Context) -> int:
    return {}
"""


async def fifty_tests(_):
    """Each has an order that waits twice, and thirty runs of a daily schedule. The servers' start is included."""
    test = {
        "replies": {"lookup": {"status": 200}, "again": [{"status": 503}, {"status": 200}]},
        "do": [{"emit": {"topic": "created", "data": {"id": "o-1"}}}, {"advance": "30d"}],
        "expect": {"orders": [{"state": "succeeded"}], "daily": [{"state": "succeeded"}] * 30},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.json").write_text(json.dumps(_DEFINITIONS | {"tests": dict.fromkeys(range(50), test)}))
        started = time.perf_counter()
        subprocess.run([PROGRAM, "test", folder], check=True, stdout=subprocess.DEVNULL)
        return {"seconds": round(time.perf_counter() - started, 1)}


async def reloading(_):
    """From saving a function until a call returns its new result. The median of five."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "app.py")).write_text(_APP.format(0))
        ports = ("--port", port := str(claim_port(0, "")), "--nats-port", str(claim_port(0, "")))
        up = await asyncio.create_subprocess_exec(
            PROGRAM, "up", "app:worker", *ports, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        try:
            await up.stdout.readuntil(b"Ctrl-C")
            took = []
            async with Client(f"http://127.0.0.1:{port}", Path(folder, ".hairspring/token").read_text()) as client:
                for version in range(6):
                    started = time.perf_counter()
                    file.write_text(_APP.format(version))
                    while await client.call("version") != version:
                        await asyncio.sleep(0.02)
                    took.append(time.perf_counter() - started)
            return {"seconds": round(median(took[1:]), 2)}
        finally:
            up.terminate()
            await up.wait()
