"""Applies the numbered SQL files, in one transaction under a lock, so that it is safe to run concurrently."""

from functools import cache
from importlib.resources import files

import asyncpg

from hairspring.store.database import Database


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


async def migrate(url: str) -> list[str]:
    """Returns the names of the migrations that it applied."""
    connection = await asyncpg.connect(url, timeout=10)
    try:
        async with connection.transaction():
            await connection.execute("select pg_advisory_xact_lock(hashtext('hairspring'), hashtext('migrations'))")
            await connection.execute(
                """create schema if not exists hairspring;
                   create table if not exists hairspring.migrations (
                       number integer primary key, applied_at timestamptz not null default now())"""
            )
            numbers = await missing(connection)
            for number in numbers:
                await connection.execute(_migrations()[number][1])
                await connection.execute("insert into hairspring.migrations values ($1)", number)
        return [_migrations()[number][0] for number in numbers]
    finally:
        await connection.close()
