"""Builds an index without blocking writes. Whatever an interrupted build left is finished or done again."""

from hairspring_core.store.database import Database
from hairspring_core.store.migration_files import Index

_UNINDEXED_PARTITIONS = """
    select array(select relname from pg_inherits join pg_class c on c.oid = inhrelid
                 where inhparent = $1::text::regclass and not exists (
                     select from pg_inherits i join pg_index on indexrelid = i.inhrelid
                     where i.inhparent = $2::text::regclass and indrelid = c.oid))"""


async def build_concurrently(database: Database, index: Index) -> None:
    table = f"hairspring.{index.table}"
    if not await database.fetchval("select relkind = 'p' from pg_class where oid = $1::text::regclass", table):
        await _build(database, index)
        return
    # PostgreSQL cannot do this for a partitioned table. The parent's index is valid once every partition has its own.
    briefly = "set local lock_timeout = '200ms';"
    await database.execute(f"{briefly} {index.create} if not exists {index.name} on only {table} {index.definition}")
    for partition in await database.fetchval(_UNINDEXED_PARTITIONS, table, f"hairspring.{index.name}"):
        name = index.name + partition.removeprefix(index.table)
        await _build(database, index._replace(name=name, table=partition))
        await database.execute(f"{briefly} alter index hairspring.{index.name} attach partition hairspring.{name}")


async def _build(database: Database, index: Index) -> None:
    query = "select indisvalid from pg_index where indexrelid = to_regclass($1)"
    if not await database.fetchval(query, f"hairspring.{index.name}"):
        await database.execute(f"drop index concurrently if exists hairspring.{index.name}")
        await database.execute(
            f"{index.create} concurrently {index.name} on hairspring.{index.table} {index.definition}"
        )
