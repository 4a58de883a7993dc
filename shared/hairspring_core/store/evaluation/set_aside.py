"""The events that wait for a trigger whose templates are slow."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class SetAsideRow(NamedTuple):
    id: int
    revision: int
    arrived_at: float
    is_polled: bool
    event: bytes | None


async def triggers_set_aside(database: Database) -> list[int]:
    return [row[0] for row in await database.fetch("select trigger_id from hairspring.replays where set_aside")]


async def oldest_set_aside(database: Database, trigger_id: int, most: int, max_bytes: int) -> list[SetAsideRow]:
    """The last may pass the weight."""
    query = """select id, revision, arrived_at, is_polled, event from (
                   select *, sum(octet_length(event)) over (order by id rows between unbounded preceding and 1 preceding) as before
                   from (select * from hairspring.set_aside_events where trigger_id = $1 order by id limit $2) oldest) weighed
               where coalesce(before, 0) < $3 order by id"""
    return await database.rows(SetAsideRow, query, trigger_id, most, max_bytes)
