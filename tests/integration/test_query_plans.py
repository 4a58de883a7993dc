"""The queries on a run's way read a few rows each, however much else the tables hold.

The plans are inside functions, so they are judged by what they read: everyday work is done beside a large backlog,
and PostgreSQL's statistics then say whether any table was gone through.
"""

import signal

from hairspring_core.messages.overview import SERVICES
from support.cluster import kill
from support.waiting import until
from support.workers import task_step, working

ROWS = 20_000
KEY = "{{ event.data.id }}"
LATER = "now() + interval '1 year'"
RUN = "id, version_id, trigger_id, stage, key_hash, due_at, weight, guarded, is_test, firing"
# Each has `n`, and the `trigger` and `version` of a paused trigger.
BACKLOG = {
    f"live_runs ({RUN})": f"""n, version, trigger, (array['sleeping', 'ready', 'paused'])[n % 3 + 1]::hairspring.stage, n,
                              case when n % 3 = 0 then {LATER} end, 2, false, false, '{{}}'""",
    "journals": "n, 1, ''",
    "finished_runs (id, version_id, created_at, finished_at, trigger_id, stage, fence, firing, journal)": (
        "-n, version, now(), now(), trigger, 'succeeded', 1, '{}', ''"
    ),
    "bodies (id, event)": "n, '{}'",
    "deadlines": f"n, {LATER}, false",
    "seen_ids": f"gen_random_uuid(), n, {LATER}",
    "key_states": "gen_random_uuid(), trigger, '[]'",
    "windows": "gen_random_uuid(), trigger, 1e10, '[]'",
    "rate_log": f"-n, now(), 0, 1, {LATER}",
    "key_timers": f"trigger, n, {LATER}",
    "drops (trigger_id, event_id, topic, reason, detail)": "trigger, n, 'a', 'duplicate', ''",
    "tasks (run_id, lane, priority, attempt_id, name, workers, idempotency_key, input, review_at)": (
        f"n, 0, 1, 'a', 'unserved', '{{}}', 'a', 'null', {LATER}"
    ),
    "waits (run_id, since, due_at, address, own_stamp, trigger_id, unchecked, attempt_id, step_id)": (
        "n, 0, 1e10, gen_random_uuid(), gen_random_uuid(), trigger, false, 'a', 'a'"
    ),
    "arrivals (id, arrived_at, check_at, key_hash, address, stamp, trigger_id, event)": (
        "n, 1e10, 1e10, n, gen_random_uuid(), gen_random_uuid(), trigger, '{}'"
    ),
    "items (id, ready_at, queue_id, state, priority, identity, data)": (
        "-n, now(), (select id from hairspring.queues where name = 'backlog'), 'new', 1, gen_random_uuid(), '1'"
    ),
}
READ = """select (select relname from pg_class where oid = coalesce(pg_partition_root(relid), relid)),
                 sum(seq_tup_read + (select coalesce(sum(idx_tup_read), 0) from pg_stat_user_indexes i where i.relid = t.relid))
          from pg_stat_user_tables t group by 1"""


async def stop_services(cluster):
    """A connection reports its statistics at the latest when it ends."""
    for name in SERVICES:
        kill(cluster.only(name), signal.SIGTERM)
    others = "select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"

    async def is_alone():
        return not await cluster.sql(f"{others} and backend_type = 'client backend'")

    await until(is_alone, "the connections to end")


async def do_everyday_work(user):
    async with working(user, lambda task: task.input):
        for number in range(3):
            await user.emit("order", {"id": number, "version": 1, "text": "large " * 400})
            await user.emit("paid", {"id": number})
        await user.reach(3, ["succeeded"])
    await user.emit("order", {"id": 9, "version": 1})
    await user.emit("cancelled", {"id": 9})
    await user.reach(1, ["stopped"])
    await user.reach(4, ["succeeded"], "debounced")
    items = await user.claim_items("work", "clerk", max=3)
    await user.complete_items("work", [{"id": item["id"]} for item in items])
    [run, *_] = await user.all_runs()
    assert (await user.run(run["id"]))["state"] == "succeeded"


async def test_everyday_work_does_not_go_through_a_backlog(launch):
    user = await launch()
    cluster = user.cluster
    await user.apply({"queues": {"work": {}, "backlog": {}}})
    await user.define(name="idle")
    await user.pause("idle")
    await user.define(name="debounced", event={"topic": "order"}, key=KEY, debounce={"quiet": "10ms"})
    steps = [
        *task_step(user),
        {"id": "rest", "wait": {"for": "10ms"}},
        {"id": "paid", "wait_for": {"topic": "paid", "key": KEY}},
        {"id": "file", "enqueue": {"queue": "work", "data": 1, "reference": KEY}},
    ]
    limits = {
        "concurrency": {"total": 2, "per_key": 1},
        "rate_limit": {"per_second": 100, "per_key": {"per_minute": 5}},
    }
    options = {"ttl": "1h", "stop_after": {"duration": "1h"}, "cancel_on": {"topic": "cancelled", "key": KEY}}
    await user.define(steps, event={"topic": "order"}, key=KEY, version="{{ event.data.version }}", **limits, **options)

    await stop_services(cluster)
    for table, row in BACKLOG.items():
        await cluster.sql(
            f"""insert into hairspring.{table} select {row} from generate_series(1, {ROWS}) n, (
                    select trigger_id as trigger, max(v.id) as version from hairspring.trigger_versions v
                    join hairspring.triggers t on t.id = trigger_id where name = 'idle' group by 1) idle"""
        )
    await cluster.sql("analyze")
    before = dict(await cluster.sql(READ))
    await cluster.revive_all()
    await do_everyday_work(user)
    await stop_services(cluster)

    read = {table: rows - before[table] for table, rows in await cluster.sql(READ)}
    assert all(read[table] for table in ("live_runs", "tasks", "waits", "items")), "nothing was counted"
    assert {table: rows for table, rows in read.items() if rows > ROWS / 4} == {}
