"""A running Hairspring on a scratch database, driven only as users drive it: `up`, the HTTP API and JetStream."""

import asyncio
import json
import math
import os
import secrets
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import nats
import psutil

from hairspring import Client
from hairspring_core.store.database import Database
from hairspring_services.cli.up.processes import claim_port

WINDOW = 1000  # publishes that may be waiting for their acknowledgement


def percentiles(seconds):
    ms = sorted(1000 * value for value in seconds)
    points = {"p50_ms": 0.5, "p99_ms": 0.99, "max_ms": 1}
    return {name: round(ms[math.ceil(q * len(ms)) - 1], 2) for name, q in points.items()}


def messages(events, topic="orders.created"):
    return [(f"events.{topic}", json.dumps(e, separators=(",", ":")).encode(), {"ce-id": e["id"]}) for e in events]


@dataclass
class Rig:
    client: Client
    url: str
    token: str
    nats: nats.NATS
    database: Database
    up: psutil.Process
    backend_pid: int

    async def publish(self, outgoing):
        """JetStream publishes, each acknowledged."""
        inbox, acknowledged, refused = self.nats.new_inbox(), 0, []
        progress = asyncio.Event()

        async def on_ack(reply):
            nonlocal acknowledged
            acknowledged += 1
            if b'"error"' in reply.data or not reply.data:
                refused.append(reply.data)
            progress.set()

        async def until(count):
            while acknowledged < count:
                progress.clear()
                await asyncio.wait_for(progress.wait(), 30)

        subscription = await self.nats.subscribe(inbox, cb=on_ack)
        for sent, (subject, body, headers) in enumerate(outgoing):
            if sent - acknowledged >= WINDOW:
                await until(sent - WINDOW // 2)
            await self.nats.publish(subject, body, inbox, headers)
        await until(len(outgoing))
        await subscription.unsubscribe()
        assert not refused, refused[0]

    async def finished(self):
        """Read by SQL, as it is for the peers."""
        return int(
            await self.database.fetchval("select coalesce(sum(runs), 0) from fn.run_counts where stage = 'succeeded'")
        )

    async def wait_finished(self, count, patience=180):
        """Asking takes CPU from what is measured, so it asks seldom while the end is far."""
        began, first = time.time(), await self.finished()
        while (done := await self.finished()) < count:
            spent = time.time() - began
            assert spent < patience, f"only {done} of {count} runs finished"
            left = spent * (count - done) / (done - first) if done > first else 0
            await asyncio.sleep(min(0.25, max(0.02, left / 4)))
        assert done == count, f"{done} runs finished, for {count} expected"

    def processes(self):
        found = {process.cmdline()[-1]: [process] for process in self.up.children() if "serve" in process.cmdline()}
        found["nats"] = [process for process in self.up.children() if process.name() == "nats-server"]
        postmaster = psutil.Process(self.backend_pid).parent()
        return found | {"postgres": [postmaster, *postmaster.children()], "producer": [psutil.Process()]}

    def cpu_seconds(self):
        totals = {}
        for name, processes in self.processes().items():
            totals[name] = 0.0
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    totals[name] += sum(process.cpu_times()[:4])
        return totals

    async def throughput(self, outgoing, runs=None):
        """From the first publish to the last recorded completion."""
        runs = runs or len(outgoing)
        before, cpu, started = await self.finished(), self.cpu_seconds(), time.time()
        await self.publish(outgoing)
        await self.wait_finished(before + runs)
        seconds = time.time() - started
        spent = {name: round(1e6 * (total - cpu[name]) / runs, 1) for name, total in self.cpu_seconds().items()}
        return {"n": runs, "runs_per_s": round(runs / seconds), "cpu_us_per_run": spent}


@asynccontextmanager
async def running(dsn, **environment):
    name, token = f"bench_hairspring_{secrets.token_hex(4)}", secrets.token_hex(16)
    database_url = urlsplit(dsn)._replace(path=f"/{name}").geturl()
    port, nats_port = claim_port(0, ""), claim_port(0, "")
    admin = await asyncpg.connect(dsn)
    await admin.execute(f"create database {name}")
    with tempfile.TemporaryDirectory() as folder:
        up = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("hairspring"), "up", "--data", folder),
            *("--port", str(port), "--nats-port", str(nats_port)),
            env={**os.environ, "HAIRSPRING_DATABASE_URL": database_url, "HAIRSPRING_TOKEN": token, **environment},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            await up.stdout.readuntil(b"Ctrl-C")
            url, connection = f"http://127.0.0.1:{port}", await asyncpg.connect(database_url)
            async with Client(url, token) as client, await nats.connect(f"nats://127.0.0.1:{nats_port}") as bus:
                yield Rig(
                    client, url, token, bus, Database(connection), psutil.Process(up.pid), connection.get_server_pid()
                )
            await connection.close()
        finally:
            with suppress(ProcessLookupError):
                up.terminate()
            await up.wait()
            await admin.execute(f"drop database {name} with (force)")
            await admin.close()
