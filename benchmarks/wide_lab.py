"""What the wide cases share: one installation, targets on loopback, and a meter of CPU time."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from aiosmtpd.smtp import SMTP

import workers
from hairspring_services.cli.up.processes import claim_port
from polls import shop
from rig import Rig, messages, running
from webhooks import SECRET

KEEP = [{"id": "keep", "set": {"ok": True}}]
SLOW_SECONDS = 1
PATIENCE_SECONDS = 180


@dataclass
class Lab:
    rig: Rig
    http: aiohttp.ClientSession
    target: str
    smtp: dict
    seen: Counter  # by the targets
    name: str = ""  # of the case in hand, and of its workflow, trigger and topic
    spent: dict = field(default_factory=dict)  # µs of CPU for each unit of the last measurement, by process

    async def define(self, steps=KEEP, triggers=None, sections=None, **options):
        """Replaces the last case's definitions, and returns once they are in force."""
        source = {} if options.keys() & {"schedule", "poll", "queue", "manual"} else self.on_topic()
        triggers = {self.name: source | options} if triggers is None else triggers
        document = {
            "connections": {"shop": {"postgres": "SHOP"}},
            "workflows": {self.name: {"steps": steps}, "ready": {"steps": KEEP}},
            "triggers": {name: {"workflow": self.name} | trigger for name, trigger in triggers.items()}
            | {"ready": {"workflow": "ready", "event": {"topic": "ready"}}},
        }
        await self.rig.client.apply(document | (sections or {}), prune=True)
        before = await self.ended("ready")
        await self.rig.client.emit("ready")
        await self.until_ended(before["succeeded"] + 1, "ready")

    def on_topic(self, suffix=""):
        return {"event": {"topic": self.name + suffix}}

    def events(self, count, make=lambda n: {}, suffix=""):
        return messages(({"id": f"e{n}", "n": n, **make(n)} for n in range(count)), self.name + suffix)

    async def ended(self, prefix):
        """This is charged to the case, so `is true` keeps it to one hashed lookup for each row."""
        query = """select stage::text, sum(runs)::bigint from fn.run_counts
                   where (trigger_id in (select id from hairspring.triggers where name ^@ $1)) is true group by 1"""
        return Counter(dict(await self.rig.database.fetch(query, prefix)))

    async def until(self, holds, what):
        deadline = time.time() + PATIENCE_SECONDS
        while not await holds():
            assert time.time() < deadline, f"{self.name}: gave up on {what}"
            await asyncio.sleep(0.1)

    async def until_ended(self, succeeded, prefix=None, **others):
        expected, prefix = Counter(succeeded=succeeded, **others), prefix or self.name

        async def is_reached():
            ended = await self.ended(prefix)
            assert ended <= expected, f"{prefix}: {ended}, for {expected} expected"
            return ended == expected

        await self.until(is_reached, expected)

    async def until_seen(self, what, count):
        async def is_reached():
            return self.seen[what] >= count

        await self.until(is_reached, f"{count} of {what}")
        assert self.seen.pop(what) == count

    @asynccontextmanager
    async def measuring(self, units):
        """The services, NATS and PostgreSQL. Publishers, workers and targets are the user's, and are left out."""
        before = self.rig.cpu_seconds()
        yield
        after = self.rig.cpu_seconds()
        self.spent = {name: 1e6 * (after[name] - before[name]) / units for name in after if name != "producer"}

    async def measure(self, outgoing, runs=None, units=None, **others):
        async with self.measuring(units or len(outgoing)):
            await self.rig.publish(outgoing)
            await self.until_ended(len(outgoing) if runs is None else runs, **others)


@asynccontextmanager
async def _targets(seen):
    async def receive(request):
        await request.read()
        if request.path == "/slow":
            await asyncio.sleep(SLOW_SECONDS)
        seen[request.path] += 1
        return web.Response(text="ok")

    class Mailbox:
        async def handle_DATA(self, *_):
            seen["letters"] += 1
            return "250 OK"

    runner, port = web.ServerRunner(web.Server(receive, access_log=None)), claim_port(0, "")
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
    mail = await asyncio.get_running_loop().create_server(lambda: SMTP(Mailbox(), hostname="mail"), "127.0.0.1", 0)
    smtp = {"host": "127.0.0.1", "port": mail.sockets[0].getsockname()[1], "tls": "none", "from": "a@example.com"}
    try:
        yield f"http://127.0.0.1:{port}", smtp
    finally:
        mail.close()
        await runner.cleanup()


@asynccontextmanager
async def laboratory(dsn):
    seen = Counter()
    async with (
        _targets(seen) as (target, smtp),
        shop(dsn, 10_000) as url,
        running(dsn, HAIRSPRING_SECRET_SHOP=url, HAIRSPRING_SECRET_GITHUB=SECRET) as rig,
        aiohttp.ClientSession(raise_for_status=True, connector=aiohttp.TCPConnector(limit=32)) as http,
    ):
        worker = await asyncio.create_subprocess_exec(sys.executable, workers.__file__, rig.url, rig.token)
        try:
            yield Lab(rig, http, target, smtp, seen)
        finally:
            worker.terminate()
            await worker.wait()
