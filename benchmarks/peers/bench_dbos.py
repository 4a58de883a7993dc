# /// script
# requires-python = ">=3.14"
# dependencies = [
#     "dbos==3.9.0",
#     "sqlalchemy==2.1.11",
#     "psycopg[binary]==3.3.11",
#     "aiohttp==3.14.5",
#     "asyncpg==0.32.0",
#     "psutil==7.2.2",
#     "uvloop==0.24.0",
# ]
# ///
"""DBOS baseline: queued async workflows, workflow id = event id; no Conductor, no OTLP."""

import asyncio
import json
import os
import sys
import time

for name in [name for name in os.environ if name.startswith("DBOS")]:
    del os.environ[name]  # DBOS__CLOUD and friends would switch a cloud connection on

import harness
import psycopg
import sqlalchemy
from dbos import DBOS, DBOSClient, _scheduler
from dbos._serialization import DefaultSerializer

PACKAGE = "dbos"
ANALYZE_SQL = "ANALYZE dbos.workflow_status"
SETTINGS = {
    "all": {"workers": 2, "concurrency": 500, "threads": 3, "poll_s": 0.02, "submit_batch": 500, "submit": "sql"},
    "W1": {"n": 4_000},
    "W1h": {"n": 3_000},
    "W2": {"n": 2_000},
    "W3": {"n": 525, "workers": 1, "poll_s": 0.001},
    "W4": {"n": 10_000, "lead_s": 4},
    "idle": {"n": 1, "workers": 1, "poll_s": 1.0, "settle_s": 2},
}
ENQUEUE = """
    SELECT count(dbos.enqueue_workflow(
        workflow_name => 'order', queue_name => 'orders', positional_args => ARRAY[e], workflow_id => e->>'id'))
    FROM json_array_elements(%s::json) AS e
"""


def configure(run):
    DBOS(
        config={
            "name": "bench",
            "system_database_url": run.dsn,
            "application_version": "1",
            "executor_id": f"worker{run.index}",
            "enable_otlp": False,
            "log_level": "ERROR",
            "max_executor_threads": run["threads"],
            "sys_db_pool_size": run["threads"] + 8,
        }
    )

    @DBOS.step(name="step")
    async def step(event, number):
        return await run.handle(event, number)

    @DBOS.workflow(name="order")
    async def order(event):
        for number in range(1, run.steps + 1):
            await step(event, number)

    @DBOS.workflow(name="tick")
    async def tick(when, seq):
        run.mark(seq)

    return tick


def install(run):
    tick = configure(run)
    DBOS.launch()
    DBOS.register_queue("orders", worker_concurrency=run["concurrency"] or None, polling_interval_sec=run["poll_s"])
    if run.workload == "W4":
        due = time.gmtime(run.due)
        cron = f"{due.tm_sec} {due.tm_min} {due.tm_hour} * * *"
        DBOS.create_schedule(schedule_name="0", workflow_fn=tick, schedule=cron, context=0, queue_name="orders")
    DBOS.destroy()
    if run.workload == "W4":
        # Untimed set-up: copying the row is much quicker than n API calls.
        with psycopg.connect(run.dsn) as db:
            db.execute(
                """INSERT INTO dbos.workflow_schedules
                   SELECT copy.* FROM dbos.workflow_schedules s, unnest(%s::text[]) WITH ORDINALITY AS c(context, seq),
                   jsonb_populate_record(s, jsonb_build_object(
                       'schedule_id', gen_random_uuid(), 'schedule_name', seq::text, 'context', c.context)) AS copy""",
                [[DefaultSerializer().serialize(seq) for seq in range(1, run.n)]],
            )


async def setup(run):
    await asyncio.to_thread(install, run)


async def worker(run):
    # Measure the steady state: in its first minute DBOS re-reads every schedule each second.
    _scheduler._STARTUP_FAST_POLL_DURATION_SEC = 0
    configure(run)
    DBOS.launch()
    await asyncio.sleep(0.5)  # the queue's thread starts in the background
    run.ready()
    await asyncio.Future()


async def producer(run):
    if run["submit"] == "sql":  # DBOS's SQL function, one statement per batch
        db = await psycopg.AsyncConnection.connect(run.dsn, autocommit=True)
        return lambda events: db.execute(ENQUEUE, [json.dumps(events, separators=(",", ":"))])

    engine = sqlalchemy.create_engine(run.dsn.replace("postgresql://", "postgresql+psycopg://"))
    client = DBOSClient(system_database_engine=engine, application_name="bench")

    async def submit(events):  # submit=client: the Python client, one transaction per batch
        with engine.begin() as connection:
            for event in events:
                options = {"workflow_name": "order", "queue_name": "orders", "workflow_id": event["id"]}
                client.enqueue_in_transaction(connection, options, event)

    return submit


def done_sql(run):
    return "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"


if __name__ == "__main__":
    harness.main(sys.modules[__name__])
