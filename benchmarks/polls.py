"""A first poll of a large table: its speed, and whether memory grows with it."""

import asyncio
import secrets
import time
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import asyncpg

from rig import running

WATCHED = {"listener": "constraint-listener", "evaluator": "trigger-evaluator"}
PATIENCE = 1800

POLL = {
    "every": "1d",
    "sql": {"connection": "shop", "query": "select * from orders where updated_at >= $1", "params": ["{{ cursor }}"]},
    "id": "{{ event.data.id }}",
    "cursor": {"from": "{{ event.data.updated_at }}", "since": "2026-01-01T00:00:00Z"},
}
DEFINITIONS = {
    "connections": {"shop": {"postgres": "SHOP"}},
    "workflows": {"order": {"steps": [{"id": "keep", "set": "{{ event.data.id }}"}]}},
    "triggers": {"orders": {"workflow": "order", "poll": POLL}},
}


@asynccontextmanager
async def shop(dsn, count):
    """Its rows lie newest first, so that none can fire until all have been read."""
    name = f"bench_shop_{secrets.token_hex(4)}"
    url, admin = urlsplit(dsn)._replace(path=f"/{name}").geturl(), await asyncpg.connect(dsn)
    await admin.execute(f"create database {name}")
    try:
        connection = await asyncpg.connect(url)
        await connection.execute(
            f"""create table orders as
                select n as id, 'customer-' || n % 1000 as customer, n % 9000 as total,
                       timestamptz '2026-01-01 00:00Z' + n * interval '1 second' as updated_at
                from generate_series({count:d}, 1, -1) n"""
        )
        await connection.close()
        yield url
    finally:
        await admin.execute(f"drop database {name} with (force)")
        await admin.close()


async def poll_rows(dsn, count):
    """From applying the trigger to the last recorded completion, with one run for each row."""
    async with shop(dsn, count) as url, running(dsn, HAIRSPRING_SECRET_SHOP=url) as rig:
        processes = {name: rig.processes()[service][0] for name, service in WATCHED.items()}
        peaks, started, fetched = dict.fromkeys(WATCHED, 0), time.time(), None
        await rig.client.apply(DEFINITIONS)
        while (done := await rig.finished()) < count:
            assert time.time() < started + PATIENCE, f"only {done} of {count} runs finished"
            polled_at, error = await rig.database.fetchrow("select max(polled_at), max(error) from hairspring.polls")
            assert error is None, error
            fetched = fetched or (polled_at and time.time())
            peaks = {name: max(peaks[name], process.memory_info().rss) for name, process in processes.items()}
            await asyncio.sleep(0.1)
        ended = time.time()

        trigger = await rig.client.trigger("orders")
        assert sum(trigger["runs"].values()) == done == count, f"{trigger['runs']}, for {count} rows"
        left = "select (select count(*) from hairspring.staged_items) + (select count(*) from hairspring.drops)"
        assert await rig.database.fetchval(left) == 0, "rows were left over, or stored twice"
        [last] = [run async for run in rig.client.runs(limit=1)]
        assert last["event_id"] == f"{count}@{trigger['cursor']}", f"the last run was for {last['event_id']}"
        return {
            "n": count,
            "rows_per_s": round(count / (ended - started)),
            "fetch_s": round((fetched or ended) - started, 1),
            **{f"{name}_peak_mib": round(peak / 2**20) for name, peak in peaks.items()},
        }


async def first_poll(dsn, count=1_000_000):
    """`tenth` has the same figures for a tenth of the rows."""
    tenth = await poll_rows(dsn, count // 10)
    return await poll_rows(dsn, count) | {"tenth": tenth}
