"""Applies the numbered SQL files, in one transaction under a lock, so that it is safe to run concurrently."""

from functools import cache
from importlib.resources import files

import asyncpg

from hairspring.store.database import Database, connect_options
from hairspring.store.pooler import BEGIN_MIGRATING, end_stale, make_defaults


@cache
def _migrations() -> dict[int, tuple[str, str]]:
    found = sorted((files("hairspring.store") / "migrations").iterdir(), key=lambda file: file.name)
    return {int(file.name.partition("_")[0]): (file.name, file.read_text("utf-8")) for file in found}


async def missing(database: Database) -> list[int]:
    try:
        applied = await database.fetchval("select array(select number from hairspring.migrations)")
    except asyncpg.UndefinedTableError:
        applied = []
    return sorted(_migrations().keys() - applied)


async def migrate(url: str, pooled: bool = False) -> list[str]:
    """Returns the names of the migrations that it applied."""
    connection = await asyncpg.connect(url, timeout=10, **connect_options("migrate", pooled))
    try:
        async with connection.transaction():
            await connection.execute(BEGIN_MIGRATING)
            await connection.execute(
                """create schema if not exists hairspring;
                   create table if not exists hairspring.migrations (
                       number integer primary key, applied_at timestamptz not null default now())"""
            )
            numbers = await missing(connection)
            for number in numbers:
                await connection.execute(_migrations()[number][1])
                await connection.execute("insert into hairspring.migrations values ($1)", number)
            has_new_defaults = pooled and await make_defaults(connection)
        if has_new_defaults:
            await end_stale(connection)
        return [_migrations()[number][0] for number in numbers]
    finally:
        await connection.close()
