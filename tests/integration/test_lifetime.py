"""One installation that holds every kind of thing is backed up, upgraded, and at last emptied."""

import asyncio
import json
import re
import shutil
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

import asyncpg
import nats
import pytest
import pytest_asyncio

import hairspring_core
from hairspring import Client
from hairspring_core.messages.overview import SERVICES
from hairspring_services.cli.up.processes import Child
from support import dumps, stock
from support.access import listed
from support.cluster import PROGRAM, Cluster, is_ready
from support.target import serving
from support.user import connected
from support.waiting import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

LATER = {
    "9001_live_cost.sql": "alter table hairspring.live_runs add column cost integer not null default 0",
    "9002_finished_cost.sql": """
        alter table hairspring.finished_runs add column cost integer not null default 0;
        create index finished_runs_by_cost on only hairspring.finished_runs (cost)""",
    "9003_weighings.sql": "create table hairspring.weighings (topic text not null)",
    "9004_live_by_cost.sql": "create index concurrently live_runs_by_cost on hairspring.live_runs (cost) where cost > 0",
}
WEIGHING = """language plpgsql as $$
begin
    insert into hairspring.weighings values (event.topic);
    return 256 + octet_length(event.headers) + octet_length(event.body);
end $$;"""
# Table by table: the rows that a healthy installation has while it runs, and how many at most.
RESIDENT = {
    "runners": 2,
    "revisions": 2,
    "definitions": 1,
    "replicas": 2 * len(SERVICES),
    "samples": 10,
    "function_sets": 2,
}

# What is kept for a fixed time, whatever the retention, and the column that it counts from.
FIXED_LIVES = {
    "triggers": "deleted_at",
    "revisions": "applied_at",
    "tokens": "revoked_at",
    "sessions": "expires_at",
    "workers": "present_until",
    "control_requests": "done_at",
    "signal_identities": "sent_at",
    "seen_ids": "expires_at",
    "rate_log": "expires_at",
    "key_timers": "opens_at",
    "cohorts": "review_at",
    "samples": "at",
    "sampler": "sampled_at",
    "messages": "quiet_until",
}


async def sizes(cluster, tables):
    counts = ", ".join(f"(select count(*) from hairspring.{name}) as {name}" for name in tables)
    return dict((await cluster.sql(f"select {counts}"))[0])


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def stocked(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"))
    try:
        async with serving() as target:
            stock.connect(cluster, target)
            async with connected(await cluster.start()) as user:
                user.target, user.at_rest = target, await sizes(cluster, await dumps.tables(cluster))
                await stock.stock(user, target)
                yield user
    finally:
        cluster.close()


@asynccontextmanager
async def load(user, name):
    """Gives the ids that have been accepted so far. Any refusal fails the test, since nothing is sent twice."""
    await user.define([{"id": "one", "set": 1}, {"id": "two", "set": 2}], name=name, key="{{ event.id }}")
    accepted, done = [], asyncio.Event()

    async def send():
        for number in count():
            status, _ = await user.request(
                "POST", f"/v1/events/{name}", json={}, headers={"Idempotency-Key": str(number)}
            )
            assert status == 202
            accepted.append(str(number))
            await asyncio.sleep(0.01)
            if done.is_set() or number == 5000:
                return

    sending = asyncio.create_task(send())
    try:
        await user.reach(5, trigger=name)
        yield accepted
    finally:
        done.set()
        await sending


async def each_ran_once(user, name, ids):
    await user.settle()
    runs = await user.reach(len(ids), ["succeeded"], name)
    assert sorted(run["event_id"] for run in runs) == sorted(ids)


async def test_a_backup_taken_under_load_carries_on_in_a_new_installation(stocked, postgres, tmp_path):
    backup = tmp_path / "hairspring.dump"
    async with load(stocked, "before-backup") as accepted:
        before = len(accepted)
        await dumps.run_tool(
            "pg_dump", "--format=custom", "--schema=hairspring", f"--file={backup}", stocked.cluster.database_url
        )

    async def restore(cluster):
        await dumps.run_tool(
            "pg_restore",
            "--no-owner",
            "--no-privileges",
            "--single-transaction",
            f"--dbname={cluster.database_url}",
            backup,
        )

    cluster = Cluster(postgres, tmp_path)
    try:
        async with serving() as target:
            stock.connect(cluster, target)
            others = [name for name in SERVICES if name != "gateway"]
            async with connected(await cluster.start(without=others, restore=restore)) as user:
                assert (await user.apply(stock.DEFINITIONS))["changes"] == []
                await user.pause("before-backup")
                await asyncio.gather(*map(cluster.add, others))
                await user.resume("before-backup")
                assert (await user.trigger("signalled"))["constraints"] == (await stocked.trigger("signalled"))[
                    "constraints"
                ]
                await user.settle()
                assert len(await user.all_runs("before-backup")) >= before
                for event_id in accepted[before - 5 :]:  # the sender goes back to a little before the backup
                    await user.emit("before-backup", id=event_id)
                await stock.add_users_stream(cluster)
                await stock.carry_on(user, target)
                await each_ran_once(user, "before-backup", accepted)
                assert "events_lost" in [incident["kind"] for incident in await listed(user.incidents())]
                [repeated] = stock.keys_of_calls(target)
                assert repeated in stock.keys_of_calls(stocked.target)
    finally:
        cluster.close()


async def test_old_and_new_replicas_work_side_by_side_through_a_migration(stocked, tmp_path):
    user, cluster = stocked, stocked.cluster
    await cluster.revive(cluster.only("clock"))
    old = [cluster.only(name) for name in SERVICES]
    await stock.read_everything(user)  # so that its statements are prepared
    release = shutil.copytree(Path(hairspring_core.__file__).parent, tmp_path / "hairspring_core")
    others = user.at_rest.keys() - {"live_runs", "finished_runs", "migrations"}
    later = LATER | {
        f"{9100 + n}_{name}.sql": f"alter table hairspring.{name} add column later text"
        for n, name in enumerate(sorted(others))
    }
    for name, text in later.items():
        (release / "store/migrations" / name).write_text(text)
    inbox = release / "store/events/inbox.sql"
    inbox.write_text(re.sub(r"language sql immutable\nreturn 256 .*", WEIGHING, inbox.read_text()))
    cluster.environment["PYTHONPATH"], cluster.child_type = str(tmp_path), Child

    report = await asyncpg.connect(cluster.database_url, server_settings={"application_name": "a long report"})
    await report.execute("begin; select count(*) from hairspring.live_runs")
    async with load(user, "through-upgrade") as accepted:
        starting = asyncio.gather(*map(cluster.add, SERVICES))
        pipe = asyncio.subprocess.PIPE
        migrating = await asyncio.create_subprocess_exec(
            PROGRAM, "migrate", "--json", env=cluster.environment, stdout=pipe, stderr=pipe
        )
        assert "a long report" in json.loads(await migrating.stderr.readline())["behind"]
        await user.reach(len(accepted) + 5, trigger="through-upgrade")
        assert [await is_ready(cluster.replicas[name][1].url) for name in SERVICES] == [False] * len(SERVICES)
        await report.close()
        said = json.loads((await migrating.communicate())[0])
        assert said.get("applied", [])[:-1] == list(later), said
        await stock.read_everything(user)
        await starting
        await stock.carry_on(user, user.target)
    await each_ran_once(user, "through-upgrade", accepted)
    async with Client(cluster.replicas["gateway"][1].url, cluster.token) as newer:
        await newer.emit("to-the-newer")
    assert await cluster.sql("select from hairspring.weighings limit 1")
    assert all(await asyncio.gather(*(is_ready(child.url) for child in old)))


async def test_every_table_returns_to_its_resting_size(stocked):
    """A new table fails this until the workload writes to it, and something empties it again."""
    user, cluster = stocked, stocked.cluster
    if not (clock := cluster.replicas["clock"][0]).is_running:
        await cluster.revive(clock)
    user.target.release.set()
    await cluster.sql("insert into hairspring.overdue select min(id) from hairspring.triggers")  # it takes a minute
    await cluster.sql(
        "insert into hairspring.oauth2_tokens values (gen_random_uuid(), gen_random_uuid(), '2020-01-01')"
    )
    await user.define(name="slow", key="{{ event.data | list | map('sha256') | length }}")
    for _ in range(8):  # so that some are set aside
        await user.publish("x" * 100_000, topic="slow")
    await user.reach(8, trigger="slow")
    await user.apply({"workflows": {"ask": {"steps": [{"id": "ok", "approval": {"message": "Go?"}}]}}})
    await user.define([{"id": "child", "call": {"workflow": "ask"}}], name="parent")
    parent = await user.fire("parent")
    await stock.has_rows(cluster, "approvals", "children")
    await user.control_run("stop", parent)
    await user.wait(parent, timeout=30)
    await user.apply({}, prune=True, force=True)
    await user.revoke_token("viewer")
    await user.control_runs("kill", state="running")
    await user.control_runs("kill", state="paused")

    async def oversized():
        # What is kept for a fixed time is made old. The others must go by themselves.
        for table, column in FIXED_LIVES.items():
            long_ago = f"{column} - (200 + random()) * interval '1 year'"
            recent = f"select ctid from hairspring.{table} where {column} > '2020-01-01' for update skip locked"
            await cluster.sql(f"update hairspring.{table} set {column} = {long_ago} where ctid = any(array({recent}))")
        now = await sizes(cluster, user.at_rest.keys() - {"migrations"})
        return {name: size for name, size in now.items() if size > RESIDENT.get(name, user.at_rest[name])}

    async def untouched():
        rows = await cluster.sql(
            """select coalesce(pg_partition_root(relid), relid)::regclass::text from pg_stat_user_tables
               where schemaname = 'hairspring' group by 1 having sum(n_tup_ins) = 0"""
        )
        return [row[0] for row in rows]

    await oversized()
    await user.apply({"settings": {"retention": dict.fromkeys(("runs", "events", "audit"), "1s")}})
    for probe in (oversized, untouched):
        await comes_to_nothing(probe)
    async with await nats.connect(cluster.nats.url) as admin:

        async def left_in_the_stream():
            state = (await admin.jetstream().stream_info("HAIRSPRING_EVENTS")).state
            return (state.messages > 1 or state.consumer_count > 1) and state

        await comes_to_nothing(left_in_the_stream)


async def comes_to_nothing(probe):
    async def is_empty():
        return not await probe()

    try:
        await until(is_empty, patience=45)
    except AssertionError:
        pytest.fail(f"{probe.__name__}: {await probe()}")
