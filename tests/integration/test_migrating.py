"""`migrate`: its locks, its refusals, and the sets of functions that it installs."""

import asyncio
import json
import re

import asyncpg
import pytest

from hairspring_core.messages.overview import SERVICES
from hairspring_core.store import function_sets, migrate, migration_files
from hairspring_core.store.database import Database
from hairspring_core.store.migration_files import MigrationError
from support import dumps
from support.cluster import Cluster, kill
from support.releases import RELEASES
from support.user import run_program
from support.waiting import until


async def test_migrating_is_safe_to_run_concurrently_and_services_wait_for_it(launch):
    user = await launch(without=[name for name in SERVICES if name != "gateway"])
    cluster = user.cluster
    kill(cluster.only("gateway"))
    await cluster.sql("drop schema hairspring cascade")
    starting = asyncio.create_task(cluster.revive(cluster.only("gateway")))
    await until(lambda: "hairspring migrate" in cluster.logs())
    results = await asyncio.gather(
        *(run_program("migrate", "--json", environment=cluster.environment) for _ in range(3))
    )
    assert sorted((status, bool(json.loads(out)["applied"])) for status, out, _ in results) == [
        (0, False),
        (0, False),
        (0, True),
    ]
    await starting


@pytest.fixture
async def empty(postgres, tmp_path_factory):
    """Makes databases that no service uses."""

    async def empty():
        cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"))
        await cluster.create_database()
        return cluster

    return empty


@pytest.fixture
async def current(empty):
    cluster = await empty()
    await migrate.migrate(cluster.database_url)
    return cluster


@pytest.fixture
def add_migrations(current, tmp_path, monkeypatch):
    for each in migration_files.migrations().values():
        (tmp_path / each.name).write_text(each.text)
    monkeypatch.setattr(migration_files, "FOLDER", tmp_path)

    def add(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        migration_files.migrations.cache_clear()

    yield add
    migration_files.migrations.cache_clear()


async def connect_as(cluster, name):
    return await asyncpg.connect(cluster.database_url, server_settings={"application_name": name})


@pytest.fixture
async def report(current):
    """A transaction that stays open on one of Hairspring's tables."""
    connection = await connect_as(current, "a long report")
    await connection.execute("begin; table hairspring.drops")
    yield connection
    await connection.close()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.commit)
async def test_a_new_database_and_an_upgraded_one_have_the_same_schema(empty, current, release):
    upgraded = await empty()
    await dumps.migrate_as(release, upgraded)
    await migrate.migrate(upgraded.database_url)

    async def schema(cluster):
        dump = await dumps.run_tool(
            "pg_dump", "--schema-only", "--exclude-table=hairspring.finished_runs_2*", cluster.database_url
        )
        numbers = await cluster.sql("select number, checksum from hairspring.migrations order by 1")
        return re.sub(r"(?m)^\\(un)?restrict .*", "", dump).splitlines(), numbers

    assert await schema(upgraded) == await schema(current)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("alter table hairspring.drops add x int", "a long report"), ("table absent", "9001_x.sql failed")],
)
async def test_a_migration_that_cannot_finish_says_why_and_changes_nothing(
    current, report, add_migrations, text, cause
):
    add_migrations({"9001_x.sql": f"create table hairspring.first (); {text}"})
    with pytest.raises(MigrationError, match=cause):
        await migrate.migrate(current.database_url, patience=0)
    assert await report.fetchval("select to_regclass('hairspring.first')") is None
    assert not await current.sql("select from hairspring.migrations where number = 9001")


async def test_a_waiting_migration_blames_the_long_transaction_and_not_one_that_just_began(current, report):
    service, asking = await connect_as(current, "a service"), await connect_as(current, "migrate")
    try:
        await asking.execute("begin; table pg_stat_activity")  # which keeps this picture, with the service idle
        await service.execute("begin; table hairspring.drops")
        assert "a long report" in await migrate.oldest_holder(Database(asking))
    finally:
        await asyncio.gather(service.close(), asking.close())


async def test_two_files_with_one_number_are_refused(current, add_migrations):
    add_migrations({"9001_a.sql": "select", "9001_b.sql": "select"})
    with pytest.raises(MigrationError, match=r"9001_a\.sql and 9001_b\.sql have the same number"):
        await migrate.migrate(current.database_url)


async def test_an_applied_file_that_was_edited_is_refused(current, add_migrations):
    add_migrations({"9001_a.sql": "select"})
    assert await migrate.migrate(current.database_url) == ["9001_a.sql"]
    add_migrations({"9001_a.sql": "select 1", "9002_b.sql": "select"})
    with pytest.raises(MigrationError, match=r"9001_a\.sql is not the file that was applied"):
        await migrate.migrate(current.database_url)
    assert not await current.sql("select from hairspring.migrations where number = 9002")


@pytest.mark.parametrize("table", ["live_runs", "finished_runs"])
async def test_an_index_is_built_while_writes_go_on_and_again_after_an_interruption(current, add_migrations, table):
    add_migrations({"9001_i.sql": f"-- Why.\ncreate index concurrently by_event on hairspring.{table} (event_id);\n"})
    building = (
        "select pid from pg_stat_activity where query like 'create index concurrently%' and wait_event_type = 'Lock'"
    )
    slow = await connect_as(current, "a slow reader")
    await slow.execute("begin isolation level repeatable read; select")  # a build waits for older snapshots
    first = asyncio.create_task(migrate.migrate(current.database_url))
    [(pid,)] = await until(lambda: current.sql(building), "the build")
    await current.sql(f"delete from hairspring.{table}")
    await current.sql("select pg_cancel_backend($1)", pid)
    with pytest.raises(MigrationError, match="by_event was cancelled"):
        await first
    await slow.close()

    both = await asyncio.gather(*(migrate.migrate(current.database_url) for _ in range(2)))
    assert sorted(both) == [[], ["9001_i.sql"]]
    valid = await current.sql("select indisvalid from pg_index where indexrelid::regclass::text like '%by_event%'")
    assert [row[0] for row in valid] == [True] * (1 if table == "live_runs" else 3)


async def test_a_set_of_functions_is_dropped_once_nobody_has_used_it_for_a_day(current, monkeypatch):
    async def sets():
        return {row[0] for row in await current.sql("select nspname from pg_namespace where nspname ~ '^hairspring_'")}

    async def leading_into():
        [(body,)] = await current.sql("select prosrc from pg_proc where oid = 'hairspring.satisfy'::regproc")
        return re.search(r"hairspring_functions_\w+", body)[0]

    old, new = function_sets.name(), "hairspring_functions_0123456789ab"
    try:
        with monkeypatch.context() as patch:
            patch.setattr(function_sets, "name", lambda: new)
            function_sets.qualify.cache_clear()
            assert await migrate.migrate(current.database_url) == [new]
    finally:
        function_sets.qualify.cache_clear()
    assert (await sets(), await leading_into()) == ({old, new}, new)
    assert await migrate.migrate(current.database_url) == [old]  # going back
    assert (await sets(), await leading_into()) == ({old, new}, old)
    await current.sql("update hairspring.function_sets set used_at = now() - interval '25 hours'")
    await current.sql("select fn.drop_unused_sets()")
    assert await sets() == {old}
