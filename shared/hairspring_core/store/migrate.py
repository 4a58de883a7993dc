"""Brings the tables and the functions up to date. It is safe to run concurrently, and beside running services.

Everyone who wants a table queues behind a migration that waits for it. So a migration never waits for long: it rolls
back, lets the services catch up, and tries again.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import asyncpg
import structlog

from hairspring_core.store import function_sets, urls
from hairspring_core.store.database import UNAVAILABLE, Database, connect_options, explain
from hairspring_core.store.indexes import build_concurrently
from hairspring_core.store.migration_files import Index, Migration, MigrationError, migrations
from hairspring_core.store.pooler import BEGIN_MIGRATING, LOCK_MIGRATIONS, end_stale, make_defaults

type Connect = Callable[[], Awaitable[asyncpg.Connection[asyncpg.Record]]]

_log = structlog.get_logger()
# The wait is below PostgreSQL's deadlock_timeout, so that it is the migration that gives way.
_BEGIN = f"{BEGIN_MIGRATING} set local lock_timeout = '200ms'; {LOCK_MIGRATIONS}"
_RELEASE_1 = set(range(1, 33))
_RELEASE_1_REPLICAS = """select array(select service || ' at ' || address from hairspring.replicas
                                      where seen_at > now() - interval '12 seconds' order by 1),
                                (select max(seen_at) from hairspring.replicas)"""
# Activity is read before locks, so a holder may show as idle: its transaction is the newest of all. Another role's state
# and age are hidden, and it comes first, since Hairspring's own transactions are short.
_OLDEST_HOLDER = """
    select format('process %s (%s)', pid, coalesce(nullif(application_name, ''), usename, backend_type))
    from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and pid in (
        select pid from pg_locks join pg_class c on c.oid = relation where granted and c.relnamespace = to_regnamespace('hairspring'))
    order by state is not null, xact_start nulls last limit 1"""


async def schema_fault(database: Database) -> str | None:
    """A schema that is ahead of this code lacks nothing, which is what lets old replicas go on."""
    if migrations().keys() - await _applied(database) or not await _has_functions(database):
        return "the schema is out of date; run `hairspring migrate`"
    return None


async def migrate(url: str, pooled: bool = False, patience: float = 600) -> list[str]:
    """Returns the names of what it applied. Each step may spend `patience` seconds on getting its locks."""
    connect: Connect = partial(urls.connect, url, timeout=10, **connect_options("migrate", pooled))
    try:
        connection = await connect()
        try:
            database, applied = Database(connection), list[str]()
            await _refuse_beside_release_1(database)
            while names := await _insist(connection, partial(_take_step, database, connect, pooled), patience):
                applied += names
            async with connection.transaction():
                await database.execute(BEGIN_MIGRATING + LOCK_MIGRATIONS)
                await database.execute("select fn.open_partitions(), fn.drop_unused_sets()")
                has_new_defaults = pooled and await make_defaults(database)
            if has_new_defaults:
                await end_stale(database)
            return applied
        finally:
            await connection.close()
    except MigrationError:
        raise
    except (*UNAVAILABLE, asyncpg.PostgresError, ValueError) as error:
        raise MigrationError(f"Cannot migrate the database: {explain(error)}.") from None


async def oldest_holder(database: Database) -> str:
    return await database.fetchval(_OLDEST_HOLDER) or "other connections"


async def _applied(database: Database) -> dict[int, str | None]:
    """Each one's checksum. The table of release 1 has no such column."""
    if not await database.fetchval("select to_regclass('hairspring.migrations') is not null"):
        return {}
    rows = await database.fetch("select number, to_jsonb(m) ->> 'checksum' from hairspring.migrations m")
    return {row[0]: row[1] for row in rows}


async def _has_functions(database: Database) -> bool:
    return bool(await database.fetchval("select to_regclass('fn.installed') is not null"))


async def _refuse_beside_release_1(database: Database) -> None:
    """A replica that was killed stays listed for a while, so this watches for a heartbeat."""
    first_seen_at = None
    while (await _applied(database)).keys() == _RELEASE_1:
        [(present, seen_at)] = await database.fetch(_RELEASE_1_REPLICAS)
        if not present:
            return
        if seen_at > (first_seen_at := first_seen_at or seen_at):
            raise MigrationError(
                f"This upgrade needs the services stopped, and these are running: {', '.join(present)}. "
                "Stop them, migrate again, and then start the new version. Nothing has been changed."
            )
        await asyncio.sleep(0.25)


async def _insist(
    connection: asyncpg.Connection[asyncpg.Record], step: Callable[[], Awaitable[list[str]]], patience: float
) -> list[str]:
    deadline, reported = time.monotonic() + patience, None
    while True:
        try:
            async with connection.transaction():
                await connection.execute(_BEGIN)
                return await step()
        except asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError:
            holder = await oldest_holder(Database(connection))
        if time.monotonic() > deadline:
            raise MigrationError(
                f"A migration could not get its locks in {patience:g} seconds. The oldest transaction on Hairspring's "
                f"tables is that of {holder}; let it finish or end it, and migrate again."
            )
        if holder != reported:
            _log.warning("migration_waiting", behind=(reported := holder))
        await asyncio.sleep(random.uniform(0.5, 1.5))


async def _take_step(database: Database, connect: Connect, pooled: bool) -> list[str]:
    """One file, so that its locks go before the next takes its own. Where no service can be at work, all or nothing."""
    applied = await _applied(database)
    pending = {number: each for number, each in migrations().items() if number not in applied}
    for number, each in migrations().items():
        if applied.get(number, each.checksum) != each.checksum:
            raise MigrationError(f"The migration {each.name} is not the file that was applied under its number.")
    if applied and applied.keys() < _RELEASE_1:
        raise MigrationError("This database was made before the first release, and cannot be upgraded.")

    if not applied:
        done = [Migration("tables.sql", Path(__file__).with_name("tables.sql").read_text("utf-8"))]
        await _run(database, done[0])
    elif applied.keys() == _RELEASE_1:
        for each in (done := list(pending.values())):
            index = each.concurrent_index
            await _run(database, each._replace(text=each.text.replace(" concurrently ", " ")) if index else each)
    elif pending:
        number, each = min(pending.items())
        if index := each.concurrent_index:
            await database.execute("set local idle_in_transaction_session_timeout = 0")  # it holds the lock meanwhile
            await _build(connect, pooled, index)
        else:
            await _run(database, each)
        await _note(database, {number: each})
        return [each.name]
    else:
        return await _install_functions(database)
    await _note(database, pending)
    return [each.name for each in done] + await _install_functions(database)


async def _run(database: Database, migration: Migration) -> None:
    try:
        await database.execute(migration.text)
    except (asyncpg.SyntaxOrAccessError, asyncpg.DataError, asyncpg.IntegrityConstraintViolationError) as error:
        raise MigrationError(f"The migration {migration.name} failed and was rolled back: {error}.") from None


async def _build(connect: Connect, pooled: bool, index: Index) -> None:
    """On a connection of its own, since it cannot be done in a transaction."""
    connection = await connect()
    try:
        if not pooled:  # a setting would pass to the pooler's other clients
            await connection.execute("set statement_timeout = 0; set lock_timeout = 0")
        await build_concurrently(Database(connection), index)
    except asyncpg.QueryCanceledError:
        advice = "; if it ran out of time, give migrate a URL that does not lead through the pooler" if pooled else ""
        raise MigrationError(f"Building the index {index.name} was cancelled{advice}.") from None
    finally:
        await connection.close()


async def _note(database: Database, applied: dict[int, Migration]) -> None:
    query = "insert into hairspring.migrations (number, checksum) select * from unnest($1::integer[], $2::text[])"
    await database.execute(query, list(applied), [each.checksum for each in applied.values()])


async def _install_functions(database: Database) -> list[str]:
    name = function_sets.name()
    if not await _has_functions(database):
        await database.execute(function_sets.installing())
    elif name == await database.fetchval("select name from hairspring.function_sets order by migrated_at desc limit 1"):
        return []
    await database.execute(function_sets.activating())
    await database.execute(
        """insert into hairspring.function_sets (name, migrated_at, used_at) values ($1, clock_timestamp(), now())
           on conflict (name) do update set migrated_at = excluded.migrated_at, used_at = excluded.used_at""",
        name,
    )
    return [name]
