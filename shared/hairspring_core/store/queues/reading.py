"""Queues and their items, for showing."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from hairspring_core.messages.queues import ITEM_STATES, ItemState
from hairspring_core.store.database import Database


class QueueRow(Struct, gc=False):
    name: str
    spec: str
    pace: float | None  # None if there is no forecast, and the next three then mean nothing
    clears_at: datetime | None
    overdue: int
    at_risk: int
    counts: str  # JSON, by state


class StoredItem(Struct, gc=False):
    id: int
    state: ItemState
    reference: str | None
    priority: int
    attempts: int
    error: str | None
    run_id: int | None
    holder: str | None
    due_at: datetime | None
    created_at: datetime
    finished_at: datetime | None
    data: bytes | None
    output: bytes | None


_QUEUES = """
    with counts as materialized (
        select queue_id, json_object_agg(state, items)::text as counts
        from (select queue_id, state, sum(items) as items from hairspring.item_counts group by 1, 2) c group by 1
    )
    select q.name, q.spec, f.pace, f.clears_at, f.overdue, f.at_risk, coalesce(c.counts, '{}') as counts
    from (select * from hairspring.queues where removed_at is null and name = coalesce($1, name) and name > $2
          order by name limit $3) q
    left join counts c on c.queue_id = q.id
    left join lateral (select * from fn.forecast_queue(q.id, q.sla) where q.sla is not null offset 0) f on true
    order by q.name"""

_COLUMNS = """id, state::text, reference, priority, attempts, error, run_id, holder, due_at, created_at, finished_at,
              case when octet_length(data) <= $2 then data end as data,
              case when octet_length(output) <= $2 then output end as output"""

# Each state and priority is a range of the one index, in the order of its ids.
_ITEMS = f"""
    select i.* from unnest($3::hairspring.item_state[]) s, generate_series(0, 2) p, lateral (
        select {_COLUMNS} from hairspring.items where queue_id = $1 and state = s and priority = p and id > $4
        order by id limit $5) i
    order by i.id limit $5"""


async def queues(database: Database, name: str | None, after: str, most: int) -> list[QueueRow]:
    return await database.rows(QueueRow, _QUEUES, name, after, most)


async def items(
    database: Database, queue_id: int, *, state: str | None, after: int, most: int, largest: int
) -> list[StoredItem]:
    """Data or an output of more than `largest` bytes is left out."""
    return await database.rows(StoredItem, _ITEMS, queue_id, largest, [state] if state else ITEM_STATES, after, most)


async def item(database: Database, queue_id: int, item_id: int | None, identity: UUID | None) -> StoredItem | None:
    query = f"select {_COLUMNS} from hairspring.items where queue_id = $1 and (id = $3 or identity = $4)"
    return await database.row(StoredItem, query, queue_id, 2**30, item_id, identity)
