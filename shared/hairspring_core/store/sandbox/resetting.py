"""Brings a sandbox's tables back to how they were made. A new database would have to plan every query again."""

from hairspring_core.store.database import Database

_TABLES = "select tablename from pg_tables where schemaname = 'hairspring' and tablename not like 'finished\\_runs\\_%'"


async def prepare_reset(database: Database) -> None:
    """Right after `migrate`. All days also get one partition, since skipped time would keep opening new ones."""
    statements = []
    await database.execute("create schema fresh")
    for [table] in await database.fetch(_TABLES):
        statements.append(f"delete from hairspring.{table};")
        if await database.fetchval(f"select exists (select from hairspring.{table})"):
            await database.execute(f"create table fresh.{table} as table hairspring.{table}")
            statements.append(f"insert into hairspring.{table} overriding system value table fresh.{table};")
    await database.execute(
        f"""create function fresh.restore() returns void language plpgsql set session_replication_role = replica as $$
            begin {" ".join(statements)} end $$;
            create table hairspring.finished_runs_all partition of hairspring.finished_runs default;
            create or replace function fn.open_partition(day date) returns void language plpgsql as $$ begin end $$"""
    )


async def reset(database: Database) -> None:
    await database.execute("select fresh.restore()")
