"""Faults of what lies around the services: the network, the database's machine, neighbours, clocks and upgrades."""

import asyncio
import math
import shutil
import signal
import time
from pathlib import Path

import asyncpg

import hairspring_core
from support.proxy import socket_of
from support.servers import command, fill, skewed_by, standby_of
from support.waiting import until

_SKEW = 600
# What a later version changes: a field of triggers, and a kind of journal entry.
_LATER = {
    "definitions/triggers.py": ("    maintenance_buffer:", "    later: bool = False\n    maintenance_buffer:"),
    "runs/journal.py": ('"summary", "finally",', '"summary", "later", "finally",'),
}
_LATER_JOURNAL = """
_encode, _decode = encode_journal, decode_journal
encode_journal = lambda entries: _encode([Entry("later"), *entries] if entries[0].step == "nap" else entries)
decode_journal = lambda lines: [entry for entry in _decode(lines) if entry.state != "later"]
"""


async def silence(stage):
    """Nothing ends these, so the time to resume counts from their start."""
    for name, proxy in stage.some(("PostgreSQL", stage.to_postgres), ("NATS", stage.to_nats)):
        if proxy:
            async with stage.fault(f"connections to {name} went silent", cuts_off=True):
                proxy.silence()


async def failover(stage):
    primary = stage.postgres
    standby = await stage.stack.enter_async_context(standby_of(primary, stage.cluster.folder / "standby"))
    await command(primary, "alter system set synchronous_standby_names = '*'", "select pg_reload_conf()")
    await until(lambda: stage.ask("select from pg_stat_replication where sync_state = 'sync'"), "a synchronous standby")
    await asyncio.sleep(1)  # for every session to hear of it
    async with stage.fault("failover, read-only for 10 s", raises=["stalled"]):
        await stage.end(primary.child, signal.SIGQUIT)
        stage.to_postgres.target = stage.own_way.target = socket_of(standby)
        await asyncio.gather(stage.until_unready(stage.services, "read-only"), asyncio.sleep(10))
        await command(standby, "select pg_promote()")


async def full_disk(stage):
    evaluator = await stage.cluster.active_evaluator()
    async with stage.fault("the disk full for 10 s", raises=["stalled"]):
        fill(stage.filler)
        await stage.until_unready([evaluator], "disk is full")
        await asyncio.sleep(10)
        stage.filler.unlink()


async def long_transaction(stage):
    other = await asyncpg.connect(stage.cluster.database_url)
    try:
        await other.execute("begin isolation level repeatable read; select 1")
        async with stage.fault("another's transaction left open", is_gentle=True):
            await asyncio.sleep(2 if stage.is_brief else 30)
    finally:
        await other.close()


async def bursts(stage):
    """The time to resume counts from the start of each burst, while it is still being worked off."""
    for name, size, count in (("slow-step", 100_000, 60), ("slow-key", 100_000, 60), ("large", 5_000_000, 30)):
        count = 3 if stage.is_brief else count
        async with stage.fault(f"a burst of {count} for {name}", is_gentle=True):
            for _ in range(count):
                await stage.user.publish("x" * size, topic=name)
        await stage.user.reach(count, trigger=name, patience=120)


async def clocks(stage):
    for ahead in (_SKEW, -_SKEW):
        victims = await stage.one_of_each()
        async with stage.fault(f"services' clocks {ahead:+} s", is_gentle=True, raises=["clock_skew"]):
            for child in victims:
                await stage.restart(child, **skewed_by(ahead))
        await stage.restart(await stage.cluster.active_evaluator())  # so that the skewed one takes over
        await stage.until_ready()
        await asyncio.sleep(3)
        for child in victims:
            await stage.restart(child, **dict.fromkeys(skewed_by(ahead)))
        await stage.until_ready()
    for ahead in (_SKEW, -_SKEW) if stage.to_nats else ():
        async with stage.fault(f"the clock of NATS {ahead:+} s for 12 s", is_gentle=True):
            stage.to_nats.skews.append((since := math.ceil(time.time()) + 1, since + 12, ahead))
            await asyncio.sleep(13)


async def upgrade(stage):
    """One replica of each goes first, and writes what the others cannot read."""
    folder = stage.cluster.folder / "later"
    code = shutil.copytree(Path(hairspring_core.__file__).parent, folder / "hairspring_core")
    for name, (old, new) in _LATER.items():
        text = (code / name).read_text()
        assert old in text
        (code / name).write_text(text.replace(old, new, 1) + (_LATER_JOURNAL if "journal" in name else ""))
    first, second = zip(*stage.cluster.replicas.values(), strict=True)
    async with stage.fault("a rolling upgrade", is_gentle=True, raises=["definition_unreadable"]):
        for child in first:
            await stage.restart(child, PYTHONPATH=str(folder))
        await stage.until_ready()
        trigger = (await stage.user.trigger("even"))["definition"] | {"later": True}
        await stage.user.apply({"triggers": {"even": trigger}})
        await stage.user.nats.publish("hairspring.fire", b'{"later": []}', "events.nobody")
        await stage.until_unready(stage.cluster.replicas["trigger-evaluator"][1:], "cannot read")
        await asyncio.sleep(8)
        for child in second:
            await stage.restart(child, PYTHONPATH=str(folder))
