"""Queues and their items."""

from typing import Any
from uuid import UUID

from asyncpg import Record
from msgspec import Raw

from hairspring_core.definitions.queues import PRIORITIES
from hairspring_core.messages.api import Page
from hairspring_core.messages.queues import ITEM_STATES, Forecast, ItemView, QueueView
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_services.gateway.views.paging import instant, paged

_LISTED_BYTES = 32 * 1024

_QUEUES = """
    with counts as materialized (
        select queue_id, json_object_agg(state, items)::text as counts
        from (select queue_id, state, sum(items) as items from hairspring.item_counts group by 1, 2) c group by 1
    )
    select q.name, q.spec, f.*, coalesce(c.counts, '{}') as counts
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


async def queues(database: Database, name: str | None, after: str | None, size: int) -> Page[QueueView]:
    return paged(await database.fetch(_QUEUES, name, after or "", size + 1), size, "name", _queue)


def _queue(row: Record) -> QueueView:
    forecast = None
    if row["pace"] is not None:
        clears_at = row["clears_at"] and instant(row["clears_at"])
        forecast = Forecast(round(60 * row["pace"], 2), clears_at, row["at_risk"], row["overdue"])
    counts = dict.fromkeys(ITEM_STATES, 0) | data.decode(row["counts"])
    return QueueView(row["name"], counts, forecast, data.decode(row["spec"]))


async def items(database: Database, queue_id: int, state: str | None, after: int, size: int) -> Page[ItemView]:
    rows = await database.fetch(_ITEMS, queue_id, _LISTED_BYTES, [state] if state else ITEM_STATES, after, size + 1)
    return paged(rows, size, "id", _item)


async def item(database: Database, queue_id: int, item_id: int | None, identity: UUID | None) -> ItemView | None:
    query = f"select {_COLUMNS} from hairspring.items where queue_id = $1 and (id = $3 or identity = $4)"
    row = await database.fetchrow(query, queue_id, 2**30, item_id, identity)
    return _item(row) if row else None


def _json(stored: bytes | None) -> Any:
    return stored and Raw(stored)


def _item(row: Record) -> ItemView:
    return ItemView(
        id=str(row["id"]),
        state=row["state"],
        reference=row["reference"],
        priority=PRIORITIES[row["priority"]],
        attempts=row["attempts"],
        data=_json(row["data"]),
        output=_json(row["output"]),
        error=row["error"],
        run_id=row["run_id"] and str(row["run_id"]),
        taken_by=row["holder"],
        defer_until=instant(row["due_at"]) if row["state"] == "deferred" else None,
        created_at=instant(row["created_at"]),
        finished_at=row["finished_at"] and instant(row["finished_at"]),
    )
