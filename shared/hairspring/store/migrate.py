"""Applies the numbered SQL files under a lock, so that it is safe to run concurrently, and beside running services.

Everyone who wants a table queues behind a migration that waits for it. So a migration never waits for long: it rolls
back, lets the services catch up, and tries again. docs/upgrades.md has the rules for writing one.
"""

import asyncio
import math
import random
import time
from functools import cache
from importlib.resources import files

import asyncpg
import structlog

from hairspring.store.database import Connection, Database, connect_options
from hairspring.store.pooler import BEGIN_MIGRATING, end_stale, make_defaults
from hairspring.values.errors import UserError

_LOCK_TIMEOUT = "200ms"  # below PostgreSQL's deadlock_timeout, so that it is the migration that gives way
_log = structlog.get_logger()

_BEGIN = f"""{BEGIN_MIGRATING} set local lock_timeout = '{_LOCK_TIMEOUT}';
             create schema if not exists hairspring;
             create table if not exists hairspring.migrations (
                 number integer primary key, applied_at timestamptz not null default now())"""
# Activity is read before locks, so a holder may show as idle: its transaction is the newest of all. Another role's state
# and age are hidden, and it comes first, since Hairspring's own transactions are short.
_OLDEST_HOLDER = """
    select format('process %s (%s)', pid, coalesce(nullif(application_name, ''), usename, backend_type))
    from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and pid in (
        select pid from pg_locks join pg_class c on c.oid = relation where granted and c.relnamespace = to_regnamespace('hairspring'))
    order by state is not null, xact_start nulls last limit 1"""


class MigrationError(UserError):
    """A migration was rolled back. Those before it stay applied."""


@cache
def migrations() -> dict[int, tuple[str, str]]:
    """Each one's name and text, by number."""
    found = sorted((files("hairspring.store") / "migrations").iterdir(), key=lambda file: file.name)
    return {int(file.name.partition("_")[0]): (file.name, file.read_text("utf-8")) for file in found}


async def missing(database: Database) -> list[int]:
    """A schema that is ahead of this code lacks nothing, which is what lets old replicas go on."""
    try:
        applied = await database.fetchval("select array(select number from hairspring.migrations)")
    except asyncpg.UndefinedTableError:
        applied = []
    return sorted(migrations().keys() - applied)


async def migrate(url: str, pooled: bool = False, through: float = math.inf, patience: float = 600) -> list[str]:
    """Returns the names of the migrations that it applied. Each may spend `patience` seconds on getting its locks."""
    connection = await asyncpg.connect(url, timeout=10, **connect_options("migrate", pooled))
    try:
        applied: list[str] = []
        while names := await _insist(connection, through, patience):
            applied += names
        async with connection.transaction():
            await connection.execute(BEGIN_MIGRATING)
            has_new_defaults = pooled and await make_defaults(connection)
        if has_new_defaults:
            await end_stale(connection)
        return applied
    finally:
        await connection.close()


async def oldest_holder(connection: Connection) -> str:
    return await connection.fetchval(_OLDEST_HOLDER) or "other connections"


async def _insist(connection: Connection, through: float, patience: float) -> list[str]:
    deadline, reported = time.monotonic() + patience, None
    while True:
        try:
            return await _apply_next(connection, through)
        except (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
            holder = await oldest_holder(connection)
        if time.monotonic() > deadline:
            raise MigrationError(
                f"A migration could not get its locks in {patience:g} seconds. The oldest transaction on Hairspring's "
                f"tables is that of {holder}; let it finish or end it, and migrate again."
            )
        if holder != reported:
            _log.warning("migration_waiting", behind=(reported := holder))
        await asyncio.sleep(random.uniform(0.5, 1.5))


async def _apply_next(connection: Connection, through: float) -> list[str]:
    """One file, so that its locks go before the next takes its own; but an empty database gets them all or none."""
    async with connection.transaction():
        await connection.execute(_BEGIN)
        numbers = await missing(connection)
        if len(numbers) < len(migrations()):
            del numbers[1:]
        names = []
        for number in (number for number in numbers if number <= through):
            name, text = migrations()[number]
            try:
                await connection.execute(text)
            except (asyncpg.SyntaxOrAccessError, asyncpg.DataError, asyncpg.IntegrityConstraintViolationError) as error:
                raise MigrationError(f"The migration {name} failed and was rolled back: {error}.") from None
            await connection.execute("insert into hairspring.migrations values ($1)", number)
            names.append(name)
        return names
