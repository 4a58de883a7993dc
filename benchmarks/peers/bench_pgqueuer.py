# /// script
# requires-python = ">=3.14"
# dependencies = [
#     "pgqueuer==1.6.0",
#     "aiohttp==3.14.5",
#     "asyncpg==0.32.0",
#     "psutil==7.2.2",
#     "uvloop==0.24.0",
# ]
# ///
"""PgQueuer baseline: asyncpg + uvloop, default "durable" (logged) tables, no tracer."""

import asyncio
import json
import sys
import time
from datetime import timedelta

import asyncpg
import harness
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, PgQueuer, Queries

PACKAGE = "pgqueuer"
ANALYZE_SQL = "ANALYZE pgqueuer"
SETTINGS = {
    "all": {"workers": 2, "batch_size": 500, "submit_batch": 1000, "pool": 5},
    "W1": {"n": 100_000},
    "W1h": {"n": 25_000, "batch_size": 100},
    # chain=coalesced is our own batching of the follow-up enqueues; run it with workers=2.
    "W2": {"n": 5_000, "workers": 1, "pool": 10, "chain": "plain"},
    "W3": {"n": 525, "workers": 1},
    # Each worker registers its own half of the schedules. mode=delayed uses one-off jobs instead.
    "W4": {"n": 10_000, "mode": "cron", "lead_s": 5},
    "idle": {"n": 1, "workers": 1},
}


async def connect(run):
    return Queries(AsyncpgDriver(await asyncpg.connect(run.dsn)))


async def enqueue(queries, step, events):
    await queries.enqueue(
        [f"step{step}"] * len(events),
        [json.dumps(event, separators=(",", ":")).encode() for event in events],
        [0] * len(events),
        dedupe_key=[f"{event['id']}/{step}" for event in events],
        on_conflict="skip",
    )


async def setup(run):
    connection = await asyncpg.connect(run.dsn)
    queries = Queries(AsyncpgDriver(connection))
    await queries.install()
    if run.workload == "W4" and run["mode"] == "delayed":
        payloads = [json.dumps(harness.order_event(seq)).encode() for seq in range(run.n)]
        await queries.enqueue(["step1"] * run.n, payloads, [0] * run.n, [timedelta(days=1)] * run.n)
        # The API takes only relative delays; pin them all to the exact second.
        await connection.execute("UPDATE pgqueuer SET execute_after = to_timestamp($1)", run.due)
        await connection.execute("VACUUM ANALYZE pgqueuer")
    await connection.close()


def coalescing(queries, step):
    """enqueue() for one event, sharing a statement with the handlers running beside it."""
    events, flush = [], None

    async def send():
        nonlocal events, flush
        await asyncio.sleep(0)
        batch, events, flush = events, [], None
        await enqueue(queries, step, batch)

    async def add(event):
        nonlocal flush
        events.append(event)
        flush = flush or asyncio.create_task(send())
        await flush

    return add


async def worker(run):
    pool = await asyncpg.create_pool(run.dsn, min_size=run["pool"], max_size=run["pool"])
    pgq = PgQueuer(AsyncpgPoolDriver(pool))

    def add_step(step):
        add = coalescing(pgq.queries, step + 1)

        @pgq.entrypoint(f"step{step}")
        async def handler(job):
            event = json.loads(job.payload)
            result = await run.handle(event, step)
            if step < run.steps:
                event[f"result{step}"] = result
                await (add(event) if run["chain"] == "coalesced" else enqueue(pgq.queries, step + 1, [event]))

    def add_schedule(seq):
        due = time.gmtime(run.due)

        @pgq.schedule(f"schedule{seq}", f"{due.tm_min} {due.tm_hour} * * * {due.tm_sec}")
        async def handler(schedule):
            run.mark(seq)

    for step in range(1, run.steps + 1):
        add_step(step)
    if run.workload == "W4" and run["mode"] == "cron":
        for seq in range(run.index, run.n, run["workers"]):
            add_schedule(seq)
    run.ready()
    await pgq.run(batch_size=run["batch_size"], max_concurrent_tasks=4 * run["batch_size"])


async def producer(run):
    queries = await connect(run)
    return lambda events: enqueue(queries, 1, events)


def done_sql(run):
    return f"SELECT count(*) FROM pgqueuer_log WHERE status = 'successful' AND entrypoint = 'step{run.steps}'"


if __name__ == "__main__":
    harness.main(sys.modules[__name__])
